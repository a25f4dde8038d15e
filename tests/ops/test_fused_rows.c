/* The fused kernels that work along rows against their plain twins. */
#include <float.h>
#include <math.h>

#include "ops/softmax.h"
#include "support/twins.h"

/* On both sides of every vector's width, and of where rows stop being transposed. */
static const int64_t lengths[] = {1, 2, 3, 4, 7, 8, 9, 16, 17, 77};

static Results softmax(const Problem *p, Tensor *const *inputs)
{
    return RESULTS((p->flag ? op_log_softmax : op_softmax)(inputs[0], 1, 0));
}

INTERNAL_TEST(fused_softmax_matches_its_twin_along_any_dimension)
{
    for (int turn = 0; turn < 4 * COUNT_OF(lengths); turn++) {
        Tensor *input =
            values(INTS(random_int(1, 19), lengths[turn / 4], turn & 2 ? random_int(2, 19) : 1));
        check((Problem){softmax,
                        {turn % 3 ? input : spoiled(input)},
                        1,
                        .flag = turn & 1,
                        .is_second_order = turn % 3 == 1 && turn < 12});
    }
    check((Problem){softmax, {values(INTS(0, 3))}, 1});
    check((Problem){softmax, {values(INTS(3, 0))}, 1, .flag = true});
}

INTERNAL_TEST(fused_softmax_matches_its_twin_across_batches_and_tasks)
{
    check((Problem){softmax, {values(INTS(4201, 3))}, 1});
    check((Problem){softmax, {values(INTS(3, 21, 301))}, 1, .flag = true});
    check(
        (Problem){softmax, {random_strided(INTS(5, 9001), WK_FLOAT32, -20, 20)}, 1, .flag = true});
}

INTERNAL_TEST(fused_softmax_keeps_the_precision_of_a_long_row)
{
    enum { LENGTH = 500001 };
    Tensor *row = tensor_full(INTS(LENGTH), WK_FLOAT32, &cpu_device, real(-0.125));
    set_value_at(row, 0, 0);
    FOR_EACH_ISA
        assert_near(value_at(op_softmax(row, 0, 0), 0) * (1 + (LENGTH - 1) * exp(-0.125)), 1, 2e-5);
}

INTERNAL_TEST(only_a_masked_softmax_gives_zeros_for_a_hidden_row)
{
    for (int i = 0; i < COUNT_OF(lengths); i++) {
        Tensor *hidden = tensor_full(INTS(2, lengths[i]), WK_FLOAT32, &cpu_device, real(-INFINITY));
        FOR_EACH_ISA {
            assert_near(value_at(masked_softmax(hidden), lengths[i]), 0, 0);
            assert_near(value_at(op_softmax(hidden, 1, 0), lengths[i]), NAN, 0);
        }
    }
}

/* The labels travel as floating point, and -1 is ignored. */
static Results cross_entropy(const Problem *p, Tensor *const *inputs)
{
    return RESULTS(
        op_cross_entropy(inputs[0], cast(inputs[1], WK_INT64), inputs[2], -1, (int)p->option, 0));
}

static Problem cross_entropy_of(Ints shape, int reduction, bool has_weight)
{
    Shape samples = shape_from(shape);
    shape_remove(&samples, 1);
    Tensor *labels = random_strided(shape_ints(&samples), WK_INT64, -1, (double)shape.at[1] - 1);
    Tensor *weight = has_weight ? random_strided(INTS(shape.at[1]), WK_FLOAT32, 0.5, 2) : NULL;
    return (Problem){
        cross_entropy, {values(shape), cast(labels, WK_FLOAT32), weight}, 1, .option = reduction};
}

INTERNAL_TEST(fused_cross_entropy_matches_its_twin_with_weights_and_ignored_labels)
{
    for (int turn = 0; turn < 4 * COUNT_OF(lengths); turn++) {
        Shape shape = {turn & 2 ? 3 : 2, {random_int(1, 19), lengths[turn / 4], random_int(1, 19)}};
        Problem problem = cross_entropy_of(shape_ints(&shape), turn % 3, turn & 1);
        problem.is_second_order = turn % 5 == 1;
        if (turn % 5 == 0)
            spoiled(problem.inputs[0]);
        if (turn % 5 == 2 && turn < 15)
            run_copy(problem.inputs[1], real(-1));
        check(problem);
    }
    check(cross_entropy_of(INTS(0, 3), WK_REDUCTION_MEAN, true));
    check(cross_entropy_of(INTS(4201, 3), WK_REDUCTION_MEAN, true));
    check(cross_entropy_of(INTS(3, 21, 301), WK_REDUCTION_NONE, true));
    check(cross_entropy_of(INTS(5, 9001), WK_REDUCTION_SUM, false));
}

