/* Each primitive in one form, whatever the size, so that few special programs are compiled. */
#include "check/cases.h"
#include "tensor/primitives.h"
#include "tensor/transfer.h"

enum { DEPTH = 67 }; /* of the product */

void primitive_of_size(Trial *trial, int64_t rows, int64_t columns)
{
    static const char *const names[] = {
        [KERNEL_COPY] = "copy",       [KERNEL_MAP] = "map",       [KERNEL_REDUCE] = "reduce",
        [KERNEL_SCAN] = "scan",       [KERNEL_SORT] = "sort",     [KERNEL_GATHER] = "gather",
        [KERNEL_SCATTER] = "scatter", [KERNEL_MATMUL] = "matmul", [KERNEL_WINDOW] = "window",
        [KERNEL_RANDOM] = "random"};
    trial->name = names[trial->variant];
    Tensor *values = trial_input(trial, INTS(rows + columns + DEPTH), WK_FLOAT32, (Range){-1, 1});
    int64_t step = values->strides[0], strides[] = {step, step, step, step, step, step};
    Tensor *in = tensor_view(values, INTS(rows, columns), strides, values->offset);
    Tensor *out = tensor_full(shape_of(in), WK_FLOAT32, trial->device, real(1));
    Tensor *indices = trial_input(trial, INTS(rows, 1), WK_INT64, (Range){0, (double)rows});
    Tensor *target = tensor_view(out, INTS(columns, rows), (int64_t[]){1, columns}, 0);
    Tensor *windows =
        tensor_view(out, INTS(1, 1, 1, columns, 1, rows), (int64_t[]){0, 0, 0, 1, 0, columns}, 0);
    trial->roundings = trial->variant == KERNEL_REDUCE ? rows : columns;
    switch (trial->variant) {
    case KERNEL_COPY: /* filling `out` was one */
        break;
    case KERNEL_MAP:
        run_map(FORMULA_ADD_SCALED, WK_FLOAT32, out, TENSORS(in, out, real(0.3)));
        break;
    case KERNEL_REDUCE:
        run_reduce(REDUCE_SUM, trial_output(trial, INTS(columns), WK_FLOAT32), in, 1);
        run_reduce(REDUCE_ARGMAX, trial_output(trial, EMPTY_INTS, WK_INT64), in, 3);
        return;
    case KERNEL_SCAN:
        run_scan(REDUCE_SUM, out, in, 1);
        break;
    case KERNEL_SORT:
        run_sort(SORT_DESCENDING, out, tensor_new(shape_of(in), WK_INT64, trial->device), in, 1);
        break;
    case KERNEL_GATHER:
        run_gather(out, tensor_view(values, INTS(columns, rows), strides, 0), TENSORS(indices),
                   FAULT_INDEX);
        break;
    case KERNEL_SCATTER:
        run_scatter(COMBINE_ADD, target, in, TENSORS(indices), FAULT_INDEX);
        break;
    case KERNEL_MATMUL: /* as a batch, which goes in tiles however small it is */
        run_matmul(
            tensor_view(out, INTS(2, rows / 2, columns), (int64_t[]){columns, 2 * columns, 1}, 0),
            tensor_view(values, INTS(2, rows / 2, DEPTH), (int64_t[]){step, step, 0}, 0),
            tensor_view(values, INTS(DEPTH, columns), strides, 0), NULL);
        break;
    case KERNEL_WINDOW:
        run_unfold(windows, tensor_view(values, INTS(1, 1, 1, rows), strides, 0),
                   &(Window){{1, 1}, {0, columns / 2}, {1, 1}}, real(7));
        break;
    case KERNEL_RANDOM:
        run_random(DRAW_NORMAL, out, &(Generator){.seed = 5}, real(0), real(1));
        break;
    }
    trial_watch(trial, out);
}
