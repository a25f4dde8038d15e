/* The contracts of the fused kernels that work along rows. kernels.h has the rules that all share.
 *
 * Operands are float32 unless said otherwise, and those in brackets may be absent. Except in
 * attention they are contiguous and their own shapes do not matter, since `ints` has the sizes. */
#ifndef WICK_TENSOR_FUSED_ROWS_H
#define WICK_TENSOR_FUSED_ROWS_H

/* The variant of each of these kernels. */
typedef enum RowsDirection { ROWS_FORWARD, ROWS_BACKWARD } RowsDirection;

/* The `ints` of the first three. Values are [outer, length, inner], and so form outer * inner rows.
 * Each kernel explains ROWS_MODE. */
enum { ROWS_OUTER, ROWS_LENGTH, ROWS_INNER, ROWS_MODE, ROWS_IGNORED_LABEL };

/* KERNEL_SOFTMAX, whose mode is a SoftmaxMode.
 *     forward:  out, in
 *     backward: the gradient of in, out, the gradient of out */
typedef enum SoftmaxMode {
    SOFTMAX_PLAIN,
    SOFTMAX_MASKED, /* a row with only -inf gives zeros, not NaN */
    SOFTMAX_LOG
} SoftmaxMode;

/* KERNEL_CROSS_ENTROPY, whose mode is an EntropyMode. `loss` has one value, or one for each row.
 *     forward:  loss, logits, labels, [weight], statistics
 *     backward: the gradient of logits, the same four, the gradient of loss
 * `labels` is int64, and one that is neither a class nor ignored is a FAULT_LABEL. Forward writes
 * `statistics`: each row's peak, then the logarithm of each row's total of exp(logit - peak), and
 * last what the loss was divided by. */
typedef enum EntropyMode { ENTROPY_EACH, ENTROPY_MEAN, ENTROPY_SUM } EntropyMode;

enum {
    ENTROPY_OUT,
    ENTROPY_LOGITS,
    ENTROPY_LABELS,
    ENTROPY_WEIGHT,
    ENTROPY_STATISTICS,
    ENTROPY_GRAD
};

/* KERNEL_NLL_LOSS is the same for log-probabilities, which are a matrix with any strides. Its one
 * statistic is the divisor, and backward writes only at the labels of a matrix of zeros. */

/* KERNEL_LAYER_NORM, where inner is 1 and reals[0] is eps. The mode is whether the mean is taken
 * off; without that it is the root-mean-square norm.
 *     forward:  out, in, statistics, [weight], [bias]
 *     backward: the gradient of in, the next three, the gradients of out, [weight] and [bias]
 * Forward writes `statistics`: for each row its mean, or 0, and 1 / sqrt(variance + eps). */
enum { NORM_OUT, NORM_IN, NORM_STATISTICS, NORM_WEIGHT, NORM_BIAS };
enum { NORM_GRAD = NORM_BIAS, NORM_WEIGHT_GRAD, NORM_BIAS_GRAD };

/* KERNEL_ATTENTION: out = the masked softmax of (reals[0] * query key^T) times value.
 * Every operand begins with [batch, heads], and all but the mask have stride 1 in their last
 * dimension. forward:  out[queries, e], query[queries, d], key[keys, d], value[keys, e],
 *               [mask[queries, keys]], statistics[2, queries]
 *     backward: the gradient of query, the next five, out, the gradients of out, key and value
 * A bool mask is true where a key is seen, and a float32 one is added. Forward writes `statistics`:
 * each query's peak, and the inverse of its total of exp(score - peak). They are kept apart because
 * a large mask would swallow the total's logarithm. */
enum {
    ATTENTION_RESULT,
    ATTENTION_QUERY,
    ATTENTION_KEY,
    ATTENTION_VALUE,
    ATTENTION_SCORE_MASK,
    ATTENTION_STATISTICS,
    ATTENTION_OUT,
    ATTENTION_OUT_GRAD,
    ATTENTION_KEY_GRAD,
    ATTENTION_VALUE_GRAD
};

/* Its `ints`: whether a query sees only keys that come no later, and whether the operands were
 * widened from half precision, so that the factors of its products may be rounded to 11 bits. */
enum { ATTENTION_IS_CAUSAL, ATTENTION_WAS_HALF };

/* KERNEL_DROPOUT_ATTENTION is the same with a last operand, the bool kept[queries, keys]. After the
 * softmax, each weight is multiplied by that and by reals[1]. */

#endif
