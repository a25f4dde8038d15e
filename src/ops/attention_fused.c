/* Launching KERNEL_ATTENTION, and recording it. */
#include "ops/attention.h"
#include "ops/dropout.h"
#include "ops/rows.h"

/* The node saves its inputs, and then the rest of these. */
enum { QUERY, KEY, VALUE, MASK, KEPT, STATISTICS, OUT };

typedef struct Settings {
    double scale, dropout;
    bool is_causal, was_half;
} Settings;

/* A new [leading..., length of `like`, features]. If `like` has its heads side by side,
 * as after splitting a projection, so has this, and joining them again copies nothing. */
static Tensor *new_heads(Ints leading, const Tensor *like, int64_t features)
{
    Shape shape = shape_from(leading);
    int64_t length = size_of(like, -2), strides[MAX_DIMS];
    shape_extend(&shape, INTS(length, features));
    Tensor *plain = tensor_new_as(like, shape_ints(&shape));
    int ndim = like->ndim;
    if (failed() || ndim != plain->ndim || ndim < 3 || like->strides[ndim - 3] == 0 ||
        like->strides[ndim - 3] >= like->strides[ndim - 2])
        return plain;
    shape_strides(shape_of(plain), strides);
    strides[ndim - 3] = features;
    strides[ndim - 2] = features * shape.at[ndim - 3];
    return tensor_view(plain, shape_of(plain), strides, 0);
}

static Tensor *with_dense_features(Tensor *tensor)
{
    return tensor->ndim > 0 && tensor->strides[tensor->ndim - 1] != 1 ? tensor_duplicate(tensor)
                                                                      : tensor;
}

/* Adds the operands that both directions have. */
static void start_attention(Launch *launch, RowsDirection direction, const Settings *settings,
                            Tensor *result, Tensor *const *saved)
{
    launch_init(launch, saved[KEPT] ? KERNEL_DROPOUT_ATTENTION : KERNEL_ATTENTION, (int)direction,
                WK_FLOAT32);
    launch->ints[ATTENTION_IS_CAUSAL] = settings->is_causal;
    launch->ints[ATTENTION_WAS_HALF] = settings->was_half;
    launch->reals[0] = settings->scale;
    launch->reals[1] = dropout_scale(settings->dropout);
    launch_write(launch, result);
    for (int i = QUERY; i <= VALUE; i++)
        launch_read(launch, with_dense_features(saved[i]));
    operand_broadcast(launch_read(launch, saved[MASK]),
                      INTS(size_of(result, -4), size_of(result, -3), size_of(result, -2),
                           size_of(saved[KEY], -2)),
                      0);
    (direction == ROWS_FORWARD ? launch_write : launch_read)(launch, dense(saved[STATISTICS]));
}

/* Adds the last operand, and spreads them all over the heads. */
static void finish_attention(Launch *launch, const Tensor *result, Tensor *is_kept)
{
    if (is_kept)
        launch_read(launch, is_kept);
    for (int i = 0; i < launch->operand_count; i++)
        operand_broadcast(&launch->operands[i], INTS(size_of(result, -4), size_of(result, -3)), 2);
}

/* Whether `heads` lie as part of a dense projection of so many features, batch first or second. */
static bool lies_in_projection(const Tensor *heads, int64_t features)
{
    const int64_t *shape = heads->shape, *strides = heads->strides;
    return heads->ndim == 4 && strides[3] == 1 && strides[1] == shape[3] &&
           ((strides[2] == features && strides[0] == features * shape[2]) ||
            (strides[0] == features && strides[2] == features * shape[0]));
}

/* Whether the three inputs are shaped as `out`, and lie as the thirds of one projection. */
static bool are_thirds(Tensor *const *inputs, const Tensor *out)
{
    const Tensor *query = inputs[QUERY];
    int64_t width = size_of(query, -3) * size_of(query, -1);
    bool are_alike = lies_in_projection(query, 3 * width);
    for (int i = QUERY; i <= VALUE && are_alike; i++)
        are_alike = ints_equal(shape_of(inputs[i]), shape_of(out)) &&
                    ints_equal(strides_of(inputs[i]), strides_of(query)) &&
                    inputs[i]->offset == query->offset + i * width;
    return are_alike;
}

/* The gradients of thirds lie as those do, so that the gradient of the split copies nothing. */
static void new_input_grads(Tensor **grads, Tensor *const *inputs, const Tensor *out)
{
    const Tensor *query = inputs[QUERY];
    Tensor *whole = are_thirds(inputs, out) ? tensor_new_as(query, INTS(3 * query->numel)) : NULL;
    for (int i = QUERY; i <= VALUE; i++)
        grads[i] = whole ? tensor_view(whole, shape_of(query), query->strides,
                                       inputs[i]->offset - query->offset)
                         : new_heads(leading_sizes(out), inputs[i], size_of(inputs[i], -1));
}

static void attention_backward(const Backward *step)
{
    Tensor *const *saved = step->saved, **grads = step->input_grads;
    new_input_grads(grads, saved, step->grad);
    Launch launch;
    start_attention(&launch, ROWS_BACKWARD, step->settings, grads[QUERY], saved);
    launch_read(&launch, with_dense_features(saved[OUT]));
    launch_read(&launch, with_dense_features(step->grad));
    launch_write(&launch, grads[KEY]);
    launch_write(&launch, grads[VALUE]);
    finish_attention(&launch, step->grad, saved[KEPT]);
    launch_submit(&launch);
}

static void attention_twin(Tensor *const *inputs, const void *context, Tensor **outputs)
{
    const Settings *settings = context;
    Attention attention = {inputs[QUERY],       inputs[KEY],     inputs[VALUE],     inputs[MASK],
                           settings->is_causal, settings->scale, settings->dropout, inputs[KEPT]};
    outputs[0] = op_matmul(attention_weights(&attention), inputs[VALUE]);
}

static bool suits_kernel(const Attention *attention)
{
    const Tensor *mask = attention->mask;
    return !is_tracked(mask) && !(mask && mask->ndim == 0) && suits_row_kernels(attention->query) &&
           suits_row_kernels(attention->key) && suits_row_kernels(attention->value);
}

Tensor *fused_attention(const Attention *attention)
{
    if (!suits_kernel(attention))
        return NULL;
    Shape leading = shape_from(leading_sizes(attention->query));
    shape_broadcast(&leading, leading_sizes(attention->key));
    shape_broadcast(&leading, leading_sizes(attention->value));
    if (leading.ndim > 2)
        return NULL;
    Tensor *query = widened(attention->query), *mask = attention->mask;
    Tensor *out = new_heads(shape_ints(&leading), query, size_of(attention->value, -1));
    shape_extend(&leading, INTS(2, size_of(query, -2)));
    Tensors saved = TENSORS(query, widened(attention->key), widened(attention->value),
                            mask && mask->dtype != WK_BOOL ? cast(mask, WK_FLOAT32) : mask,
                            attention->is_kept, tensor_new_as(query, shape_ints(&leading)), out);
    Settings settings = {attention->scale, attention->dropout, attention->is_causal,
                         query != attention->query};
    Launch launch;
    start_attention(&launch, ROWS_FORWARD, &settings, out, saved.at);
    finish_attention(&launch, out, attention->is_kept);
    if (!launch_is_supported(&launch))
        return NULL;
    launch_submit(&launch);
    return cast(RECORD("scaled_dot_product_attention", attention_backward, TENSORS(out),
                       {saved.at, STATISTICS}, saved, WITH_SETTINGS(settings),
                       .twin = attention_twin),
                attention->query->dtype);
}
