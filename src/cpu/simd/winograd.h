/* Winograd's F(2x2, 3x3), which makes the 4 responses of a cell from 16 products and not 36. In it
 * a response depends on no pixel outside its window, which is not so for larger cells. */
#ifndef WICK_CPU_SIMD_WINOGRAD_H
#define WICK_CPU_SIMD_WINOGRAD_H

#include "cpu/isa.h"
#include "cpu/sheet.h"

enum { WINOGRAD_TAPS = 9, WINOGRAD_POINTS = 16 };

/* A matrix for each point, `stride` apart. For a sheet it has a row of that depth for each cell. */
typedef struct Points {
    float *values;
    int64_t stride;
} Points;

/* Each `to` is the transpose of its `from`. All take whole vectors. */
typedef struct Winograd {
    void (*from_source)(Points points, const Sheet *source);
    void (*from_target)(Points points, const Sheet *target);
    void (*to_target)(Points points, const Sheet *target);

    /* The taps are `stride` apart too, and may be where the first points are. */
    void (*from_taps)(Points points, const float *taps);
    void (*to_taps)(Points points, float *taps);
} Winograd;

ISA_DECLARE(Winograd, winograd);

#endif
