/* Making optimizers, changing their groups, and stepping them. */
#include "optim/optimizer.h"

#include "autograd/leaf.h"
#include "base/handle.h"
#include "base/memory.h"
#include "ops/op.h"
#include "tensor/recorder.h"

static void optimizer_clear(Object *object)
{
    Optimizer *optimizer = (Optimizer *)object;
    for (int64_t i = 0; i < optimizer->group_count; i++) {
        const OwnedGroup *group = &optimizer->groups[i];
        object_release(group->parameters);
        object_release(group->state);
        object_release(group->lr);
        object_release(group->momentum);
    }
    memory_free(optimizer->groups);
}

const ObjectType optimizer_type = {
    .name = "an optimizer", .kind = HANDLE_OPTIMIZER, .clear = optimizer_clear};

int64_t op_optimizer_add_group(Optimizer *optimizer, Tensors params)
{
    if (params.count == 0)
        fail(WK_ERROR_VALUE, "the list of parameters is empty, so there is nothing to optimize");
    if (optimizer->defaults.algorithm == WK_LBFGS && optimizer->group_count > 0)
        fail(WK_ERROR_VALUE, "LBFGS takes only one group of parameters");
    List *parameters = list_new(), *state = list_new();
    for (int64_t i = 0; i < params.count && !failed(); i++) {
        bool is_repeated = list_contains(parameters, params.at[i]);
        for (int64_t group = 0; group < optimizer->group_count; group++)
            is_repeated |= list_contains(optimizer->groups[group].parameters, params.at[i]);
        if (is_repeated)
            fail(WK_ERROR_VALUE, "parameter %" PRId64 " is given twice; list each one once", i);
        if (!is_leaf(params.at[i]))
            fail(WK_ERROR_VALUE,
                 "parameter %" PRId64 " is computed from other tensors, so it gets no gradient; "
                 "optimize those, or detach it",
                 i);
        list_append(parameters, params.at[i]);
        for (int slot = 0; slot < slot_count(optimizer->defaults.algorithm); slot++)
            list_append(state, NULL);
    }
    if (failed() || !memory_grow(&optimizer->groups, &optimizer->capacity,
                                 optimizer->group_count + 1, sizeof *optimizer->groups))
        return 0;
    recorder_object("adds parameters to an optimizer");
    optimizer->stamp++;
    optimizer->groups[optimizer->group_count] =
        (OwnedGroup){optimizer->defaults, object_retain(parameters), object_retain(state)};
    return optimizer->group_count++;
}

static Optimizer *optimizer_new(Tensors params, Rule rule)
{
    rule_check_new(&rule);
    Optimizer *optimizer = object_new(&optimizer_type, sizeof *optimizer);
    if (!optimizer)
        return NULL;
    optimizer->defaults = rule;
    op_optimizer_add_group(optimizer, params);
    return optimizer;
}

static bool check_pair(Reals pair, const char *name)
{
    return pair.count == 2 ||
           fail(WK_ERROR_VALUE, "%s has %" PRId64 " values, but it must have 2", name, pair.count);
}

static Optimizer *optimizer_with_betas(Tensors params, Reals betas, Rule rule)
{
    if (!check_pair(betas, "betas"))
        return NULL;
    rule.momentum = betas.at[0];
    rule.smoothing = betas.at[1];
    return optimizer_new(params, rule);
}

Optimizer *op_sgd(Tensors params, double lr, double momentum, double dampening, double weight_decay,
                  bool nesterov, bool maximize)
{
    return optimizer_new(params, (Rule){WK_SGD, lr, weight_decay, .maximize = maximize,
                                        .momentum = momentum, .dampening = dampening,
                                        .nesterov = nesterov});
}

Optimizer *op_adam(Tensors params, double lr, Reals betas, double eps, double weight_decay,
                   bool amsgrad, bool maximize, bool decoupled_weight_decay)
{
    return optimizer_with_betas(params, betas,
                                (Rule){WK_ADAM, lr, weight_decay, eps, maximize,
                                       decoupled_weight_decay, .amsgrad = amsgrad});
}

Optimizer *op_adamw(Tensors params, double lr, Reals betas, double eps, double weight_decay,
                    bool amsgrad, bool maximize)
{
    return op_adam(params, lr, betas, eps, weight_decay, amsgrad, maximize, true);
}

