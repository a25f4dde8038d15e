/* Moving values between a stage, its plane of an image, and the columns of a matrix product. */
#ifndef WICK_CPU_SIMD_STAGING_H
#define WICK_CPU_SIMD_STAGING_H

#include "cpu/isa.h"
#include "cpu/stage.h"

/* `columns` has a row for each tap, `stride` apart, with a value for each position of the patch. */
typedef struct Staging {
    /* Zeroes every value. Those of the padding then last through any number of loads. */
    void (*clear)(const Stage *stage);

    void (*load)(const Stage *stage, const float *plane);

    /* May also write STAGE_SLACK floats past the end of each row. */
    void (*unfold)(const Stage *stage, float *columns, int64_t stride);

    /* Adds each element of `columns` to the pixel that it stands for. It spoils the stage. */
    void (*fold)(const Stage *stage, float *plane, const float *columns, int64_t stride);
} Staging;

ISA_DECLARE(Staging, staging);

#endif
