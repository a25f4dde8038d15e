/* Recurrent cells and stacks, past their checks. Everything here is recorded. */
#ifndef WICK_OPS_RECUR_H
#define WICK_OPS_RECUR_H

#include "ops/layer.h"
#include "tensor/fused_recurrent.h"

/* The biases and the projection `weight_hr` may be NULL. */
typedef struct Cell {
    CellKind kind;
    Tensor *weight_ih, *weight_hh, *bias_ih, *bias_hh, *weight_hr;
} Cell;

/* Only an LSTM has a `memory`, its cell state. A state that is given may be NULL for zeros. */
typedef struct State {
    Tensor *hidden, *memory;
} State;

/* A stack of layers, whose cells are numbered by layer, then by direction. The rows that go through
 * it are those of one step after another, and each step has a row for the first so many sequences.
 */
typedef struct Rnn {
    CellKind kind;
    int64_t layers, directions;
    bool has_biases;
    double dropout;
    Tensors params;   /* each cell's in turn, in the order of Cell */
    Ints batch_sizes; /* of each step; they never rise */
    Tensor *is_kept;  /* by dropout, of the output of each layer but the last; or NULL */
} Rnn;

static inline int64_t cell_count(const Rnn *rnn)
{
    return saturating_mul(rnn->layers, rnn->directions);
}

/* Of each direction's hidden state, after the projection if there is one. */
static inline int64_t hidden_width(const Rnn *rnn)
{
    return size_of(rnn->params.at[1], 1);
}

Cell cell_at(const Rnn *rnn, int64_t index);

/* The state [batch, size] after one step on `input` [batch, features]. */
State recur_once(const Cell *cell, Tensor *input, State state);

/* Gives the last layer's hidden states for `rows` [rows, features], and replaces `states`
 * [cells, batch, size] by those that each sequence ends with. */
Tensor *recur(const Rnn *rnn, Tensor *rows, State *states);

/* The same by fused kernels, or NULL if there are none for this case. */
Tensor *recur_fused(const Rnn *rnn, Tensor *rows, State *states);

/* The batch sizes of sequences that all have one length. Empty after failing. */
Ints equal_batches(int64_t steps, int64_t batch);

#endif