Optimizer *op_rmsprop(Tensors params, double lr, double alpha, double eps, double weight_decay,
                      double momentum, bool centered, bool maximize)
{
    return optimizer_new(params,
                         (Rule){WK_RMSPROP, lr, weight_decay, eps, maximize, .momentum = momentum,
                                .smoothing = alpha, .centered = centered});
}

Optimizer *op_adagrad(Tensors params, double lr, double lr_decay, double weight_decay,
                      double initial_accumulator_value, double eps, bool maximize)
{
    return optimizer_new(params,
                         (Rule){WK_ADAGRAD, lr, weight_decay, eps, maximize, .lr_decay = lr_decay,
                                .initial_accumulator_value = initial_accumulator_value});
}

Optimizer *op_adadelta(Tensors params, double lr, double rho, double eps, double weight_decay,
                       bool maximize)
{
    return optimizer_new(params,
                         (Rule){WK_ADADELTA, lr, weight_decay, eps, maximize, .smoothing = rho});
}

Optimizer *op_adamax(Tensors params, double lr, Reals betas, double eps, double weight_decay,
                     bool maximize)
{
    return optimizer_with_betas(params, betas, (Rule){WK_ADAMAX, lr, weight_decay, eps, maximize});
}

Optimizer *op_nadam(Tensors params, double lr, Reals betas, double eps, double weight_decay,
                    double momentum_decay, bool decoupled_weight_decay, bool maximize)
{
    return optimizer_with_betas(params, betas,
                                (Rule){WK_NADAM, lr, weight_decay, eps, maximize,
                                       decoupled_weight_decay, .momentum_decay = momentum_decay});
}

Optimizer *op_radam(Tensors params, double lr, Reals betas, double eps, double weight_decay,
                    bool decoupled_weight_decay, bool maximize)
{
    return optimizer_with_betas(
        params, betas, (Rule){WK_RADAM, lr, weight_decay, eps, maximize, decoupled_weight_decay});
}

Optimizer *op_asgd(Tensors params, double lr, double lambd, double alpha, double t0,
                   double weight_decay, bool maximize)
{
    return optimizer_new(params, (Rule){WK_ASGD, lr, weight_decay, .maximize = maximize,
                                        .lambd = lambd, .power = alpha, .t0 = t0});
}

Optimizer *op_rprop(Tensors params, double lr, Reals etas, Reals step_sizes, bool maximize)
{
    if (!check_pair(etas, "etas") || !check_pair(step_sizes, "step_sizes"))
        return NULL;
    return optimizer_new(params, (Rule){WK_RPROP, lr, .maximize = maximize, .shrinkage = etas.at[0],
                                        .growth = etas.at[1], .least_step = step_sizes.at[0],
                                        .most_step = step_sizes.at[1]});
}

Optimizer *op_lbfgs(Tensors params, double lr, int64_t max_iter, MaybeInt max_eval,
                    double tolerance_grad, double tolerance_change, int64_t history_size,
                    int line_search_fn, bool maximize)
{
    int64_t evaluations = max_eval.is_present ? max_eval.value : saturating_mul(max_iter, 5) / 4;
    return optimizer_new(
        params, (Rule){WK_LBFGS, lr, .maximize = maximize, .max_iter = (double)max_iter,
                       .max_eval = (double)evaluations, .tolerance_grad = tolerance_grad,
                       .tolerance_change = tolerance_change, .history_size = (double)history_size,
                       .strong_wolfe = line_search_fn == WK_LINE_SEARCH_STRONG_WOLFE});
}

static bool check_group(const Optimizer *optimizer, int64_t group)
{
    return (group >= 0 && group < optimizer->group_count) ||
           fail(WK_ERROR_INDEX, "there is no group %" PRId64 "; the optimizer has %" PRId64, group,
                optimizer->group_count);
}

double op_optimizer_get(Optimizer *optimizer, const char *name, int64_t group)
{
    const Setting *setting = rule_find(&optimizer->defaults, name);
    return setting && check_group(optimizer, group)
               ? rule_get(&optimizer->groups[group].rule, setting->offset)
               : 0;
}

