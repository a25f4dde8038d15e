/* A kernel's text, which is written twice: once to measure it, and once into memory that the call
 * holds.
 *
 *     Listing text = {0};
 *     do
 *         listing_add(&text, ...);
 *     while (listing_needs_another_pass(&text));
 */
#ifndef WICK_GPU_LISTING_H
#define WICK_GPU_LISTING_H

#include "base/common.h"

typedef struct Listing {
    char *at; /* NULL while it is measured, or after failing */
    size_t length, room;
} Listing;

PRINTF_LIKE(2, 3) void listing_add(Listing *text, const char *format, ...);
bool listing_needs_another_pass(Listing *text);

#endif
