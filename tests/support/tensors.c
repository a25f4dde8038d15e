/* Test tensors, comparisons, and checks of gradients and of allocation failures. */
#include "support/tensors.h"

#include <stdlib.h>

#include "base/memory.h"

enum { MAX_INPUTS = 24 };

wk_tensor_info info_of(wk_tensor tensor)
{
    wk_tensor_info info = {.size = sizeof info};
    assert_ok(wk_describe(tensor, &info));
    return info;
}

wk_value_info facts_of(wk_value value)
{
    wk_value_info info = {.size = sizeof info};
    assert_ok(wk_value_describe(value, &info));
    return info;
}

int64_t length_of(wk_list list)
{
    int64_t length = 0;
    assert_ok(wk_list_size(list, &length));
    return length;
}

double item_of(wk_tensor tensor)
{
    double value = 0;
    assert_ok(wk_item(tensor, &value));
    return value;
}

wk_tensor as_dtype(wk_tensor tensor, wk_dtype dtype)
{
    WK_OPTIONS(wk_to, options);
    options.dtype = dtype;
    return wk_to(tensor, &options);
}

wk_tensor tensor_of(wk_dtype dtype, Ints shape, const double *values, int64_t count)
{
    assert_int_equal(count, ints_product(shape));
    return as_dtype(wk_from_data(values, shape.at, shape.count, WK_FLOAT64, WK_CPU), dtype);
}

wk_tensor random_values(wk_dtype dtype, Ints shape, double low, double high)
{
    int64_t strides[MAX_DIMS] = {0}, offset = random_int(0, 2), span = random_int(1, 2);
    for (int64_t placed = 0; placed < shape.count; placed++) {
        int64_t dim = random_int(0, shape.count - 1);
        while (strides[dim] != 0)
            dim = (dim + 1) % shape.count;
        strides[dim] = span;
        span = span * max_int(shape.at[dim], 1) + random_int(0, 1);
    }
    double *values = malloc((size_t)(offset + span) * sizeof *values);
    assert_non_null(values);
    for (int64_t i = 0; i < offset + span; i++)
        values[i] = random_real(low, high);
    wk_tensor memory = tensor_of(dtype, INTS(offset + span), values, offset + span);
    free(values);
    WK_OPTIONS(wk_as_strided, options);
    options.has_storage_offset = true;
    options.storage_offset = offset;
    return wk_detach(wk_as_strided(memory, shape.at, shape.count, strides, shape.count, &options));
}

wk_tensor tracked(wk_tensor tensor)
{
    assert_ok(wk_set_requires_grad(tensor, true));
    return tensor;
}

static double *values_of(wk_tensor tensor, int64_t count)
{
    double *values = malloc((size_t)(count + 1) * sizeof *values);
    assert_ok(wk_to_data(tensor, values, count * (int64_t)sizeof *values, WK_FLOAT64));
    return values;
}

static bool is_close(double got, double expected, double tolerance)
{
    return got == expected || (isnan(got) && isnan(expected)) ||
           (isfinite(expected) && fabs(got - expected) <= tolerance * (1 + fabs(expected)));
}

void check_close(wk_tensor got, wk_tensor expected, double tolerance, const char *file, int line)
{
    check_status(wk_status_of(got), WK_OK, "", file, line);
    wk_tensor_info a = info_of(got), b = info_of(expected);
    Ints a_shape = {a.shape, a.ndim}, b_shape = {b.shape, b.ndim};
    if (a.dtype != b.dtype || !ints_equal(a_shape, b_shape)) {
        print_error("got %s %s, expected %s %s\n", wk_dtype_name(a.dtype), INTS_TEXT(a_shape),
                    wk_dtype_name(b.dtype), INTS_TEXT(b_shape));
        _fail(file, line);
    }
    double *x = values_of(got, a.numel), *y = values_of(expected, b.numel);
    int64_t at = 0;
    while (at < a.numel && is_close(x[at], y[at], tolerance))
        at++;
    if (at < a.numel)
        print_error("element %" PRId64 " is %.10g, expected %.10g\n", at, x[at], y[at]);
    free(x);
    free(y);
    if (at < a.numel)
        _fail(file, line);
}

static wk_status kept_failure;

void keep_failure(wk_status status)
{
    if (status != WK_ERROR_MEMORY && kept_failure == WK_OK)
        assert_ok(status);
    kept_failure = kept_failure ? kept_failure : status;
}

void fail_each_allocation(wk_status (*job)(void *context), void *context)
{
    for (int64_t successes = 0;; successes++) {
        wk_scope scope = wk_scope_begin();
        memory_fail_after(successes);
        wk_status status = job(context);
        const char *text = kept_failure ? "" : "out of memory"; /* a later call may have failed */
        status = kept_failure ? kept_failure : status;
        kept_failure = WK_OK;
        bool has_failed = memory_fail_after(-1) < 0;
        wk_status unseen = wk_scope_end(scope);
        assert_error(status ? status : unseen, has_failed ? WK_ERROR_MEMORY : WK_OK, text);
        assert_true(has_failed || successes > 0);
        if (!has_failed)
            return;
    }
}

