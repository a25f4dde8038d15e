/* Each kind of schedule: its settings, its formula and its constructor. */
#include <math.h>

#include "optim/schedule.h"

static void require(bool holds, const char *name, double value, const char *wanted)
{
    if (!holds)
        fail(WK_ERROR_VALUE, "%s is %g, but it must be %s", name, value, wanted);
}

static double positive(double value, const char *name)
{
    require(value > 0 && isfinite(value), name, value, "above 0");
    return value;
}

static double not_negative(double value, const char *name)
{
    require(value >= 0 && isfinite(value), name, value, "at least 0");
    return value;
}

static double fraction(double value, const char *name)
{
    require(value >= 0 && value <= 1, name, value, "from 0 to 1");
    return value;
}

/* The point `share` of the way from `start` to `end`, along a line or half a cosine. */
static double along_line(double start, double end, double share)
{
    return start + (end - start) * share;
}

static double along_cosine(double start, double end, double share)
{
    return end + (start - end) * (1 + cos(M_PI * share)) / 2;
}

/* Decay in steps: every `period` epochs or, if that is 0, at milestones. */

typedef struct Steps {
    double gamma, period;
    int64_t count;
    double milestones[];
} Steps;

static double steps_taken(const Steps *steps, double epoch)
{
    double taken = steps->period > 0 ? floor(fmax(epoch, 0) / steps->period) : 0;
    for (int64_t i = 0; i < steps->count; i++)
        taken += steps->milestones[i] >= 0 && steps->milestones[i] <= epoch;
    return taken;
}

static double steps_rate(const Schedule *schedule, double epoch, double base)
{
    const Steps *steps = schedule->settings;
    return base * pow(steps->gamma, steps_taken(steps, epoch));
}

static double steps_next(const Schedule *schedule, double epoch, double base UNUSED, double before)
{
    const Steps *steps = schedule->settings;
    return before * pow(steps->gamma, steps_taken(steps, epoch) - steps_taken(steps, epoch - 1));
}

static Schedule *steps_new(double gamma, double period, Reals milestones)
{
    static const Curve curve = {steps_rate, steps_next};
    int64_t bytes = saturating_mul(milestones.count, sizeof(double));
    not_negative(gamma, "gamma");
    Schedule *schedule = schedule_new(&curve, NULL, saturating_add(sizeof(Steps), bytes));
    if (schedule) {
        Steps *steps = schedule->settings;
        *steps = (Steps){gamma, period, milestones.count};
        for (int64_t i = 0; i < milestones.count; i++)
            steps->milestones[i] = milestones.at[i];
    }
    return schedule;
}

Schedule *op_step_lr(double step_size, double gamma)
{
    return steps_new(gamma, positive(step_size, "step_size"), (Reals){0});
}

Schedule *op_multi_step_lr(Reals milestones, double gamma)
{
    return steps_new(gamma, 0, milestones);
}

Schedule *op_exponential_lr(double gamma)
{
    return steps_new(gamma, 1, (Reals){0});
}

/* Ramps: a factor that goes from `start` to `end` in `length` epochs, and stays there. */

typedef struct Ramp {
    double start, end, length;
    double power; /* of the share of the way that is left; with 0 it jumps at the end */
} Ramp;

static double ramp_rate(const Schedule *schedule, double epoch, double base)
{
    const Ramp *ramp = schedule->settings;
    double left = epoch < ramp->length ? pow(1 - epoch / ramp->length, ramp->power) : 0;
    return base * along_line(ramp->end, ramp->start, left);
}

static double ramp_next(const Schedule *schedule, double epoch, double base, double before)
{
    double factor = epoch > 0 ? ramp_rate(schedule, epoch - 1, 1) : 1;
    return factor > 0 ? before * (ramp_rate(schedule, epoch, 1) / factor)
                      : ramp_rate(schedule, epoch, base);
}

static Schedule *ramp_new(double start, double end, double total_iters, double power)
{
    static const Curve curve = {ramp_rate, ramp_next};
    Ramp ramp = {start, end, not_negative(total_iters, "total_iters"), power};
    return schedule_new(&curve, &ramp, sizeof ramp);
}

Schedule *op_linear_lr(double start_factor, double end_factor, double total_iters)
{
    fraction(positive(start_factor, "start_factor"), "start_factor");
    return ramp_new(start_factor, fraction(end_factor, "end_factor"), total_iters, 1);
}

Schedule *op_constant_lr(double factor, double total_iters)
{
    return ramp_new(fraction(factor, "factor"), 1, total_iters, 0);
}

Schedule *op_polynomial_lr(double total_iters, double power)
{
    return ramp_new(1, 0, total_iters, not_negative(power, "power"));
}

