/* One recurrent layer in one direction, past its checks. Everything here is recorded. */
#ifndef WICK_OPS_RECUR_H
#define WICK_OPS_RECUR_H

#include "ops/layer.h"
#include "tensor/fused_recurrent.h"

/* The biases and the projection `weight_hr` may be NULL. */
typedef struct Cell {
    CellKind kind;
    Tensor *weight_ih, *weight_hh, *bias_ih, *bias_hh, *weight_hr;
} Cell;

/* Each is [batch, size]. Only an LSTM has a `memory`, its cell state. */
typedef struct State {
    Tensor *hidden, *memory;
} State;

/* The state after one step on `input` [batch, features]. */
State recur_once(const Cell *cell, Tensor *input, State state);

/* Runs over `rows` [all steps' rows, features], of which each step has `batch_sizes`, for the first
 * so many sequences. Replaces `state` by each sequence's last, and gives a hidden state a row. */
Tensor *recur(const Cell *cell, Tensor *rows, Ints batch_sizes, bool is_reversed, State *state);

/* The same by fused kernels, or NULL if there are none for this case. */
Tensor *recur_fused(const Cell *cell, Tensor *rows, Ints batch_sizes, bool is_reversed,
                    State *state);

/* The batch sizes of sequences that all have one length. Empty after failing. */
Ints equal_batches(int64_t steps, int64_t batch);

#endif
