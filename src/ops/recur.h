/* One recurrent layer in one direction, past its checks. Everything here is recorded. */
#ifndef WICK_OPS_RECUR_H
#define WICK_OPS_RECUR_H

#include "ops/layer.h"

typedef enum CellKind { CELL_TANH, CELL_RELU, CELL_GRU, CELL_LSTM } CellKind;

/* The biases and the projection `weight_hr` may be NULL. */
typedef struct Cell {
    CellKind kind;
    Tensor *weight_ih, *weight_hh, *bias_ih, *bias_hh, *weight_hr;
} Cell;

/* Each is [batch, size]. Only an LSTM has a `memory`, its cell state. */
typedef struct State {
    Tensor *hidden, *memory;
} State;

static inline int64_t gate_count(CellKind kind)
{
    return kind == CELL_LSTM ? 4 : kind == CELL_GRU ? 3 : 1;
}

/* The state after one step on `input` [batch, features]. */
State recur_once(const Cell *cell, Tensor *input, State state);

/* Runs over `rows` [all steps' rows, features], of which each step has `batch_sizes`, for the first
 * so many sequences. Replaces `state` by each sequence's last, and gives a hidden state a row. */
Tensor *recur(const Cell *cell, Tensor *rows, Ints batch_sizes, bool is_reversed, State *state);

#endif
