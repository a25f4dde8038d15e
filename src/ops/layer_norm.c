/* Launching KERNEL_LAYER_NORM, and recording it. */
#include "ops/layer_norm.h"

#include "ops/rows.h"

/* The node saves its inputs, and then the statistics. */
enum { INPUT, WEIGHT, BIAS, STATISTICS };

/* Adds the operands that both directions have. */
static void start_norm(Launch *launch, RowsDirection direction, const LayerNorm *settings,
                       Tensor *out, Tensor *const *saved)
{
    start_rows(launch, KERNEL_LAYER_NORM, direction, out, settings->first_dim, out->ndim);
    launch->ints[ROWS_MODE] = settings->is_centered;
    launch->reals[0] = settings->eps;
    launch_write(launch, out);
    launch_read(launch, dense(saved[INPUT]));
    (direction == ROWS_FORWARD ? launch_write : launch_read)(launch, dense(saved[STATISTICS]));
    launch_read(launch, dense(saved[WEIGHT]));
}

static void layer_norm_backward(const Backward *step)
{
    for (int i = INPUT; i <= BIAS; i++) {
        if (i == INPUT || step->needs[i])
            step->input_grads[i] = tensor_new_as(step->saved[i], shape_of(step->saved[i]));
    }
    Launch launch;
    start_norm(&launch, ROWS_BACKWARD, step->settings, step->input_grads[INPUT], step->saved);
    launch_read(&launch, dense(step->grad));
    launch_write(&launch, step->input_grads[WEIGHT]);
    launch_write(&launch, step->input_grads[BIAS]);
    launch_submit(&launch);
}

static void layer_norm_twin(Tensor *const *inputs, const void *settings, Tensor **outputs)
{
    outputs[0] = composed_layer_norm(inputs[INPUT], (Affine){inputs[WEIGHT], inputs[BIAS]},
                                     *(const LayerNorm *)settings);
}

Tensor *layer_norm(Tensor *input, Affine affine, LayerNorm settings)
{
    if (!suits_row_kernels(input))
        return composed_layer_norm(input, affine, settings);
    Tensor *wide = widened(input), *out = tensor_new_as(wide, shape_of(input));
    int64_t rows = ints_product(ints_slice(shape_of(input), 0, settings.first_dim));
    Tensors saved = TENSORS(wide, widened(affine.weight), widened(affine.bias),
                            tensor_new_as(wide, INTS(rows, 2)));
    Launch launch;
    start_norm(&launch, ROWS_FORWARD, &settings, out, saved.at);
    launch_read(&launch, dense(saved.at[BIAS]));
    if (!launch_is_supported(&launch))
        return composed_layer_norm(input, affine, settings);
    launch_submit(&launch);
    return cast(RECORD(settings.is_centered ? "layer_norm" : "rms_norm", layer_norm_backward,
                       TENSORS(out), {saved.at, STATISTICS}, saved, WITH_SETTINGS(settings),
                       .twin = layer_norm_twin),
                input->dtype);
}
