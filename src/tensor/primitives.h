/* The ten primitives on tensors. Each brings its operands into the form that kernels.h promises:
 * it broadcasts, copies an input that overlaps the output, and deals with empty tensors.
 * Nothing here records gradients. */
#ifndef WICK_TENSOR_PRIMITIVES_H
#define WICK_TENSOR_PRIMITIVES_H

#include "tensor/generator.h"
#include "tensor/kernels.h"
#include "tensor/tensor.h"

/* Fails if `out` is read-only or overlaps itself. An operation that has other effects, such as
 * writing a second tensor or drawing random numbers, asks before the first of them. */
bool tensor_check_writable(const Tensor *out);

/* `in` broadcasts to `out` and may have any dtype, but is on the same device or a host scalar. */
void run_copy(Tensor *out, Tensor *in);

/* The inputs broadcast to `out`. `dtype` is the type that they are promoted to. */
void run_map(Formula formula, DType dtype, Tensor *out, Tensors inputs);

/* `out` has the shape of `in` with `dims` either removed or of size 1. If there is nothing to
 * reduce, a sum is 0, a product 1, a mean NaN, and the others fail. */
void run_reduce(Reduction reduction, Tensor *out, Tensor *in, DimSet dims);

/* `out` has the shape of `in`. */
void run_scan(Reduction reduction, Tensor *out, Tensor *in, int dim);

/* `values` and `indices` have the shape of `in`. */
void run_sort(SortOrder order, Tensor *values, Tensor *indices, Tensor *in, int dim);

/* `source` has a trailing dimension for each index tensor. The rest of its dimensions, and the
 * index tensors, which are int64, broadcast to `out`. */
void run_gather(Tensor *out, Tensor *source, Tensors indices, FaultKind fault);

/* `target` has a trailing dimension for each index tensor. The rest of its dimensions, and the
 * index tensors, broadcast to `values`. Half-precision sums and products are rounded once. */
void run_scatter(Combine combine, Tensor *target, Tensor *values, Tensors indices, FaultKind fault);

/* The batch dimensions of `a` and `b`, and all of `addend`, which may be NULL, broadcast to `out`.
 * Only `addend` may overlap `out`. */
void run_matmul(Tensor *out, Tensor *a, Tensor *b, Tensor *addend);

/* How a window slides over an image's height and width. */
typedef struct Window {
    int64_t stride[2], padding[2], dilation[2];
} Window;

/* `columns` is [n, c, kh, kw, oh, ow] and `image` is [n, c, h, w]; `outside` is a number. */
void run_unfold(Tensor *columns, Tensor *image, const Window *window, Tensor *outside);
void run_fold(Tensor *image, Tensor *columns, const Window *window);

/* Fills `out` in row-major order and advances `generator`, for which NULL is the process-wide one.
 * `a` and `b` are numbers. */
void run_random(Distribution distribution, Tensor *out, Generator *generator, Tensor *a, Tensor *b);

#endif
