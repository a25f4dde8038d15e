/* Moving values between sheets and their planes. */
#ifndef WICK_CPU_SIMD_SHEETS_H
#define WICK_CPU_SIMD_SHEETS_H

#include "cpu/isa.h"
#include "cpu/sheet.h"

typedef struct PlaneRun {
    float *first;
    int64_t count, stride;
} PlaneRun;

typedef struct SheetMoves {
    int lanes;

    /* Sets every value. Those of the margin then last through any number of loads. */
    void (*fill)(const Sheet *sheet, float value);

    /* Sets the whole depth of an image's pixels, for which it repeats the last plane. */
    void (*load)(const Sheet *sheet, int64_t image, PlaneRun planes);

    /* Adds each plane's `bias` unless that is NULL, and returns whether all was finite. */
    bool (*store)(const Sheet *sheet, int64_t image, PlaneRun planes, const float *bias);

    /* Adds to `count` values those of so many rows, `stride` apart, in order. */
    void (*add_rows)(float *to, const float *from, int64_t count, int64_t rows, int64_t stride);
} SheetMoves;

ISA_DECLARE(SheetMoves, sheet_moves);

#endif
