/* A narrow layer is so little work that a GPU spends its time between launches. So the parameters
 * of all layers go into one table, for one kernel, and their gradients come from one product. Only
 * the lowest layer's input, which may have any width, has products of its own. */
#include "ops/recur_stack.h"

#include "ops/dropout.h"
#include "tensor/launch.h"

enum { FEWEST_ROWS_OF_A_PART = 64, MOST_PARTS = 32 };

bool suits_stack_kernel(const Rnn *rnn)
{
    return rnn->directions == 1 && rnn->layers > 1 && rnn->layers <= MOST_STACK_LAYERS &&
           hidden_width(rnn) <= MOST_STACK_UNITS && rnn->batch_sizes.count <= MOST_STACK_STEPS;
}

/* `table` is [parts, layers, ...], and `rnn` has the parameters or their gradients. */
static void move_parameters(TableMove move, Tensor *table, const Rnn *rnn)
{
    for (int64_t first = 0; first < rnn->layers; first += MOST_TABLE_LAYERS) {
        int64_t count = min_int(MOST_TABLE_LAYERS, rnn->layers - first);
        Launch launch;
        launch_init(&launch, KERNEL_RECUR_TABLE, (int)move, WK_FLOAT32);
        launch_write(&launch, op_narrow(table, 1, first, count));
        for (int64_t layer = first; layer < first + count; layer++) {
            Cell cell = cell_at(rnn, layer);
            Tensor *parameters[] = {layer > 0 ? cell.weight_ih : NULL, cell.weight_hh, cell.bias_ih,
                                    cell.bias_hh};
            for (int i = 0; i < COUNT_OF(parameters); i++)
                (move == TABLE_FILL ? launch_read : launch_write)(&launch, dense(parameters[i]));
        }
        launch_submit(&launch);
    }
}

static void run_stack(Kernel kernel, const WholeStack *stack, Tensor *out, Tensor *shares)
{
    const Rnn *rnn = stack->rnn;
    bool is_forward = kernel == KERNEL_RECUR_STACK;
    Launch launch;
    launch_init(&launch, kernel, (int)rnn->kind, WK_FLOAT32);
    launch.ints[0] = rnn->batch_sizes.count;
    launch.reals[0] = dropout_scale(rnn->dropout);
    launch_write(&launch, stack->states);
    (is_forward ? launch_write : launch_read)(&launch, out);
    (is_forward ? launch_write : launch_read)(&launch, dense(stack->trace));
    launch_read(&launch, dense(stack->table));
    launch_read(&launch, dense(rnn->is_kept));
    (is_forward ? launch_read : launch_write)(&launch, shares);
    launch_submit(&launch);
}

Tensor *whole_stack_forward(WholeStack *stack, bool keeps_trace)
{
    const Rnn *rnn = stack->rnn;
    Tensor *input = stack->input;
    int64_t rows = size_of(input, 0), size = hidden_width(rnn),
            gates = gate_count(rnn->kind) * size;
    stack->table = tensor_new_as(input, INTS(rnn->layers, 2, gates, size + 1));
    move_parameters(TABLE_FILL, op_unsqueeze(stack->table, 0), rnn);
    if (keeps_trace)
        stack->trace = tensor_new_as(
            input, INTS(rnn->layers, rows, trace_slots(rnn->kind) * size + 2 * (size + 1)));
    Tensor *out = tensor_new_as(input, INTS(rows, size));
    Tensor *shares = tensor_new_as(input, INTS(rows, gates));
    run_matmul(shares, input, op_transpose(cell_at(rnn, 0).weight_ih, 0, 1), NULL);
    run_stack(KERNEL_RECUR_STACK, stack, out, shares);
    return out;
}

/* A table of the gradients for each of some parts of the rows, which keeps the product shallow. A
 * GRU's state has shares of its own, which come after the input's. */
static Tensor *grad_tables(const WholeStack *stack, Tensor *shares)
{
    const Rnn *rnn = stack->rnn;
    int64_t rows = size_of(shares, 1), height = size_of(shares, 2), size = hidden_width(rnn);
    int64_t gates = gate_count(rnn->kind) * size, width = 2 * (size + 1);
    int64_t parts = max_int(min_int(rows / FEWEST_ROWS_OF_A_PART, MOST_PARTS), 1);
    while (rows % parts != 0)
        parts--;
    Ints by_parts = INTS(rnn->layers * parts, rows / parts, -1);
    Tensor *factors = op_narrow(op_view(dense(stack->trace), by_parts), 2, -width, width);
    Tensor *sums = tensor_new_as(shares, INTS(rnn->layers * parts, height, width));
    run_matmul(sums, op_transpose(op_view(shares, by_parts), 1, 2), factors, NULL);
    int64_t strides[] = {height * width, parts * height * width,
                         (height - gates) * width + size + 1, width, 1};
    return tensor_view(sums, INTS(parts, rnn->layers, 2, gates, size + 1), strides, 0);
}

void whole_stack_backward(const WholeStack *stack, Tensor *grad, Tensor *grad_input,
                          const Rnn *grads)
{
    const Rnn *rnn = stack->rnn;
    Tensor *input = stack->input, *grad_weight = cell_at(grads, 0).weight_ih;
    int64_t size = hidden_width(rnn);
    Tensor *shares =
        tensor_new_as(input, INTS(rnn->layers, size_of(input, 0), grad_slots(rnn->kind) * size));
    run_stack(KERNEL_RECUR_STACK_BACKWARD, stack, grad, shares);
    move_parameters(TABLE_SUM, grad_tables(stack, shares), grads);
    Tensor *lowest = op_narrow(op_select(shares, 0, 0), 1, 0, gate_count(rnn->kind) * size);
    if (grad_input)
        run_matmul(grad_input, lowest, cell_at(rnn, 0).weight_ih, NULL);
    if (grad_weight)
        run_matmul(grad_weight, op_transpose(lowest, 0, 1), input, NULL);
}
