/* The fused kernels for images against their plain twins, which float64 takes. */
#include <math.h>

#include "base/memory.h"
#include "base/pool.h"
#include "ops/layer.h"
#include "support/kernels.h"

enum { MOST_INPUTS = 5 };

typedef struct Problem Problem;
struct Problem {
    /* Gives a value to differentiate, and maybe more to compare. */
    Results (*compute)(const Problem *problem, Tensor *const *inputs);
    Tensor *inputs[MOST_INPUTS]; /* float32, or NULL */
    int differentiated;          /* how many of them, from the first */
    int64_t kernel[2], stride[2], padding[2], dilation[2], groups;
    bool flag;
    bool is_second_order;
    Tensor *grad; /* made on first use */
};

#define PAIR(values) ((Ints){values, 2})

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

static void check(Problem problem)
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

static Tensor *values(Ints shape)
{
    return random_strided(shape, WK_FLOAT32, -1, 1);
}

/* Puts NaN and infinities in a few places. */
static Tensor *spoiled(Tensor *tensor)
{
    for (int i = 0; i < 3 && tensor->numel > 0; i++)
        set_value_at(tensor, random_int(0, tensor->numel - 1),
                     (double[]){NAN, INFINITY, -INFINITY}[i]);
    return tensor;
}

/* Fills in a window, and returns the shape of images in which it fits. */
static Shape random_window(Problem *problem, int64_t channels, bool is_for_pooling)
{
    Shape shape = {4, {random_int(0, 9) ? random_int(1, 3) : 0, channels}};
    for (int axis = 0; axis < 2; axis++) {
        problem->kernel[axis] = random_int(1, 4);
        problem->stride[axis] = random_int(1, random_int(0, 2) ? 2 : 5);
        problem->dilation[axis] = random_int(1, 2);
        problem->padding[axis] = random_int(0, is_for_pooling ? problem->kernel[axis] / 2 : 4);
        shape.at[2 + axis] = (problem->kernel[axis] - 1) * problem->dilation[axis] + 1 +
                             random_int(0, axis ? 40 : 4);
    }
    return shape;
}

static Results convolution(const Problem *p, Tensor *const *inputs)
{
    return RESULTS(op_conv2d(inputs[0], inputs[1], inputs[2], PAIR(p->stride), PAIR(p->padding),
                             PAIR(p->dilation), p->groups));
}

static Problem convolution_of(Ints images, Ints weight, int64_t stride, int64_t padding)
{
    return (Problem){convolution,
                     {values(images), values(weight)},
                     2,
                     .stride = {stride, stride},
                     .padding = {images.at[2] > 1 ? padding : 0, padding},
                     .dilation = {1, 1},
                     .groups = images.at[1] / weight.at[1]};
}

INTERNAL_TEST(fused_convolution_matches_its_twin_for_any_window)
{
    for (int turn = 0; turn < 30; turn++) {
        Problem problem = {convolution, .differentiated = 3, .groups = random_int(1, 3),
                           .is_second_order = turn % 7 == 0};
        int64_t channels = turn % 3 ? random_int(1, 3) : 1,
                filters = turn % 3 ? random_int(1, 7) : 1;
        Shape shape = random_window(&problem, problem.groups * channels, false);
        problem.inputs[0] = values(shape_ints(&shape));
        problem.inputs[1] =
            values(INTS(problem.groups * filters, channels, problem.kernel[0], problem.kernel[1]));
        problem.inputs[2] = turn % 2 ? values(INTS(problem.groups * filters)) : NULL;
        if (turn % 7 == 1)
            spoiled(problem.inputs[0]);
        check(problem);
    }
}

INTERNAL_TEST(fused_convolution_matches_its_twin_across_tiles_blocks_and_parts)
{
    check(convolution_of(INTS(7, 41, 6, 7), INTS(31, 41, 3, 3), 1, 1));
    check(convolution_of(INTS(1, 9, 9, 8), INTS(101, 9, 2, 3), 2, 1));
    check(convolution_of(INTS(2, 2, 41, 29), INTS(3, 2, 3, 2), 1, 2));
    check(convolution_of(INTS(2, 4, 1, 2301), INTS(6, 2, 1, 5), 2, 3));
    check(convolution_of(INTS(3, 19, 5, 31), INTS(16, 19, 1, 1), 1, 0));
    check(convolution_of(INTS(2, 4, 51, 45), INTS(4, 1, 3, 3), 1, 1));
    check(convolution_of(INTS(2, 3, 5, 6), INTS(3, 1, 2, 3), 1, 3));
    check(convolution_of(INTS(1, 2, 1, 4203), INTS(2, 1, 1, 4), 2, 1));
}

static Results max_pooling(const Problem *p, Tensor *const *inputs)
{
    return op_max_pool2d(inputs[0], PAIR(p->kernel), PAIR(p->stride), PAIR(p->padding),
                         PAIR(p->dilation), p->flag, true);
}

