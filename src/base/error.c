/* A process-wide ring of messages, so that a failed handle can be explained later, on any thread.
 */
#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { RING_SIZE = 256 };

typedef struct Entry {
    int error_number;
    char text[MESSAGE_SIZE];
} Entry;

static Entry ring[RING_SIZE];
static uint64_t last_serial;

/* Ends a message that was cut short with "...", on a whole UTF-8 character. */
static void mark_as_cut(char *text)
{
    int end = MESSAGE_SIZE - (int)sizeof "...";
    while (end > 0 && (text[end] & 0xC0) == 0x80)
        end--;
    memcpy(text + end, "...", sizeof "...");
}

void error_raise(wk_status status, int error_number, const char *format, ...)
{
    if (failed())
        return;
    current_call->failure = (Failure){status, ++last_serial};
    Entry *entry = &ring[last_serial % RING_SIZE];
    entry->error_number = error_number;

    char detail[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(detail, sizeof detail, format, arguments);
    va_end(arguments);
    int length = snprintf(entry->text, MESSAGE_SIZE, "%s: %s%s%s", current_call->name, detail,
                          error_number ? ": " : "", error_number ? strerror(error_number) : "");
    if (length >= MESSAGE_SIZE)
        mark_as_cut(entry->text);
}

void error_adopt(Failure failure)
{
    if (!failed())
        current_call->failure = failure;
}

bool error_is_known(Failure failure)
{
    return failure.status > WK_OK && failure.status <= WK_ERROR_INTERRUPTED && failure.serial > 0 &&
           failure.serial <= last_serial;
}

Failure error_take(void)
{
    Failure failure = current_call->failure;
    current_call->failure = (Failure){WK_OK, 0};
    return failure;
}

static const Entry *entry_of(Failure failure)
{
    static const Entry expired = {0, "an earlier call failed, and so many have failed since that "
                                     "its message is gone; check results sooner to see it"};
    return last_serial - failure.serial < RING_SIZE ? &ring[failure.serial % RING_SIZE] : &expired;
}

const char *error_text(Failure failure)
{
    return entry_of(failure)->text;
}

void error_publish(Failure failure)
{
    const Entry *entry = entry_of(failure);
    memcpy(current_call->thread->message, entry->text, MESSAGE_SIZE);
    current_call->thread->error_number = entry->error_number;
}
