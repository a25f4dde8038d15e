/* Making modules, and running them. */
#include "nn/module.h"

#include <stdio.h>
#include <string.h>

#include "autograd/leaf.h"
#include "base/handle.h"
#include "base/memory.h"
#include "tensor/recorder.h"

static void module_clear(Object *object)
{
    Module *module = (Module *)object;
    for (int64_t i = 0; i < module->part_count; i++) {
        if (module->parts[i].layer != module)
            object_release(module->parts[i].layer);
        memory_free(module->parts[i].prefix);
    }
    for (int64_t i = 0; i < module->member_count; i++)
        object_release(module->members[i].tensor);
    memory_free(module->parts);
    memory_free(module->members);
}

const ObjectType module_type = {.name = "a module", .kind = HANDLE_MODULE, .clear = module_clear};

/* Its prefix is `length` bytes of `name`, then a dot unless there are none, then `inner`. */
static void add_part(Module *module, Module *layer, const char *name, size_t length,
                     const char *inner)
{
    size_t start = length + (length > 0), rest = strlen(inner) + 1;
    bool has_room = !failed() && memory_grow(&module->parts, &module->part_capacity,
                                             module->part_count + 1, sizeof(Part));
    char *prefix = has_room ? memory_allocate((int64_t)(start + rest)) : NULL;
    if (!prefix)
        return;
    memcpy(prefix, name, length);
    prefix[length] = '.';
    memcpy(prefix + start, inner, rest);
    module->parts[module->part_count++] =
        (Part){layer == module ? layer : object_retain(layer), prefix};
}

Module *module_new(const Layer *layer, const void *settings, int64_t bytes)
{
    Module *module = object_new(&module_type, (int64_t)sizeof *module + bytes);
    if (!module)
        return NULL;
    module->layer = layer;
    module->is_training = true;
    if (bytes > 0)
        memcpy(module->settings, settings, (size_t)bytes);
    if (layer)
        add_part(module, module, "", 0, "");
    return module;
}

Module *op_nn_sequential(Modules modules, const char *names)
{
    Module *sequence = module_new(NULL, NULL, 0);
    Value *seen = value_new(WK_VALUE_DICT);
    for (int64_t i = 0; i < modules.count && !failed(); i++) {
        char number[24];
        snprintf(number, sizeof number, "%" PRId64, i);
        const char *name = names ? names + strspn(names, " ") : number;
        size_t length = strcspn(name, " .");
        names = names ? name + length : NULL;
        Value *key = value_string(WK_VALUE_TEXT, name, (int64_t)length);
        value_put(seen, key, key);
        const Module *inner = modules.at[i];
        for (int64_t at = 0; at < inner->part_count && length > 0; at++)
            add_part(sequence, inner->parts[at].layer, name, length, inner->parts[at].prefix);
        if (length == 0 || (seen && seen->length <= i))
            fail(WK_ERROR_VALUE,
                 "module %" PRId64 " has no name of its own; give %" PRId64 " different words "
                 "without dots",
                 i, modules.count);
    }
    if (names && names[strspn(names, " ")] != '\0')
        fail(WK_ERROR_VALUE, "no module is left for the names \"%s\"", names);
    return sequence;
}

Tensor *placed(Placement placement, Ints shape, bool is_wanted)
{
    Tensor *tensor = is_wanted ? op_empty(shape, placement.dtype, placement.device) : NULL;
    check_float(tensor, "dtype");
    return tensor;
}

static Tensor *add_member(Module *module, const char *name, Tensor *tensor, bool is_parameter)
{
    if (failed() || !memory_grow(&module->members, &module->member_capacity,
                                 module->member_count + 1, sizeof(Member)))
        return tensor;
    Member *member = &module->members[module->member_count++];
    *member = (Member){.tensor = object_retain(tensor), .is_parameter = is_parameter};
    snprintf(member->name, sizeof member->name, "%s", name);
    return tensor;
}

Tensor *module_add_parameter(Module *module, const char *name, Tensor *tensor)
{
    if (tensor)
        set_requires_grad(tensor, true);
    return add_member(module, name, tensor, true);
}

