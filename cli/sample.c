/* Making a sample's inputs, and keeping its results. */
#include "sample.h"

#include <stdio.h>

enum { OPTIMIZER_STEPS = 3 };

static wk_tensor moved(wk_tensor tensor, wk_device device, wk_dtype dtype)
{
    WK_OPTIONS(wk_to, options);
    options.device = device;
    options.dtype = dtype;
    return wk_to(tensor, &options);
}

wk_tensor draw(const Run *run, double low, double high, int64_t count, wk_dtype dtype)
{
    wk_tensor spread = wk_mul(wk_rand(&count, 1, NULL), wk_real(high - low));
    return moved(moved(wk_add(spread, wk_real(low), NULL), WK_CPU, dtype), run->device, dtype);
}

static void keep(Run *run, wk_tensor *tensors, int *count, wk_tensor tensor)
{
    if (!note_status(run, wk_status_of(tensor)) || tensor.bits == WK_ABSENT)
        return;
    if (*count < MOST_TENSORS) {
        tensors[(*count)++] = tensor;
    } else {
        run->status = WK_ERROR_VALUE;
        snprintf(run->message, FINDING_SIZE, "the sample has too many tensors");
    }
}

static wk_tensor laid_out(const Run *run, double low, double high, const int64_t *shape,
                          int64_t ndim, wk_dtype dtype)
{
    int64_t count = run->form.step;
    for (int dim = 0; dim < ndim; dim++)
        count *= shape[dim];
    WK_OPTIONS(wk_slice, options);
    options.has_start = true;
    options.start = run->form.step - 1;
    options.step = run->form.step;
    return wk_detach(
        wk_view(wk_slice(draw(run, low, high, count, dtype), 0, &options), shape, ndim));
}

wk_tensor reals(Run *run, double low, double high, const int64_t *shape, int64_t ndim)
{
    wk_tensor input = laid_out(run, low, high, shape, ndim, run->form.dtype);
    note_status(run, wk_set_requires_grad(input, true));
    keep(run, run->inputs, &run->input_count, input);
    return input;
}

wk_tensor below(Run *run, int64_t high, const int64_t *shape, int64_t ndim)
{
    return laid_out(run, 0, (double)high - 0.01, shape, ndim, WK_INT64);
}

wk_tensor flags(Run *run, const int64_t *shape, int64_t ndim)
{
    return wk_eq(below(run, 2, shape, ndim), wk_integer(1));
}

wk_tensor listed(Run *run, const int64_t *values, int64_t count)
{
    return wk_from_data(values, &count, 1, WK_INT64, run->device);
}

wk_tensor fixed(wk_tensor tensor)
{
    return wk_detach(tensor);
}

wk_tensor on_cpu(wk_tensor tensor)
{
    return moved(tensor, WK_CPU, 0);
}

wk_tensor with_grad(wk_tensor tensor)
{
    return wk_set_grad(tensor, wk_neg(wk_detach(tensor))) == WK_OK ? tensor : WK_NONE;
}

bool note_status(Run *run, wk_status status)
{
    if (run->status == WK_OK && status != WK_OK) {
        run->status = status;
        snprintf(run->message, FINDING_SIZE, "%s", wk_error_message());
    }
    return run->status == WK_OK;
}

void note_tensor(Run *run, wk_tensor result)
{
    keep(run, run->results, &run->result_count, result);
}

void note_unset(Run *run, wk_tensor result)
{
    note_status(run, wk_zero_(result));
    note_tensor(run, result);
}

void note_list(Run *run, wk_list results)
{
    int64_t count = 0;
    note_status(run, wk_list_size(results, &count));
    for (int64_t i = 0; i < count; i++)
        note_tensor(run, wk_list_at(results, i));
}

/* The loss is convex, so that L-BFGS does not magnify differences in rounding. */
static wk_status find_gradients(void *context, double *value)
{
    const Run *run = context;
    wk_scope scope = wk_scope_begin();
    wk_tensor loss = wk_real(0);
    for (int i = 0; i < run->input_count; i++)
        loss = wk_add(loss, wk_sum(wk_cosh(run->inputs[i]), NULL), NULL);
    wk_status status = wk_zero_grad(run->inputs, run->input_count, NULL);
    status = status == WK_OK ? wk_backward(loss) : status;
    status = status == WK_OK ? wk_item(loss, value) : status;
    wk_scope_end(scope);
    return status;
}

void note_optimizer(Run *run, wk_optimizer optimizer)
{
    for (int step = 0; step < OPTIMIZER_STEPS && run->status == WK_OK; step++)
        note_status(run, wk_optimizer_step_with(optimizer, find_gradients, run));
}
