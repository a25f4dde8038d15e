/* The functions of <wick/optim.h>. */
#include <wick/optim.h>

#include "api/value.h"
#include "optim/optimizer.h"
#include "optim/schedule.h"

static Optimizer *take_optimizer(wk_optimizer handle)
{
    return take_object(handle.bits, &optimizer_type, "optimizer");
}

static Schedule *take_schedule(wk_schedule handle)
{
    return take_object(handle.bits, &schedule_type, "schedule");
}

wk_status wk_optimizer_step_with(wk_optimizer optimizer, wk_closure closure, void *context)
{
    Call call;
    library_enter(&call, "optimizer_step");
    Optimizer *taken = take_optimizer(optimizer);
    if (!failed())
        optimizer_step_with(taken, (Closure){closure, context});
    return leave(&call);
}

wk_value wk_optimizer_state(wk_optimizer optimizer)
{
    Call call;
    library_enter(&call, "optimizer_state");
    const Optimizer *taken = take_optimizer(optimizer);
    return (wk_value){leave_with(&call, failed() ? NULL : optimizer_state(taken))};
}

wk_status wk_optimizer_load_state(wk_optimizer optimizer, wk_value state)
{
    Call call;
    library_enter(&call, "optimizer_load_state");
    Optimizer *taken = take_optimizer(optimizer);
    const Value *dict = take_dict(state, "state");
    if (!failed())
        optimizer_load_state(taken, dict);
    return leave(&call);
}

wk_value wk_schedule_state(wk_schedule schedule)
{
    Call call;
    library_enter(&call, "schedule_state");
    Schedule *taken = take_schedule(schedule);
    return (wk_value){leave_with(&call, failed() ? NULL : schedule_state(taken))};
}

wk_status wk_schedule_load_state(wk_schedule schedule, wk_value state)
{
    Call call;
    library_enter(&call, "schedule_load_state");
    Schedule *taken = take_schedule(schedule);
    const Value *dict = take_dict(state, "state");
    if (!failed())
        schedule_load_state(taken, dict);
    return leave(&call);
}

static bool is_within(int64_t index, int64_t count)
{
    return index >= 0 && index < count;
}

const char *wk_setting_name(wk_algorithm algorithm, int64_t index)
{
    return is_within(algorithm, ALGORITHM_COUNT) && is_within(index, MOST_SETTINGS)
               ? algorithms[algorithm].settings[index].name
               : NULL;
}

const char *wk_state_name(wk_algorithm algorithm, int64_t index)
{
    return is_within(algorithm, ALGORITHM_COUNT) && is_within(index, MOST_SLOTS)
               ? algorithms[algorithm].slots[index].name
               : NULL;
}

static void take_group(Group *group, int algorithm, const wk_group *given)
{
    const Setting *settings = algorithms[algorithm].settings;
    group->rule.algorithm = algorithm;
    for (int i = 0; settings[i].name && take_pointer(given->settings, "settings"); i++)
        rule_set(&group->rule, &settings[i], given->settings[i]);
    group->parameters =
        take_tensors(given->parameters, given->parameter_count, false, "parameters");
    group->state = take_objects(given->state, group->parameters.count * slot_count(algorithm),
                                &tensor_type, true, "state");
    group->lr = take_optional_tensor(given->lr, "lr");
    group->momentum = take_optional_tensor(given->momentum, "momentum");
}

static void give_new_state(const Group *group, wk_tensor *handles)
{
    int64_t count = group->parameters.count * slot_count(group->rule.algorithm);
    for (int64_t i = 0; i < count; i++) {
        uint64_t bits = handle_export(group->state[i]);
        if (bits == handles[i].bits)
            handle_disown(bits);
        handles[i].bits = bits;
    }
}

wk_status wk_step_groups(wk_algorithm algorithm, const wk_group *groups, int64_t count,
                         wk_closure closure, void *context)
{
    Call call;
    library_enter(&call, "step");
    int chosen = take_choice(algorithm, ALGORITHM_COUNT, "algorithm");
    if (count < 0)
        fail(WK_ERROR_VALUE, "groups has the negative length %" PRId64, count);
    Group *taken = temporary_array(count, sizeof *taken);
    for (int64_t i = 0; i < count && take_pointer(groups, "groups"); i++)
        take_group(&taken[i], chosen, &groups[i]);
    if (!failed())
        step_groups(taken, count, (Closure){closure, context});
    for (int64_t i = 0; i < count && !failed(); i++)
        give_new_state(&taken[i], groups[i].state);
    return leave(&call);
}
