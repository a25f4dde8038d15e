/* Solving a problem in two dtypes, and comparing. */
#include "support/twins.h"

#include <math.h>

#include "base/memory.h"
#include "base/pool.h"

/* Its dimensions lie in the same order, which is often not the usual one. */
static Tensor *copy_as(Tensor *tensor, DType dtype)
{
    Tensor *copy = tensor_new_like(tensor, dtype, &cpu_device);
    run_copy(copy, tensor);
    return copy;
}

static List *gradients(Tensor *root, Tensor *weight, List *wanted, bool create_graph)
{
    return engine_grad(&(Pass){&engine_ops, TENSORS(root), TENSORS(weight), list_tensors(wanted),
                               .retain_graph = true, .create_graph = create_graph,
                               .allow_unused = true});
}

/* The outputs, the inputs afterwards and the gradients. */
static List *solve(Problem *problem, DType dtype)
{
    Tensor *inputs[MOST_INPUTS] = {0};
    List *wanted = list_new(), *results = list_new();
    for (int i = 0; i < MOST_INPUTS; i++) {
        if (!problem->inputs[i])
            continue;
        inputs[i] = copy_as(problem->inputs[i], dtype);
        list_append(results, inputs[i]);
        if (i < problem->differentiated && !failed()) {
            inputs[i]->history.requires_grad = true;
            list_append(wanted, inputs[i]);
        }
    }
    if (failed())
        return results;
    Results outputs = problem->compute(problem, inputs);
    for (int i = 0; i < 2 && outputs.at[i]; i++)
        list_append(results, outputs.at[i]);
    if (!problem->grad)
        problem->grad = random_strided(shape_of(outputs.at[0]), WK_FLOAT32, -1, 1);
    Tensor *root = outputs.at[0], *weight = copy_as(problem->grad, dtype);
    if (problem->is_second_order) {
        List *first = gradients(op_square(root), weight, wanted, true);
        root = op_square(failed() ? tensor_failed() : list_tensors(first).at[0]);
        weight = copy_as(problem->inputs[0], dtype);
    }
    List *grads = gradients(root, weight, wanted, false);
    for (int64_t i = 0; !failed() && i < list_tensors(grads).count; i++)
        list_append(results, list_tensors(grads).at[i]);
    return results;
}

static void assert_agrees(Tensor *got, Tensor *expected)
{
    assert_true(ints_equal(shape_of(got), shape_of(expected)));
    const double *a = tensor_data(tensor_contiguous(got, WK_FLOAT64, &cpu_device));
    const double *b = tensor_data(tensor_contiguous(expected, WK_FLOAT64, &cpu_device));
    double largest = 1;
    for (int64_t i = 0; i < got->numel; i++)
        largest = isfinite(b[i]) ? fmax(largest, fabs(b[i])) : largest;
    for (int64_t i = 0; i < got->numel; i++)
        assert_near(a[i], b[i], dtype_is_float(got->dtype) ? 2e-5 * largest : 0);
}

void check(Problem problem)
{
    int threads = pool_thread_count();
    Tensors expected = list_tensors(solve(&problem, WK_FLOAT64));
    assert_ok(take_call_status());
    FOR_EACH_ISA {
        int64_t mark = temporaries_mark();
        pool_set_thread_count(1);
        Tensors alone = list_tensors(solve(&problem, WK_FLOAT32));
        pool_set_thread_count(3);
        Tensors shared = list_tensors(solve(&problem, WK_FLOAT32));
        assert_ok(take_call_status());
        for (int64_t i = 0; i < expected.count; i++) {
            assert_agrees(alone.at[i], expected.at[i]);
            assert_same_bits(alone.at[i], shared.at[i]);
        }
        temporaries_release(mark);
    }
    pool_set_thread_count(threads);
}

Tensor *spoiled(Tensor *tensor)
{
    for (int i = 0; i < 3 && tensor->numel > 0; i++)
        set_value_at(tensor, random_int(0, tensor->numel - 1),
                     (double[]){NAN, INFINITY, -INFINITY}[i]);
    return tensor;
}

void fail_every_allocation(Problem problem)
{
    solve(&problem, WK_FLOAT32);
    bool has_failed = true;
    for (int64_t count = 0; has_failed; count++) {
        int64_t mark = temporaries_mark();
        memory_fail_after(count);
        solve(&problem, WK_FLOAT32);
        has_failed = memory_fail_after(-1) < 0;
        assert_int_equal(take_call_status(), has_failed ? WK_ERROR_MEMORY : WK_OK);
        temporaries_release(mark);
    }
}
