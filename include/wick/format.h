/* Text for people: tensors, laid out as PyTorch does it, and positions in messages. */
#ifndef WICK_FORMAT_H
#define WICK_FORMAT_H

#include <wick/tensor.h>

enum { WK_NOTATION_AUTO, WK_NOTATION_FIXED, WK_NOTATION_SCIENTIFIC };

typedef struct wk_format_options {
    int64_t size;
    int64_t precision;  /* digits after the point, at most 100; default 4 */
    int64_t threshold;  /* a tensor with more elements than this is summarised; default 1000 */
    int64_t edge_items; /* how many a summary shows at each end of a dimension; default 3 */
    int64_t line_width; /* default 80 */
    int64_t notation;   /* by default scientific for very large, small or unlike values */
    const char *name;   /* what stands before the parenthesis; default "tensor" */
    const char *dtype_prefix; /* what stands before the name of a dtype; default "" */
} wk_format_options;

WK_API void wk_format_options_init(wk_format_options *options, int64_t size);

/* Writes text such as "tensor([1.5000, 2.0000], requires_grad=True)" to `text`, which has room for
 * `capacity` bytes, whatever the locale. As with snprintf, it is cut short if need be and ends in a
 * zero byte unless `capacity` is 0, when `text` may be NULL; `*length`, unless that is NULL,
 * receives the whole text's length without that byte. `options` may be NULL. */
WK_API WK_CHECKED wk_status wk_format(wk_tensor tensor, char *text, int64_t capacity,
                                      int64_t *length, const wk_format_options *options);

/* For a language that counts from 1: makes messages count dimensions, indices and labels from
 * `first`, which is 0 or 1. Arguments and results always count from 0. Process-wide. */
WK_API WK_CHECKED wk_status wk_set_first_position(int64_t first);

#endif
