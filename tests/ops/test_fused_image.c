/* The fused kernels for images against their plain twins, which float64 takes. */
#include <math.h>
#include <stdlib.h>

#include "support/twins.h"

#define PAIR(values) ((Ints){values, 2})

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

static Results transposed_convolution(const Problem *p, Tensor *const *inputs)
{
    return RESULTS(op_conv_transpose2d(inputs[0], inputs[1], inputs[2], PAIR(p->stride), INTS(0),
                                       INTS(p->stride[0] - 1, 0), p->groups, PAIR(p->dilation)));
}

INTERNAL_TEST(convolution_by_panels_matches_its_twin_for_any_window)
{
    for (int turn = 0; turn < 9; turn++) {
        Problem problem = {turn % 4 ? convolution : transposed_convolution, .differentiated = 3,
                           .groups = 1 + (turn % 5 == 0)};
        int64_t planes = problem.groups * random_int(16, 18);
        Shape shape = random_window(&problem, planes, false);
        shape.at[0] = 2;
        problem.inputs[0] = values(shape_ints(&shape));
        problem.inputs[1] =
            values(INTS(planes, planes / problem.groups, problem.kernel[0], problem.kernel[1]));
        problem.inputs[2] = turn % 2 ? values(INTS(planes)) : NULL;
        check(problem);
    }
}

INTERNAL_TEST(convolution_by_panels_matches_its_twin_at_any_width)
{
    for (int64_t filters = 8; filters < 150; filters += 17)
        check(convolution_of(INTS(2, 13, 1, 19), INTS(filters, 13, 1, 5), 1, 1));
    check(convolution_of(INTS(1, 83, 1, 33), INTS(17, 83, 1, 7), 1, 3));
    check(convolution_of(INTS(1, 64, 5, 7), INTS(17, 64, 1, 1), 1, 0));
    check(convolution_of(INTS(1, 17, 9, 83), INTS(16, 17, 2, 2), 1, 0));
}

INTERNAL_TEST(winograd_convolution_matches_its_twin)
{
    check(convolution_of(INTS(9, 17, 5, 6), INTS(19, 17, 3, 3), 1, 1));
    check(convolution_of(INTS(1, 18, 13, 47), INTS(32, 9, 3, 3), 1, 0));
    check(convolution_of(INTS(24, 16, 2, 3), INTS(9, 16, 3, 3), 1, 4));
    check(convolution_of(INTS(2, 81, 9, 9), INTS(16, 81, 3, 3), 1, 1));
}

INTERNAL_TEST(convolution_spreads_nan_and_infinity_no_further_than_its_twin)
{
    for (int turn = 0; turn < 4; turn++) {
        Problem problem = convolution_of(INTS(2, 16, 11, 9), INTS(16, turn < 3 ? 16 : 1, 3, 3),
                                         turn == 2 ? 2 : 1, turn == 0);
        spoiled(problem.inputs[turn > 0]);
        check(problem);
    }
}

