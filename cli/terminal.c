/* Showing text that cannot be trusted. */
#include <stdarg.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

#include "parts.h"

/* These count as printable, and reorder the rest of the line. */
static bool sets_direction(wchar_t character)
{
    return (character >= 0x202A && character <= 0x202E) ||
           (character >= 0x2066 && character <= 0x2069);
}

void put_text(const char *text, size_t length, FILE *stream)
{
    for (const char *end = text + length; text < end;) {
        wchar_t character = 0;
        size_t bytes = mbrtowc(&character, text, (size_t)(end - text), &(mbstate_t){0});
        if (bytes <= length && iswprint((wint_t)character) && !sets_direction(character)) {
            fwrite(text, 1, bytes, stream);
            text += bytes;
        } else {
            fprintf(stream, "\\x%02x", (unsigned char)*text++);
        }
    }
}

int complain(const char *format, ...)
{
    char message[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    fputs("wick: ", stderr);
    put_text(message, strlen(message), stderr);
    fputc('\n', stderr);
    return STATUS_TROUBLE;
}
