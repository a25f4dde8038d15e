/* Recurrent cells and stacks: their checks, and the arrangement of layers, directions and states.
 * recur.c and recur_fused.c compute one layer. */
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

static Tensor *take_state_part(Tensor *given, const char *name, const Tensor *input,
                               StateShape expected, int64_t width)
{
    Shape shape = shape_from(expected.leading);
    shape_append(&shape, width);
    check_part(given, name, input, shape_ints(&shape), expected.meaning);
    return given ? given : zeros_as(input, shape_ints(&shape));
}

/* Checks the state that was given, or makes one of zeros. */
static State take_state(State given, const Cell *cell, const Tensor *input, StateShape expected)
{
    Widths widths = widths_of(cell);
    State state = {
        take_state_part(given.hidden, "the hidden state", input, expected, widths.hidden)};
    if (cell->kind == CELL_LSTM)
        state.memory =
            take_state_part(given.memory, "the cell state", input, expected, widths.memory);
    return state;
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
#define MAP_STATE(function, state, ...)             \
    ((State){function((state).hidden, __VA_ARGS__), \
             (state).memory ? function((state).memory, __VA_ARGS__) : NULL})

/* Cells */

static State step_of(Cell cell, Tensor *input, State given)
{
    if (!check_input(input, 1, 2, &cell))
        return (State){tensor_failed(), tensor_failed()};
    StateShape expected = {ints_slice(shape_of(input), 0, input->ndim - 1),
                           "the batch of input if it has one, hidden_size"};
    State state = take_state(given, &cell, input, expected);
    if (input->ndim == 2)
        return recur_once(&cell, input, state);
    state = recur_once(&cell, op_unsqueeze(input, 0), MAP_STATE(op_unsqueeze, state, 0));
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

static int64_t direction_count(const Layers *layers)
{
    return layers->bidirectional ? 2 : 1;
}

static int64_t cell_count(const Layers *layers)
{
    return saturating_mul(layers->count, direction_count(layers));
}

/* The cells are numbered by layer, then by direction. */
static Cell cell_at(const Layers *layers, int64_t index)
{
    int64_t each = layers->params.count / cell_count(layers);
    Tensor *const *at = &layers->params.at[index * each];
    return (Cell){layers->kind,
                  at[0],
                  at[1],
                  layers->has_biases ? at[2] : NULL,
                  layers->has_biases ? at[3] : NULL,
                  each % 2 == 1 ? at[each - 1] : NULL};
}

static bool check_layers(const Layers *layers, const Tensor *input)
{
    int64_t cells = cell_count(layers), each = layers->has_biases ? 4 : 2;
    if (layers->count < 1)
        return fail(WK_ERROR_VALUE, "num_layers is %" PRId64 ", but it must be at least 1",
                    layers->count);
    if (layers->params.count != saturating_mul(cells, each) &&
        (layers->kind != CELL_LSTM || layers->params.count != saturating_mul(cells, each + 1)))
        return fail(WK_ERROR_VALUE,
                    "params has %" PRId64 " tensors, but each of %" PRId64 " layers and directions "
                    "needs %" PRId64 ", and one more if it is an LSTM with a projection",
                    layers->params.count, cells, each);
    Cell first = cell_at(layers, 0);
    Widths widths = widths_of(&first);
    check_input(input, 2, layers->batch_sizes ? 2 : 3, &first);
    for (int64_t index = 1, directions = direction_count(layers); index < cells; index++) {
        Cell cell = cell_at(layers, index);
        int64_t below = saturating_mul(directions, widths.hidden);
        check_cell(&cell, input, index < directions ? size_of(input, -1) : below, widths);
    }
    return check_probability(layers->dropout, "dropout");
}

/* Runs the stack over packed rows, with states [cells, batch, size] as for recur. */
static Tensor *run_layers(const Layers *layers, Tensor *rows, Ints batch_sizes, State *states)
{
    List *hiddens = op_unbind(states->hidden, 0);
    List *memories = states->memory ? op_unbind(states->memory, 0) : NULL;
    int64_t directions = direction_count(layers), mark = temporaries_mark();
    for (int64_t layer = 0; layer < layers->count && !failed(); layer++) {
        Tensor *outputs[2];
        rows = layer > 0 ? op_dropout(rows, layers->dropout, layers->train) : rows;
        for (int64_t direction = 0; direction < directions; direction++) {
            int64_t index = layer * directions + direction;
            Cell cell = cell_at(layers, index);
            State state = {hiddens->at[index], memories ? memories->at[index] : NULL};
            Tensor *fused = recur_fused(&cell, rows, batch_sizes, direction == 1, &state);
            outputs[direction] =
                fused ? fused : recur(&cell, rows, batch_sizes, direction == 1, &state);
            object_assign(&hiddens->at[index], state.hidden);
            if (memories)
                object_assign(&memories->at[index], state.memory);
        }
        rows = layers->bidirectional ? op_cat((Tensors){outputs, 2}, 1) : outputs[0];
        rows = temporaries_release_except(mark, rows);
    }
    *states = (State){op_stack(list_tensors(hiddens), 0),
                      memories ? op_stack(list_tensors(memories), 0) : NULL};
    return rows;
}

static State take_stack_state(State given, const Layers *layers, const Tensor *input, Ints leading)
{
    Cell first = cell_at(layers, 0);
    StateShape expected = {leading, "layers * directions, the batch if input has one, size; "
                                    "batch_first does not apply to states"};
    return take_state(given, &first, input, expected);
}

static Results run_packed(const Layers *layers, Tensor *data, State given)
{
    Ints batch_sizes = take_batch_sizes(layers->batch_sizes, data);
    if (failed())
        return results_failed();
    State state =
        take_stack_state(given, layers, data, INTS(cell_count(layers), batch_sizes.at[0]));
    Tensor *order = layers->sorted_indices;
    check_sizes(order, "sorted_indices", INTS(batch_sizes.at[0]), "one for each sequence");
    if (order)
        state = MAP_STATE(op_index_select, state, 1, order);
    Tensor *output = run_layers(layers, data, batch_sizes, &state);
    if (order) {
        Tensor *inverse = op_argsort(order, 0, false);
        state = MAP_STATE(op_index_select, state, 1, inverse);
    }
    return RESULTS(output, state.hidden, state.memory);
}

/* Runs the stack over `steps` [time, batch, features]. */
static Tensor *run_padded(const Layers *layers, Tensor *steps, State *states)
{
    int64_t length = size_of(steps, 0), batch = size_of(steps, 1);
    if (length == 0)
        return fail_tensor(WK_ERROR_SHAPE, "input has no time steps; give it at least one");
    Tensor *rows =
        run_layers(layers, op_flatten(steps, 0, 1), equal_batches(length, batch), states);
    return op_view(rows, INTS(length, batch, size_of(rows, 1)));
}

static Results run_stack(Layers layers, Tensor *input, State given)
{
    if (layers.sorted_indices && !layers.batch_sizes)
        fail(WK_ERROR_VALUE, "sorted_indices belongs to packed sequences; give batch_sizes too");
    if (!check_layers(&layers, input))
        return results_failed();
    if (layers.batch_sizes)
        return run_packed(&layers, input, given);
    if (input->ndim == 2) {
        State state = take_stack_state(given, &layers, input, INTS(cell_count(&layers)));
        state = MAP_STATE(op_unsqueeze, state, 1);
        Tensor *output = run_padded(&layers, op_unsqueeze(input, 1), &state);
        state = MAP_STATE(op_squeeze, state, INTS(1));
        return RESULTS(op_squeeze(output, INTS(1)), state.hidden, state.memory);
    }
    Tensor *steps = layers.batch_first ? op_transpose(input, 0, 1) : input;
    State state =
        take_stack_state(given, &layers, input, INTS(cell_count(&layers), size_of(steps, 1)));
    Tensor *output = run_padded(&layers, steps, &state);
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
