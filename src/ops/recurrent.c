/* Recurrent cells and stacks: their checks, and the arrangement of their inputs and states. recur.c
 * and recur_fused.c compute them. */
#include "ops/dropout.h"
#include "ops/recur.h"
#include "ops/sequence.h"

/* The widths of a cell's states. They differ if there is a projection. */
typedef struct Widths {
    int64_t hidden, memory;
} Widths;

static Widths widths_of(const Cell *cell)
{
    int64_t hidden = size_of(cell->weight_hh, 1);
    return (Widths){hidden, cell->weight_hr ? size_of(cell->weight_hr, 1) : hidden};
}

static void check_part(const Tensor *part, const char *name, const Tensor *input, Ints shape,
                       const char *meaning)
{
    check_sizes(part, name, shape, meaning);
    if (part && part->dtype != input->dtype)
        fail(WK_ERROR_VALUE, "input is %s but %s is %s; convert the input or the model",
             DTYPE_TEXT(input), name, DTYPE_TEXT(part));
}

static bool check_cell(const Cell *cell, const Tensor *input, int64_t features, Widths widths)
{
    int64_t gates = saturating_mul(gate_count(cell->kind), widths.memory);
    check_part(cell->weight_hh, "weight_hh", input, INTS(gates, widths.hidden),
               "gates * hidden_size, the size of the hidden state");
    check_part(cell->weight_ih, "weight_ih", input, INTS(gates, features),
               "gates * hidden_size, the size of the layer's input");
    check_part(cell->bias_ih, "bias_ih", input, INTS(gates), "gates * hidden_size");
    check_part(cell->bias_hh, "bias_hh", input, INTS(gates), "gates * hidden_size");
    check_part(cell->weight_hr, "weight_hr", input, INTS(widths.hidden, widths.memory),
               "proj_size, hidden_size");
    return !failed();
}

static bool check_input(const Tensor *input, int least_ndim, int most_ndim, const Cell *first)
{
    check_ndim(input, least_ndim, most_ndim, "input");
    check_ndim(first->weight_ih, 2, 2, "weight_ih");
    if (size_of(input, -1) != size_of(first->weight_ih, 1))
        fail(WK_ERROR_SHAPE,
             "input has %" PRId64 " features but input_size is %" PRId64
             " (input %s, weight_ih %s)",
             size_of(input, -1), size_of(first->weight_ih, 1), SHAPE_TEXT(input),
             SHAPE_TEXT(first->weight_ih));
    return check_cell(first, input, size_of(input, -1), widths_of(first)) &&
           check_float(input, "input");
}

/* The sizes that come before a state's width, and what they and the width stand for. */
typedef struct StateShape {
    Ints leading;
    const char *meaning;
} StateShape;

static void check_state_part(const Tensor *part, const char *name, const Tensor *input,
                             StateShape expected, int64_t width)
{
    Shape shape = shape_from(expected.leading);
    shape_append(&shape, width);
    check_part(part, name, input, shape_ints(&shape), expected.meaning);
}

static void check_state(State state, const Cell *cell, const Tensor *input, StateShape expected)
{
    Widths widths = widths_of(cell);
    check_state_part(state.hidden, "the hidden state", input, expected, widths.hidden);
    check_state_part(state.memory, "the cell state", input, expected, widths.memory);
}

static State pair_of(Tensors hx)
{
    if (hx.count != 0 && hx.count != 2)
        fail(WK_ERROR_VALUE,
             "hx has %" PRId64 " tensors; give the hidden state and the cell state, or none",
             hx.count);
    return hx.count == 2 ? (State){hx.at[0], hx.at[1]} : (State){0};
}

/* `function` of each part of a state, with further arguments. */
#define MAP_STATE(function, state, ...)                                     \
    ((State){(state).hidden ? function((state).hidden, __VA_ARGS__) : NULL, \
             (state).memory ? function((state).memory, __VA_ARGS__) : NULL})

/* Cells */

/* As recur_once. A fused cell is a stack of one layer and one step. */
static State advance_once(const Cell *cell, Tensor *input, State state)
{
    Tensor *params[] = {cell->weight_ih, cell->weight_hh, cell->bias_ih, cell->bias_hh};
    bool has_biases = cell->bias_ih || cell->bias_hh;
    Rnn rnn = {
        cell->kind, 1, 1, has_biases, 0, {params, has_biases ? 4 : 2}, INTS(size_of(input, 0))};
    State states = MAP_STATE(op_unsqueeze, state, 0);
    Tensor *hidden = recur_fused(&rnn, input, &states);
    if (!hidden)
        return recur_once(cell, input, state);
    return (State){hidden, states.memory ? tape_unview(op_squeeze(states.memory, INTS(0))) : NULL};
}

