/* Putting text together in an output in memory, with numbers as the C locale writes them. */
#ifndef WICK_TRAIN_TEXT_H
#define WICK_TRAIN_TEXT_H

#include <stdarg.h>

#include "io/output.h"

PRINTF_LIKE(2, 3) void text_add(Output *text, const char *format, ...);
PRINTF_LIKE(2, 0) void text_add_list(Output *text, const char *format, va_list arguments);

/* What has been added so far, valid until more is. "" after failing. */
const char *text_of(Output *text);

/* A text that the call holds. */
PRINTF_LIKE(1, 2) const char *text_format(const char *format, ...);

/* Adds a count with commas between its thousands. */
void text_add_count(Output *text, int64_t count);

#endif