static Results nll_loss(const Problem *p, Tensor *const *inputs)
{
    return RESULTS(
        op_nll_loss(inputs[0], cast(inputs[1], WK_INT64), inputs[2], -1, (int)p->option));
}

INTERNAL_TEST(fused_nll_loss_matches_its_twin_with_weights_and_ignored_labels)
{
    for (int turn = 0; turn < 30; turn++) {
        Problem problem =
            cross_entropy_of(INTS(random_int(1, 19), random_int(1, 7)), turn % 3, turn & 1);
        problem.compute = nll_loss;
        problem.is_second_order = turn % 5 == 1;
        if (turn % 5 == 0)
            spoiled(problem.inputs[0]);
        if (turn % 5 == 2)
            run_copy(problem.inputs[1], real(-1));
        check(problem);
        if (turn == 3)
            fail_every_allocation(problem);
    }
}

INTERNAL_TEST(fused_losses_name_a_bad_label)
{
    for (int64_t label = -2; label <= 3; label += 5) {
        Tensor *labels =
            tensor_from_data((int64_t[]){2, -1, label}, INTS(3), WK_INT64, &cpu_device);
        const char *message =
            label < 0 ? "label -2 is out of range for 3" : "label 3 is out of range for 3";
        op_cross_entropy(values(INTS(3, 3)), labels, NULL, -1, WK_REDUCTION_MEAN, 0);
        assert_call_failed(WK_ERROR_INDEX, message);
        op_nll_loss(values(INTS(3, 3)), labels, NULL, -1, WK_REDUCTION_MEAN);
        assert_call_failed(WK_ERROR_INDEX, message);
    }
}

static Results norm(const Problem *p, Tensor *const *inputs)
{
    Ints last = ints_slice(shape_of(inputs[0]), 1, inputs[0]->ndim);
    return RESULTS(p->flag ? op_rms_norm(inputs[0], last, inputs[1], SOME_REAL(0.01))
                           : op_layer_norm(inputs[0], last, inputs[1], inputs[2], 0.01));
}

static Problem norm_of(Ints shape, bool is_rms)
{
    Ints last = ints_slice(shape, 1, shape.count);
    return (Problem){
        norm, {values(shape), values(last), is_rms ? NULL : values(last)}, 3, .flag = is_rms};
}

INTERNAL_TEST(fused_layer_and_rms_norm_match_their_twins)
{
    for (int turn = 0; turn < 4 * COUNT_OF(lengths); turn++) {
        Problem problem =
            norm_of(INTS(random_int(1, 11), turn & 2 ? 3 : 1, lengths[turn / 4]), turn & 1);
        problem.is_second_order = turn % 7 == 3 && turn > 20;
        if (turn % 3 == 0)
            problem.inputs[1 + turn / 6 % 2] = NULL;
        if (turn % 7 == 0)
            set_value_at(problem.inputs[0], 0, NAN);
        check(problem);
    }
    check(norm_of(INTS(0, 3), false));
    check(norm_of(INTS(37, 2203), false));
}

static Results attention(const Problem *p, Tensor *const *inputs)
{
    Tensor *mask = p->option ? op_gt(inputs[3], real(0)) : inputs[3];
    return RESULTS(op_scaled_dot_product_attention(inputs[0], inputs[1], inputs[2], mask, 0,
                                                   p->flag, SOME_REAL(0.7), false));
}

static Problem attention_of(int64_t queries, int64_t keys, int64_t features, bool is_causal)
{
    int64_t heads = random_int(1, 2);
    return (Problem){attention,
                     {values(INTS(queries > 70 ? 1 : 2, heads, queries, features)),
                      values(INTS(random_int(1, heads), keys, features)),
                      values(INTS(heads, keys, random_int(1, 19)))},
                     3,
                     .flag = is_causal};
}

INTERNAL_TEST(fused_attention_matches_its_twin_across_tiles)
{
    const int64_t sizes[][3] = {{1, 1, 1},    {5, 70, 3},   {67, 3, 17}, {97, 133, 5},
                                {131, 98, 4}, {32, 17, 67}, {0, 3, 2},   {3, 0, 2}};
    for (int turn = 0; turn < 2 * COUNT_OF(sizes); turn++) {
        const int64_t *size = sizes[turn / 2];
        Problem problem = attention_of(size[0], size[1], size[2], turn % 2);
        problem.is_second_order = turn == 3;
        check(problem);
    }
}

