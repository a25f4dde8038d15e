/* An optimizer's settings and state as a tree of values, laid out as in PyTorch:
 *
 *     {"state": {0: {"step": tensor, ...}, ...}, "param_groups": [{"lr": 0.1, "params": [0]}]} */
#include "optim/optimizer.h"
#include "tensor/transfer.h"

static Value *settings_value(const Rule *rule)
{
    Value *dict = value_new(WK_VALUE_DICT), *pair = NULL;
    for (const Setting *setting = algorithms[rule->algorithm].settings; setting->name; setting++) {
        double number = rule_get(rule, setting->offset);
        Value *value = setting->range == RANGE_SWITCH ? value_integer(WK_VALUE_BOOL, number != 0)
                       : setting->range == RANGE_COUNT
                           ? value_integer(WK_VALUE_INT, (int64_t)number)
                           : value_real(number);
        if (setting->pair) {
            pair = setting->place == 0 ? value_new(WK_VALUE_TUPLE) : pair;
            value_append(pair, value);
            value_set(dict, setting->pair, pair);
        } else {
            value_set(dict, setting->name, value);
        }
    }
    return dict;
}

/* NULL if the parameter has no state yet. */
static Value *slots_value(const Slot *slots, Tensor *const *state)
{
    Value *dict = NULL;
    for (int slot = 0; slots[slot].name; slot++) {
        if (!state[slot])
            continue;
        dict = dict ? dict : value_new(WK_VALUE_DICT);
        value_set(dict, slots[slot].name, value_tensor(WK_VALUE_TENSOR, state[slot]));
    }
    return dict;
}

Value *optimizer_state(const Optimizer *optimizer)
{
    int algorithm = optimizer->defaults.algorithm;
    Value *whole = value_new(WK_VALUE_DICT), *states = value_new(WK_VALUE_DICT);
    Value *groups = value_new(WK_VALUE_LIST);
    for (int64_t index = 0, number = 0; index < optimizer->group_count; index++) {
        const OwnedGroup *group = &optimizer->groups[index];
        Value *settings = settings_value(&group->rule), *keys = value_new(WK_VALUE_LIST);
        for (int64_t i = 0; i < group->parameters->count; i++) {
            Value *key = value_integer(WK_VALUE_INT, number++);
            Value *state = slots_value(algorithms[algorithm].slots,
                                       group->state->at + i * slot_count(algorithm));
            value_append(keys, key);
            if (state)
                value_put(states, key, state);
        }
        value_set(settings, "params", keys);
        value_append(groups, settings);
    }
    value_set(whole, "state", states);
    value_set(whole, "param_groups", groups);
    return whole;
}

/* A container in `dict` of the kind `kind`, where either kind of dict will do. NULL after failing.
 */
static Value *container_in(const Value *dict, const char *name, ValueKind kind)
{
    Value *item = value_is_dict(dict) ? value_get(dict, name) : NULL;
    if (item && kind_is_container(item->kind) && value_is_dict(item) == (kind == WK_VALUE_DICT))
        return object_hold(item);
    fail(WK_ERROR_VALUE, "the state has no %s \"%s\", so it is not that of this optimizer",
         kind == WK_VALUE_DICT ? "dict" : "list", name);
    return NULL;
}

double state_number(const Value *value, const char *name)
{
    if (value_is(value, WK_VALUE_REAL))
        return value->real;
    if (value_is(value, WK_VALUE_INT) || value_is(value, WK_VALUE_BOOL))
        return (double)value->integer;
    if (value_is_tensor(value))
        return tensor_item(object_hold(value->tensor));
    fail(WK_ERROR_VALUE, "the state has no number \"%s\"; is it of another kind?", name);
    return 0;
}

