/* Recurrent layers and their cells. */
#include <math.h>
#include <stdio.h>

#include "nn/module.h"

typedef enum Unit { UNIT_TANH, UNIT_RELU, UNIT_GRU, UNIT_LSTM } Unit;

typedef struct Recurrent {
    Unit unit;
    int64_t input_size, hidden_size;
    bool bias;
    int64_t num_layers; /* this and the rest are not for cells */
    bool batch_first;
    double dropout;
    bool bidirectional;
    int64_t proj_size;
} Recurrent;

void op_reset_recurrent(Tensors parameters, int64_t hidden_size)
{
    check_at_least(hidden_size, 1, "hidden_size");
    check_resettable(parameters, 0, "a parameter");
    double bound = 1 / sqrt((double)hidden_size);
    for (int64_t i = 0; i < parameters.count; i++)
        op_init_uniform_(parameters.at[i], -bound, bound, NULL);
}

static Unit plain_unit(int nonlinearity)
{
    return nonlinearity == WK_RNN_NONLINEARITY_TANH ? UNIT_TANH : UNIT_RELU;
}

/* Adds the parameters of one direction of one layer, whose names end with `suffix`. */
static void add_weights(Module *module, int64_t input_size, const char *suffix, Placement placement)
{
    static const char *const names[] = {"weight_ih", "weight_hh", "bias_ih", "bias_hh",
                                        "weight_hr"};
    if (failed())
        return;
    const Recurrent *settings = SETTINGS(Recurrent, module);
    int64_t hidden = settings->hidden_size, projected = settings->proj_size;
    int gates = settings->unit == UNIT_LSTM ? 4 : settings->unit == UNIT_GRU ? 3 : 1;
    int64_t rows = saturating_mul(gates, hidden);
    Tensor *tensors[] = {placed(placement, INTS(rows, input_size), true),
                         placed(placement, INTS(rows, projected ? projected : hidden), true),
                         placed(placement, INTS(rows), settings->bias),
                         placed(placement, INTS(rows), settings->bias),
                         placed(placement, INTS(projected, hidden), projected > 0)};
    for (int i = 0; i < COUNT_OF(tensors); i++) {
        char name[sizeof module->members->name];
        snprintf(name, sizeof name, "%s%s", names[i], suffix);
        if (tensors[i])
            op_reset_recurrent(TENSORS(module_add_parameter(module, name, tensors[i])), hidden);
    }
}

static Module *recurrent_new(const Layer *layer, const Recurrent *settings)
{
    check_at_least(settings->input_size, 0, "input_size");
    check_at_least(settings->hidden_size, 1, "hidden_size");
    return module_new(layer, settings, sizeof *settings);
}

/* An LSTM's two states, or neither. */
static Tensors state_pair(Tensor *const *states)
{
    if (!states[0] != !states[1])
        fail(WK_ERROR_VALUE, "only one of the states h and c is given; give both or neither");
    return (Tensors){states, states[0] && states[1] ? 2 : 0};
}

static Results stack_forward(const Module *module, Tensor *const *inputs, Tensor *const *tensors)
{
    const Recurrent *settings = SETTINGS(Recurrent, module);
    Tensors parameters = {tensors, module->member_count};
    if (settings->unit == UNIT_LSTM)
        return op_lstm(inputs[0], state_pair(inputs + 1), parameters, settings->bias,
                       settings->num_layers, settings->dropout, module->is_training,
                       settings->bidirectional, settings->batch_first, NULL, NULL);
    return (settings->unit == UNIT_GRU    ? op_gru
            : settings->unit == UNIT_TANH ? op_rnn_tanh
                                          : op_rnn_relu)(
        inputs[0], inputs[1], parameters, settings->bias, settings->num_layers, settings->dropout,
        module->is_training, settings->bidirectional, settings->batch_first, NULL, NULL);
}

