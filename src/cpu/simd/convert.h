/* Loops that convert consecutive elements from one dtype to another. */
#ifndef WICK_CPU_SIMD_CONVERT_H
#define WICK_CPU_SIMD_CONVERT_H

#include "cpu/isa.h"
#include "tensor/dtype.h"

typedef void Conversion(void *restrict to, const void *restrict from, int64_t count);

/* Indexed by source, then target. There is one between each dtype and its arithmetic type, between
 * the arithmetic types, from each of those to bool, and for a few more pairs that are common. */
typedef struct Conversions {
    Conversion *between[DTYPE_END][DTYPE_END];
} Conversions;

ISA_DECLARE(Conversions, conversions);

#endif