/* Whether a replay of a step under one rule can stand for a step under the other. */
static bool is_same_but_for_rates(const Rule *old, const Rule *new)
{
    for (const Setting *setting = algorithms[old->algorithm].settings; setting->name; setting++) {
        if (setting->offset != offsetof(Rule, lr) && setting->offset != offsetof(Rule, momentum) &&
            rule_get(old, setting->offset) != rule_get(new, setting->offset))
            return false;
    }
    return (old->momentum == 0) == (new->momentum == 0);
}

static void write_rate(Tensor *rate, double value)
{
    if (rate)
        storage_write(rate->storage, 0, &value, sizeof value);
}

void optimizer_set_rule(Optimizer *optimizer, int64_t group, const Rule *rule)
{
    OwnedGroup *owned = &optimizer->groups[group];
    recorder_object("sets an optimizer or steps a schedule; do that between steps");
    if (!is_same_but_for_rates(&owned->rule, rule))
        optimizer->stamp++;
    owned->rule = *rule;
    write_rate(owned->lr, rule->lr);
    write_rate(owned->momentum, rule->momentum);
}

void op_optimizer_set(Optimizer *optimizer, const char *name, double value, MaybeInt group)
{
    const Setting *setting = rule_find(&optimizer->defaults, name);
    if (failed() || (group.is_present && !check_group(optimizer, group.value)))
        return;
    for (int64_t i = 0; i < optimizer->group_count; i++) {
        Rule rule = optimizer->groups[i].rule;
        rule_set(&rule, setting, value);
        if (!failed() && (!group.is_present || i == group.value))
            optimizer_set_rule(optimizer, i, &rule);
    }
}

static void keep_rate(Tensor **rate, double value)
{
    Recorder *recorder = recorder_pause();
    Tensor *tensor = *rate ? NULL : tensor_from_data(&value, NO_INTS, WK_FLOAT64, &cpu_device);
    if (tensor && !failed())
        *rate = object_retain(tensor);
    recorder_resume(recorder);
}

/* A copy that the call holds, since other threads may change the optimizer during a step. */
static Group borrow_group(Optimizer *optimizer, int64_t index)
{
    OwnedGroup *owned = &optimizer->groups[index];
    bool is_recording = current_recorder() != NULL;
    if (is_recording) {
        recorder_depend(optimizer, optimizer->stamp);
        keep_rate(&owned->lr, owned->rule.lr);
        keep_rate(&owned->momentum, owned->rule.momentum);
    }
    Group group = {owned->rule, list_tensors(owned->parameters),
                   temporary_array(owned->state->count, sizeof(Tensor *)),
                   is_recording ? object_hold(owned->lr) : NULL,
                   is_recording ? object_hold(owned->momentum) : NULL};
    for (int64_t i = 0; group.state && i < owned->state->count; i++)
        group.state[i] = object_hold(owned->state->at[i]);
    return group;
}

void optimizer_step_with(Optimizer *optimizer, Closure closure)
{
    int64_t count = optimizer->group_count;
    Group *groups = temporary_array(count, sizeof *groups);
    for (int64_t i = 0; i < count && !failed(); i++)
        groups[i] = borrow_group(optimizer, i);
    if (!failed())
        step_groups(groups, count, closure);
    for (int64_t i = 0; i < count && !failed(); i++) {
        const List *state = optimizer->groups[i].state;
        for (int64_t slot = 0; slot < state->count; slot++)
            object_assign(&state->at[slot], groups[i].state[slot]);
    }
}

void op_optimizer_step(Optimizer *optimizer)
{
    optimizer_step_with(optimizer, (Closure){0});
}

void op_zero_grad(Tensors parameters, bool set_to_none)
{
    for (int64_t i = 0; i < parameters.count; i++) {
        Tensor *grad = set_to_none ? NULL : grad_of(parameters.at[i]);
        if (grad) {
            forget_history(grad);
            op_zero_(grad);
        } else {
            set_grad(parameters.at[i], NULL);
        }
    }
}

void op_optimizer_zero_grad(Optimizer *optimizer)
{
    recorder_depend(optimizer, optimizer->stamp);
    for (int64_t i = 0; i < optimizer->group_count; i++)
        op_zero_grad(list_tensors(optimizer->groups[i].parameters), true);
}