INTERNAL_TEST(a_huge_pixel_does_not_disturb_the_windows_that_miss_it)
{
    Tensor *images = dense(values(INTS(1, 9, 16, 16))), *weight = values(INTS(16, 9, 3, 3));
    Problem problem = convolution_of(shape_of(images), shape_of(weight), 1, 1);
    Tensor *before = convolution(&problem, (Tensor *[]){images, weight, NULL}).at[0];
    set_value_at(images, 6 * 16 + 7, 1e30);
    Tensor *after = convolution(&problem, (Tensor *[]){images, weight, NULL}).at[0];
    for (int64_t i = 0; i < after->numel; i++) {
        bool sees_it = llabs(i / 16 % 16 - 6) <= 1 && llabs(i % 16 - 7) <= 1;
        assert_int_equal(value_at(before, i) != value_at(after, i), sees_it);
    }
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

INTERNAL_TEST(windows_that_share_out_an_image_route_their_gradients_at_any_width)
{
    for (int64_t width = 2; width <= 38; width += 2) {
        int64_t rows = random_int(1, 3);
        check((Problem){max_pooling,
                        {values(INTS(2, 3, 3 * rows, width))},
                        1,
                        {random_int(1, rows), 1 + (width % 5 > 0)},
                        {rows, 2},
                        {0, 0},
                        {1, 1}});
    }
}

static Results adaptive_pooling(const Problem *p, Tensor *const *inputs)
{
    return RESULTS(op_adaptive_avg_pool2d(inputs[0], PAIR(p->kernel)));
}

INTERNAL_TEST(fused_adaptive_pooling_matches_its_twin_to_any_size)
{
    for (int turn = 0; turn < 12; turn++) {
        Tensor *images = values(INTS(2, turn ? 3 : 70, random_int(1, 9), random_int(11, 41)));
        check((Problem){adaptive_pooling,
                        {turn % 4 == 1 ? spoiled(images) : images},
                        1,
                        {random_int(1, 5), random_int(2, 13)},
                        .is_second_order = turn % 4 == 2});
    }
}

static Results adaptive_maxima(const Problem *p, Tensor *const *inputs)
{
    return op_adaptive_max_pool2d(inputs[0], PAIR(p->kernel), true);
}

INTERNAL_TEST(fused_adaptive_winners_match_their_twin_through_ties_and_nans)
{
    for (int turn = 0; turn < 12; turn++) {
        Tensor *images = values(INTS(2, turn ? 3 : 70, random_int(1, 9), 41));
        images = turn % 2 ? op_round(scale(images, 2), 0) : images;
        check((Problem){adaptive_maxima,
                        {turn % 3 == 1 ? spoiled(images) : images},
                        1,
                        {random_int(1, 5), random_int(2, 13)}});
    }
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
    check(batch_norm_of(INTS(9, 2, 301), false));
    check(batch_norm_of(INTS(701, 7, 1), true));
    check(batch_norm_of(INTS(13, 257, 1), true));
    check(batch_norm_of(INTS(11, 173, 3), false));
    check(batch_norm_of(INTS(259, 35, 1), true));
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
    const int64_t lengths[] = {1, 3, 8, 2101};
    for (int turn = 0; turn < COUNT_OF(lengths); turn++) {
        Problem problem = batch_norm_of(INTS(3, turn < 3 ? 38 : 4, lengths[turn]), true);
        problem.compute = norm_of_runs;
        if (turn == 1 || turn == 2)
            problem.inputs[turn] = NULL;
        check(problem);
    }
}

static Results resized(const Problem *p, Tensor *const *inputs)
{
    return RESULTS(
        op_interpolate(inputs[0], (Ints){p->kernel, 2}, (int)p->option, NO_INT, p->flag));
}

INTERNAL_TEST(fused_resampling_matches_its_twin)
{
    for (int turn = 0; turn < 12; turn++) {
        Tensor *input = values(INTS(2, random_int(1, 3), random_int(1, 9), random_int(1, 11)));
        check((Problem){resized,
                        {input},
                        1,
                        {random_int(1, 9), random_int(1, 13)},
                        .option = turn % 2 ? WK_INTERPOLATION_BICUBIC : WK_INTERPOLATION_BILINEAR,
                        .flag = turn % 4 > 1,
                        .is_second_order = turn % 3 == 0});
    }
    check((Problem){
        resized, {values(INTS(3, 23, 7, 9))}, 1, {14, 27}, .option = WK_INTERPOLATION_BILINEAR});
    check((Problem){
        resized, {values(INTS(0, 2, 3, 4))}, 1, {2, 5}, .option = WK_INTERPOLATION_BILINEAR});
    fail_every_allocation((Problem){
        resized, {values(INTS(1, 2, 3, 4))}, 1, {3, 5}, .option = WK_INTERPOLATION_BILINEAR});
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

INTERNAL_TEST(fused_batch_norm_is_precise_though_its_first_value_is_an_outlier)
{
    Tensor *input = tensor_full(INTS(45, 1), WK_FLOAT32, &cpu_device, integer(0));
    set_value_at(input, 0, 1);
    Tensor *out = op_batch_norm(input, NULL, NULL, NULL, NULL, true, 0.1, 0x1p-100);
    assert_true(fabs(value_at(out, 0) / sqrt(44) - 1) < 3e-7);
}

INTERNAL_TEST(fused_image_kernels_survive_every_failed_allocation)
{
    Problem pooling = {max_pooling, {values(INTS(2, 3, 5, 4))}, 1, {2, 2}, {1, 2}, {1, 0}, {1, 1}};
    fail_every_allocation(pooling);
    pooling.compute = average_pooling;
    fail_every_allocation(pooling);
    pooling.compute = adaptive_pooling;
    fail_every_allocation(pooling);
    pooling.compute = adaptive_maxima;
    fail_every_allocation(pooling);
    Problem norm = batch_norm_of(INTS(2, 4, 3), true);
    fail_every_allocation(norm);
    norm.compute = norm_of_runs;
    fail_every_allocation(norm);
    for (int64_t channels = 1; channels <= 2; channels++) {
        Problem problem = convolution_of(INTS(2, 2, 4, 5), INTS(2, channels, 2, 3), 1, 1);
        fail_every_allocation(problem);
    }
    fail_every_allocation(convolution_of(INTS(2, 9, 4, 5), INTS(9, 9, 2, 3), 1, 1));
}
