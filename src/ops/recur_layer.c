/* A layer is one launch where the device has that. Otherwise a kernel does the loop over time, and
 * the products around it take all the steps at once. */
#include "ops/recur_layer.h"

#include "ops/dropout.h"
#include "tensor/launch.h"

static int64_t hidden_size(const Layer *layer)
{
    return size_of(layer->state, 2);
}

static void begin_launch(Launch *launch, Kernel kernel, const Layer *layer)
{
    launch_init(launch, kernel, (int)layer->cell.kind, WK_FLOAT32);
    launch->ints[0] = layer->is_reversed;
}

/* The whole layer in one kernel */

static void add_layer_inputs(Launch *launch, const Layer *layer)
{
    launch_read(launch, dense(layer->input));
    launch_read(launch, dense(layer->cell.weight_ih));
    launch_read(launch, dense(layer->cell.weight_hh));
    launch_read(launch, dense(layer->cell.bias_ih));
    launch_read(launch, dense(layer->cell.bias_hh));
    launch_read(launch, layer->batch_sizes);
    launch_read(launch, layer->is_kept);
    launch->reals[0] = dropout_scale(layer->dropout);
}

static void whole_forward(Layer *layer, bool keeps_trace)
{
    int64_t width = layer_trace_width(layer->cell.kind, hidden_size(layer));
    if (keeps_trace)
        layer->trace = tensor_new_as(layer->input, INTS(size_of(layer->input, 0), width));
    Launch launch;
    begin_launch(&launch, KERNEL_RECUR_LAYER, layer);
    launch_write(&launch, layer->state);
    launch_write(&launch, layer->out);
    launch_write(&launch, layer->trace);
    add_layer_inputs(&launch, layer);
    launch_submit(&launch);
}

static void whole_backward(const Layer *layer, Tensor *grad_input, const Cell *grads)
{
    Launch launch;
    begin_launch(&launch, KERNEL_RECUR_LAYER_BACKWARD, layer);
    launch_write(&launch, layer->state);
    launch_read(&launch, layer->out);
    launch_read(&launch, layer->trace);
    add_layer_inputs(&launch, layer);
    launch_write(&launch, grad_input);
    launch_write(&launch, grads->weight_ih);
    launch_write(&launch, grads->weight_hh);
    launch_write(&launch, grads->bias_ih);
    launch_write(&launch, grads->bias_hh);
    launch_submit(&launch);
}

/* The loop over time in a kernel */

/* A row for each step of each sequence, as [steps, batch, columns]. */
static Tensor *by_steps(const Layer *layer, const Tensor *rows)
{
    int64_t batch = max_int(size_of(layer->state, 1), 1), columns = size_of(rows, 1);
    return tensor_view(rows, INTS(size_of(rows, 0) / batch, batch, columns),
                       (int64_t[]){batch * columns, columns, 1}, rows->offset);
}

static Tensor *new_slots(const Layer *layer, int64_t slots)
{
    return tensor_new_as(layer->input, INTS(size_of(layer->input, 0), slots * hidden_size(layer)));
}

static Tensor *slots_of(const Layer *layer, Tensor *rows, int64_t first, int64_t count)
{
    return op_narrow(rows, 1, first * hidden_size(layer), count * hidden_size(layer));
}

static Tensor *transposed(const Tensor *matrix)
{
    return tensor_view(matrix, INTS(size_of(matrix, 1), size_of(matrix, 0)),
                       (int64_t[]){matrix->strides[1], matrix->strides[0]}, matrix->offset);
}

static void loop_forward(Layer *layer, bool keeps_trace)
{
    const Cell *cell = &layer->cell;
    int64_t gates = gate_count(cell->kind);
    Tensor *out = layer->out->is_contiguous ? layer->out : new_slots(layer, 1);
    Tensor *trace = new_slots(layer, keeps_trace ? trace_slots(cell->kind) : gates);
    run_matmul(slots_of(layer, trace, 0, gates), layer->input, transposed(cell->weight_ih),
               cell->bias_ih);
    Launch launch;
    begin_launch(&launch, KERNEL_RECUR, layer);
    launch_write(&launch, by_steps(layer, out));
    launch_write(&launch, layer->state);
    launch_write(&launch, by_steps(layer, trace));
    launch_read(&launch, dense(cell->weight_hh));
    launch_read(&launch, dense(cell->bias_hh));
    launch_submit(&launch);
    if (layer->is_kept)
        dropout_apply(layer->out, out, layer->is_kept, layer->dropout);
    else if (out != layer->out)
        run_copy(layer->out, out);
    layer->trace = keeps_trace ? trace : NULL;
}

static void loop_backward(const Layer *layer, Tensor *grad_input, const Cell *grads)
{
    const Cell *cell = &layer->cell;
    int64_t gates = gate_count(cell->kind);
    Tensor *shares = new_slots(layer, grad_slots(cell->kind)), *grad = layer->out;
    if (layer->is_kept)
        grad = dropout_apply(NULL, grad, layer->is_kept, layer->dropout);
    Launch launch;
    begin_launch(&launch, KERNEL_RECUR_BACKWARD, layer);
    launch_write(&launch, by_steps(layer, shares));
    launch_write(&launch, layer->state);
    launch_read(&launch, by_steps(layer, layer->trace));
    launch_read(&launch, dense(cell->weight_hh));
    launch_read(&launch, grad ? by_steps(layer, dense(grad)) : NULL);
    launch_submit(&launch);

    Tensor *of_input = slots_of(layer, shares, 0, gates);
    Tensor *of_state = slots_of(layer, shares, grad_slots(cell->kind) - gates, gates);
    if (grad_input)
        run_matmul(grad_input, of_input, cell->weight_ih, layer->is_reversed ? grad_input : NULL);
    if (grads->weight_ih)
        run_matmul(grads->weight_ih, transposed(of_input), layer->input, NULL);
    if (grads->weight_hh)
        run_matmul(grads->weight_hh, transposed(of_state), slots_of(layer, layer->trace, gates, 1),
                   NULL);
    if (grads->bias_ih)
        run_reduce(REDUCE_SUM, grads->bias_ih, of_input, 1);
    if (grads->bias_hh && grads->bias_ih && cell->kind != CELL_GRU)
        run_copy(grads->bias_hh, grads->bias_ih);
    else if (grads->bias_hh)
        run_reduce(REDUCE_SUM, grads->bias_hh, of_state, 1);
}

void layer_forward(Layer *layer, bool keeps_trace)
{
    (layer->kernel == KERNEL_RECUR ? loop_forward : whole_forward)(layer, keeps_trace);
}

void layer_backward(const Layer *layer, Tensor *grad_input, const Cell *grads)
{
    (layer->kernel == KERNEL_RECUR ? loop_backward : whole_backward)(layer, grad_input, grads);
}
