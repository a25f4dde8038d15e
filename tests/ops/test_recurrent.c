/* Recurrent cells and stacks. */
#include "arrays.h"

enum { STEPS = 3, BATCH = 2, FEATURES = 5, HIDDEN = 4, PROJECTED = 3, MOST = 4 * HIDDEN };

typedef enum Kind { TANH, RELU, GRU, LSTM } Kind;

typedef struct Setup {
    Kind kind;
    int64_t layers, directions;
    bool has_biases, has_projection, batch_first, is_packed;
    double dropout;
} Setup;

static Setup setup;

/* The inputs of a stack: the sequences, the two states, then the parameters. */
enum { SEQUENCES, HIDDEN_STATE, CELL_STATE, PARAMS };

typedef struct Inputs {
    wk_tensor at[PARAMS + 20];
    int64_t count;
} Inputs;

static int64_t output_width(void)
{
    return setup.has_projection ? PROJECTED : HIDDEN;
}

static int64_t params_per_cell(void)
{
    return 2 + 2 * setup.has_biases + setup.has_projection;
}

static Inputs random_inputs(void)
{
    int64_t cells = setup.layers * setup.directions;
    int64_t gates = (setup.kind == LSTM ? 4 : setup.kind == GRU ? 3 : 1) * (int64_t)HIDDEN;
    Inputs x = {{signed_values(STEPS, BATCH, FEATURES), signed_values(cells, BATCH, output_width()),
                 signed_values(cells, BATCH, HIDDEN)},
                PARAMS};
    for (int64_t cell = 0; cell < cells; cell++) {
        int64_t below = cell < setup.directions ? FEATURES : setup.directions * output_width();
        x.at[x.count++] = signed_values(gates, below);
        x.at[x.count++] = signed_values(gates, output_width());
        for (int i = 0; i < 2 * setup.has_biases; i++)
            x.at[x.count++] = signed_values(gates);
        if (setup.has_projection)
            x.at[x.count++] = signed_values(PROJECTED, HIDDEN);
    }
    return x;
}