/* Cosines */

typedef struct Cosine {
    double period, growth, lowest;
} Cosine;

static double cosine_rate(const Schedule *schedule, double epoch, double base)
{
    const Cosine *cosine = schedule->settings;
    return along_cosine(base, cosine->lowest, epoch / cosine->period);
}

/* The height above the lowest rate is scaled, except where it rises from nothing. */
static double cosine_next(const Schedule *schedule, double epoch, double base, double before)
{
    const Cosine *cosine = schedule->settings;
    if (epoch == 0)
        return before;
    double height = along_cosine(1, 0, epoch / cosine->period);
    double last_height = along_cosine(1, 0, (epoch - 1) / cosine->period);
    return last_height > 0 ? cosine->lowest + (before - cosine->lowest) * (height / last_height)
                           : before + (base - cosine->lowest) * height;
}

Schedule *op_cosine_annealing_lr(double T_max, double eta_min)
{
    static const Curve curve = {cosine_rate, cosine_next};
    Cosine cosine = {positive(T_max, "T_max"), 1, not_negative(eta_min, "eta_min")};
    return schedule_new(&curve, &cosine, sizeof cosine);
}

/* The length of the period that begins at the epoch `start`. */
static double period_from(const Cosine *cosine, double start)
{
    return cosine->period + start * (cosine->growth - 1);
}

static double last_restart(const Schedule *schedule, double epoch)
{
    const Cosine *cosine = schedule->settings;
    if (cosine->growth == 1)
        return epoch - fmod(epoch, cosine->period);
    double start = 0;
    while (start + period_from(cosine, start) <= epoch)
        start += period_from(cosine, start);
    return start;
}

static double restarts_rate(const Schedule *schedule, double epoch, double base)
{
    const Cosine *cosine = schedule->settings;
    double start = last_restart(schedule, epoch);
    return along_cosine(base, cosine->lowest, (epoch - start) / period_from(cosine, start));
}

Schedule *op_cosine_annealing_warm_restarts(int64_t T_0, int64_t T_mult, double eta_min)
{
    static const Curve curve = {restarts_rate, .last_restart = last_restart};
    Cosine cosine = {positive((double)T_0, "T_0"), positive((double)T_mult, "T_mult"),
                     not_negative(eta_min, "eta_min")};
    return schedule_new(&curve, &cosine, sizeof cosine);
}

/* Cycles, in which the momentum falls as the rate climbs. */

typedef struct Cyclic {
    double base_lr, max_lr, base_momentum, max_momentum, up, down, gamma;
    int mode;
} Cyclic;

static double cyclic_height(const Cyclic *cyclic, double epoch)
{
    double period = cyclic->up + cyclic->down, at = fmod(epoch, period);
    double height = at <= cyclic->up ? at / cyclic->up : (period - at) / cyclic->down;
    if (cyclic->mode == WK_CYCLIC_MODE_TRIANGULAR2)
        return height * exp2(-floor(epoch / period));
    return cyclic->mode == WK_CYCLIC_MODE_EXP_RANGE ? height * pow(cyclic->gamma, epoch) : height;
}

static double cyclic_rate(const Schedule *schedule, double epoch, double base UNUSED)
{
    const Cyclic *cyclic = schedule->settings;
    return along_line(cyclic->base_lr, cyclic->max_lr, cyclic_height(cyclic, epoch));
}

static double cyclic_momentum(const Schedule *schedule, double epoch)
{
    const Cyclic *cyclic = schedule->settings;
    return along_line(cyclic->max_momentum, cyclic->base_momentum, cyclic_height(cyclic, epoch));
}

static Schedule *with_momentum(Schedule *schedule, bool cycle_momentum)
{
    if (schedule)
        schedule->cycles_momentum = cycle_momentum;
    return schedule;
}

Schedule *op_cyclic_lr(double base_lr, double max_lr, double step_size_up, MaybeReal step_size_down,
                       int mode, double gamma, bool cycle_momentum, double base_momentum,
                       double max_momentum)
{
    static const Curve curve = {cyclic_rate, .momentum = cyclic_momentum};
    double down = step_size_down.is_present ? step_size_down.value : step_size_up;
    Cyclic cyclic = {not_negative(base_lr, "base_lr"),
                     not_negative(max_lr, "max_lr"),
                     base_momentum,
                     max_momentum,
                     positive(step_size_up, "step_size_up"),
                     not_negative(down, "step_size_down"),
                     not_negative(gamma, "gamma"),
                     mode};
    return with_momentum(schedule_new(&curve, &cyclic, sizeof cyclic), cycle_momentum);
}