/* A scalar function of the inputs: the outputs, each with its own weight. Its gradient is checked
 * along random directions, so the cost does not grow with the number of elements. */
typedef struct Problem {
    TensorFunction *function;
    const wk_tensor *inputs;
    int64_t count;
    wk_tensor weights;
    wk_tensor directions[MAX_INPUTS]; /* absent for an input that is not differentiated */
} Problem;

static wk_tensor random_like(wk_tensor tensor)
{
    wk_tensor_info info = info_of(tensor);
    return random_values(WK_FLOAT64, (Ints){info.shape, info.ndim}, -1, 1);
}

static wk_tensor inner_product(wk_tensor a, wk_tensor b)
{
    return wk_sum(wk_mul(a, b), NULL);
}

/* How gradients are asked for: a backward function sees different needs in each way. */
typedef enum { ONE_BY_ONE, TOGETHER, DIFFERENTIABLY } Asking;

/* The derivative of `value` along the directions. */
static wk_tensor slope(const Problem *problem, wk_tensor value, const wk_tensor *leaves, Asking how)
{
    wk_tensor wanted[MAX_INPUTS], directions[MAX_INPUTS];
    int64_t count = 0;
    for (int64_t i = 0; i < problem->count; i++)
        if (problem->directions[i].bits != WK_ABSENT)
            wanted[count] = leaves[i], directions[count++] = problem->directions[i];

    wk_grad_options options = {sizeof options, NULL, true, how == DIFFERENTIABLY, true};
    wk_tensor total = wk_mul(value, wk_real(0));
    for (int64_t i = 0; i < count; i++) {
        wk_tensor grad = how == TOGETHER
                             ? wk_list_at(wk_grad(&value, 1, wanted, count, &options), i)
                             : wk_list_at(wk_grad(&value, 1, &wanted[i], 1, &options), 0);
        if (grad.bits != WK_ABSENT)
            total = wk_add(total, inner_product(grad, directions[i]), NULL);
    }
    return total;
}

/* The value at `distance` along the directions, with fresh leaves in the inputs' own layouts. */
static wk_tensor evaluate(const Problem *problem, double distance, wk_tensor *leaves)
{
    for (int64_t i = 0; i < problem->count; i++) {
        leaves[i] = problem->inputs[i];
        if (problem->directions[i].bits == WK_ABSENT)
            continue;
        leaves[i] = wk_detach(leaves[i]);
        if (distance != 0)
            leaves[i] = wk_add(leaves[i], wk_mul(problem->directions[i], wk_real(distance)), NULL);
        keep_failure(wk_set_requires_grad(leaves[i], true));
    }
    wk_tensor out = problem->function(leaves);
    return problem->weights.bits == WK_ABSENT ? out : inner_product(out, problem->weights);
}

static wk_status forward_and_backward(void *context)
{
    wk_tensor leaves[MAX_INPUTS];
    return wk_backward(evaluate(context, 0, leaves));
}

void check_gradients(TensorFunction *function, const wk_tensor *inputs, int64_t count,
                     const char *file, int line)
{
    const double step = 1e-6, tolerance = 1e-6;
    assert_true(count <= MAX_INPUTS);
    wk_scope scope = wk_scope_begin();
    Problem problem = {function, inputs, count, WK_NONE};
    for (int64_t i = 0; i < count; i++) {
        bool is_differentiated =
            inputs[i].bits != WK_ABSENT && info_of(inputs[i]).dtype == WK_FLOAT64;
        problem.directions[i] = is_differentiated ? random_like(inputs[i]) : WK_NONE;
    }
    wk_tensor here[MAX_INPUTS], ahead[MAX_INPUTS], behind[MAX_INPUTS];
    wk_tensor out = evaluate(&problem, 0, here);
    check_status(wk_status_of(out), WK_OK, "", file, line);
    problem.weights = random_like(out);

    wk_tensor value = evaluate(&problem, 0, here), span = wk_real(2 * step);
    wk_tensor up = evaluate(&problem, step, ahead), down = evaluate(&problem, -step, behind);
    wk_tensor difference = wk_div(wk_sub(up, down, NULL), span, NULL);
    check_close(slope(&problem, value, here, ONE_BY_ONE), difference, tolerance, file, line);
    check_close(slope(&problem, value, here, TOGETHER), difference, tolerance, file, line);

    wk_tensor recorded = slope(&problem, value, here, DIFFERENTIABLY);
    check_close(recorded, difference, tolerance, file, line);
    difference = wk_sub(slope(&problem, up, ahead, ONE_BY_ONE),
                        slope(&problem, down, behind, ONE_BY_ONE), NULL);
    check_close(slope(&problem, recorded, here, ONE_BY_ONE), wk_div(difference, span, NULL),
                tolerance, file, line);

    fail_each_allocation(forward_and_backward, &problem);
    check_status(wk_scope_end(scope), WK_OK, "", file, line);
}
