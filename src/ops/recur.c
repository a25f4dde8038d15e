/* The formulas of the recurrent cells, and the loops over time and over layers. */
#include "ops/recur.h"

#include "ops/dropout.h"

Cell cell_at(const Rnn *rnn, int64_t index)
{
    int64_t each = rnn->params.count / cell_count(rnn);
    Tensor *const *at = &rnn->params.at[index * each];
    return (Cell){rnn->kind,
                  at[0],
                  at[1],
                  rnn->has_biases ? at[2] : NULL,
                  rnn->has_biases ? at[3] : NULL,
                  each % 2 == 1 ? at[each - 1] : NULL};
}

/* Makes the parts that were not given. */
static State filled(State state, const Cell *cell, const Tensor *like, Ints leading)
{
    Shape shape = shape_from(leading);
    shape_append(&shape, size_of(cell->weight_hh, 1));
    if (!state.hidden)
        state.hidden = zeros_as(like, shape_ints(&shape));
    shape.at[leading.count] = size_of(cell->weight_hh, 0) / gate_count(cell->kind);
    if (!state.memory && cell->kind == CELL_LSTM)
        state.memory = zeros_as(like, shape_ints(&shape));
    return state;
}

/* The input's share of the gates. Only a GRU, whose reset gate scales it, needs `bias_hh` apart. */
static Tensor *input_share(const Cell *cell, Tensor *rows)
{
    Tensor *bias = cell->bias_ih;
    if (cell->bias_hh && cell->kind != CELL_GRU)
        bias = bias ? add(bias, cell->bias_hh) : cell->bias_hh;
    return op_linear(rows, cell->weight_ih, bias);
}

static Tensor *gru_step(const Cell *cell, Tensor *share, Tensor *hidden)
{
    List *from_input = op_chunk(share, 3, 1);
    List *from_state = op_chunk(op_linear(hidden, cell->weight_hh, cell->bias_hh), 3, 1);
    Tensor *reset = op_sigmoid(add(list_at(from_input, 0), list_at(from_state, 0)));
    Tensor *update = op_sigmoid(add(list_at(from_input, 1), list_at(from_state, 1)));
    Tensor *candidate =
        op_tanh(op_addcmul(list_at(from_input, 2), reset, list_at(from_state, 2), NULL));
    return op_lerp(candidate, hidden, update);
}

/* The memory stays at least float32 from step to step. */
static State lstm_step(const Cell *cell, Tensor *gates, Tensor *memory)
{
    List *gate = op_chunk(gates, 4, 1);
    Tensor *kept = mul(op_sigmoid(list_at(gate, 1)), widened(memory));
    memory = op_addcmul(kept, op_sigmoid(list_at(gate, 0)), op_tanh(list_at(gate, 2)), NULL);
    Tensor *hidden = cast(mul(op_sigmoid(list_at(gate, 3)), op_tanh(memory)), gates->dtype);
    return (State){cell->weight_hr ? op_linear(hidden, cell->weight_hr, NULL) : hidden, memory};
}

static State advance(const Cell *cell, Tensor *share, State state)
{
    if (cell->kind == CELL_GRU)
        return (State){gru_step(cell, share, state.hidden)};
    Tensor *gates = add(share, op_linear(state.hidden, cell->weight_hh, NULL));
    if (cell->kind == CELL_LSTM)
        return lstm_step(cell, gates, state.memory);
    return (State){cell->kind == CELL_TANH ? op_tanh(gates) : op_relu(gates)};
}

static State rounded(State state)
{
    return (State){state.hidden, state.memory ? cast(state.memory, state.hidden->dtype) : NULL};
}

State recur_once(const Cell *cell, Tensor *input, State state)
{
    state = filled(state, cell, input, INTS(size_of(input, 0)));
    return rounded(advance(cell, input_share(cell, input), state));
}

static Tensor *first_rows(Tensor *whole, int64_t count)
{
    return !whole || count == size_of(whole, 0) ? whole : op_narrow(whole, 0, 0, count);
}

static Tensor *with_first_rows(Tensor *whole, Tensor *first)
{
    if (!whole || size_of(first, 0) == size_of(whole, 0))
        return first;
    return op_cat(TENSORS(first, op_slice(whole, 0, SOME_INT(size_of(first, 0)), NO_INT, 1)), 0);
}

/* A sequence that has ended, or has not yet begun when going backwards, keeps its state. */
static Tensor *run_layer(const Cell *cell, Tensor *rows, Ints batch_sizes, bool is_reversed,
                         State *state)
{
    List *steps = op_split_with_sizes(input_share(cell, rows), batch_sizes, 0);
    int64_t mark = temporaries_mark();
    for (int64_t turn = 0; turn < batch_sizes.count && !call_interrupted(); turn++) {
        int64_t time = is_reversed ? batch_sizes.count - 1 - turn : turn;
        int64_t count = batch_sizes.at[time];
        State live = {first_rows(state->hidden, count), first_rows(state->memory, count)};
        live = advance(cell, steps->at[time], live);
        object_assign(&steps->at[time], live.hidden); /* a step's output replaces its input */
        List *carried = list_new();
        list_append(carried, with_first_rows(state->hidden, live.hidden));
        list_append(carried, with_first_rows(state->memory, live.memory));
        carried = temporaries_release_except(mark, carried);
        *state = (State){list_at(carried, 0), state->memory ? list_at(carried, 1) : NULL};
    }
    *state = rounded(*state);
    return op_cat(list_tensors(steps), 0);
}

Tensor *recur(const Rnn *rnn, Tensor *rows, State *states)
{
    Cell first = cell_at(rnn, 0);
    *states = filled(*states, &first, rows, INTS(cell_count(rnn), rnn->batch_sizes.at[0]));
    List *hiddens = op_unbind(states->hidden, 0);
    List *memories = states->memory ? op_unbind(states->memory, 0) : NULL;
    int64_t directions = rnn->directions, mark = temporaries_mark();
    for (int64_t layer = 0; layer < rnn->layers && !failed(); layer++) {
        Tensor *outputs[2];
        if (layer > 0 && rnn->is_kept)
            rows = dropout_apply(NULL, rows, op_select(rnn->is_kept, 0, layer - 1), rnn->dropout);
        for (int64_t direction = 0; direction < directions; direction++) {
            int64_t index = layer * directions + direction;
            Cell cell = cell_at(rnn, index);
            State state = {hiddens->at[index], memories ? memories->at[index] : NULL};
            outputs[direction] = run_layer(&cell, rows, rnn->batch_sizes, direction == 1, &state);
            object_assign(&hiddens->at[index], state.hidden);
            if (memories)
                object_assign(&memories->at[index], state.memory);
        }
        rows = directions == 2 ? op_cat((Tensors){outputs, 2}, 1) : outputs[0];
        rows = temporaries_release_except(mark, rows);
    }
    *states = (State){op_stack(list_tensors(hiddens), 0),
                      memories ? op_stack(list_tensors(memories), 0) : NULL};
    return rows;
}

Ints equal_batches(int64_t steps, int64_t batch)
{
    int64_t *sizes = temporary_array(steps, sizeof *sizes);
    if (!sizes)
        return EMPTY_INTS;
    for (int64_t time = 0; time < steps; time++)
        sizes[time] = batch;
    return (Ints){sizes, steps};
}
