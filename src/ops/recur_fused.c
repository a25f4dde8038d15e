/* A recurrent stack as one operation. Its layers share one buffer of states, so that there is
 * little to launch between them. */
#include <string.h>

#include "ops/recur_layer.h"
#include "ops/recur_stack.h"
#include "tensor/launch.h"

/* The inputs, which are saved. After the parameters come two more for each cell: its input, if
 * that is a lower layer's output, and its trace. A stack that is one kernel has only its table and
 * its trace. */
enum { ROWS, HIDDEN, MEMORY, IS_KEPT, PARAMS };

enum { OUTPUT, LAST_HIDDEN, LAST_MEMORY };

enum {
    SMALL_WEIGHTS = 16384, /* elements; laying more out for the CPU pays only if... */
    FEWEST_ROWS = 8        /* ...so many rows use them */
};

typedef struct Settings {
    Kernel kernel;
    Rnn rnn; /* without what it points to */
    int64_t batch_sizes[];
} Settings;

static Rnn stack_of(const Settings *settings, Tensor *const *inputs)
{
    Rnn rnn = settings->rnn;
    rnn.params.at = &inputs[PARAMS];
    rnn.batch_sizes.at = settings->batch_sizes;
    rnn.is_kept = inputs[IS_KEPT];
    return rnn;
}

static bool is_ragged(const Rnn *rnn)
{
    return rnn->batch_sizes.at[0] != rnn->batch_sizes.at[rnn->batch_sizes.count - 1];
}

/* Each cell's RECUR_STATE, from parts that are zero where they are NULL. */
static Tensor *joined_states(const Rnn *rnn, Tensor *const *parts)
{
    int64_t slots = state_slots(rnn->kind);
    Ints shape = INTS(cell_count(rnn), slots, rnn->batch_sizes.at[0], hidden_width(rnn));
    const Tensor *like = rnn->params.at[0];
    Tensor *states =
        parts[0] && parts[slots - 1] ? tensor_new_as(like, shape) : zeros_as(like, shape);
    for (int64_t slot = 0; slot < slots; slot++) {
        if (parts[slot])
            run_copy(op_select(states, 1, slot), parts[slot]);
    }
    return states;
}

static Tensor *state_part(Tensor *states, int64_t slot)
{
    return slot < size_of(states, 1) ? tensor_duplicate(op_select(states, 1, slot)) : NULL;
}

/* What a pass in either direction keeps from layer to layer. */
typedef struct Walk {
    Rnn rnn;
    Kernel kernel;
    Tensor *states, *batch_sizes;
} Walk;

static Walk begin_walk(Rnn rnn, Kernel kernel, Tensor *const *state_parts)
{
    Walk walk = {rnn, kernel, joined_states(&rnn, state_parts)};
    if (is_ragged(&rnn))
        walk.batch_sizes = tensor_from_data(rnn.batch_sizes.at, INTS(rnn.batch_sizes.count),
                                            WK_INT64, device_of(walk.states));
    return walk;
}

/* One direction's part of `rows`, which may be NULL. */
static Tensor *direction_part(const Rnn *rnn, Tensor *rows, int64_t direction)
{
    int64_t size = hidden_width(rnn);
    return rows && rnn->directions > 1 ? op_narrow(rows, 1, direction * size, size) : rows;
}

static Layer layer_at(const Walk *walk, int64_t index, Tensor *input, Tensor *out)
{
    const Rnn *rnn = &walk->rnn;
    int64_t depth = index / rnn->directions, direction = index % rnn->directions;
    bool drops = rnn->is_kept && depth < rnn->layers - 1;
    return (Layer){walk->kernel,
                   cell_at(rnn, index),
                   direction == 1,
                   input,
                   walk->batch_sizes,
                   op_select(walk->states, 0, index),
                   direction_part(rnn, out, direction),
                   direction_part(rnn, drops ? op_select(rnn->is_kept, 0, depth) : NULL, direction),
                   rnn->dropout};
}

/* Whether a gradient is wanted of anything that comes before this cell's layer. */
static bool is_wanted_below(const Backward *step, const Rnn *rnn, int64_t index)
{
    int64_t end = PARAMS + index * (rnn->params.count / cell_count(rnn));
    for (int64_t i = index > 0 ? end - 1 : ROWS; i >= 0; i--) {
        if (step->needs[i])
            return true;
    }
    return false;
}

/* Fills the parameters' gradients, and gives that of the rows if it is wanted. */
static Tensor *layers_backward(const Backward *step, const Walk *walk, const Rnn *grads)
{
    Tensor *const *kept = &step->saved[step->input_count], *grad = dense(step->grads[OUTPUT]);
    int64_t directions = walk->rnn.directions, mark = temporaries_mark();
    for (int64_t first = cell_count(&walk->rnn) - directions; first >= 0; first -= directions) {
        Tensor *input = first > 0 ? kept[2 * first] : step->saved[ROWS], *grad_input = NULL;
        if (is_wanted_below(step, &walk->rnn, first))
            grad_input = tensor_new_as(input, shape_of(input));
        for (int64_t index = first; index < first + directions; index++) {
            Layer layer = layer_at(walk, index, input, grad);
            Cell cell = cell_at(grads, index);
            layer.trace = kept[2 * index + 1];
            layer_backward(&layer, grad_input, &cell);
        }
        if (!grad_input)
            return NULL;
        grad = temporaries_release_except(mark, grad_input);
    }
    return grad;
}

