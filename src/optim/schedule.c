/* Moving a schedule along, and setting its optimizer's rates. */
#include "optim/schedule.h"

#include <string.h>

#include "base/handle.h"
#include "base/memory.h"
#include "optim/optimizer.h"

static void schedule_clear(Object *object)
{
    Schedule *schedule = (Schedule *)object;
    memory_free(schedule->settings);
    memory_free(schedule->base_rates);
    object_release(schedule->optimizer);
}

const ObjectType schedule_type = {
    .name = "a schedule", .kind = HANDLE_SCHEDULE, .clear = schedule_clear};

Schedule *schedule_new(const Curve *curve, const void *settings, int64_t bytes)
{
    Schedule *schedule = object_new(&schedule_type, sizeof *schedule);
    if (!schedule)
        return NULL;
    schedule->curve = curve;
    schedule->settings = memory_allocate(bytes);
    if (schedule->settings && settings)
        memcpy(schedule->settings, settings, (size_t)bytes);
    return failed() ? NULL : schedule;
}

static bool check_epochs(double count, const char *name)
{
    return (count >= 0 && count <= 0x1p53) ||
           fail(WK_ERROR_VALUE, "%s is %g, but it must be finite and at least 0", name, count);
}

double op_schedule_lr(Schedule *schedule, double epoch, double base_lr, MaybeReal lr)
{
    const Curve *curve = schedule->curve;
    if (!check_epochs(epoch, "the epoch"))
        return 0;
    if (curve->next_rate && (lr.is_present || !curve->rate))
        return curve->next_rate(schedule, epoch, base_lr, lr.is_present ? lr.value : base_lr);
    return curve->rate(schedule, epoch, base_lr);
}

double op_schedule_momentum(Schedule *schedule, double epoch)
{
    if (!schedule->cycles_momentum)
        fail(WK_ERROR_VALUE, "this schedule does not cycle the momentum");
    return check_epochs(epoch, "the epoch") && !failed()
               ? schedule->curve->momentum(schedule, epoch)
               : 0;
}

double op_schedule_last_restart(Schedule *schedule, double epoch)
{
    const Curve *curve = schedule->curve;
    return check_epochs(epoch, "the epoch") && curve->last_restart
               ? curve->last_restart(schedule, epoch)
               : 0;
}

/* The setting of `rule` that is its momentum or beta1, or NULL after failing. */
static const Setting *momentum_setting(const Rule *rule)
{
    const Algorithm *algorithm = &algorithms[rule->algorithm];
    for (const Setting *setting = algorithm->settings; setting->name; setting++) {
        if (setting->offset == offsetof(Rule, momentum))
            return setting;
    }
    fail(WK_ERROR_VALUE, "%s has no momentum to cycle; turn cycle_momentum off", algorithm->name);
    return NULL;
}

/* Sets the rates of the current epoch in all the groups, or in none. */
static void apply(Schedule *schedule)
{
    Optimizer *optimizer = schedule->optimizer;
    double epoch = schedule->progress.last_epoch;
    int64_t count = schedule->group_count;
    Rule *rules = temporary_array(count, sizeof *rules);
    if (!failed() && optimizer->group_count != count)
        fail(WK_ERROR_STATE, "the optimizer has gained a group since the schedule was attached; "
                             "add all groups first");
    for (int64_t i = 0; i < count && !failed(); i++) {
        Rule *rule = &rules[i];
        *rule = optimizer->groups[i].rule;
        rule_set(rule, rule_find(rule, "lr"),
                 op_schedule_lr(schedule, epoch, schedule->base_rates[i], SOME_REAL(rule->lr)));
        const Setting *momentum = schedule->cycles_momentum ? momentum_setting(rule) : NULL;
        if (momentum)
            rule_set(rule, momentum, op_schedule_momentum(schedule, epoch));
    }
    for (int64_t i = 0; i < count && !failed(); i++)
        optimizer_set_rule(optimizer, i, &rules[i]);
}

