/* Running a recurrent layer forward and backward, fused or composed. */
#include "support/layers.h"

#include <math.h>

#include "ops/recur.h"
#include "support/kernels.h"

static Tensor *signed_floats(Ints shape, double bound)
{
    return random_strided(shape, WK_FLOAT32, -bound, bound);
}

LayerCase random_layer(CellKind kind, int64_t steps, int64_t batch, int64_t size)
{
    LayerCase layer = {kind, steps, batch, random_int(1, 9), size};
    layer.is_reversed = random_int(0, 1);
    layer.has_biases = random_int(0, 3) > 0;
    layer.is_tracked = random_int(0, 5) > 0;
    layer.used_results = (int)random_int(1, kind == CELL_LSTM ? 7 : 3);
    int64_t gates = gate_count(kind) * size;
    layer.inputs[0] = signed_floats(INTS(steps * batch, layer.features), 1);
    layer.inputs[1] = signed_floats(INTS(batch, size), 1);
    layer.inputs[2] = kind == CELL_LSTM ? signed_floats(INTS(batch, size), 1) : NULL;
    layer.inputs[3] = signed_floats(INTS(gates, layer.features), 1);
    layer.inputs[4] = signed_floats(INTS(gates, size), 1 / sqrt((double)size));
    for (int i = 5; i < 7 && layer.has_biases; i++)
        layer.inputs[i] = signed_floats(INTS(gates), 1);
    for (int i = 0; i < COUNT_OF(layer.result_grads); i++)
        layer.result_grads[i] = signed_floats(INTS(i == 0 ? steps * batch : batch, size), 1);
    return layer;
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
        if (x[i] && layer->is_tracked && !failed()) {
            x[i]->history.requires_grad = true;
            list_append(wanted, x[i]);
        }
    }
    Cell cell = {layer->kind, x[3], x[4], x[5], x[6]};
    State state = {x[1], x[2]};
    Tensor *out = (dtype == WK_FLOAT32 ? recur_fused : recur)(
        &cell, x[0], equal_batches(layer->steps, layer->batch), layer->is_reversed, &state);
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