static State step_of(Cell cell, Tensor *input, State state)
{
    if (!check_input(input, 1, 2, &cell))
        return (State){tensor_failed(), tensor_failed()};
    StateShape expected = {ints_slice(shape_of(input), 0, input->ndim - 1),
                           "the batch of input if it has one, hidden_size"};
    check_state(state, &cell, input, expected);
    if (input->ndim == 2)
        return advance_once(&cell, input, state);
    state = advance_once(&cell, op_unsqueeze(input, 0), MAP_STATE(op_unsqueeze, state, 0));
    return MAP_STATE(op_squeeze, state, INTS(0));
}

Results op_lstm_cell(Tensor *input, Tensors hx, Tensor *w_ih, Tensor *w_hh, Tensor *b_ih,
                     Tensor *b_hh)
{
    State state = step_of((Cell){CELL_LSTM, w_ih, w_hh, b_ih, b_hh}, input, pair_of(hx));
    return RESULTS(state.hidden, state.memory);
}

Tensor *op_gru_cell(Tensor *input, Tensor *hx, Tensor *w_ih, Tensor *w_hh, Tensor *b_ih,
                    Tensor *b_hh)
{
    return step_of((Cell){CELL_GRU, w_ih, w_hh, b_ih, b_hh}, input, (State){hx}).hidden;
}

Tensor *op_rnn_tanh_cell(Tensor *input, Tensor *hx, Tensor *w_ih, Tensor *w_hh, Tensor *b_ih,
                         Tensor *b_hh)
{
    return step_of((Cell){CELL_TANH, w_ih, w_hh, b_ih, b_hh}, input, (State){hx}).hidden;
}

Tensor *op_rnn_relu_cell(Tensor *input, Tensor *hx, Tensor *w_ih, Tensor *w_hh, Tensor *b_ih,
                         Tensor *b_hh)
{
    return step_of((Cell){CELL_RELU, w_ih, w_hh, b_ih, b_hh}, input, (State){hx}).hidden;
}

/* Stacks */

/* A stack as the user gave it. */
typedef struct Layers {
    CellKind kind;
    Tensors params;
    bool has_biases;
    int64_t count;
    double dropout;
    bool train, bidirectional, batch_first;
    Tensor *batch_sizes, *sorted_indices;
} Layers;

static bool check_stack(const Rnn *rnn, const Tensor *input, int most_ndim)
{
    int64_t cells = cell_count(rnn), each = rnn->has_biases ? 4 : 2;
    if (rnn->layers < 1)
        return fail(WK_ERROR_VALUE, "num_layers is %" PRId64 ", but it must be at least 1",
                    rnn->layers);
    if (rnn->params.count != saturating_mul(cells, each) &&
        (rnn->kind != CELL_LSTM || rnn->params.count != saturating_mul(cells, each + 1)))
        return fail(WK_ERROR_VALUE,
                    "params has %" PRId64 " tensors, but each of %" PRId64 " layers and directions "
                    "needs %" PRId64 ", and one more if it is an LSTM with a projection",
                    rnn->params.count, cells, each);
    Cell first = cell_at(rnn, 0);
    Widths widths = widths_of(&first);
    check_input(input, 2, most_ndim, &first);
    for (int64_t index = 1; index < cells; index++) {
        Cell cell = cell_at(rnn, index);
        int64_t below = saturating_mul(rnn->directions, widths.hidden);
        check_cell(&cell, input, index < rnn->directions ? size_of(input, -1) : below, widths);
    }
    return check_probability(rnn->dropout, "dropout");
}

static void check_stack_state(State state, const Rnn *rnn, const Tensor *input, Ints leading)
{
    Cell first = cell_at(rnn, 0);
    StateShape expected = {leading, "layers * directions, the batch if input has one, size; "
                                    "batch_first does not apply to states"};
    check_state(state, &first, input, expected);
}

/* As recur, with new masks for dropout. */
static Tensor *run_rows(Rnn rnn, Tensor *rows, Ints batch_sizes, State *states)
{
    rnn.batch_sizes = batch_sizes;
    int64_t width = rnn.directions * hidden_width(&rnn);
    if (rnn.dropout > 0 && rnn.layers > 1)
        rnn.is_kept = dropout_mask(INTS(rnn.layers - 1, size_of(rows, 0), width), rnn.dropout,
                                   device_of(rows));
    Tensor *fused = recur_fused(&rnn, rows, states);
    return failed() ? tensor_failed() : fused ? fused : recur(&rnn, rows, states);
}