void op_schedule_attach(Schedule *schedule, Optimizer *optimizer)
{
    if (schedule->optimizer || schedule->progress.last_epoch != 0) {
        fail(WK_ERROR_STATE, "the schedule has already started; make one for each optimizer");
        return;
    }
    Schedule attached = *schedule;
    attached.optimizer = optimizer;
    attached.group_count = optimizer->group_count;
    attached.base_rates = memory_allocate_zeroed(attached.group_count, sizeof(double));
    for (int64_t i = 0; attached.base_rates && i < attached.group_count; i++)
        attached.base_rates[i] = optimizer->groups[i].rule.lr;
    apply(&attached);
    if (failed() || schedule->optimizer) {
        memory_free(attached.base_rates);
        return;
    }
    schedule->optimizer = object_retain(optimizer);
    schedule->base_rates = attached.base_rates;
    schedule->group_count = attached.group_count;
}

void op_schedule_step(Schedule *schedule, MaybeReal metric)
{
    Progress before = schedule->progress;
    if (schedule->curve->observe && !metric.is_present)
        fail(WK_ERROR_VALUE, "this schedule watches a metric; pass the epoch's value of it");
    else if (schedule->curve->observe)
        schedule->curve->observe(schedule, metric.value);
    schedule->progress.last_epoch++;
    if (schedule->optimizer)
        apply(schedule);
    if (failed())
        schedule->progress = before;
}

static const char *const progress_names[] = {"last_epoch", "best", "num_bad_epochs",
                                             "cooldown_counter"};

/* NULL after failing. */
static double *progress_field(Progress *progress, const char *name)
{
    double *fields[] = {&progress->last_epoch, &progress->best, &progress->num_bad_epochs,
                        &progress->cooldown_counter};
    for (int i = 0; i < COUNT_OF(fields); i++) {
        if (strcmp(progress_names[i], name) == 0)
            return fields[i];
    }
    fail(WK_ERROR_VALUE, "a schedule has no \"%s\"; use a name such as \"last_epoch\"", name);
    return NULL;
}

double op_schedule_get(Schedule *schedule, const char *name)
{
    const double *field = progress_field(&schedule->progress, name);
    return field ? *field : 0;
}

void op_schedule_set(Schedule *schedule, const char *name, double value)
{
    double *field = progress_field(&schedule->progress, name);
    if (field && (field == &schedule->progress.best || check_epochs(value, name)))
        *field = value;
}

/* How many of progress_names this schedule uses. */
static int progress_count(const Schedule *schedule)
{
    return schedule->curve->observe ? COUNT_OF(progress_names) : 1;
}

Value *schedule_state(Schedule *schedule)
{
    Value *state = value_new(WK_VALUE_DICT), *rates = value_new(WK_VALUE_LIST);
    for (int i = 0; i < progress_count(schedule); i++)
        value_set(state, progress_names[i],
                  value_real(op_schedule_get(schedule, progress_names[i])));
    for (int64_t i = 0; i < schedule->group_count; i++)
        value_append(rates, value_real(schedule->base_rates[i]));
    value_set(state, "base_lrs", rates);
    return state;
}

void schedule_load_state(Schedule *schedule, const Value *state)
{
    Schedule loaded = *schedule;
    for (int i = 0; i < progress_count(schedule); i++) {
        const char *name = progress_names[i];
        op_schedule_set(&loaded, name, state_number(value_get(state, name), name));
    }
    const Value *rates = object_hold(value_get(state, "base_lrs"));
    if (!value_is(rates, WK_VALUE_LIST) || rates->length != loaded.group_count)
        fail(WK_ERROR_VALUE,
             "the state must have a list \"base_lrs\" with a rate for each of the schedule's "
             "%" PRId64 " groups; attach the schedule before loading",
             loaded.group_count);
    double *base_rates = temporary_array(loaded.group_count, sizeof *base_rates);
    for (int64_t i = 0; i < loaded.group_count && !failed(); i++)
        base_rates[i] = state_number(value_at(rates, i), "base_lrs");
    if (failed())
        return;
    schedule->progress = loaded.progress;
    for (int64_t i = 0; i < loaded.group_count; i++)
        schedule->base_rates[i] = base_rates[i];
}
