/* Recurrent layers in both directions, and stacks of them, forward and then backward. */
#include <math.h>

#include "check/fused_cases.h"
#include "ops/recur.h"

enum { ROWS, HIDDEN, MEMORY, PARAMS, INPUT_COUNT = PARAMS + 8, FEATURES = 3 };

static void run_layer(Trial *trial, CellKind kind, int64_t steps, int64_t batch, int64_t size)
{
    int64_t gates = gate_count(kind) * size;
    const Ints shapes[] = {INTS(gates, FEATURES), INTS(gates, size), INTS(gates), INTS(gates)};
    Range small = {0, 2 / sqrt((double)size), true};
    Tensor *x[INPUT_COUNT];
    x[ROWS] = tracked_input(trial, INTS(steps * batch, FEATURES));
    x[HIDDEN] = tracked_input(trial, INTS(2, batch, size));
    x[MEMORY] = kind == CELL_LSTM ? tracked_input(trial, INTS(2, batch, size)) : NULL;
    for (int i = PARAMS; i < INPUT_COUNT; i++)
        x[i] = start_tracking(trial_input(trial, shapes[(i - PARAMS) % 4], WK_FLOAT32, small));
    trial->name = "a recurrent layer";
    trial->roundings = steps * batch;

    Rnn rnn = {
        kind, 1, 2, true, 0, {&x[PARAMS], INPUT_COUNT - PARAMS}, equal_batches(steps, batch)};
    State state = {x[HIDDEN], x[MEMORY]};
    Tensor *out = recur_fused(&rnn, x[ROWS], &state);
    if (!out || failed())
        return;
    Tensor *results[] = {out, state.hidden, state.memory};
    for (int i = 0; i <= state_slots(kind); i++)
        results[i] = op_flatten(results[i], 0, -1);
    x[MEMORY] = x[MEMORY] ? x[MEMORY] : x[HIDDEN];
    watch_with_gradients(trial, op_cat((Tensors){results, 1 + state_slots(kind)}, 0),
                         (Tensors){x, INPUT_COUNT});
}

/* The kinds differ in their gates alone, so the wide layers have one kind. */
void recurrent_case(Trial *trial)
{
    int64_t batch = trial_pick(trial, 5, 7);
    if (trial->variant <= CELL_LSTM)
        run_layer(trial, (CellKind)trial->variant, 3, batch, trial_pick(trial, 9, 21));
    else
        run_layer(trial, CELL_LSTM, 2, batch,
                  trial_pick(trial, 129, 135) + (trial->variant - CELL_LSTM - 1) * 128);
}

void recurrent_stack_case(Trial *trial)
{
    enum { LAYERS = 4, STEPS = 6, BATCH = 23, LENGTH = STEPS * BATCH, COUNT = 2 + 4 * LAYERS };
    trial->name = "a recurrent stack";
    trial->roundings = LENGTH;
    Rnn rnn = {(CellKind)trial->variant, LAYERS, 1, true, 0.25};
    int64_t size = trial_pick(trial, 2, 6), gates = gate_count(rnn.kind) * size;
    Tensor *inputs[COUNT] = {tracked_input(trial, INTS(LENGTH, FEATURES)),
                             tracked_input(trial, INTS(LAYERS, BATCH, size))};
    for (int i = 0; i < 4 * LAYERS; i++)
        inputs[2 + i] =
            tracked_input(trial, i % 4 < 2 ? INTS(gates, i == 0 ? FEATURES : size) : INTS(gates));
    rnn.params = (Tensors){&inputs[2], 4 * LAYERS};
    rnn.batch_sizes = equal_batches(STEPS, BATCH);
    rnn.is_kept = dense(trial_input(trial, INTS(LAYERS - 1, LENGTH, size), WK_BOOL, (Range){0, 4}));
    State states = {inputs[1]};
    Tensor *out = recur_fused(&rnn, inputs[0], &states);
    if (!out || failed())
        return;
    watch_with_gradients(trial, op_cat(TENSORS(out, op_flatten(states.hidden, 0, 1)), 0),
                         (Tensors){inputs, COUNT});
}
