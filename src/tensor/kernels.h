/* The kernel contract: ten primitives that every back end has, and fused kernels that it may have.
 *
 * Launches are checked before they get here. Operands may have any offsets and strides, zero
 * included, but none is empty unless a kernel says so, and a written one neither overlaps itself
 * nor, unless the kernel allows it, another. Kernels convert what they read to the launch's
 * arithmetic type and their results to the written operand's dtype, as dtype.h describes. They
 * never trap, and give the same bits whatever the number of threads. An operand that is only read
 * may be an immediate, except in gather, scatter, sort and matmul.
 *
 * Below, operands are listed in order with their shapes, in which `P...` is one or more dimensions
 * that they share. */
#ifndef WICK_TENSOR_KERNELS_H
#define WICK_TENSOR_KERNELS_H

#include <stdint.h>

typedef enum Kernel {
    /* out[P...] = in[P...], converted straight from one dtype to the other. */
    KERNEL_COPY,

    /* out[P...] = formula(a[P...], b[P...], ...). The variant is a Formula. An input may coincide
     * with `out`. */
    KERNEL_MAP,

    /* out[P...] = the Reduction of in[P..., R...] over R. A float32 sum keeps its precision however
     * long it is. */
    KERNEL_REDUCE,

    /* out[P..., i] = the Reduction (sum or product) of in[P..., 0] to in[P..., i]. */
    KERNEL_SCAN,

    /* values[P..., n], indices[P..., n] = in[P..., n] sorted stably along n, with NaN as the
     * greatest. The variant is a SortOrder. `indices` is int64. */
    KERNEL_SORT,

    /* out[P...] = source[P..., i[P...], j[P...], ...], where `source` has the dtype of `out` and
     * one trailing dimension for each int64 index operand that follows it. ints[0] is the FaultKind
     * of an index out of range, which gives 0. A trailing dimension may be empty. */
    KERNEL_GATHER,

    /* target[P..., i[P...], j[P...], ...] is combined with values[P...], which comes second and has
     * its dtype, as if in row-major order of P. The variant is a Combine, and ints[0] as above.
     * The P strides of `target` may be zero. After a fault, the CPU has written nothing; other
     * devices leave out those elements. */
    KERNEL_SCATTER,

    /* out[P..., m, n] = a[P..., m, k] times b[P..., k, n], plus addend[P..., m, n] if present. All
     * have one dtype. `addend` may coincide with `out`. */
    KERNEL_MATMUL,

    /* Between image[n, c, h, w] and columns[n, c, kh, kw, oh, ow], of one dtype, in which a
     * column's element stands for the pixel (oh * stride - padding + kh * dilation, likewise for
     * w). ints holds the two strides, paddings and dilations. The variant is a WindowDirection. */
    KERNEL_WINDOW,

    /* out[n] = draws of a Distribution, from the int64 operands seed and position, given the
     * parameters a and b (all four of one value each). `out` is contiguous.
     *
     * Philox4x32-10 is keyed by the seed, and its counter is position + j in the low two words.
     * With float32 arithmetic, element i takes word i / 16 % 4 of j = i / 64 * 16 + i % 16, which
     * suits vectors and GPU threads alike, and makes it uniform as (word >> 8) * 2^-24. Otherwise
     * element i takes j = i, as two 64-bit words with the low halves first, uniform as
     * (word >> 11) * 2^-53; all but DRAW_NORMAL use only the first. */
    KERNEL_RANDOM,

    /* The fused kernels, which fused.h describes. */
    KERNEL_OPTIMIZER,

    /* And those that fused_image.h describes. */
    KERNEL_CONVOLVE,
    KERNEL_AVG_POOL,
    KERNEL_MAX_POOL,
    KERNEL_ADAPTIVE_POOL,
    KERNEL_ADAPTIVE_WINNERS,
    KERNEL_BATCH_NORM,
    KERNEL_NORM_RELU,
    KERNEL_GROUP_NORM,
    KERNEL_RESAMPLE,

    /* Those of fused_recurrent.h. */
    KERNEL_RECUR,
    KERNEL_RECUR_BACKWARD,
    KERNEL_RECUR_LAYER,
    KERNEL_RECUR_LAYER_BACKWARD,
    KERNEL_RECUR_STACK,
    KERNEL_RECUR_STACK_BACKWARD,
    KERNEL_RECUR_TABLE,

    /* Those of fused_rows.h. */
    KERNEL_SOFTMAX,
    KERNEL_CROSS_ENTROPY,
    KERNEL_NLL_LOSS,
    KERNEL_LAYER_NORM,
    KERNEL_ATTENTION,
    KERNEL_DROPOUT_ATTENTION,

    /* That of fused_product.h. */
    KERNEL_MATMUL_MAP,

    /* Those of fused_order.h. */
    KERNEL_ORDER,
    KERNEL_RANGE,
    KERNEL_BOUNDS,
    KERNEL_SHUFFLE,
    KERNEL_TRIANGLE,

    KERNEL_COUNT
} Kernel;

