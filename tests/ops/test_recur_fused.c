/* The fused recurrent layers on the CPU, against their plain twin. */
#include "base/memory.h"
#include "base/pool.h"
#include "support/kernels.h"
#include "support/layers.h"
#include "support/tensors.h"

static void check_layer(LayerCase layer)
{
    int threads = pool_thread_count();
    FOR_EACH_ISA {
        pool_set_thread_count(1);
        Tensor *alone = fused_results(&layer, &cpu_device);
        pool_set_thread_count(3);
        assert_same_bits(fused_results(&layer, &cpu_device), alone);
        assert_matches_twin(&layer, alone);
    }
    pool_set_thread_count(threads);
}

INTERNAL_TEST(small_fused_layers_match_their_twins)
{
    for (int turn = 0; turn < 40; turn++)
        check_layer(random_layer((CellKind)(turn % 4), random_int(1, 4), random_int(1, 7),
                                 random_int(1, 19)));
}

static LayerCase small_stack(CellKind kind, bool is_ragged)
{
    LayerCase sizes = {kind, .is_tracked = true};
    sizes.steps = random_int(1, 5);
    sizes.batch = random_int(1, 20);
    sizes.features = random_int(1, 20);
    sizes.size = random_int(1, 20);
    sizes.layers = random_int(2, 3);
    sizes.directions = random_int(1, 2);
    return random_stack(sizes, is_ragged);
}

INTERNAL_TEST(fused_stacks_match_their_twins)
{
    for (int turn = 0; turn < 16; turn++)
        check_layer(small_stack((CellKind)(turn % 4), turn >= 8));
}

/* All that comes before some parameter is frozen, and some of the rest but the last weight. */
INTERNAL_TEST(fused_stacks_leave_out_gradients_that_are_not_wanted)
{
    for (int turn = 0; turn < 16; turn++) {
        LayerCase stack = small_stack((CellKind)(turn % 4), false);
        int64_t last = 3 + (stack.layers * stack.directions - 1) * (stack.has_biases ? 4 : 2);
        stack.frozen = (1 << random_int(0, last)) - 1;
        stack.frozen = (stack.frozen | (int)random_int(0, INT32_MAX)) & ~(1 << (last + turn / 8));
        check_layer(stack);
    }
}

static void check_sizes_of(CellKind kind, Ints sizes, bool is_ragged)
{
    const int64_t *at = sizes.at;
    LayerCase layer = {kind, at[0], at[1], at[2], at[3], at[4], at[5], true, true};
    check_layer(random_stack(layer, is_ragged));
}

/* Below, the sizes are steps, batch, features, hidden size, layers and directions. */
INTERNAL_TEST(narrow_fused_layers_sum_each_tasks_gradients)
{
    for (CellKind kind = CELL_TANH; kind <= CELL_LSTM; kind++)
        check_sizes_of(kind, INTS(4, random_int(113, 130), 3, random_int(3, 13), 2, 1), kind % 2);
    check_sizes_of(CELL_GRU, INTS(5, 25, 2, 9, 1, 2), true);
}

/* With one thread a task owns both products, and with three it does not. */
INTERNAL_TEST(wide_fused_layers_take_their_weights_in_pieces)
{
    check_sizes_of(CELL_LSTM, INTS(3, 13, 5, 77, 1, 2), true);
    check_sizes_of(CELL_GRU, INTS(2, 25, 263, 67, 1, 1), false);
    check_sizes_of(CELL_TANH, INTS(3, 4, 3, 261, 1, 1), false);
}

INTERNAL_TEST(threads_share_each_step_of_a_large_fused_layer)
{
    check_sizes_of(CELL_GRU, INTS(3, 5, 2, 257, 1, 1), true);
}

INTERNAL_TEST(long_fused_layers_go_in_spans)
{
    check_sizes_of(CELL_GRU, INTS(500, 23, 1, 1, 1, 2), false);
    check_sizes_of(CELL_TANH, INTS(900, 23, 1, 2, 1, 2), true);
}

/* The hidden state after one step of one unit from zero, with all the gates' sums at each of `x`.
 */
static Tensor *hidden_at(CellKind kind, Tensor *x)
{
    Tensor *ones = tensor_full(INTS(gate_count(kind), 1), x->dtype, &cpu_device, integer(1));
    Rnn rnn = {kind, 1, 1, false, 0, TENSORS(ones, ones), INTS(size_of(x, 0))};
    Tensor *hidden = (x->dtype == WK_FLOAT32 ? recur_fused : recur)(&rnn, x, &(State){0});
    assert_non_null(hidden);
    return hidden;
}

/* An LSTM's h is then s * tanh(s * tanh(x)), with s = sigmoid(x), which magnifies an error in x. */
INTERNAL_TEST(fused_gates_keep_their_relative_precision)
{
    Tensor *x = op_exp(random_strided(INTS(1000, 1), WK_FLOAT32, -20, 3));
    x = op_cat(TENSORS(x, op_neg(x)), 0);
    const float *at = tensor_data(x);
    FOR_EACH_ISA {
        for (CellKind kind = CELL_TANH; kind <= CELL_LSTM; kind += CELL_LSTM) {
            const float *got = tensor_data(hidden_at(kind, x));
            const double *expected = tensor_data(hidden_at(kind, cast(x, WK_FLOAT64)));
            for (int64_t i = 0; i < x->numel; i++) {
                double roundings = kind == CELL_TANH ? 5 : 12 + 2 * fabsf(at[i]);
                assert_near(got[i], expected[i], roundings * 0x1p-24 * fabs(expected[i]));
            }
        }
    }
}

