/* Measuring and writing the text of a kernel. */
#include "gpu/listing.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/object.h"

void listing_add(Listing *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text->length += (size_t)vsnprintf(text->at ? text->at + text->length : NULL,
                                      text->at ? text->room - text->length : 0, format, arguments);
    va_end(arguments);
}

bool listing_needs_another_pass(Listing *text)
{
    if (text->at)
        return false;
    *text = (Listing){temporary_array((int64_t)text->length + 1, 1), 0, text->length + 1};
    return text->at != NULL;
}