/* The options of all four stacks have one layout. */
#define STACK_OPTIONS(name)                                                          \
    &(name##_options)                                                                \
    {                                                                                \
        sizeof(name##_options), setup.has_biases, setup.layers, setup.dropout, true, \
            setup.directions == 2, setup.batch_first, batch_sizes, order             \
    }

/* The output [time, batch, features] and the last states. When packed, the first sequence is one
 * step long. */
static void run_stack(const wk_tensor *x, wk_tensor out[3])
{
    wk_tensor input = x[SEQUENCES], batch_sizes = WK_NONE, order = WK_NONE, inverse = WK_NONE;
    int64_t count = setup.layers * setup.directions * params_per_cell();
    if (setup.batch_first)
        input = wk_transpose(input, 0, 1);
    WK_OPTIONS(wk_pack_padded_sequence, packing);
    packing.enforce_sorted = false;
    if (setup.is_packed)
        keep_failure(wk_pack_padded_sequence(
            input, wk_from_data((int64_t[]){1, STEPS}, SIZES(2), WK_INT64, WK_CPU), &packing,
            &input, &batch_sizes, &order, &inverse));
    const wk_tensor hx = x[HIDDEN_STATE], *params = x + PARAMS;
    keep_failure(wk_manual_seed(3));
    if (setup.kind == LSTM)
        keep_failure(wk_lstm(input, x + HIDDEN_STATE, 2, params, count, STACK_OPTIONS(wk_lstm),
                             &out[0], &out[1], &out[2]));
    else if (setup.kind == GRU)
        keep_failure(wk_gru(input, hx, params, count, STACK_OPTIONS(wk_gru), &out[0], &out[1]));
    else if (setup.kind == TANH)
        keep_failure(
            wk_rnn_tanh(input, hx, params, count, STACK_OPTIONS(wk_rnn_tanh), &out[0], &out[1]));
    else
        keep_failure(
            wk_rnn_relu(input, hx, params, count, STACK_OPTIONS(wk_rnn_relu), &out[0], &out[1]));
    WK_OPTIONS(wk_pad_packed_sequence, padding);
    padding.unsorted_indices = inverse;
    if (setup.is_packed)
        keep_failure(wk_pad_packed_sequence(out[0], batch_sizes, &padding, &out[0], &order));
    if (setup.batch_first)
        out[0] = wk_transpose(out[0], 0, 1);
}

static void naive_linear(double *out, wk_tensor weight, const double *input, wk_tensor bias)
{
    Array w = array_of(weight);
    Array b = bias.bits == WK_ABSENT ? array_new(INTS(w.shape.at[0])) : array_of(bias);
    for (int64_t row = 0; row < b.count; row++) {
        out[row] = b.at[row];
        for (int64_t column = 0; column < w.shape.at[1]; column++)
            out[row] += AT(w, row, column) * input[column];
    }
}

static double logistic(double value)
{
    return 1 / (1 + exp(-value));
}

/* Advances one sequence's `hidden` and `memory` by a step. */
static void naive_step(const wk_tensor *params, const double *input, double *hidden, double *memory)
{
    double a[MOST] = {0}, b[MOST] = {0}, next[HIDDEN];
    naive_linear(a, params[0], input, setup.has_biases ? params[2] : WK_NONE);
    naive_linear(b, params[1], hidden, setup.has_biases ? params[3] : WK_NONE);
    for (int i = 0, j = HIDDEN, k = 2 * HIDDEN, l = 3 * HIDDEN; i < HIDDEN; i++, j++, k++, l++) {
        double first = logistic(a[i] + b[i]), second = logistic(a[j] + b[j]);
        if (setup.kind == LSTM) {
            memory[i] = second * memory[i] + first * tanh(a[k] + b[k]);
            next[i] = logistic(a[l] + b[l]) * tanh(memory[i]);
        } else if (setup.kind == GRU) {
            next[i] = (1 - second) * tanh(a[k] + first * b[k]) + second * hidden[i];
        } else {
            next[i] = setup.kind == TANH ? tanh(a[i] + b[i]) : fmax(a[i] + b[i], 0);
        }
    }
    if (setup.has_projection)
        naive_linear(hidden, params[params_per_cell() - 1], next, WK_NONE);
    for (int i = 0; i < HIDDEN && !setup.has_projection; i++)
        hidden[i] = next[i];
}

static Array naive_layer(const wk_tensor *x, int64_t layer, Array *input, Array *hidden,
                         Array *memory)
{
    int64_t width = output_width();
    Array out = array_new(INTS(STEPS, BATCH, setup.directions * width));
    for (int64_t direction = 0; direction < setup.directions; direction++) {
        int64_t cell = layer * setup.directions + direction;
        for (int64_t b = 0; b < BATCH; b++) {
            int64_t length = setup.is_packed && b == 0 ? 1 : STEPS;
            for (int64_t turn = 0; turn < length; turn++) {
                int64_t time = direction ? length - 1 - turn : turn;
                naive_step(x + PARAMS + cell * params_per_cell(), &AT(*input, time, b, 0),
                           &AT(*hidden, cell, b, 0), &AT(*memory, cell, b, 0));
                for (int64_t i = 0; i < width; i++)
                    AT(out, time, b, direction * width + i) = AT(*hidden, cell, b, i);
            }
        }
    }
    return out;
}

TEST(stacks_follow_their_formulas)
{
    static const Setup setups[] = {{LSTM, 3, 1, .has_biases = true, .batch_first = true},
                                   {LSTM, 2, 2, .has_biases = true, .has_projection = true},
                                   {LSTM, 2, 2, .has_projection = true, .is_packed = true},
                                   {GRU, 2, 2, .has_biases = true, .batch_first = true},
                                   {GRU, 2, 1, .is_packed = true},
                                   {TANH, 2, 2, .has_biases = true, .is_packed = true},
                                   {RELU, 2, 1, .has_biases = false}};
    for (int i = 0; i < COUNT_OF(setups); i++) {
        setup = setups[i];
        Inputs x = random_inputs();
        Array values = array_of(x.at[SEQUENCES]), hidden = array_of(x.at[HIDDEN_STATE]);
        Array memory = array_of(x.at[CELL_STATE]);
        for (int64_t layer = 0; layer < setup.layers; layer++)
            values = naive_layer(x.at, layer, &values, &hidden, &memory);
        wk_tensor out[3];
        run_stack(x.at, out);
        assert_array(out[0], values);
        assert_array(out[1], hidden);
        if (setup.kind == LSTM)
            assert_array(out[2], memory);
    }
}

static wk_tensor all_results(const wk_tensor *x)
{
    wk_tensor out[3];
    run_stack(x, out);
    out[2] = setup.kind == LSTM ? out[2] : out[1];
    return wk_cat(HANDLES(wk_ravel(out[0]), wk_ravel(out[1]), wk_ravel(out[2])), NULL);
}

TEST(stack_gradients)
{
    static const Setup setups[] = {{LSTM, 1, 1, .has_biases = true, .has_projection = true},
                                   {GRU, 1, 1, .has_biases = true, .batch_first = true},
                                   {TANH, 1, 2, .is_packed = true},
                                   {RELU, 2, 1, .dropout = 0.5}};
    for (int i = 0; i < COUNT_OF(setups); i++) {
        setup = setups[i];
        Inputs x = random_inputs();
        check_gradients(all_results, x.at, x.count, __FILE__, __LINE__);
    }
}

TEST(dropout_comes_between_layers_only)
{
    setup = (Setup){TANH, 2, 1, .dropout = 1};
    Inputs x = random_inputs();
    Array values = array_of(x.at[SEQUENCES]), hidden = array_of(x.at[HIDDEN_STATE]),
          unused = hidden;
    naive_layer(x.at, 0, &values, &hidden, &unused);
    values = array_new(INTS(STEPS, BATCH, HIDDEN));
    values = naive_layer(x.at, 1, &values, &hidden, &unused);
    wk_tensor out[3];
    run_stack(x.at, out);
    assert_array(out[0], values);
    assert_array(out[1], hidden);
}

TEST(cells_and_unbatched_stacks_take_one_step_of_one_sequence)
{
    setup = (Setup){LSTM, 1, 1};
    Inputs x = random_inputs();
    const wk_tensor *params = x.at + PARAMS;
    wk_tensor step = wk_select(x.at[SEQUENCES], 0, 0), first = wk_select(step, 0, 0), out, h, c;
    Array input = array_of(first), hidden = array_new(INTS(HIDDEN)), memory = hidden;
    naive_step(params, input.at, hidden.at, memory.at);
    assert_ok(wk_lstm_cell(first, NULL, 0, params[0], params[1], NULL, &h, &c));
    assert_array(h, hidden);
    assert_array(c, memory);

    naive_step(params, input.at, hidden.at, memory.at);
    WK_OPTIONS(wk_lstm, options);
    options.has_biases = false;
    assert_ok(wk_lstm(wk_unsqueeze(first, 0), HANDLES(wk_unsqueeze(h, 0), wk_unsqueeze(c, 0)),
                      params, 2, &options, &out, &h, &c));
    assert_array(wk_select(out, 0, 0), hidden);
    assert_array(wk_select(c, 0, 0), memory);

    setup = (Setup){GRU, 1, 1, .has_biases = true};
    x = random_inputs();
    wk_gru_cell_options biases = {sizeof biases, params[2], params[3]};
    h = wk_gru_cell(step, wk_select(x.at[HIDDEN_STATE], 0, 0), params[0], params[1], &biases);
    hidden = array_of(wk_select(wk_select(x.at[HIDDEN_STATE], 0, 0), 0, 0));
    naive_step(params, input.at, hidden.at, memory.at);
    assert_array(wk_select(h, 0, 0), hidden);
}

TEST(recurrent_layers_name_what_disagrees)
{
    setup = (Setup){GRU, 1, 1, .has_biases = true};
    Inputs x = random_inputs();
    const wk_tensor *params = x.at + PARAMS;
    wk_tensor input = x.at[SEQUENCES], out, h;
    assert_error(wk_gru(signed_values(3, 2, 6), WK_NONE, params, 4, NULL, &out, &h), WK_ERROR_SHAPE,
                 "input has 6 features but input_size is 5");
    assert_error(wk_gru(input, signed_values(2, 1, 4), params, 4, NULL, &out, &h), WK_ERROR_SHAPE,
                 "the hidden state has shape [2, 1, 4], but it must have shape [1, 2, 4]");
    assert_error(wk_gru(input, WK_NONE, params, 3, NULL, &out, &h), WK_ERROR_VALUE, "params has 3");
    assert_error(wk_gru(as_dtype(input, WK_FLOAT32), WK_NONE, params, 4, NULL, &out, &h),
                 WK_ERROR_VALUE, "convert the input or the model");
    assert_error(wk_gru(wk_narrow(input, 0, 0, 0), WK_NONE, params, 4, NULL, &out, &h),
                 WK_ERROR_SHAPE, "no time steps");
    assert_failed(wk_rnn_tanh_cell(signed_values(5), WK_NONE, params[0], params[1], NULL),
                  WK_ERROR_SHAPE, "weight_hh has shape [12, 4], but it must have shape [4, 4]");
    WK_OPTIONS(wk_gru, options);
    options.batch_sizes = longs(INTS(2), 1, 2);
    assert_error(wk_gru(signed_values(3, 5), WK_NONE, params, 4, &options, &out, &h),
                 WK_ERROR_VALUE, "must never rise");
    assert_ok(wk_gru(wk_narrow(input, 1, 0, 0), WK_NONE, params, 4, NULL, &out, &h));
    assert_same(out, as_dtype(wk_zeros(SIZES(STEPS, 0, HIDDEN), NULL), WK_FLOAT64));
}