/* The lowest finite mask hides nothing in a row that is full of it. */
INTERNAL_TEST(fused_attention_matches_its_twin_with_masks_and_hidden_rows)
{
    for (int turn = 0; turn < 6; turn++) {
        Problem problem = attention_of(turn < 2 ? 69 : 7, 71, 3, turn % 3 == 0);
        Tensor *mask = values(INTS(turn < 4 ? size_of(problem.inputs[0], -2) : 1, 71));
        run_copy(op_select(mask, 1, 0), real(-INFINITY));
        if (turn < 4) {
            run_copy(op_select(mask, 0, 2), real(-INFINITY));
            run_copy(op_select(mask, 0, 5), real(-FLT_MAX));
        }
        problem.inputs[3] = mask;
        problem.option = turn % 2;
        check(problem);
    }
}

/* Every dtype and turn draws the same mask. */
static Results dropped_attention(const Problem *p, Tensor *const *inputs)
{
    Generator *generator = generator_or_default(NULL);
    generator->position = 0;
    return RESULTS(op_scaled_dot_product_attention(inputs[0], inputs[1], inputs[2], inputs[3],
                                                   (double)p->option / 4, p->flag, SOME_REAL(0.7),
                                                   false));
}

INTERNAL_TEST(fused_attention_matches_its_twin_with_dropout)
{
    const int64_t sizes[][3] = {{5, 70, 3}, {75, 67, 5}, {67, 3, 9}, {4, 5, 2}};
    for (int turn = 0; turn < COUNT_OF(sizes); turn++) {
        Problem problem = attention_of(sizes[turn][0], sizes[turn][1], sizes[turn][2], turn % 2);
        problem.compute = dropped_attention;
        problem.option = turn + 1;
        problem.inputs[3] = turn < 2 ? values(INTS(sizes[turn][1])) : NULL;
        problem.is_second_order = turn == 0;
        check(problem);
        if (turn == 3)
            fail_every_allocation(problem);
    }
}

INTERNAL_TEST(heads_that_lay_side_by_side_are_joined_without_a_copy)
{
    Tensor *heads = op_transpose(tensor_duplicate(values(INTS(2, 5, 3, 4))), 1, 2);
    Tensor *out =
        op_scaled_dot_product_attention(heads, heads, heads, NULL, 0, true, SOME_REAL(1), false);
    assert_true(op_transpose(out, 1, 2)->is_contiguous);
}

/* Of a projection [2, 5, 3 * 2 * 4]. The flag swaps two of the thirds, and the option batch and
 * length. */
static Results self_attention(const Problem *p, Tensor *const *inputs)
{
    List *thirds = op_chunk(op_contiguous(inputs[0]), 3, 2);
    Tensor *heads[3];
    for (int i = 0; i < 3; i++)
        heads[i] = op_permute(op_unflatten(list_at(thirds, i), 2, INTS(2, 4)),
                              p->option ? INTS(1, 2, 0, 3) : INTS(0, 2, 1, 3));
    return RESULTS(op_scaled_dot_product_attention(heads[0], heads[1 + p->flag], heads[2 - p->flag],
                                                   NULL, 0, true, SOME_REAL(1), false),
                   list_at(thirds, 0));
}

INTERNAL_TEST(the_gradients_of_a_split_projection_are_joined_without_a_copy)
{
    for (int turn = 0; turn < 4; turn++) {
        Tensor *projection = tensor_contiguous(values(INTS(2, 5, 24)), WK_FLOAT32, &cpu_device);
        Problem problem = {self_attention, {projection}, 1, .option = turn / 2, .flag = turn % 2};
        check(problem);
        projection->history.requires_grad = true;
        Results results = self_attention(&problem, &projection);
        List *grads = engine_grad(&(Pass){&engine_ops, TENSORS(results.at[0]),
                                          TENSORS(tensor_duplicate(results.at[0])),
                                          TENSORS(projection, results.at[1])});
        assert_int_equal(list_at(grads, 0)->storage == list_at(grads, 1)->storage, !problem.flag);
    }
}

INTERNAL_TEST(fused_row_kernels_survive_every_failed_allocation)
{
    fail_every_allocation((Problem){softmax, {values(INTS(2, 3, 4))}, 1});
    fail_every_allocation(cross_entropy_of(INTS(2, 3, 4), WK_REDUCTION_MEAN, true));
    fail_every_allocation(norm_of(INTS(2, 3, 4), false));
    Problem problem = attention_of(3, 5, 2, true);
    problem.inputs[3] = values(INTS(5));
    fail_every_allocation(problem);
}
