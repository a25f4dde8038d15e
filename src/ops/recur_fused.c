/* A recurrent layer as one operation: a kernel for the loop over time, and around it products that
 * take all the steps at once. */
#include "ops/recur.h"
#include "tensor/launch.h"

/* The inputs, which are saved, and after them the trace. */
enum { ROWS, HIDDEN, MEMORY, WEIGHT_IH, WEIGHT_HH, BIAS_IH, BIAS_HH, TRACE };

enum { OUTPUT, LAST_HIDDEN, LAST_MEMORY };

typedef struct Layer {
    CellKind kind;
    bool is_reversed;
    int64_t steps, batch, size;
} Layer;

static Tensor *new_slots(const Layer *layer, const Tensor *like, int64_t slots)
{
    return tensor_new_as(like, INTS(layer->steps, layer->batch, slots * layer->size));
}

/* `count` of the slots of a tensor from new_slots, with a row for each step of each sequence. */
static Tensor *slots_of(const Layer *layer, const Tensor *whole, int64_t first, int64_t count)
{
    return tensor_view(whole, INTS(layer->steps * layer->batch, count * layer->size),
                       (int64_t[]){size_of(whole, 2), 1}, first * layer->size);
}

/* One part of RECUR_STATE, or NULL if the cell has none such. */
static Tensor *state_part(const Layer *layer, const Tensor *state, int64_t slot)
{
    if (slot >= state_slots(layer->kind))
        return NULL;
    return tensor_view(state, INTS(layer->batch, layer->size), (int64_t[]){layer->size, 1},
                       slot * layer->batch * layer->size);
}

/* A new RECUR_STATE from its parts, which are zero where they are NULL. */
static Tensor *joined_state(const Layer *layer, const Tensor *like, Tensor *const *parts)
{
    int64_t slots = state_slots(layer->kind);
    Ints shape = INTS(slots, layer->batch, layer->size);
    Tensor *state =
        parts[0] && parts[slots - 1] ? tensor_new_as(like, shape) : zeros_as(like, shape);
    for (int64_t slot = 0; slot < slots; slot++) {
        if (parts[slot])
            run_copy(state_part(layer, state, slot), parts[slot]);
    }
    return state;
}

static void begin_launch(Launch *launch, Kernel kernel, const Layer *layer, const Tensor *out)
{
    launch_init(launch, kernel, (int)layer->kind, WK_FLOAT32);
    launch->ints[0] = layer->is_reversed;
    launch_write(launch, out);
}

static Tensor *transposed(const Tensor *matrix)
{
    return tensor_view(matrix, INTS(size_of(matrix, 1), size_of(matrix, 0)),
                       (int64_t[]){matrix->strides[1], matrix->strides[0]}, matrix->offset);
}

static Tensor *product_of(Tensor *a, Tensor *b)
{
    Tensor *product = tensor_new_as(a, INTS(size_of(a, 0), size_of(b, 1)));
    run_matmul(product, a, b, NULL);
    return product;
}

static Tensor *sum_of_rows(Tensor *matrix)
{
    Tensor *sum = tensor_new_as(matrix, INTS(size_of(matrix, 1)));
    run_reduce(REDUCE_SUM, sum, matrix, 1);
    return sum;
}

