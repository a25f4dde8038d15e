/* A recurrent layer, forward and then backward. Its operands lie one after another in one buffer,
 * all of which is compared. */
#include <math.h>

#include "check/fused_cases.h"
#include "tensor/fused_recurrent.h"
#include "tensor/launch.h"
#include "tensor/transfer.h"

enum { OUT, STATE, TRACE, WEIGHT, BIAS, GRAD_SHARES, GRAD_STATE, GRAD_OUT, PART_COUNT };

static void launch_layer(Trial *trial, Kernel kernel, CellKind kind, bool is_reversed,
                         Tensors operands)
{
    Launch launch;
    launch_init(&launch, kernel, (int)kind, WK_FLOAT32);
    launch.ints[0] = is_reversed;
    for (int i = 0; i < operands.count; i++) {
        bool is_written = i <= (kernel == KERNEL_RECUR ? RECUR_TRACE : RECUR_STATE);
        (is_written ? launch_write : launch_read)(&launch, operands.at[i]);
    }
    if (trial->result_count > 0 && launch_is_supported(&launch))
        launch_submit(&launch);
    else
        trial->result_count = 0;
}

static void run_layer(Trial *trial, CellKind kind, int64_t steps, int64_t batch, int64_t size)
{
    const Ints shapes[PART_COUNT] = {[OUT] = INTS(steps, batch, size),
                                     [STATE] = INTS(state_slots(kind), batch, size),
                                     [TRACE] = INTS(steps, batch, trace_slots(kind) * size),
                                     [WEIGHT] = INTS(gate_count(kind) * size, size),
                                     [BIAS] = INTS(gate_count(kind) * size),
                                     [GRAD_SHARES] = INTS(steps, batch, grad_slots(kind) * size),
                                     [GRAD_STATE] = INTS(state_slots(kind), batch, size),
                                     [GRAD_OUT] = INTS(steps, batch, size)};
    int64_t total = 0, offset = 0;
    for (int i = 0; i < PART_COUNT; i++)
        total += ints_product(shapes[i]);
    Range range = {0, 2 / sqrt((double)size), true};
    Tensor *all = tensor_duplicate(trial_input(trial, INTS(total), WK_FLOAT32, range));
    Tensor *parts[PART_COUNT];
    for (int i = 0; i < PART_COUNT; i++) {
        int64_t strides[MAX_DIMS];
        shape_strides(shapes[i], strides);
        parts[i] = tensor_view(all, shapes[i], strides, offset);
        offset += ints_product(shapes[i]);
    }
    bool is_reversed = trial_pick(trial, 0, 1);
    trial->name = "a recurrent layer";
    trial->roundings = steps;
    trial_watch(trial, all);
    launch_layer(trial, KERNEL_RECUR, kind, is_reversed, (Tensors){parts, BIAS + 1});
    launch_layer(trial, KERNEL_RECUR_BACKWARD, kind, is_reversed,
                 TENSORS(parts[GRAD_SHARES], parts[GRAD_STATE], parts[TRACE], parts[WEIGHT],
                         parts[GRAD_OUT]));
}

/* The kinds differ in their gates alone, so one wide layer is enough. */
void recurrent_case(Trial *trial)
{
    int64_t batch = trial_pick(trial, 5, 7);
    if (trial->variant <= CELL_LSTM)
        run_layer(trial, (CellKind)trial->variant, 3, batch, trial_pick(trial, 9, 21));
    else
        run_layer(trial, CELL_LSTM, 2, batch, trial_pick(trial, 129, 135));
}
