/* The three maps of convolution: by the fused kernel, or else as matrix products over as much of
 * the batch at a time as keeps the window's columns small. */
#include "ops/convolve.h"

/* Elements of columns: few enough for a CPU's cache, and enough to keep a GPU busy. */
enum { CPU_COLUMNS = 1 << 20, GPU_COLUMNS = 1 << 25 };

typedef struct Operands {
    Tensor *images, *responses;
    Tensor *weight; /* as [groups, filters / groups, the rest] */
    Tensor *bias;   /* as [groups, filters / groups, 1], or NULL */
} Operands;

/* Memory for a part of the batch, seen by the window and as the matrices that the weight meets. */
typedef struct Columns {
    Tensor *by_image, *matrices;
} Columns;

typedef void PartFunction(const Operands *part, Columns columns, const Window *window);

/* `tensor` as a matrix for each group, whose rows run over the first `row_dims` dimensions. */
static Tensor *grouped(Tensor *tensor, int row_dims, int64_t groups)
{
    int64_t rows = ints_product(ints_slice(shape_of(tensor), 0, row_dims));
    int64_t columns = ints_product(ints_slice(shape_of(tensor), row_dims, tensor->ndim));
    return op_reshape(tensor, INTS(groups, rows / groups, columns));
}

static Columns new_columns(const Tensor *images, const Convolution *convolution)
{
    const int64_t *kernel = convolution->sliding.kernel, *at = convolution->sliding.positions;
    Tensor *memory = tensor_new_as(
        images, INTS(size_of(images, 1), kernel[0], kernel[1], size_of(images, 0), at[0], at[1]));
    return (Columns){op_permute(memory, INTS(3, 0, 1, 2, 4, 5)),
                     grouped(memory, 3, convolution->groups)};
}

static void for_each_part(PartFunction *function, Operands whole, const Convolution *convolution)
{
    bool was_enabled = grad_set_enabled(false);
    whole.weight = grouped(whole.weight, 1, convolution->groups);
    whole.bias = whole.bias ? grouped(whole.bias, 1, convolution->groups) : NULL;
    Shape one = columns_shape(&convolution->sliding, 1, max_int(size_of(whole.images, 1), 1));
    int64_t limit = device_of(whole.images) == &cpu_device ? CPU_COLUMNS : GPU_COLUMNS;
    int64_t most = max_int(limit / max_int(ints_product(shape_ints(&one)), 1), 1);
    int64_t left = size_of(whole.images, 0), mark = temporaries_mark();
    for (int64_t first = 0; left > 0 && !call_interrupted();) {
        int64_t count = min_int(most, left);
        Operands part = {op_narrow(whole.images, 0, first, count),
                         op_narrow(whole.responses, 0, first, count), whole.weight, whole.bias};
        function(&part, new_columns(part.images, convolution), &convolution->sliding.window);
        temporaries_release(mark);
        first += count;
        left -= count;
    }
    grad_set_enabled(was_enabled);
}

static Tensor *response_matrices(const Operands *part)
{
    return grouped(op_transpose(part->responses, 0, 1), 1, size_of(part->weight, 0));
}

static void write_responses(const Operands *part, Columns columns, const Window *window)
{
    Tensor *by_filter = op_transpose(part->responses, 0, 1);
    Tensor *out =
        by_filter->is_contiguous ? by_filter : tensor_new_as(by_filter, shape_of(by_filter));
    run_unfold(columns.by_image, part->images, window, integer(0));
    run_matmul(grouped(out, 1, size_of(part->weight, 0)), part->weight, columns.matrices,
               part->bias);
    if (out != by_filter)
        run_copy(by_filter, out);
}

static void write_images(const Operands *part, Columns columns, const Window *window)
{
    run_matmul(columns.matrices, op_transpose(part->weight, 1, 2), response_matrices(part), NULL);
    run_fold(part->images, columns.by_image, window);
}

/* The sum is at least float32, and a product's operands have one dtype. */
static void add_to_weight(const Operands *part, Columns columns, const Window *window)
{
    run_unfold(columns.by_image, part->images, window, integer(0));
    Tensor *responses = response_matrices(part), *seen = op_transpose(columns.matrices, 1, 2);
    if (seen->dtype == part->weight->dtype)
        run_matmul(part->weight, responses, seen, part->weight);
    else
        op_add_(part->weight, op_matmul(responses, seen), NULL);
}