typedef enum Formula {
#define REAL(name, inputs, ...) FORMULA_##name,
#define INTEGER REAL
#define ANY REAL
#include "tensor/formulas.def"
#undef REAL
#undef INTEGER
#undef ANY
    FORMULA_COUNT
} Formula;

enum { MAX_FORMULA_INPUTS = 4 };

typedef enum Reduction {
    REDUCE_SUM,
    REDUCE_MEAN, /* this and the next three are for floating point only */
    REDUCE_SUM_SQUARES,
    REDUCE_SUM_MAGNITUDES,
    REDUCE_SUM_NUMBERS, /* which leaves out NaN */
    REDUCE_PRODUCT,
    REDUCE_MAX, /* NaN if there is one */
    REDUCE_MIN,
    REDUCE_ARGMAX, /* int64: the row-major position in R of the first NaN, or else maximum */
    REDUCE_ARGMIN
} Reduction;

typedef enum SortOrder { SORT_ASCENDING, SORT_DESCENDING } SortOrder;

typedef enum Combine {
    COMBINE_ASSIGN,
    COMBINE_ADD,
    COMBINE_MULTIPLY,
    COMBINE_MAX, /* NaN if either is */
    COMBINE_MIN
} Combine;

typedef enum WindowDirection {
    WINDOW_UNFOLD, /* columns, image, and one value that stands for pixels outside the image */
    WINDOW_FOLD /* image, columns: each pixel becomes the sum of the elements that stand for it */
} WindowDirection;

typedef enum Distribution {
    /* a + u * (b - a). Where that would round up to b in the dtype of `out`, a instead. */
    DRAW_UNIFORM,
    /* a + b * z. Two words u and v give sqrt(-2 log(1 - u)) times cos(2 pi v) for the element that
     * takes the first and, with float32 arithmetic, times sin(2 pi v) for the one that takes the
     * second; there the pairs are words 0 and 1, and words 2 and 3. */
    DRAW_NORMAL,
    /* b if u < a, else 0. */
    DRAW_BERNOULLI,
    /* With int64 arithmetic: a + word % (b - a), where the difference is unsigned and not 0. */
    DRAW_INTEGER
} Distribution;

/* What a kernel reports instead of trapping. */
typedef enum FaultKind {
    FAULT_NONE,
    FAULT_INDEX,          /* an index outside [0, size) */
    FAULT_WRAPPING_INDEX, /* one outside [-size, size), where negative ones count from the end */
    FAULT_LABEL,          /* a class label outside [0, size) */
    FAULT_PROBABILITY,    /* one outside [0, 1], as an index that is its float32 bits */
    FAULT_VARIANCE,       /* a negative one, likewise */
    FAULT_ZERO_DIVISOR
} FaultKind;

typedef struct Fault {
    FaultKind kind;
    int64_t value, size;
} Fault;

#endif