/* A switch that is missing keeps its value, since older checkpoints have fewer of them. */
static void read_settings(Rule *rule, const Value *dict)
{
    for (const Setting *setting = algorithms[rule->algorithm].settings; setting->name; setting++) {
        const Value *value = value_get(dict, setting->name);
        if (setting->pair) {
            const Value *pair = container_in(dict, setting->pair, WK_VALUE_TUPLE);
            value = pair && pair->length == 2 ? value_at(pair, setting->place) : NULL;
        }
        if (value || setting->range != RANGE_SWITCH)
            rule_set(rule, setting, state_number(value, setting->name));
    }
}

static Value *as_text(const Value *integer)
{
    return value_string(WK_VALUE_TEXT, &integer->integer, sizeof integer->integer);
}

/* The same states under keys that are text, since a dict finds only those quickly. */
static const Value *index_states(const Value *states)
{
    Value *index = value_new(WK_VALUE_DICT);
    for (int64_t i = 0; !failed() && i < states->length; i++) {
        if (value_is(value_key_at(states, i), WK_VALUE_INT))
            value_put(index, as_text(value_key_at(states, i)), value_at(states, i));
    }
    return index;
}

/* The state of the parameter that a group calls `key`, or NULL. */
static const Value *state_of(const Value *index, const Value *key)
{
    if (!value_is(key, WK_VALUE_INT))
        fail(WK_ERROR_VALUE, "a group's \"params\" must be integers, not %s", value_kind_name(key));
    return failed() ? NULL : value_find(index, as_text(key));
}

/* Appends copies of one parameter's state to `copies`. */
static void read_slots(List *copies, const Rule *rule, const Value *dict, const Tensor *parameter)
{
    if (dict && !value_is_dict(dict))
        fail(WK_ERROR_VALUE, "a parameter's state is %s, not a dict", value_kind_name(dict));
    for (const Slot *slot = algorithms[rule->algorithm].slots; slot->name && !failed(); slot++) {
        const Value *value = dict ? value_get(dict, slot->name) : NULL;
        Tensor *saved = NULL;
        if (value_is_tensor(value))
            saved = object_hold(value->tensor);
        else if (value ? !value_is(value, WK_VALUE_NONE) : dict && dict->length && !slot->needs)
            saved = real(state_number(value, slot->name));
        list_append(copies,
                    saved && state_check(slot, saved, parameter) ? tensor_duplicate(saved) : NULL);
    }
}

/* Makes `group`, which is a copy, the one that `saved` describes, with state that the call holds.
 */
static void read_group(OwnedGroup *group, const Value *saved, const Value *states)
{
    const Value *keys = container_in(saved, "params", WK_VALUE_LIST);
    if (!keys)
        return;
    if (keys->length != group->parameters->count)
        fail(WK_ERROR_VALUE,
             "a group in the state has %" PRId64 " parameters, but the optimizer's has %" PRId64,
             keys->length, group->parameters->count);
    read_settings(&group->rule, saved);
    group->state = list_new();
    for (int64_t i = 0; i < group->parameters->count && !failed(); i++)
        read_slots(group->state, &group->rule, state_of(states, value_at(keys, i)),
                   group->parameters->at[i]);
}

void optimizer_load_state(Optimizer *optimizer, const Value *state)
{
    const Value *states = index_states(container_in(state, "state", WK_VALUE_DICT));
    const Value *saved = container_in(state, "param_groups", WK_VALUE_LIST);
    int64_t count = optimizer->group_count;
    if (!failed() && saved->length != count)
        fail(WK_ERROR_VALUE, "the state has %" PRId64 " groups, but the optimizer has %" PRId64,
             saved->length, count);
    OwnedGroup *groups = temporary_array(count, sizeof *groups);
    for (int64_t i = 0; i < count && !failed(); i++) {
        groups[i] = optimizer->groups[i];
        read_group(&groups[i], object_hold(value_at(saved, i)), states);
    }
    for (int64_t i = 0; i < count && !failed(); i++) {
        optimizer->stamp++;
        object_assign(&optimizer->groups[i].state, groups[i].state);
        optimizer_set_rule(optimizer, i, &groups[i].rule);
    }
}