static void layer_backward(const Backward *step)
{
    const Layer *layer = step->settings;
    Tensor *trace = dense(step->saved[TRACE]), **grads = step->input_grads;
    Tensor *shares = new_slots(layer, trace, grad_slots(layer->kind));
    Tensor *state = joined_state(layer, trace, &step->grads[LAST_HIDDEN]);
    Tensor *given = dense(step->grads[OUTPUT]);
    Launch launch;
    begin_launch(&launch, KERNEL_RECUR_BACKWARD, layer, shares);
    launch_write(&launch, state);
    launch_read(&launch, trace);
    launch_read(&launch, dense(step->saved[WEIGHT_HH]));
    launch_read(&launch,
                given ? op_view(given, INTS(layer->steps, layer->batch, layer->size)) : NULL);
    launch_submit(&launch);

    int64_t gates = gate_count(layer->kind);
    Tensor *of_input = slots_of(layer, shares, 0, gates);
    Tensor *of_state = slots_of(layer, shares, grad_slots(layer->kind) - gates, gates);
    grads[HIDDEN] = state_part(layer, state, 0);
    grads[MEMORY] = state_part(layer, state, 1);
    if (step->needs[ROWS])
        grads[ROWS] = product_of(of_input, step->saved[WEIGHT_IH]);
    if (step->needs[WEIGHT_IH])
        grads[WEIGHT_IH] = product_of(transposed(of_input), step->saved[ROWS]);
    if (step->needs[WEIGHT_HH])
        grads[WEIGHT_HH] = product_of(transposed(of_state), slots_of(layer, trace, gates, 1));
    if (step->needs[BIAS_IH])
        grads[BIAS_IH] = sum_of_rows(of_input);
    if (step->needs[BIAS_HH])
        grads[BIAS_HH] =
            grads[BIAS_IH] && layer->kind != CELL_GRU ? grads[BIAS_IH] : sum_of_rows(of_state);
}

static void layer_twin(Tensor *const *inputs, const void *settings, Tensor **outputs)
{
    const Layer *layer = settings;
    Cell cell = {layer->kind, inputs[WEIGHT_IH], inputs[WEIGHT_HH], inputs[BIAS_IH],
                 inputs[BIAS_HH]};
    State state = {inputs[HIDDEN], inputs[MEMORY]};
    outputs[OUTPUT] = recur(&cell, inputs[ROWS], equal_batches(layer->steps, layer->batch),
                            layer->is_reversed, &state);
    outputs[LAST_HIDDEN] = state.hidden;
    outputs[LAST_MEMORY] = state.memory;
}

static bool suits_kernel(const Cell *cell, const Tensor *rows, Ints batch_sizes)
{
    /* Batch sizes never grow, so they are all equal if the first and the last are. */
    return !failed() && rows->dtype == WK_FLOAT32 && !thread_modes()->autocast &&
           !cell->weight_hr && rows->numel > 0 && cell->weight_hh->numel > 0 &&
           batch_sizes.at[0] == batch_sizes.at[batch_sizes.count - 1];
}

Tensor *recur_fused(const Cell *cell, Tensor *rows, Ints batch_sizes, bool is_reversed,
                    State *state)
{
    if (!suits_kernel(cell, rows, batch_sizes))
        return NULL;
    Layer layer = {cell->kind, is_reversed, batch_sizes.count, batch_sizes.at[0],
                   size_of(cell->weight_hh, 1)};
    Tensor *saved[] = {
        rows,          state->hidden, state->memory, cell->weight_ih, cell->weight_hh,
        cell->bias_ih, cell->bias_hh, NULL};
    Tensors inputs = {saved, TRACE};
    int64_t gates = gate_count(layer.kind);
    Tensor *out = new_slots(&layer, rows, 1);
    Launch launch;
    begin_launch(&launch, KERNEL_RECUR, &layer, out);
    if (!launch_is_supported(&launch))
        return NULL;

    Tensor *last = joined_state(&layer, rows, &saved[HIDDEN]);
    saved[TRACE] =
        new_slots(&layer, rows, any_is_tracked(inputs) ? trace_slots(layer.kind) : gates);
    run_matmul(slots_of(&layer, saved[TRACE], 0, gates), rows, transposed(cell->weight_ih),
               cell->bias_ih);
    launch_write(&launch, last);
    launch_write(&launch, saved[TRACE]);
    launch_read(&launch, dense(cell->weight_hh));
    launch_read(&launch, dense(cell->bias_hh));
    launch_submit(&launch);

    *state = (State){state_part(&layer, last, 0), state_part(&layer, last, 1)};
    return RECORD("a recurrent layer", layer_backward,
                  .outputs = TENSORS(slots_of(&layer, out, 0, 1), state->hidden, state->memory),
                  .inputs = inputs, .saved = {saved, COUNT_OF(saved)}, WITH_SETTINGS(layer),
                  .twin = layer_twin);
}
