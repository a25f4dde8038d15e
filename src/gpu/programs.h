/* The text of each kernel, put together from the files in kernels/ and the formulas. */
#ifndef WICK_GPU_PROGRAMS_H
#define WICK_GPU_PROGRAMS_H

#include "gpu/kernels/arguments.h"
#include "gpu/listing.h"
#include "tensor/dtype.h"
#include "tensor/kernels.h"

typedef enum Source {
    SOURCE_MAP,
    SOURCE_REDUCE,
    SOURCE_SCAN,
    SOURCE_SORT,
    SOURCE_GATHER, /* int64 arithmetic only */
    SOURCE_COPIES, /* likewise */
    SOURCE_SCATTER,
    SOURCE_MATMUL,
    SOURCE_WINDOW,
    SOURCE_RANDOM,

    /* These and the fused kernels compute in float32. */
    SOURCE_DOT,
    SOURCE_OPTIMIZER,
    SOURCE_RECUR,
    SOURCE_SOFTMAX,
    SOURCE_CROSS_ENTROPY,
    SOURCE_LAYER_NORM,
    SOURCE_ATTENTION,
    SOURCE_STACK_FORWARD,
    SOURCE_STACK_BACKWARD,
    SOURCE_STACK_TABLE,
    SOURCE_RANK,

    /* And those whose operands are small enough for 32-bit counts. */
    SOURCE_CONVOLVE,
    SOURCE_PLANES,
    SOURCE_BATCH_NORM,

    /* And those for CUDA alone, which are always tailored. */
    SOURCE_RESIDENT_RECUR,
    SOURCE_TENSOR_ATTENTION,

    SOURCE_COUNT
} Source;

enum { FIRST_FUSED_SOURCE = SOURCE_RANDOM + 1, FIRST_CUDA_SOURCE = SOURCE_RESIDENT_RECUR };

/* A copy is the map with one more formula. */
enum { FORMULA_IDENTITY = FORMULA_COUNT };

/* One compiled kernel. A source has a general one for each arithmetic type, which reads all else
 * from its arguments, so there are few to compile and the self-test covers them. Launches large
 * enough to repay the compiler get a special one, in which their form is constant. */
typedef struct Program {
    Source source;
    DType arithmetic;
    int32_t has_float64_views; /* without which it needs no float64, unless for its arithmetic */
    int32_t is_special;
    struct Form { /* zero in a general one */
        int32_t variant, outer_dims, ndim;
        int32_t dtypes[VIEW_COUNT];
        int32_t is_narrow; /* every count and offset fits in 32 bits */
    } form;

    /* Under CUDA, whose compiler is quick, a fused kernel is tailored to arguments that a model
     * never changes. A size or a setting that stays an argument is NOT_FIXED. */
    int32_t is_tailored;
    struct Fixed {
        int32_t variant, is_narrow;
        int32_t dtypes[FUSED_VIEW_COUNT], shape[SETTING_COUNT], settings[SETTING_COUNT];
    } fixed;
} Program;

static inline bool program_needs_float64(const Program *program)
{
    return program->arithmetic == WK_FLOAT64 || program->has_float64_views;
}

/* Its text, which the call holds, or NULL after failing. */
const char *program_source(const Program *program);

/* What a bundle's stages need. */
typedef struct Ingredients {
    bool sources[SOURCE_COUNT], formulas[FORMULA_IDENTITY + 1];
} Ingredients;

/* Adds all of a bundle's text but its function `run`. */
void listing_add_stages(Listing *text, const Ingredients *needed);

/* Changes with the text of any program. */
uint64_t programs_fingerprint(void);

#endif