/* The values at the epochs where one phase gives way to the next. */
typedef struct OneCycle {
    int phases;
    double epochs[4], rates[4], momenta[4];
    double (*along)(double start, double end, double share);
} OneCycle;

static double one_cycle_value(const OneCycle *cycle, const double *values, double epoch)
{
    double total_steps = cycle->epochs[cycle->phases] + 1;
    if (epoch > total_steps)
        fail(WK_ERROR_VALUE, "this is step %g of a cycle of %g; raise total_steps", epoch,
             total_steps);
    int phase = 0;
    while (phase < cycle->phases - 1 && epoch > cycle->epochs[phase + 1])
        phase++;
    double length = cycle->epochs[phase + 1] - cycle->epochs[phase];
    return cycle->along(values[phase], values[phase + 1],
                        length != 0 ? (epoch - cycle->epochs[phase]) / length : 1);
}

static double one_cycle_rate(const Schedule *schedule, double epoch, double base UNUSED)
{
    const OneCycle *cycle = schedule->settings;
    return one_cycle_value(cycle, cycle->rates, epoch);
}

static double one_cycle_momentum(const Schedule *schedule, double epoch)
{
    const OneCycle *cycle = schedule->settings;
    return one_cycle_value(cycle, cycle->momenta, epoch);
}

Schedule *op_one_cycle_lr(double max_lr, int64_t total_steps, double pct_start, int anneal_strategy,
                          bool cycle_momentum, double base_momentum, double max_momentum,
                          double div_factor, double final_div_factor, bool three_phase)
{
    static const Curve curve = {one_cycle_rate, .momentum = one_cycle_momentum};
    double total = positive((double)total_steps, "total_steps");
    double peak = fraction(pct_start, "pct_start") * total - 1;
    double first = not_negative(max_lr, "max_lr") / positive(div_factor, "div_factor");
    OneCycle cycle = {three_phase ? 3 : 2,
                      {0, peak, 2 * peak},
                      {first, max_lr, first},
                      {max_momentum, base_momentum, max_momentum, max_momentum},
                      anneal_strategy == WK_ANNEAL_STRATEGY_COS ? along_cosine : along_line};
    cycle.epochs[cycle.phases] = total - 1;
    cycle.rates[cycle.phases] = first / positive(final_div_factor, "final_div_factor");
    return with_momentum(schedule_new(&curve, &cycle, sizeof cycle), cycle_momentum);
}

/* Plateaus */

typedef struct Plateau {
    double sign; /* makes a smaller metric the better one */
    double factor, patience, threshold, cooldown, min_lr, eps;
    bool is_relative;
} Plateau;

static void plateau_observe(Schedule *schedule, double metric)
{
    const Plateau *plateau = schedule->settings;
    Progress *progress = &schedule->progress;
    double sign = plateau->sign, margin = sign * plateau->threshold;
    double goal = plateau->is_relative ? progress->best * (1 - margin) : progress->best - margin;
    bool improves = sign * metric < sign * goal;
    bool is_cooling = progress->cooldown_counter > 0;
    progress->best = improves ? metric : progress->best;
    progress->cooldown_counter -= is_cooling;
    progress->num_bad_epochs = improves || is_cooling ? 0 : progress->num_bad_epochs + 1;
    progress->is_stalled = progress->num_bad_epochs > plateau->patience;
    if (progress->is_stalled) {
        progress->cooldown_counter = plateau->cooldown;
        progress->num_bad_epochs = 0;
    }
}

static double plateau_next(const Schedule *schedule, double epoch UNUSED, double base UNUSED,
                           double before)
{
    const Plateau *plateau = schedule->settings;
    double reduced = fmax(before * plateau->factor, plateau->min_lr);
    return schedule->progress.is_stalled && before - reduced > plateau->eps ? reduced : before;
}

Schedule *op_reduce_lr_on_plateau(int mode, double factor, int64_t patience, double threshold,
                                  int threshold_mode, int64_t cooldown, double min_lr, double eps)
{
    static const Curve curve = {.next_rate = plateau_next, .observe = plateau_observe};
    require(factor >= 0 && factor < 1, "factor", factor, "at least 0 and below 1");
    Plateau plateau = {mode == WK_PLATEAU_MODE_MIN ? 1 : -1,
                       factor,
                       not_negative((double)patience, "patience"),
                       threshold,
                       not_negative((double)cooldown, "cooldown"),
                       min_lr,
                       eps,
                       threshold_mode == WK_THRESHOLD_MODE_REL};
    Schedule *schedule = schedule_new(&curve, &plateau, sizeof plateau);
    if (schedule)
        schedule->progress.best = plateau.sign * INFINITY;
    return schedule;
}
