/* The fused update against its plain twin. */
#include "autograd/leaf.h"
#include "nn/nn_gen.h"
#include "ops/op.h"
#include "optim/optimizer.h"
#include "optim/update.h"
#include "support/test.h"

static Tensor *drawn(Ints shape, double low, double high)
{
    return op_init_uniform_(tensor_new(shape, WK_FLOAT32, &cpu_device), low, high,
                            generator_new((uint64_t)random_int(0, 1000000)));
}

static double distance(Tensor *a, Tensor *b)
{
    return tensor_item(op_amax(op_abs(sub(a, b)), NO_INTS, false));
}

static Rule random_rule(int algorithm)
{
    Rule rule = {algorithm};
    for (const Setting *setting = algorithms[algorithm].settings; setting->name; setting++) {
        bool is_on = random_int(0, 2) > 0;
        rule_set(&rule, setting,
                 setting->range == RANGE_SWITCH ? is_on : is_on * random_real(0.1, 0.9));
    }
    rule.lr = 0.1;
    rule.eps = algorithm == WK_SGD ? 0 : 0.1;
    rule.smoothing = algorithm == WK_SGD ? 0 : random_real(0.5, 0.999);
    return rule;
}

static void compare_with_twin(int algorithm, Ints shape, bool is_transposed)
{
    Rule rule = random_rule(algorithm);
    Tensor *operands[2 + UPDATE_SLOTS];
    for (int i = 0; i < COUNT_OF(operands); i++) {
        operands[i] = i < 2    ? drawn(shape, -1, 1)
                      : i == 5 ? drawn(shape, 0, 0.4)
                               : drawn(shape, 0.3, 1);
        operands[i] = is_transposed ? op_transpose(operands[i], 0, 1) : operands[i];
    }
    Job fused = {&rule, operands[0], operands[1], real(rule.lr), real(rule.momentum)};
    Job plain = fused;
    plain.parameter = op_clone(fused.parameter);
    const Slot *slots = algorithms[algorithm].slots;
    for (int slot = 0; slots[slot].name; slot++) {
        if (!rule_uses(&rule, &slots[slot]))
            continue;
        fused.state[slot] = slots[slot].kind == SLOT_ELEMENTS
                                ? operands[2 + slot]
                                : op_full(EMPTY_INTS, integer(random_int(0, 9)), WK_FLOAT32, NULL);
        plain.state[slot] = op_clone(fused.state[slot]);
    }
    assert_true(fused_update_applies(&fused));
    fused_updates(&fused, &fused + 1, NULL);
    plain_update_prepare(&plain, NULL, plain.parameter->numel);
    plain_update(&plain);
    assert_true(distance(fused.parameter, plain.parameter) < 2e-6);
    for (int slot = 0; slot < UPDATE_SLOTS; slot++)
        assert_true(!fused.state[slot] || distance(fused.state[slot], plain.state[slot]) < 2e-6);
}

INTERNAL_TEST(the_fused_update_matches_its_twin_on_every_instruction_set)
{
    FOR_EACH_ISA {
        for (int turn = 0; turn < 60; turn++)
            compare_with_twin(turn % 3, INTS(turn < 3 ? 9001 : random_int(1, 13), 3), turn % 2);
    }
}

INTERNAL_TEST(a_parameter_with_gaps_is_updated_in_place)
{
    Tensor *whole = op_ones(INTS(3, 2), WK_FLOAT32, NULL), *column = op_select(whole, 1, 1);
    set_grad(column, op_ones(INTS(3), WK_FLOAT32, NULL));
    op_optimizer_step(op_sgd(TENSORS(column), 0.25, 0.5, 0, 0, false, false));
    assert_true(distance(column, real(0.75)) == 0 &&
                distance(op_select(whole, 1, 0), real(1)) == 0);
}