static Results run_packed(const Rnn *rnn, const Layers *layers, Tensor *data, State state)
{
    Ints batch_sizes = take_batch_sizes(layers->batch_sizes, data);
    if (failed())
        return results_failed();
    check_stack_state(state, rnn, data, INTS(cell_count(rnn), batch_sizes.at[0]));
    Tensor *order = layers->sorted_indices;
    if (order) {
        take_order(order, "sorted_indices", batch_sizes.at[0]);
        state = MAP_STATE(op_index_select, state, 1, order);
    }
    Tensor *output = run_rows(*rnn, data, batch_sizes, &state);
    if (order) {
        Tensor *inverse = op_argsort(order, 0, false);
        state = MAP_STATE(op_index_select, state, 1, inverse);
    }
    return RESULTS(output, state.hidden, state.memory);
}

/* Runs the stack over `steps` [time, batch, features]. */
static Tensor *run_padded(const Rnn *rnn, Tensor *steps, State *states)
{
    int64_t length = size_of(steps, 0), batch = size_of(steps, 1);
    if (length == 0)
        return fail_tensor(WK_ERROR_SHAPE, "input has no time steps; give it at least one");
    Tensor *rows = run_rows(*rnn, op_flatten(steps, 0, 1), equal_batches(length, batch), states);
    return op_view(rows, INTS(length, batch, size_of(rows, 1)));
}

static Results run_stack(Layers layers, Tensor *input, State state)
{
    Rnn rnn = {layers.kind,       layers.count,   layers.bidirectional ? 2 : 1,
               layers.has_biases, layers.dropout, layers.params};
    if (layers.sorted_indices && !layers.batch_sizes)
        fail(WK_ERROR_VALUE, "sorted_indices belongs to packed sequences; give batch_sizes too");
    if (!check_stack(&rnn, input, layers.batch_sizes ? 2 : 3))
        return results_failed();
    rnn.dropout = layers.train ? layers.dropout : 0;
    if (layers.batch_sizes)
        return run_packed(&rnn, &layers, input, state);
    if (input->ndim == 2) {
        check_stack_state(state, &rnn, input, INTS(cell_count(&rnn)));
        state = MAP_STATE(op_unsqueeze, state, 1);
        Tensor *output = run_padded(&rnn, op_unsqueeze(input, 1), &state);
        state = MAP_STATE(op_squeeze, state, INTS(1));
        return RESULTS(op_squeeze(output, INTS(1)), state.hidden, state.memory);
    }
    Tensor *steps = layers.batch_first ? op_transpose(input, 0, 1) : input;
    check_stack_state(state, &rnn, input, INTS(cell_count(&rnn), size_of(steps, 1)));
    Tensor *output = run_padded(&rnn, steps, &state);
    return RESULTS(layers.batch_first ? op_transpose(output, 0, 1) : output, state.hidden,
                   state.memory);
}

Results op_lstm(Tensor *input, Tensors hx, Tensors params, bool has_biases, int64_t num_layers,
                double dropout, bool train, bool bidirectional, bool batch_first,
                Tensor *batch_sizes, Tensor *sorted_indices)
{
    return run_stack((Layers){CELL_LSTM, params, has_biases, num_layers, dropout, train,
                              bidirectional, batch_first, batch_sizes, sorted_indices},
                     input, pair_of(hx));
}

Results op_gru(Tensor *input, Tensor *hx, Tensors params, bool has_biases, int64_t num_layers,
               double dropout, bool train, bool bidirectional, bool batch_first,
               Tensor *batch_sizes, Tensor *sorted_indices)
{
    return run_stack((Layers){CELL_GRU, params, has_biases, num_layers, dropout, train,
                              bidirectional, batch_first, batch_sizes, sorted_indices},
                     input, (State){hx});
}

Results op_rnn_tanh(Tensor *input, Tensor *hx, Tensors params, bool has_biases, int64_t num_layers,
                    double dropout, bool train, bool bidirectional, bool batch_first,
                    Tensor *batch_sizes, Tensor *sorted_indices)
{
    return run_stack((Layers){CELL_TANH, params, has_biases, num_layers, dropout, train,
                              bidirectional, batch_first, batch_sizes, sorted_indices},
                     input, (State){hx});
}

Results op_rnn_relu(Tensor *input, Tensor *hx, Tensors params, bool has_biases, int64_t num_layers,
                    double dropout, bool train, bool bidirectional, bool batch_first,
                    Tensor *batch_sizes, Tensor *sorted_indices)
{
    return run_stack((Layers){CELL_RELU, params, has_biases, num_layers, dropout, train,
                              bidirectional, batch_first, batch_sizes, sorted_indices},
                     input, (State){hx});
}