static void stack_backward(const Backward *step)
{
    const Settings *settings = step->settings;
    Walk walk =
        begin_walk(stack_of(settings, step->saved), settings->kernel, &step->grads[LAST_HIDDEN]);
    Tensor **grads = step->input_grads, *const *kept = &step->saved[step->input_count];
    for (int64_t i = PARAMS; i < step->input_count; i++)
        grads[i] = step->needs[i] ? tensor_new_as(step->saved[i], shape_of(step->saved[i])) : NULL;
    Rnn of_grads = stack_of(settings, grads);
    if (walk.kernel == KERNEL_RECUR_STACK) {
        WholeStack stack = {&walk.rnn, step->saved[ROWS], walk.states, kept[0], kept[1]};
        grads[ROWS] = step->needs[ROWS] ? tensor_new_as(stack.input, shape_of(stack.input)) : NULL;
        whole_stack_backward(&stack, dense(step->grads[OUTPUT]), grads[ROWS], &of_grads);
    } else {
        grads[ROWS] = layers_backward(step, &walk, &of_grads);
    }
    for (int slot = 0; slot < 2; slot++)
        grads[HIDDEN + slot] = step->needs[HIDDEN + slot] ? state_part(walk.states, slot) : NULL;
}

static void stack_twin(Tensor *const *inputs, const void *settings, Tensor **outputs)
{
    Rnn rnn = stack_of(settings, inputs);
    State states = {inputs[HIDDEN], inputs[MEMORY]};
    outputs[OUTPUT] = recur(&rnn, inputs[ROWS], &states);
    outputs[LAST_HIDDEN] = states.hidden;
    outputs[LAST_MEMORY] = states.memory;
}

static bool device_has(Kernel kernel, const Rnn *rnn, const Tensor *rows)
{
    Launch launch;
    launch_init(&launch, kernel, (int)rnn->kind, WK_FLOAT32);
    launch_write(&launch, tensor_new_as(rows, INTS(0, 0, hidden_width(rnn))));
    return launch_is_supported(&launch);
}

/* KERNEL_COUNT if there is none. */
static Kernel kernel_for(const Rnn *rnn, const Tensor *rows)
{
    Cell first = cell_at(rnn, 0);
    if (failed() || rows->dtype != WK_FLOAT32 || thread_modes()->autocast || first.weight_hr ||
        rows->numel == 0 || first.weight_hh->numel == 0)
        return KERNEL_COUNT;
    bool is_worth_it = size_of(rows, 0) >= FEWEST_ROWS ||
                       first.weight_ih->numel + first.weight_hh->numel <= SMALL_WEIGHTS;
    if (is_worth_it && device_has(KERNEL_RECUR_LAYER, rnn, rows))
        return KERNEL_RECUR_LAYER;
    if (is_ragged(rnn))
        return KERNEL_COUNT;
    if (suits_stack_kernel(rnn) && device_has(KERNEL_RECUR_STACK, rnn, rows))
        return KERNEL_RECUR_STACK;
    return device_has(KERNEL_RECUR, rnn, rows) ? KERNEL_RECUR : KERNEL_COUNT;
}

/* Gives the output. If `saved` is not NULL, adds what backward needs to it. */
static Tensor *stack_forward(const Walk *walk, Tensor *rows, List *saved)
{
    if (walk->kernel == KERNEL_RECUR_STACK) {
        WholeStack stack = {&walk->rnn, rows, walk->states};
        Tensor *out = whole_stack_forward(&stack, saved != NULL);
        if (saved) {
            list_append(saved, stack.table);
            list_append(saved, stack.trace);
        }
        return out;
    }
    int64_t directions = walk->rnn.directions, mark = temporaries_mark();
    for (int64_t first = 0; first < cell_count(&walk->rnn); first += directions) {
        Tensor *out =
            tensor_new_as(rows, INTS(size_of(rows, 0), directions * hidden_width(&walk->rnn)));
        for (int64_t index = first; index < first + directions; index++) {
            Layer layer = layer_at(walk, index, rows, out);
            layer_forward(&layer, saved != NULL);
            if (saved) {
                list_append(saved, first > 0 ? rows : NULL);
                list_append(saved, layer.trace);
            }
        }
        rows = temporaries_release_except(mark, out);
    }
    return rows;
}

Tensor *recur_fused(const Rnn *rnn, Tensor *rows, State *states)
{
    Kernel kernel = kernel_for(rnn, rows);
    if (kernel == KERNEL_COUNT)
        return NULL;
    int64_t sizes_bytes = rnn->batch_sizes.count * (int64_t)sizeof(int64_t);
    Settings *settings = temporary_array(1, (int64_t)sizeof(Settings) + sizes_bytes);
    List *saved = list_new();
    Tensor *leading[PARAMS] = {rows, states->hidden, states->memory, rnn->is_kept};
    int64_t input_count = PARAMS + rnn->params.count;
    for (int64_t i = 0; i < input_count; i++)
        list_append(saved, i < PARAMS ? leading[i] : rnn->params.at[i - PARAMS]);
    if (failed())
        return tensor_failed();
    *settings = (Settings){kernel, *rnn};
    memcpy(settings->batch_sizes, rnn->batch_sizes.at, (size_t)sizes_bytes);

    bool is_recorded = any_is_tracked(list_tensors(saved)), was_enabled = grad_set_enabled(false);
    Walk walk = begin_walk(*rnn, kernel, &leading[HIDDEN]);
    Tensor *out = stack_forward(&walk, rows, is_recorded ? saved : NULL);
    *states = (State){state_part(walk.states, 0), state_part(walk.states, 1)};
    grad_set_enabled(was_enabled);
    return RECORD("a recurrent layer", stack_backward,
                  .outputs = TENSORS(out, states->hidden, states->memory),
                  .inputs = {saved->at, input_count}, .saved = list_tensors(saved),
                  .settings = settings, .settings_size = (int64_t)sizeof(Settings) + sizes_bytes,
                  .twin = stack_twin);
}