INTERNAL_TEST(a_fused_layer_flushes_subnormals_and_restores_the_mode)
{
    volatile float tiny = 1e-39F;
    Tensor *x = tensor_full(INTS(1, 1), WK_FLOAT32, &cpu_device, real(tiny));
    assert_true(tensor_item(x) > 0);
    assert_true(tensor_item(hidden_at(CELL_RELU, x)) == 0);
    assert_true(tiny * 2 > 0);
}

INTERNAL_TEST(fused_gates_saturate_and_pass_on_nan)
{
    const double extremes[] = {-1e4, 1e4, 88.5, -88.5, NAN};
    for (int turn = 0; turn < 4 * COUNT_OF(extremes); turn++) {
        LayerCase layer = random_stack(
            (LayerCase){(CellKind)(turn % 4), 2, 3, 4, 5, 1, 1, .has_biases = true}, false);
        layer.is_tracked = layer.kind != CELL_RELU;
        layer.inputs[5] = tensor_full(
            INTS(gate_count(layer.kind) * 5), WK_FLOAT32, &cpu_device,
            real(layer.kind == CELL_RELU ? -fabs(extremes[turn / 4]) : extremes[turn / 4]));
        check_layer(layer);
    }
}

INTERNAL_TEST(a_fused_layer_survives_each_failed_allocation)
{
    for (CellKind kind = CELL_GRU; kind <= CELL_LSTM; kind++) {
        LayerCase layer =
            random_stack((LayerCase){kind, 3, 4, 2, 5, 2, 2, .is_tracked = true}, false);
        bool has_failed = true;
        for (int64_t count = 0, mark = temporaries_mark(); has_failed; count++) {
            memory_fail_after(count);
            fused_results(&layer, &cpu_device);
            has_failed = memory_fail_after(-1) < 0;
            assert_int_equal(take_call_status(), has_failed ? WK_ERROR_MEMORY : WK_OK);
            temporaries_release(mark);
        }
    }
}

enum { INPUT, WEIGHT_IH, WEIGHT_HH, INPUT_COUNT };

/* The output of an LSTM with no biases and no given state. */
static wk_tensor lstm_of(const wk_tensor *x)
{
    WK_OPTIONS(wk_lstm, options);
    options.has_biases = false;
    options.batch_first = true;
    wk_tensor out, hidden, memory;
    assert_ok(wk_lstm(x[INPUT], NULL, 0, x + WEIGHT_IH, 2, &options, &out, &hidden, &memory));
    return out;
}

static wk_tensor grad_of_squares(wk_tensor value, wk_tensor input, bool again)
{
    wk_grad_options options = {sizeof options, NULL, true, again};
    wk_tensor total = wk_sum(wk_mul(value, value), NULL);
    return wk_list_at(wk_grad(&total, 1, &input, 1, &options), 0);
}

/* The same inputs in float32, which is fused, and in float64, which is not. */
static void make_inputs(int64_t batch, wk_tensor *fused, wk_tensor *plain)
{
    const Ints shapes[] = {INTS(batch, 4, 2), INTS(20, 2), INTS(20, 5)};
    for (int i = 0; i < INPUT_COUNT; i++) {
        wk_tensor values = random_values(WK_FLOAT32, shapes[i], -1, 1);
        plain[i] = tracked(as_dtype(values, WK_FLOAT64));
        fused[i] = tracked(values);
    }
}

TEST(a_fused_layer_has_a_second_derivative)
{
    wk_tensor x[2][INPUT_COUNT], second[2];
    make_inputs(3, x[0], x[1]);
    for (int i = 0; i < 2; i++) {
        wk_tensor first = grad_of_squares(lstm_of(x[i]), x[i][INPUT], true);
        second[i] = grad_of_squares(first, x[i][WEIGHT_HH], false);
    }
    assert_close(second[0], as_dtype(second[1], WK_FLOAT32), 1e-5);
}

TEST(the_output_of_a_fused_layer_may_be_changed_in_place)
{
    wk_tensor x[2][INPUT_COUNT], grads[2];
    make_inputs(3, x[0], x[1]);
    for (int i = 0; i < 2; i++) {
        wk_tensor out = lstm_of(x[i]);
        assert_ok(wk_mul_(out, wk_real(3)));
        grads[i] = grad_of_squares(out, x[i][WEIGHT_HH], false);
    }
    assert_close(grads[0], as_dtype(grads[1], WK_FLOAT32), 1e-5);
}

TEST(a_layer_with_no_sequences_has_zero_gradients)
{
    wk_tensor fused[INPUT_COUNT], plain[INPUT_COUNT];
    make_inputs(0, fused, plain);
    assert_same(grad_of_squares(lstm_of(fused), fused[WEIGHT_HH], false),
                wk_mul(fused[WEIGHT_HH], wk_real(0)));
}
