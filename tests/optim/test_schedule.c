/* Schedules that drive an optimizer. */
#include "support/tensors.h"

static wk_optimizer attached(wk_schedule schedule)
{
    WK_OPTIONS(wk_sgd, options);
    options.lr = 1;
    wk_optimizer sgd = wk_sgd(HANDLES(tracked(floats(INTS(1), 0))), &options);
    assert_ok(wk_schedule_attach(schedule, sgd));
    return sgd;
}

static void assert_setting(wk_optimizer optimizer, const char *name, double expected)
{
    double value;
    assert_ok(wk_optimizer_get(optimizer, name, NULL, &value));
    if (!(fabs(value - expected) < 1e-12))
        fail_test("%s is %.15g, not %.15g", name, value, expected);
}

/* Stepping and the closed form must both give these. */
#define assert_rates(schedule, ...) check_rates(schedule, ARRAY(double, __VA_ARGS__))
static void check_rates(wk_schedule schedule, const double *rates, int count)
{
    wk_optimizer sgd = attached(schedule);
    for (int epoch = 0; epoch < count; epoch++) {
        double rate;
        assert_ok(wk_schedule_lr(schedule, epoch, 1, NULL, &rate));
        assert_true(fabs(rate - rates[epoch]) < 1e-12);
        assert_setting(sgd, "lr", rates[epoch]);
        assert_ok(wk_schedule_step(schedule, NULL));
    }
}

TEST(each_curve_gives_its_rates)
{
    assert_rates(wk_step_lr(2, NULL), 1, 1, 0.1, 0.1, 0.01);
    assert_rates(wk_multi_step_lr(ARRAY(double, 3, 0.5, 3), NULL), 1, 0.1, 0.1, 0.001, 0.001);
    assert_rates(wk_exponential_lr(0.5), 1, 0.5, 0.25);
    assert_rates(wk_linear_lr(NULL), 5 / 15., 7 / 15., 9 / 15., 11 / 15., 13 / 15., 1, 1);
    assert_rates(wk_constant_lr(NULL), 1 / 3., 1 / 3., 1 / 3., 1 / 3., 1 / 3., 1, 1);
    assert_rates(wk_polynomial_lr(NULL), 1, 0.8, 0.6, 0.4, 0.2, 0, 0);
    assert_rates(wk_cosine_annealing_lr(3, NULL), 1, 0.75, 0.25, 0, 0.25, 0.75, 1);
    assert_rates(wk_cosine_annealing_warm_restarts(3, NULL), 1, 0.75, 0.25, 1, 0.75);
    WK_OPTIONS(wk_cyclic_lr, cyclic);
    cyclic.step_size_up = 2;
    cyclic.mode = WK_CYCLIC_MODE_TRIANGULAR2;
    assert_rates(wk_cyclic_lr(1, 5, &cyclic), 1, 3, 5, 3, 1, 2, 3, 2, 1);
}

TEST(one_cycle_moves_the_momentum_and_ends)
{
    wk_schedule schedule = wk_one_cycle_lr(5, 10, NULL);
    wk_optimizer sgd = attached(schedule);
    for (int step = 0; step < 10; step++) {
        if (step <= 2) {
            assert_setting(sgd, "lr", 0.2 + 2.4 * step);
            assert_setting(sgd, "momentum", 0.95 - 0.05 * step);
        }
        assert_ok(wk_schedule_step(schedule, NULL));
    }
    assert_error(wk_schedule_step(schedule, NULL), WK_ERROR_VALUE, "step 11 of a cycle of 10");
    wk_optimizer adagrad = wk_adagrad(HANDLES(floats(INTS(1), 0)), NULL);
    assert_error(wk_schedule_attach(wk_one_cycle_lr(5, 10, NULL), adagrad), WK_ERROR_VALUE,
                 "no momentum");
    assert_setting(adagrad, "lr", 0.01);
}

TEST(a_plateau_resumes_with_its_patience_half_used)
{
    WK_OPTIONS(wk_reduce_lr_on_plateau, options);
    options.patience = 1;
    wk_schedule first = wk_reduce_lr_on_plateau(&options);
    wk_schedule second = wk_reduce_lr_on_plateau(&options);
    wk_optimizer before = attached(first), after = attached(second);
    assert_error(wk_schedule_step(first, NULL), WK_ERROR_VALUE, "watches a metric");
    WK_OPTIONS(wk_schedule_step, seen);
    seen.has_metric = 1;
    seen.metric = 3;
    assert_ok(wk_schedule_step(first, &seen));
    assert_ok(wk_schedule_step(first, &seen));
    assert_setting(before, "lr", 1);
    assert_ok(wk_schedule_load_state(second, wk_schedule_state(first)));
    assert_ok(wk_schedule_step(second, &seen));
    assert_setting(after, "lr", 0.1);
}

TEST(bad_schedules_are_named)
{
    assert_failed(wk_step_lr(0, NULL), WK_ERROR_VALUE, "step_size is 0");
    assert_failed(wk_cosine_annealing_lr(NAN, NULL), WK_ERROR_VALUE, "T_max is nan");
    wk_schedule schedule = wk_exponential_lr(0.5);
    wk_optimizer sgd = attached(schedule);
    assert_error(wk_schedule_attach(schedule, sgd), WK_ERROR_STATE, "already started");
    int64_t group;
    assert_ok(wk_optimizer_add_group(sgd, HANDLES(floats(INTS(1), 0)), &group));
    assert_error(wk_schedule_step(schedule, NULL), WK_ERROR_STATE, "gained a group");
}
