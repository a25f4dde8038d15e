/* The table of algorithms, and the checks of their settings. */
#include "optim/rule.h"

#include <math.h>
#include <string.h>

/* clang-format off */
#define NAMED(name, field, range) {name, offsetof(Rule, field), RANGE_##range}
#define SETTING(field, range) NAMED(#field, field, range)
#define COMMON SETTING(lr, FINITE), SETTING(weight_decay, NOT_NEGATIVE), SETTING(maximize, SWITCH)
#define ADAPTIVE COMMON, SETTING(eps, NOT_NEGATIVE)
#define PAIR(stem, first, first_range, second, second_range) \
    {stem "1", offsetof(Rule, first), RANGE_##first_range, stem "s", 0}, \
    {stem "2", offsetof(Rule, second), RANGE_##second_range, stem "s", 1}
#define BETAS PAIR("beta", momentum, BELOW_ONE, smoothing, BELOW_ONE)
#define STEP {"step", SLOT_COUNTER}
#define ONLY_WITH(field, name) {name, SLOT_ELEMENTS, offsetof(Rule, field)}
#define FREE(name) {name, SLOT_FREE}

const Algorithm algorithms[ALGORITHM_COUNT] = {
    [WK_SGD] = {"SGD",
        {COMMON, SETTING(momentum, NOT_NEGATIVE), SETTING(dampening, FINITE),
         SETTING(nesterov, SWITCH)},
        {ONLY_WITH(momentum, "momentum_buffer")}},
    [WK_ADAM] = {"Adam",
        {ADAPTIVE, BETAS, SETTING(amsgrad, SWITCH), SETTING(decoupled_weight_decay, SWITCH)},
        {STEP, {"exp_avg"}, {"exp_avg_sq"}, ONLY_WITH(amsgrad, "max_exp_avg_sq")}},
    [WK_RMSPROP] = {"RMSprop",
        {ADAPTIVE, NAMED("alpha", smoothing, NOT_NEGATIVE), SETTING(momentum, NOT_NEGATIVE),
         SETTING(centered, SWITCH)},
        {STEP, {"square_avg"}, ONLY_WITH(momentum, "momentum_buffer"),
         ONLY_WITH(centered, "grad_avg")}},
    [WK_ADAGRAD] = {"Adagrad",
        {ADAPTIVE, SETTING(lr_decay, NOT_NEGATIVE),
         SETTING(initial_accumulator_value, NOT_NEGATIVE)},
        {STEP, {"sum"}}},
    [WK_ADADELTA] = {"Adadelta",
        {ADAPTIVE, NAMED("rho", smoothing, UP_TO_ONE)},
        {STEP, {"square_avg"}, {"acc_delta"}}},
    [WK_ADAMAX] = {"Adamax",
        {ADAPTIVE, BETAS},
        {STEP, {"exp_avg"}, {"exp_inf"}}},
    [WK_NADAM] = {"NAdam",
        {ADAPTIVE, BETAS, SETTING(momentum_decay, NOT_NEGATIVE),
         SETTING(decoupled_weight_decay, SWITCH)},
        {STEP, {"exp_avg"}, {"exp_avg_sq"}, {"mu_product", SLOT_PRODUCT}}},
    [WK_RADAM] = {"RAdam",
        {ADAPTIVE, BETAS, SETTING(decoupled_weight_decay, SWITCH)},
        {STEP, {"exp_avg"}, {"exp_avg_sq"}}},
    [WK_LBFGS] = {"LBFGS",
        {SETTING(lr, FINITE), SETTING(maximize, SWITCH), SETTING(max_iter, COUNT),
         SETTING(max_eval, COUNT), SETTING(tolerance_grad, FINITE),
         SETTING(tolerance_change, FINITE), SETTING(history_size, COUNT),
         SETTING(strong_wolfe, SWITCH)},
        {FREE("func_evals"), FREE("n_iter"), FREE("t"), FREE("H_diag"), FREE("prev_loss"),
         FREE("d"), FREE("prev_flat_grad"), FREE("ro"), FREE("old_dirs"), FREE("old_stps")}},
    [WK_ASGD] = {"ASGD",
        {COMMON, SETTING(lambd, NOT_NEGATIVE), NAMED("alpha", power, NOT_NEGATIVE),
         SETTING(t0, NUMBER)},
        {STEP, {"eta", SLOT_COUNTER, .starts_at_lr = true}, {"mu", SLOT_PRODUCT}, {"ax"}}},
    [WK_RPROP] = {"Rprop",
        {SETTING(lr, FINITE), SETTING(maximize, SWITCH),
         PAIR("eta", shrinkage, FRACTION, growth, ABOVE_ONE),
         PAIR("step_size", least_step, NOT_NEGATIVE, most_step, NUMBER)},
        {STEP, {"prev"}, {"step_size", .starts_at_lr = true}}},
};
/* clang-format on */

/* What `value` must be instead, or NULL if it is in range. */
static const char *objection(Range range, double value)
{
    switch (range) {
    case RANGE_NUMBER:
        return isnan(value) ? "a number" : NULL;
    case RANGE_FINITE:
        return isfinite(value) ? NULL : "finite";
    case RANGE_NOT_NEGATIVE:
        return value >= 0 && isfinite(value) ? NULL : "finite and at least 0";
    case RANGE_BELOW_ONE:
        return value >= 0 && value < 1 ? NULL : "at least 0 and below 1";
    case RANGE_UP_TO_ONE:
        return value >= 0 && value <= 1 ? NULL : "from 0 to 1";
    case RANGE_FRACTION:
        return value > 0 && value < 1 ? NULL : "above 0 and below 1";
    case RANGE_ABOVE_ONE:
        return value > 1 && isfinite(value) ? NULL : "finite and above 1";
    case RANGE_COUNT:
        return value >= 0 && value <= 0x1p53 && value == floor(value) ? NULL : "a count";
    default:
        return value == 0 || value == 1 ? NULL : "0 or 1";
    }
}

static bool check_setting(const Setting *setting, double value)
{
    const char *wanted = objection(setting->range, value);
    return !wanted ||
           fail(WK_ERROR_VALUE, "%s is %g, but it must be %s", setting->name, value, wanted);
}

void rule_set(Rule *rule, const Setting *setting, double value)
{
    if (check_setting(setting, value))
        *(double *)((char *)rule + setting->offset) = value;
}

const Setting *rule_find(const Rule *rule, const char *name)
{
    const Algorithm *algorithm = &algorithms[rule->algorithm];
    for (const Setting *setting = algorithm->settings; setting->name; setting++) {
        if (strcmp(setting->name, name) == 0)
            return setting;
    }
    fail(WK_ERROR_VALUE, "%s has no setting \"%s\"; use one of its options, such as \"lr\"",
         algorithm->name, name);
    return NULL;
}

/* Later a schedule may round the rate to just below 0, or warm the momentum up from 0. */
bool rule_check_new(const Rule *rule)
{
    for (const Setting *setting = algorithms[rule->algorithm].settings; setting->name; setting++)
        check_setting(setting, rule_get(rule, setting->offset));
    if (rule->lr < 0)
        fail(WK_ERROR_VALUE, "lr is %g, but it must be at least 0", rule->lr);
    if (rule->nesterov != 0 && (rule->momentum == 0 || rule->dampening != 0))
        fail(WK_ERROR_VALUE, "nesterov needs a momentum above 0 and no dampening, not %g and %g",
             rule->momentum, rule->dampening);
    if (rule->least_step > rule->most_step)
        fail(WK_ERROR_VALUE, "step_sizes is (%g, %g), but the smaller must come first",
             rule->least_step, rule->most_step);
    return !failed();
}