static Module *stack_new(Recurrent settings, Placement placement)
{
    static const Layer layers[] = {[UNIT_TANH] = {"rnn", CAST_REDUCED, NULL, 2, stack_forward},
                                   [UNIT_RELU] = {"rnn", CAST_REDUCED, NULL, 2, stack_forward},
                                   [UNIT_GRU] = {"gru", CAST_REDUCED, NULL, 2, stack_forward},
                                   [UNIT_LSTM] = {"lstm", CAST_REDUCED, NULL, 3, stack_forward}};
    Module *module = recurrent_new(&layers[settings.unit], &settings);
    check_at_least(settings.input_size, 1, "input_size");
    check_at_least(settings.num_layers, 1, "num_layers");
    check_probability(settings.dropout, "dropout");
    if (check_at_least(settings.proj_size, 0, "proj_size") &&
        settings.proj_size >= settings.hidden_size)
        fail(WK_ERROR_VALUE, "proj_size is %" PRId64 ", but it must be below hidden_size, %" PRId64,
             settings.proj_size, settings.hidden_size);
    int directions = settings.bidirectional ? 2 : 1;
    int64_t output_size =
        saturating_mul(directions, settings.proj_size ? settings.proj_size : settings.hidden_size);
    for (int64_t layer = 0; layer < settings.num_layers && !call_interrupted(); layer++) {
        for (int direction = 0; direction < directions; direction++) {
            char suffix[32];
            snprintf(suffix, sizeof suffix, "_l%" PRId64 "%s", layer, direction ? "_reverse" : "");
            add_weights(module, layer == 0 ? settings.input_size : output_size, suffix, placement);
        }
    }
    return module;
}

Module *op_nn_rnn(int64_t input_size, int64_t hidden_size, int64_t num_layers, int nonlinearity,
                  bool bias, bool batch_first, double dropout, bool bidirectional, Device *device,
                  DType dtype)
{
    return stack_new((Recurrent){plain_unit(nonlinearity), input_size, hidden_size, bias,
                                 num_layers, batch_first, dropout, bidirectional},
                     (Placement){device, dtype});
}

Module *op_nn_gru(int64_t input_size, int64_t hidden_size, int64_t num_layers, bool bias,
                  bool batch_first, double dropout, bool bidirectional, Device *device, DType dtype)
{
    return stack_new((Recurrent){UNIT_GRU, input_size, hidden_size, bias, num_layers, batch_first,
                                 dropout, bidirectional},
                     (Placement){device, dtype});
}

Module *op_nn_lstm(int64_t input_size, int64_t hidden_size, int64_t num_layers, bool bias,
                   bool batch_first, double dropout, bool bidirectional, int64_t proj_size,
                   Device *device, DType dtype)
{
    return stack_new((Recurrent){UNIT_LSTM, input_size, hidden_size, bias, num_layers, batch_first,
                                 dropout, bidirectional, proj_size},
                     (Placement){device, dtype});
}

static Results cell_forward(const Module *module, Tensor *const *inputs, Tensor *const *tensors)
{
    const Recurrent *settings = SETTINGS(Recurrent, module);
    Tensor *bias_ih = settings->bias ? tensors[2] : NULL;
    Tensor *bias_hh = settings->bias ? tensors[3] : NULL;
    if (settings->unit == UNIT_LSTM)
        return op_lstm_cell(inputs[0], state_pair(inputs + 1), tensors[0], tensors[1], bias_ih,
                            bias_hh);
    return RESULTS((settings->unit == UNIT_GRU    ? op_gru_cell
                    : settings->unit == UNIT_TANH ? op_rnn_tanh_cell
                                                  : op_rnn_relu_cell)(
        inputs[0], inputs[1], tensors[0], tensors[1], bias_ih, bias_hh));
}

static Module *cell_new(Recurrent settings, Placement placement)
{
    static const Layer layers[] = {
        [UNIT_TANH] = {"rnn_cell", CAST_REDUCED, NULL, 2, cell_forward},
        [UNIT_RELU] = {"rnn_cell", CAST_REDUCED, NULL, 2, cell_forward},
        [UNIT_GRU] = {"gru_cell", CAST_REDUCED, NULL, 2, cell_forward},
        [UNIT_LSTM] = {"lstm_cell", CAST_REDUCED, NULL, 3, cell_forward}};
    Module *module = recurrent_new(&layers[settings.unit], &settings);
    add_weights(module, settings.input_size, "", placement);
    return module;
}

Module *op_nn_rnn_cell(int64_t input_size, int64_t hidden_size, bool bias, int nonlinearity,
                       Device *device, DType dtype)
{
    return cell_new((Recurrent){plain_unit(nonlinearity), input_size, hidden_size, bias},
                    (Placement){device, dtype});
}

Module *op_nn_gru_cell(int64_t input_size, int64_t hidden_size, bool bias, Device *device,
                       DType dtype)
{
    return cell_new((Recurrent){UNIT_GRU, input_size, hidden_size, bias},
                    (Placement){device, dtype});
}

Module *op_nn_lstm_cell(int64_t input_size, int64_t hidden_size, bool bias, Device *device,
                        DType dtype)
{
    return cell_new((Recurrent){UNIT_LSTM, input_size, hidden_size, bias},
                    (Placement){device, dtype});
}
