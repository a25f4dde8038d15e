/* A module's tensors: listing, naming, moving, saving and loading them. */
#include <string.h>

#include "autograd/leaf.h"
#include "nn/module.h"

/* A place in the walk over every member of every part. Start with just the module. */
typedef struct Walk {
    const Module *module;
    int64_t part, next;
    const char *prefix;
    const Member *member;
} Walk;

static bool advance(Walk *walk)
{
    for (; walk->part < walk->module->part_count && !failed(); walk->part++, walk->next = 0) {
        const Part *part = &walk->module->parts[walk->part];
        if (walk->next < part->layer->member_count) {
            walk->prefix = part->prefix;
            walk->member = &part->layer->members[walk->next++];
            return true;
        }
    }
    return false;
}

static bool shares_memory(Tensors tensors, const Tensor *tensor)
{
    for (int64_t i = 0; i < tensors.count; i++) {
        if (tensors_overlap(tensors.at[i], tensor))
            return true;
    }
    return false;
}

static List *collect(const Module *module, bool parameters, bool buffers)
{
    List *list = list_new();
    for (Walk walk = {module}; advance(&walk);) {
        Tensor *tensor = walk.member->tensor;
        if (tensor && (walk.member->is_parameter ? parameters : buffers) &&
            !list_contains(list, tensor))
            list_append(list, tensor);
    }
    return list;
}

List *op_module_parameters(Module *module)
{
    return collect(module, true, false);
}

List *op_module_buffers(Module *module)
{
    return collect(module, false, true);
}

Tensor *op_module_tensor(Module *module, const char *name)
{
    for (Walk walk = {module}; advance(&walk);) {
        size_t length = strlen(walk.prefix);
        if (strncmp(name, walk.prefix, length) == 0 &&
            strcmp(name + length, walk.member->name) == 0)
            return walk.member->tensor;
    }
    return fail_tensor(WK_ERROR_VALUE, "the module has no tensor \"%s\"; its state lists the names",
                       name);
}

void op_module_to(Module *module, Device *device, DType dtype)
{
    if (dtype && !dtype_is_float(dtype))
        fail(WK_ERROR_TYPE, "a module's dtype must be floating point, not %s", dtype_name(dtype));
    List *originals = collect(module, true, true), *moved = list_new();
    for (int64_t i = 0, count = list_tensors(originals).count; i < count; i++) {
        Tensor *grad = grad_of(originals->at[i]);
        if (grad)
            list_append(originals, grad);
    }
    Tensors tensors = list_tensors(originals);
    for (int64_t i = 0; i < tensors.count; i++) {
        DType wanted = dtype_is_float(tensors.at[i]->dtype) ? dtype : 0;
        list_append(moved, op_to(tensor_alias(tensors.at[i]), device, wanted, false));
    }
    for (int64_t i = 0; i < tensors.count && !failed(); i++)
        set_data(tensors.at[i], moved->at[i]);
}

static Value *full_name(const Walk *walk)
{
    size_t start = strlen(walk->prefix), rest = strlen(walk->member->name);
    Value *name = value_string(WK_VALUE_TEXT, NULL, (int64_t)(start + rest));
    if (name) {
        memcpy(name->text, walk->prefix, start);
        memcpy(name->text + start, walk->member->name, rest);
    }
    return name;
}

Value *module_state(const Module *module)
{
    Value *state = value_new(WK_VALUE_ORDERED_DICT);
    for (Walk walk = {module}; advance(&walk);) {
        if (walk.member->tensor)
            value_put(state, full_name(&walk),
                      value_tensor(WK_VALUE_TENSOR, tensor_alias(walk.member->tensor)));
    }
    return state;
}

/* The tensor that `state` has for `target`, or NULL after failing. */
static Tensor *source_for(const Value *state, const Value *name, const Tensor *target)
{
    const Value *saved = value_find(state, name);
    if (!value_is_tensor(saved))
        fail(WK_ERROR_VALUE, "the state has no tensor \"%s\"; is it from another model?",
             name->text);
    else if (!ints_equal(shape_of(saved->tensor), shape_of(target)))
        fail(WK_ERROR_SHAPE, "\"%s\" has shape %s in the state but %s in the module", name->text,
             SHAPE_TEXT(saved->tensor), SHAPE_TEXT(target));
    tensor_check_writable(target);
    return failed() ? NULL : saved->tensor;
}

void module_load_state(const Module *module, const Value *state)
{
    const Value *own = module_state(module);
    List *targets = list_new(), *sources = list_new();
    for (int64_t i = 0; !failed() && i < own->length; i++) {
        list_append(targets, value_at(own, i)->tensor);
        list_append(sources, source_for(state, value_key_at(own, i), value_at(own, i)->tensor));
    }
    for (int64_t i = 0; i < state->length && !failed(); i++) {
        const Value *name = value_key_at(state, i);
        bool is_text = value_is(name, WK_VALUE_TEXT);
        if (!is_text || !value_find(own, name))
            fail(WK_ERROR_VALUE,
                 "the state has \"%s\", which the module lacks; is it from another model?",
                 is_text ? name->text : value_kind_name(name));
    }

    /* After this the copies need no memory, and none overwrites the source of another. */
    for (int64_t i = 0; !failed() && i < targets->count; i++) {
        Tensor *source = sources->at[i], *target = targets->at[i];
        if (device_of(source) != device_of(target) || shares_memory(list_tensors(targets), source))
            object_assign(&sources->at[i],
                          op_to(tensor_alias(source), device_of(target), target->dtype, true));
    }
    for (int64_t i = 0; !failed() && i < targets->count; i++)
        tensor_copy(targets->at[i], sources->at[i]);
}
