/* The usual case of turning indices into offsets: all of them are in range. */
#ifndef WICK_CPU_SIMD_OFFSETS_H
#define WICK_CPU_SIMD_OFFSETS_H

#include "cpu/isa.h"

/* `count` indices, `step` apart, which should lie from `lowest` to `highest`. */
typedef struct IndexLine {
    const int64_t *at;
    int64_t count, step;
    int64_t lowest, highest;
} IndexLine;

/* Each takes as many of the first indices as fill whole vectors, and returns how many that is, or 0
 * if one of them is out of range. */
typedef struct OffsetLoops {
    int64_t (*check)(const IndexLine *line);

    /* offsets[i] = origin + i * across + the index * stride. */
    int64_t (*find)(const IndexLine *line, int64_t *offsets, int64_t origin, int64_t across,
                    int64_t stride);
} OffsetLoops;

ISA_DECLARE(OffsetLoops, offset_loops);

#endif
