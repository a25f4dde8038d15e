/* The text of each kernel, put together from the files in kernels/ and the formulas. */
#ifndef WICK_GPU_PROGRAMS_H
#define WICK_GPU_PROGRAMS_H

#include "tensor/dtype.h"
#include "tensor/kernels.h"

typedef enum Source {
    SOURCE_MAP,
    SOURCE_REDUCE,
    SOURCE_SCAN,
    SOURCE_SORT,
    SOURCE_GATHER, /* int64 arithmetic only */
    SOURCE_SCATTER,
    SOURCE_MATMUL,
    SOURCE_WINDOW,
    SOURCE_RANDOM,
    SOURCE_COUNT
} Source;

/* A copy is the map with one more formula, and no source has more variants than the map. */
enum { FORMULA_IDENTITY = FORMULA_COUNT, VARIANT_COUNT };

/* One compiled kernel. A source has one for each arithmetic type, which reads its variant and
 * dtypes from its arguments, so there are few to compile and the self-test covers them. Launches
 * large enough to repay the compiler get a special one, in which those are constants. */
typedef struct Program {
    Source source;
    DType arithmetic;
    int variant;
    bool is_special;
    DType dtype; /* if it is special and all its operands but the indices have this one; else 0 */
} Program;

enum { PROGRAM_COUNT = SOURCE_COUNT * 3 * (1 + VARIANT_COUNT * DTYPE_END) };

/* A number below PROGRAM_COUNT that no other program has. */
int program_number(Program program);

/* Its text, which the call holds, or NULL after failing. It is both OpenCL C 1.2 and CUDA. */
const char *program_source(Program program, bool has_float64);

/* Changes with the text of any program. */
uint64_t programs_fingerprint(bool has_float64);

#endif