/* `operands` are the kernel's. Returns false if there is none for them. */
static bool run_fused(SlideTo target, Tensors operands, const Convolution *convolution)
{
    Launch launch;
    if (!has_image_size(operands.at[2]) ||
        !sliding_launch(&launch, KERNEL_CONVOLVE, target, &convolution->sliding, operands.at[0],
                        operands.at[1]))
        return false;
    for (int64_t i = 2; i < operands.count; i++)
        launch_read(&launch, dense(operands.at[i]));
    launch_submit(&launch);
    return true;
}

static void to_responses_backward(const Backward *step)
{
    if (step->needs[0])
        step->input_grads[0] = convolve_to_images(step->grad, step->saved[1], step->settings);
    if (step->needs[1])
        step->input_grads[1] = convolve_to_weight(step->saved[0], step->grad, step->settings);
    if (step->needs[2])
        step->input_grads[2] = op_sum(step->grad, INTS(0, 2, 3), false, 0);
}

Tensor *convolve_to_responses(Tensor *images, Tensor *weight, Tensor *bias,
                              const Convolution *convolution)
{
    const int64_t *at = convolution->sliding.positions;
    Tensor *out = tensor_new_as(images, INTS(size_of(images, 0), size_of(weight, 0), at[0], at[1]));
    if (!run_fused(SLIDE_TO_RESPONSES, TENSORS(out, images, weight, bias), convolution))
        for_each_part(write_responses, (Operands){images, out, weight, bias}, convolution);
    return RECORD("convolution", to_responses_backward, TENSORS(out), TENSORS(images, weight, bias),
                  TENSORS(needed_for(weight, images), needed_for(images, weight)),
                  WITH_SETTINGS(*convolution));
}

static void to_images_backward(const Backward *step)
{
    if (step->needs[0])
        step->input_grads[0] =
            convolve_to_responses(step->grad, step->saved[1], NULL, step->settings);
    if (step->needs[1])
        step->input_grads[1] = convolve_to_weight(step->grad, step->saved[0], step->settings);
}

Tensor *convolve_to_images(Tensor *responses, Tensor *weight, const Convolution *convolution)
{
    const int64_t *size = convolution->sliding.image;
    int64_t channels = saturating_mul(size_of(weight, 1), convolution->groups);
    Tensor *out = tensor_new_as(responses, INTS(size_of(responses, 0), channels, size[0], size[1]));
    if (!run_fused(SLIDE_TO_IMAGES, TENSORS(out, responses, weight), convolution))
        for_each_part(write_images, (Operands){out, responses, weight}, convolution);
    return RECORD("convolution", to_images_backward, TENSORS(out), TENSORS(responses, weight),
                  TENSORS(needed_for(weight, responses), needed_for(responses, weight)),
                  WITH_SETTINGS(*convolution));
}

static void to_weight_backward(const Backward *step)
{
    if (step->needs[0])
        step->input_grads[0] = convolve_to_images(step->saved[1], step->grad, step->settings);
    if (step->needs[1])
        step->input_grads[1] =
            convolve_to_responses(step->saved[0], step->grad, NULL, step->settings);
}

Tensor *convolve_to_weight(Tensor *images, Tensor *responses, const Convolution *convolution)
{
    const int64_t *kernel = convolution->sliding.kernel;
    int64_t channels = size_of(images, 1) / convolution->groups;
    Tensor *sum = tensor_new(INTS(size_of(responses, 1), channels, kernel[0], kernel[1]),
                             dtype_for_arithmetic(images->dtype), device_of(images));
    if (!run_fused(SLIDE_TO_WEIGHT, TENSORS(sum, images, responses), convolution)) {
        run_copy(sum, integer(0));
        for_each_part(add_to_weight, (Operands){images, responses, sum}, convolution);
    }
    return RECORD("convolution", to_weight_backward, TENSORS(cast(sum, images->dtype)),
                  TENSORS(images, responses),
                  TENSORS(needed_for(responses, images), needed_for(images, responses)),
                  WITH_SETTINGS(*convolution));
}