static Results average_pooling(const Problem *p, Tensor *const *inputs)
{
    return RESULTS(op_avg_pool2d(inputs[0], PAIR(p->kernel), PAIR(p->stride), PAIR(p->padding),
                                 p->flag, p->dilation[0] == 1, NO_INT));
}

INTERNAL_TEST(fused_pooling_matches_its_twin_with_ties_and_nan)
{
    for (int turn = 0; turn < 40; turn++) {
        Problem problem = {turn % 2 ? max_pooling : average_pooling, .differentiated = 1,
                           .flag = random_int(0, 1), .is_second_order = turn % 5 == 0};
        Shape shape = random_window(&problem, random_int(1, 3), true);
        Tensor *images = cast(random_strided(shape_ints(&shape), WK_INT32, -2, 2), WK_FLOAT32);
        if (turn % 10 == 3)
            run_copy(images, real(-INFINITY));
        problem.inputs[0] = problem.is_second_order ? images : spoiled(images);
        check(problem);
    }
}

INTERNAL_TEST(fused_pooling_matches_its_twin_across_patches_and_tasks)
{
    for (int turn = 0; turn < 2; turn++)
        check((Problem){turn ? max_pooling : average_pooling,
                        {values(INTS(2, 2, 93, 95))},
                        1,
                        {3, 2},
                        {2, 2},
                        {1, 1},
                        {1, 1}});
}

static Results batch_norm(const Problem *p, Tensor *const *inputs)
{
    return RESULTS(
        op_batch_norm(inputs[0], inputs[3], inputs[4], inputs[1], inputs[2], p->flag, 0.3, 0.01));
}

static Problem batch_norm_of(Ints shape, bool is_training)
{
    Ints channels = INTS(shape.at[1]);
    return (Problem){batch_norm,
                     {values(shape), values(channels), values(channels), values(channels),
                      random_strided(channels, WK_FLOAT32, 0.5, 2)},
                     3,
                     .flag = is_training};
}

INTERNAL_TEST(fused_batch_norm_matches_its_twin_at_any_length)
{
    const int64_t lengths[] = {1, 2, 3, 5, 8, 9, 16, 37, 601};
    for (int turn = 0; turn < 3 * COUNT_OF(lengths); turn++) {
        int64_t length = lengths[turn / 3];
        Problem problem = batch_norm_of(
            INTS(random_int(5, 5 + 70 / length), random_int(1, 3 + 30 / length), length), turn % 3);
        problem.is_second_order = turn % 4 == 0;
        if (turn % 5 == 1)
            problem.inputs[1 + turn % 2] = NULL;
        if (turn % 4 == 1)
            set_value_at(problem.inputs[0], 0, NAN);
        check(problem);
    }
    check(batch_norm_of(INTS(9, 7, 21, 23), true));
    check(batch_norm_of(INTS(0, 3, 2), true));
}

static Results norm_of_runs(const Problem *p, Tensor *const *inputs)
{
    return RESULTS(
        p->flag ? op_group_norm(inputs[0], 2, inputs[1], inputs[2], 0.01)
                : op_instance_norm(inputs[0], NULL, NULL, inputs[1], inputs[2], true, 0.1, 0.01));
}

INTERNAL_TEST(fused_group_and_instance_norm_match_their_twins)
{
    for (int turn = 0; turn < 4; turn++) {
        Problem problem = batch_norm_of(INTS(3, 4, 5, 7), turn % 2);
        problem.compute = norm_of_runs;
        problem.is_second_order = turn >= 2;
        check(problem);
    }
}

INTERNAL_TEST(fused_batch_norm_keeps_a_small_variance_about_a_large_mean)
{
    Tensor *input = random_strided(INTS(50, 2, 301), WK_FLOAT32, 9999, 10001);
    Tensor *mean = zeros_as(input, INTS(2)), *variance = zeros_as(input, INTS(2));
    Tensor *exact = cast(input, WK_FLOAT64);
    exact = sub(exact, op_mean(exact, INTS(0, 2), true, 0));
    exact = scale(op_sum(op_square(exact), INTS(0, 2), false, 0), 1.0 / (50 * 301 - 1));
    op_batch_norm(input, mean, variance, NULL, NULL, true, 1, 1e-5);
    for (int channel = 0; channel < 2; channel++)
        assert_near(value_at(variance, channel), value_at(exact, channel), 1e-7);
}

static void fail_every_allocation(Problem problem)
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

INTERNAL_TEST(fused_image_kernels_survive_every_failed_allocation)
{
    Problem pooling = {max_pooling, {values(INTS(2, 3, 5, 4))}, 1, {2, 2}, {1, 2}, {1, 0}, {1, 1}};
    fail_every_allocation(pooling);
    pooling.compute = average_pooling;
    fail_every_allocation(pooling);
    fail_every_allocation(batch_norm_of(INTS(2, 3, 4), true));
    for (int64_t channels = 1; channels <= 2; channels++) {
        Problem problem = convolution_of(INTS(2, 2, 4, 5), INTS(2, channels, 2, 3), 1, 1);
        fail_every_allocation(problem);
    }
}