Tensor *module_add_buffer(Module *module, const char *name, Tensor *tensor)
{
    return add_member(module, name, tensor, false);
}

bool check_at_least(int64_t value, int64_t lowest, const char *name)
{
    if (value < lowest)
        fail(WK_ERROR_VALUE, "%s is %" PRId64 ", but it must be at least %" PRId64, name, value,
             lowest);
    return !failed();
}

void check_resettable(Tensors tensors, int least_ndim, const char *name)
{
    for (int64_t i = 0; i < tensors.count; i++) {
        const Tensor *tensor = tensors.at[i];
        if (tensor && check_float(tensor, name) && check_ndim(tensor, least_ndim, MAX_DIMS, name))
            tensor_check_writable(tensor);
    }
}

bool check_probability(double value, const char *name)
{
    if (!(value >= 0 && value <= 1))
        fail(WK_ERROR_VALUE, "%s is %g, but a probability must be from 0 to 1", name, value);
    return !failed();
}

Shape take_per_dimension(Ints given, int count, int64_t lowest, const char *name)
{
    Shape values = {count};
    if (given.count != 1 && given.count != count)
        fail(WK_ERROR_VALUE,
             "%s is %s, but it must have one value, or one for each of %d dimensions", name,
             INTS_TEXT(given), count);
    for (int dim = 0; dim < count && !failed(); dim++) {
        values.at[dim] = given.at[given.count == 1 ? 0 : dim];
        check_at_least(values.at[dim], lowest, name);
    }
    return values;
}

static Tensor *cast_for(const Layer *layer, Tensor *tensor)
{
    return layer->cast == CAST_NOTHING ? tensor : autocast(tensor, layer->cast == CAST_FLOAT32);
}

static Results run_layer(const Module *module, Tensors given, bool wants_all)
{
    const Layer *layer = module->layer;
    recorder_depend((Module *)module, module->is_training);
    Tensor *inputs[MOST_INPUTS] = {0};
    Tensor **tensors = temporary_array(module->member_count, sizeof *tensors);
    for (int64_t i = 0; i < given.count; i++)
        inputs[i] = cast_for(layer, given.at[i]);
    for (int64_t i = 0; tensors && i < module->member_count; i++)
        tensors[i] = cast_for(layer, module->members[i].tensor);
    if (failed())
        return results_failed();
    const char *name = current_call->name;
    current_call->name = layer->name;
    Results results = layer->forward && !wants_all
                          ? RESULTS(layer->forward(module, inputs[0], tensors))
                          : layer->forward_all(module, inputs, tensors);
    current_call->name = name;
    return results;
}

Tensor *op_forward(Module *module, Tensor *input)
{
    int64_t mark = temporaries_mark();
    for (int64_t i = 0; i < module->part_count && !call_interrupted(); i++) {
        Tensor *output = run_layer(module->parts[i].layer, TENSORS(input), false).at[0];
        input = temporaries_release_except(mark, output);
    }
    return input;
}

List *op_forward_all(Module *module, Tensors inputs)
{
    bool has_several = module->layer && module->layer->forward_all;
    int most = has_several ? module->layer->input_count : 1;
    if (inputs.count < 1 || inputs.count > most || !inputs.at[0]) {
        fail(WK_ERROR_VALUE,
             "there are %" PRId64
             " inputs, but this module takes from 1 to %d, and needs the first",
             inputs.count, most);
        return NULL;
    }
    Results results =
        has_several ? run_layer(module, inputs, true) : RESULTS(op_forward(module, inputs.at[0]));
    List *outputs = list_new();
    for (int i = 0; i < COUNT_OF(results.at) && results.at[i]; i++)
        list_append(outputs, results.at[i]);
    return outputs;
}

void op_module_train(Module *module, bool mode)
{
    for (int64_t i = 0; i < module->part_count; i++) {
        Module *layer = module->parts[i].layer;
        recorder_depend(layer, layer->is_training);
        layer->is_training = mode;
    }
}
