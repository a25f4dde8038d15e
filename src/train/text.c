/* Formatting into outputs. */
#include "train/text.h"

#include <locale.h>
#include <stdio.h>
#ifdef __APPLE__
#include <xlocale.h>
#endif

void text_add_list(Output *text, const char *format, va_list arguments)
{
    locale_t plain = failed() ? NULL : newlocale(LC_ALL_MASK, "C", NULL);
    if (!plain) {
        fail(WK_ERROR_MEMORY, "there is no memory for the C locale; free some");
        return;
    }
    locale_t hosts = uselocale(plain);
    va_list again;
    va_copy(again, arguments);
    int length = vsnprintf(NULL, 0, format, arguments);
    char *piece = temporary_array(length + INT64_C(1), 1);
    if (piece)
        output_write(text, piece, vsnprintf(piece, (size_t)length + 1, format, again));
    va_end(again);
    uselocale(hosts);
    freelocale(plain);
}

void text_add(Output *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text_add_list(text, format, arguments);
    va_end(arguments);
}

const char *text_of(Output *text)
{
    output_write(text, "", 1);
    if (failed())
        return "";
    text->size = --text->position;
    return text->buffer;
}

const char *text_format(const char *format, ...)
{
    Output *text = output_in_memory();
    va_list arguments;
    va_start(arguments, format);
    text_add_list(text, format, arguments);
    va_end(arguments);
    return text_of(text);
}

void text_add_count(Output *text, int64_t count)
{
    int64_t unit = 1;
    while (count / unit >= 1000)
        unit *= 1000;
    text_add(text, "%" PRId64, count / unit);
    while ((unit /= 1000) > 0)
        text_add(text, ",%03d", (int)(count / unit % 1000));
}
