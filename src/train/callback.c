/* Making and calling callbacks. */
#include "train/callback.h"

#include <string.h>

#include "autograd/callbacks.h"
#include "base/handle.h"
#include "train/trainer.h"

enum { LONGEST_NAME = 200 };

static void callback_clear(Object *object)
{
    Callback *callback = (Callback *)object;
    object_release(callback->name);
    object_release(callback->text);
    object_release(callback->held);
    host_ref_drop(callback->context);
}

const ObjectType callback_type = {
    .name = "a callback", .kind = HANDLE_CALLBACK, .clear = callback_clear};

bool check_name(const char *name)
{
    int length = 0;
    while ((unsigned char)name[length] >= ' ' && name[length] != 0x7F && length < LONGEST_NAME)
        length++;
    if (length == 0 || name[length] != '\0')
        fail(WK_ERROR_VALUE,
             "the name that begins \"%.*s\" is empty, has a control character or is longer than %d "
             "bytes; choose another",
             length, name, LONGEST_NAME);
    return !failed();
}

Callback *callback_new(const char *name, wk_event events, Handler *handle, const char *text,
                       const void *settings, int64_t bytes)
{
    check_name(name);
    Callback *callback = object_new(&callback_type, (int64_t)sizeof *callback + bytes);
    if (!callback)
        return NULL;
    callback->name = object_retain(value_text(name));
    callback->text = text ? object_retain(value_text(text)) : NULL;
    callback->events = events;
    callback->handle = handle;
    if (bytes > 0)
        memcpy(callback->settings, settings, (size_t)bytes);
    return failed() ? NULL : callback;
}

static void call_host(Callback *callback, Trainer *trainer, wk_event event)
{
    wk_trainer handle = {handle_export(trainer)};
    if (failed())
        return;
    trainer->is_in_host = true;
    Suspension suspension = call_suspend();
    wk_status status = callback->function(callback->context->context, handle, event);
    call_resume(suspension);
    trainer->is_in_host = false;
    handle_disown(handle.bits);
    fail_for_callback(status, callback->name->text);
}

Callback *callback_of_host(const char *name, wk_event events, wk_event_function function,
                           HostRef *context)
{
    if (events & ~(wk_event)PUBLIC_EVENTS)
        fail(WK_ERROR_VALUE, "events is %" PRId64 "; use a sum of WK_EVENT_ constants", events);
    Callback *callback = failed() ? NULL : callback_new(name, events, call_host, NULL, NULL, 0);
    if (!callback) {
        host_ref_drop(context);
        return NULL;
    }
    callback->function = function;
    callback->context = context;
    return callback;
}

bool callback_call(Callback *callback, Trainer *trainer, wk_event event)
{
    if (!callback_wants(callback, event))
        return false;
    if (!failed()) {
        trainer->caller = callback;
        callback->handle(callback, trainer, event);
        trainer->caller = NULL;
    }
    return true;
}

void callback_print(Trainer *trainer, const char *text)
{
    Suspension suspension = call_suspend();
    wk_status status = trainer->options.print(trainer->options.print_context, text);
    call_resume(suspension);
    fail_for_callback(status, "printing");
}
