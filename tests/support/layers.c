/* Running a recurrent stack forward and backward, fused or composed. */
#include "support/layers.h"

#include <math.h>

#include "ops/dropout.h"
#include "support/kernels.h"

static const double DROPOUT = 0.25;

static Tensor *signed_floats(Ints shape, double bound)
{
    return random_strided(shape, WK_FLOAT32, -bound, bound);
}

static Ints random_batches(int64_t steps, int64_t batch, bool is_ragged)
{
    int64_t *sizes = temporary_array(steps, sizeof *sizes);
    for (int64_t step = 0; step < steps; step++) {
        sizes[step] = batch;
        batch = max_int(1, batch - (is_ragged ? random_int(0, 1 + 2 * sizes[0] / steps) : 0));
    }
    return (Ints){sizes, steps};
}

static void make_params(LayerCase *layer)
{
    int64_t gates = gate_count(layer->kind) * layer->size;
    Tensor **next = &layer->inputs[3];
    for (int64_t cell = 0; cell < layer->layers * layer->directions; cell++) {
        int64_t width =
            cell < layer->directions ? layer->features : layer->directions * layer->size;
        *next++ = signed_floats(INTS(gates, width), fmin(1, 2 / sqrt((double)width)));
        *next++ = signed_floats(INTS(gates, layer->size), 1 / sqrt((double)layer->size));
        for (int i = 0; i < 2 * layer->has_biases; i++)
            *next++ = signed_floats(INTS(gates), 1);
    }
}

LayerCase random_stack(LayerCase sizes, bool is_ragged)
{
    LayerCase layer = sizes;
    layer.has_biases = sizes.has_biases || random_int(0, 3) > 0;
    layer.is_tracked = sizes.is_tracked || random_int(0, 5) > 0;
    layer.used_results = (int)random_int(1, layer.kind == CELL_LSTM ? 7 : 3);
    layer.batch_sizes = random_batches(layer.steps, layer.batch, is_ragged);
    int64_t rows = 0, width = layer.directions * layer.size;
    for (int64_t step = 0; step < layer.steps; step++)
        rows += layer.batch_sizes.at[step];
    Ints state = INTS(layer.layers * layer.directions, layer.batch, layer.size);
    layer.inputs[0] = signed_floats(INTS(rows, layer.features), 1);
    for (int slot = 0; slot < state_slots(layer.kind); slot++)
        layer.inputs[1 + slot] = random_int(0, 5) > 0 ? signed_floats(state, 1) : NULL;
    make_params(&layer);
    if (layer.layers > 1 && random_int(0, 2) > 0)
        layer.is_kept = dropout_mask(INTS(layer.layers - 1, rows, width), DROPOUT, &cpu_device);
    for (int i = 0; i < COUNT_OF(layer.result_grads); i++)
        layer.result_grads[i] = signed_floats(i == 0 ? INTS(rows, width) : state, 1);
    return layer;
}

LayerCase random_layer(CellKind kind, int64_t steps, int64_t batch, int64_t size)
{
    LayerCase sizes = {kind, steps, batch, random_int(1, 9), size, 1};
    sizes.directions = random_int(1, 2);
    return random_stack(sizes, false);
}

/* Keeps the layout where nothing has to be converted. */
static Tensor *moved(Tensor *tensor, DType dtype, Device *device)
{
    return dtype == tensor->dtype && device == &cpu_device
               ? tensor_alias(tensor)
               : tensor_contiguous(tensor, dtype, device);
}

static Tensor *results_of(const LayerCase *layer, DType dtype, Device *device)
{
    Tensor *x[COUNT_OF(layer->inputs)];
    List *wanted = list_new(), *roots = list_new(), *weights = list_new(), *all = list_new();
    for (int i = 0; i < COUNT_OF(x); i++) {
        x[i] = layer->inputs[i] ? moved(layer->inputs[i], dtype, device) : NULL;
        if (x[i] && layer->is_tracked && !(layer->frozen >> i & 1) && !failed()) {
            x[i]->history.requires_grad = true;
            list_append(wanted, x[i]);
        }
    }
    Rnn rnn = {layer->kind, layer->layers, layer->directions, layer->has_biases, DROPOUT};
    rnn.params = (Tensors){&x[3], cell_count(&rnn) * (layer->has_biases ? 4 : 2)};
    rnn.batch_sizes = layer->batch_sizes;
    rnn.is_kept = layer->is_kept ? moved(layer->is_kept, WK_BOOL, device) : NULL;
    State state = {x[1], x[2]};
    Tensor *out = (dtype == WK_FLOAT32 ? recur_fused : recur)(&rnn, x[0], &state);
    if (failed())
        return tensor_failed();
    assert_non_null(out);
    Tensor *results[] = {out, state.hidden, state.memory};
    for (int i = 0; i <= state_slots(layer->kind); i++) {
        list_append(all, op_flatten(tensor_alias(results[i]), 0, -1));
        if (layer->used_results >> i & 1) {
            list_append(roots, results[i]);
            list_append(weights, moved(layer->result_grads[i], dtype, device));
        }
    }
    if (layer->is_tracked) {
        List *grads = engine_grad(
            &(Pass){&engine_ops, list_tensors(roots), list_tensors(weights), list_tensors(wanted)});
        for (int64_t i = 0; !failed() && i < grads->count; i++)
            list_append(all, op_flatten(grads->at[i], 0, -1));
    }
    return tensor_contiguous(op_cat(list_tensors(all), 0), dtype, &cpu_device);
}

Tensor *fused_results(const LayerCase *layer, Device *device)
{
    return results_of(layer, WK_FLOAT32, device);
}

void assert_matches_twin(const LayerCase *layer, const Tensor *results)
{
    Tensor *twin = results_of(layer, WK_FLOAT64, &cpu_device);
    assert_ok(take_call_status());
    assert_int_equal(results->numel, twin->numel);
    const float *got = tensor_data(results);
    const double *expected = tensor_data(twin);
    double tolerance = 4e-6 * sqrt((double)(layer->steps * layer->batch + layer->size));
    for (int64_t i = 0; i < twin->numel; i++)
        assert_near(got[i], expected[i], tolerance * (1 + fabs(expected[i])));
}
