/* Which products a recording fuses with a formula, and that its replays keep their bits. */
#include "capture/passes.h"
#include "capture/record.h"
#include "capture/replay.h"
#include "ops/op.h"
#include "support/kernels.h"
#include "tensor/generator.h"

typedef Tensor *Body(Tensor *x, Tensor *weight);

static Tensor *activated(Tensor *x, Tensor *weight)
{
    return op_tanh(op_linear(x, weight, op_select(weight, 0, 1)));
}

static Tensor *activated_in_place(Tensor *x, Tensor *weight)
{
    return op_relu_(op_matmul(x, weight));
}

static Tensor *gated_by_itself(Tensor *x, Tensor *weight)
{
    Tensor *product = op_matmul(x, weight);
    return mul(op_sigmoid(product), product);
}

static Tensor *dropped(Tensor *x, Tensor *weight)
{
    return op_dropout(op_matmul(x, weight), 0.5, true);
}

static Tensor *with_a_later_row(Tensor *x, Tensor *weight)
{
    Tensor *product = op_matmul(x, weight);
    return sub(op_exp(op_select(x, 0, 2)), product);
}

static Tensor *with_a_factor_overwritten(Tensor *x, Tensor *weight)
{
    Tensor *copy = op_exp(x), *product = op_matmul(copy, weight);
    return add(op_neg_(copy), product);
}

static Tensor *added_to_a_factor(Tensor *x, Tensor *weight)
{
    Tensor *copy = op_exp(x);
    return op_add_(copy, op_matmul(copy, weight), NULL);
}

static Tensor *added_in_place(Tensor *x, Tensor *weight)
{
    return op_add_(op_exp(x), op_matmul(x, weight), NULL);
}

static Tensor *with_its_own_row(Tensor *x, Tensor *weight)
{
    Tensor *product = op_matmul(x, weight);
    return sub(product, op_select(product, 0, 3));
}

static Tensor *with_its_own_transpose(Tensor *x UNUSED, Tensor *weight)
{
    Tensor *product = op_matmul(weight, weight);
    return sub(product, op_transpose(product, 0, 1));
}

static Tensor *compared(Tensor *x, Tensor *weight)
{
    return op_gt(op_matmul(x, weight), x);
}

static List *run_body(void *context, Tensors inputs)
{
    List *outputs = list_new();
    generator_or_default(NULL)->position = 0;
    list_append(outputs, (*(Body **)context)(inputs.at[0], inputs.at[1]));
    return outputs;
}

static Tensor *matrix(int64_t rows)
{
    return tensor_contiguous(random_strided(INTS(rows, 7), WK_FLOAT32, -1, 1), WK_FLOAT32,
                             &cpu_device);
}

static void check_body(Body *body, int expected_fusions)
{
    Recording *recording =
        record_step((StepFunction){run_body, &body}, TENSORS(matrix(5), matrix(7))).recording;
    recording_plan(recording, list_new());
    int fusions = 0;
    for (int64_t i = 0; i < recording->steps.count; i++)
        fusions += recording->steps.at[i].launch->kernel == KERNEL_MATMUL_MAP;
    assert_int_equal(fusions, expected_fusions);

    Tensors inputs = TENSORS(matrix(5), matrix(7));
    Tensor *expected = list_at(run_body(&body, inputs), 0);
    generator_or_default(NULL)->position = 0;
    assert_same_bits(list_at(recording_replay(recording, inputs), 0), expected);
}

INTERNAL_TEST(a_product_is_fused_with_the_formula_that_next_reads_it)
{
    Body *const bodies[] = {activated, activated_in_place, gated_by_itself, dropped,
                            with_a_later_row};
    for (int i = 0; i < COUNT_OF(bodies); i++)
        check_body(bodies[i], 1);
}

INTERNAL_TEST(a_product_stays_apart_where_fusing_would_change_what_is_read)
{
    Body *const bodies[] = {with_a_factor_overwritten, added_to_a_factor,      added_in_place,
                            with_its_own_row,          with_its_own_transpose, compared};
    for (int i = 0; i < COUNT_OF(bodies); i++)
        check_body(bodies[i], 0);
}
