/* Basic and advanced indexing: what `x[0, 1:, None, ..., mask]` means in NumPy and PyTorch.
 *
 *     wk_index_item every_other_column[] = {
 *         {.kind = WK_INDEX_ELLIPSIS},
 *         {.kind = WK_INDEX_SLICE, .start = 0, .stop = INT64_MAX, .step = 2}};
 *     wk_tensor view = wk_index(x, every_other_column, 2);
 */
#ifndef WICK_INDEXING_H
#define WICK_INDEXING_H

#include <wick/tensor.h>

enum {
    WK_INDEX_INTEGER,  /* one position, from the end if negative; its dimension goes */
    WK_INDEX_SLICE,    /* bounds count from the end if negative, and clamp; the step is positive */
    WK_INDEX_NEW_AXIS, /* a new dimension of size 1 */
    WK_INDEX_ELLIPSIS, /* all dimensions that the other items leave */

    /* int64 or int32 positions, which broadcast with the other such items, or a bool mask with the
     * shape of the dimensions that it covers. With no dimensions, a position acts as an integer,
     * and a mask adds a dimension of size 1 or 0. One on the CPU may index any device. */
    WK_INDEX_TENSOR
};

/* Only the members that `kind` needs are read. */
typedef struct wk_index_item {
    int64_t kind;
    int64_t start; /* also the integer */
    int64_t stop, step;
    wk_tensor tensor;
} wk_index_item;

/* The selected elements: a view, unless an item is a mask or a tensor with dimensions. Dimensions
 * after the last item are taken whole. Items that do not fit `input` are WK_ERROR_INDEX. */
WK_API wk_tensor wk_index(wk_tensor input, const wk_index_item *items, int64_t count);

/* Overwrites the elements that wk_index would give with `value`, which broadcasts to them. Where
 * that would be a copy, a value with dimensions must have the dtype of `input`. */
WK_API WK_CHECKED wk_status wk_index_assign(wk_tensor input, const wk_index_item *items,
                                            int64_t count, wk_tensor value);

#endif
