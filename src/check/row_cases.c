/* The cases of the fused kernels that work along rows, each through its operation and its gradient.
 */
#include "check/fused_cases.h"
#include "ops/op.h"
#include "ops/softmax.h"
#include "tensor/transfer.h"

/* Three dimensions, of which the second is short or, if `is_large`, shared by a whole group. */
static Shape rows_shape(Trial *trial, bool is_large, int64_t inner)
{
    int64_t outer = is_large ? trial_pick(trial, 8, 9) : trial_pick(trial, 60, 90);
    return (Shape){
        3, {outer, is_large ? trial_pick(trial, 520, 600) : trial_pick(trial, 2, 11), inner}};
}

/* About a quarter of the rows are wholly hidden. */
static void masked_softmax_case(Trial *trial)
{
    trial->roundings = 1;
    Tensor *is_seen = trial_input(trial, INTS(37, 2), WK_BOOL, (Range){0, 2});
    Tensor *scores =
        start_tracking(op_log(tensor_contiguous(is_seen, trial->dtype, trial->device)));
    watch_with_gradients(trial, masked_softmax(scores), TENSORS(scores));
}

/* The variant's bits take the logarithm, and long rows that lie apart. The two after those have
 * scores so far apart that all but a row's true peak would overflow, and the last is masked. */
void softmax_case(Trial *trial)
{
    trial->name = "softmax";
    if (trial->variant == SOFTMAX_VARIANTS - 1) {
        masked_softmax_case(trial);
        return;
    }
    bool is_steep = trial->variant >= 4, is_log = !is_steep && trial->variant & 1;
    bool is_large = trial->variant & (is_steep ? 1 : 2);
    Shape shape = rows_shape(trial, is_large, is_large ? 2 : 1);
    trial->roundings = 4;
    trial->unit = is_log || is_steep ? 1 : 1 / (double)shape.at[1];
    Range range = {0, is_steep ? 1e5 : 1, true};
    Tensor *input = start_tracking(trial_input(trial, shape_ints(&shape), trial->dtype, range));
    watch_with_gradients(trial, (is_log ? op_log_softmax : op_softmax)(input, 1, 0),
                         TENSORS(input));
}

/* The variants are each reduction, small, and then large with weights. */
void cross_entropy_case(Trial *trial)
{
    trial->name = "cross_entropy";
    bool is_large = trial->variant >= 3;
    Shape shape = rows_shape(trial, is_large, trial->variant % 2 + 1);
    trial->roundings = 4;
    trial->unit = 1 / (double)(trial->variant % 3 == WK_REDUCTION_MEAN ? shape.at[0] * shape.at[1]
                                                                       : shape.at[1]);
    Tensor *input = tracked_input(trial, shape_ints(&shape));
    Tensor *labels = trial_input(trial, INTS(shape.at[0], shape.at[2]), WK_INT64,
                                 (Range){-1, (double)shape.at[1]});
    Tensor *weight =
        is_large ? trial_input(trial, INTS(shape.at[1]), trial->dtype, (Range){0.5, 2}) : NULL;
    watch_with_gradients(trial, op_cross_entropy(input, labels, weight, -1, trial->variant % 3, 0),
                         TENSORS(input));
}

/* The variants have long rows, many rows, and the root-mean-square norm with no weight. */
void layer_norm_case(Trial *trial)
{
    trial->name = "layer_norm";
    int64_t rows = trial->variant == 1 ? trial_pick(trial, 130, 200) : trial_pick(trial, 2, 5);
    int64_t length = trial->variant == 0 ? trial_pick(trial, 130, 170) : trial_pick(trial, 9, 23);
    trial->roundings = rows;
    Tensor *input = tracked_input(trial, INTS(rows, length));
    Tensor *weight = tracked_input(trial, INTS(length)), *bias = tracked_input(trial, INTS(length));
    if (trial->variant == 2)
        watch_with_gradients(trial, op_rms_norm(input, INTS(length), NULL, SOME_REAL(0.01)),
                             TENSORS(input));
    else
        watch_with_gradients(trial, op_layer_norm(input, INTS(length), weight, bias, 0.01),
                             TENSORS(input, weight, bias));
}

/* A new tensor has no gaps and no offset, and neither has the gradient that passes through it. */
static Tensor *laid_out(const Trial *trial, Tensor *tensor)
{
    return trial->variant == 0 ? op_neg(tensor) : tensor;
}

/* The variants are causal with features that come in whole vectors, with a bool mask that hides
 * some whole rows, with an added one, and causal with more features than fit in registers. */
void attention_case(Trial *trial)
{
    trial->name = "attention";
    int64_t queries = trial_pick(trial, 33, 45),
            keys = trial->variant == 1 ? 3 : trial_pick(trial, 33, 70);
    int64_t least = trial->variant == 3 ? 129 : 3, multiple = trial->variant == 0 ? 4 : 1;
    int64_t features = round_up(trial_pick(trial, least, least + 13), multiple);
    int64_t value_features =
        round_up(trial_pick(trial, 3, 16), multiple) + (trial->variant == 3) * 32;
    bool is_causal = trial->variant % 3 == 0;
    int64_t batch = trial->variant == 1 ? 2 : 1, heads = trial->variant == 2 ? 1 : 2;
    trial->roundings = 16;
    Tensor *query = tracked_input(trial, INTS(batch, heads, queries, features));
    Tensor *key = tracked_input(trial, INTS(batch, 1, keys, features));
    Tensor *value = tracked_input(trial, INTS(batch, heads, keys, value_features));
    Tensor *mask = trial_input(trial, INTS(batch, 1, queries, keys),
                               trial->variant == 1 ? WK_BOOL : trial->dtype, (Range){0, 2});
    Tensor *out = op_scaled_dot_product_attention(laid_out(trial, query), laid_out(trial, key),
                                                  laid_out(trial, value), is_causal ? NULL : mask,
                                                  0, is_causal, SOME_REAL(0.4), false);
    out = laid_out(trial, out);
    watch_with_gradients(trial, out, TENSORS(query, key, value));
}
