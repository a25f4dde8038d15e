/* Optimizers through the public API. The expected values are PyTorch's. */
#include "support/tensors.h"

typedef wk_optimizer Maker(const wk_tensor *parameters, int64_t count);

/* Each with weight decay, and with the options that add to its state. */
#define MAKER(name, ...)                                                        \
    static wk_optimizer make_##name(const wk_tensor *parameters, int64_t count) \
    {                                                                           \
        WK_OPTIONS(wk_##name, options);                                         \
        options.lr = 0.1;                                                       \
        options.weight_decay = 0.25;                                            \
        __VA_ARGS__;                                                            \
        return wk_##name(parameters, count, &options);                          \
    }
MAKER(sgd, options.momentum = 0.8, options.dampening = 0.3)
MAKER(adam, options.amsgrad = 1)
MAKER(adamw, options.maximize = 1)
MAKER(rmsprop, options.momentum = 0.5, options.centered = 1)
MAKER(adagrad, options.lr_decay = 0.1, options.initial_accumulator_value = 0.2)
MAKER(adadelta, options.rho = 0.7)
MAKER(adamax, options.eps = 0.01)
MAKER(nadam, options.momentum_decay = 0.1)
MAKER(radam, options.decoupled_weight_decay = 1)

/* Where (1, -2) is after 8 steps on the sum of sines. */
static const struct {
    Maker *make;
    double end[2];
} cases[] = {
    {make_sgd, {-0.589578289, -1.059481625}},    {make_adam, {0.194250616, -1.262141430}},
    {make_adamw, {1.501410946, -2.374393387}},   {make_rmsprop, {-1.245288772, -1.244943658}},
    {make_adagrad, {0.656470609, -1.696662879}}, {make_adadelta, {0.998242412, -1.998243865}},
    {make_adamax, {0.253603381, -1.390153140}},  {make_nadam, {0.331104918, -1.470093269}},
    {make_radam, {0.537966648, -1.484027528}},
};

static void train(wk_optimizer optimizer, wk_tensor parameter, int steps)
{
    for (int step = 0; step < steps; step++) {
        assert_ok(wk_optimizer_zero_grad(optimizer));
        assert_ok(wk_backward(wk_sum(wk_sin(parameter), NULL)));
        assert_ok(wk_optimizer_step(optimizer));
    }
}

static wk_tensor start(wk_dtype dtype)
{
    return tracked(values_as(dtype, INTS(2), 1, -2));
}

TEST(each_algorithm_takes_pytorchs_steps)
{
    for (int i = 0; i < COUNT_OF(cases); i++) {
        for (wk_dtype dtype = WK_FLOAT32; dtype <= WK_FLOAT64; dtype++) {
            wk_tensor parameter = start(dtype);
            train(cases[i].make(&parameter, 1), parameter, 8);
            assert_close(parameter, tensor_of(dtype, INTS(2), cases[i].end, 2),
                         dtype == WK_FLOAT32 ? 2e-6 : 1e-7);
        }
    }
}

TEST(loaded_state_is_a_copy_that_resumes_exactly)
{
    for (int i = 0; i < COUNT_OF(cases); i++) {
        wk_tensor first = start(WK_FLOAT32);
        wk_optimizer original = cases[i].make(&first, 1);
        assert_ok(wk_optimizer_set(original, "lr", 0.05, NULL));
        train(original, first, 3);
        wk_tensor second = tracked(wk_clone(wk_detach(first)));
        wk_optimizer resumed = cases[i].make(&second, 1);
        assert_ok(wk_optimizer_load_state(resumed, wk_optimizer_state(original)));
        train(original, first, 4);
        train(resumed, second, 4);
        assert_same(second, first);
    }
}

TEST(state_of_another_model_or_algorithm_is_refused)
{
    wk_tensor first = start(WK_FLOAT32), other = tracked(floats(INTS(3), 1, 2, 3));
    wk_optimizer original = make_adam(&first, 1), adam = wk_adam(&other, 1, NULL);
    train(original, first, 1);
    wk_value state = wk_optimizer_state(original);
    assert_error(wk_optimizer_load_state(adam, state), WK_ERROR_SHAPE, "\"exp_avg\" has shape [2]");
    assert_error(wk_optimizer_load_state(make_adamax(&first, 1), state), WK_ERROR_VALUE, "exp_inf");
    assert_error(wk_optimizer_load_state(make_adam(HANDLES(first, other)), state), WK_ERROR_VALUE,
                 "has 1 parameters");
    double lr;
    assert_ok(wk_optimizer_get(adam, "lr", NULL, &lr));
    assert_true(lr == 0.001);
}

TEST(groups_have_their_own_settings_and_skip_what_has_no_gradient)
{
    wk_tensor a = start(WK_FLOAT32), b = start(WK_FLOAT32), idle = start(WK_FLOAT32);
    wk_optimizer sgd = wk_sgd(HANDLES(a, idle), NULL);
    WK_OPTIONS(wk_optimizer_set, only);
    assert_ok(wk_optimizer_add_group(sgd, &b, 1, &only.group));
    only.has_group = 1;
    assert_ok(wk_optimizer_set(sgd, "lr", 0.5, NULL));
    assert_ok(wk_optimizer_set(sgd, "lr", 2, &only));
    assert_ok(wk_backward(wk_sum(wk_add(a, b, NULL), NULL)));
    assert_ok(wk_optimizer_step(sgd));
    assert_same(a, floats(INTS(2), 0.5, -2.5));
    assert_same(b, floats(INTS(2), -1, -4));
    assert_int_equal(info_of(idle).version, info_of(start(WK_FLOAT32)).version);
}

TEST(bad_settings_and_parameters_are_named)
{
    wk_tensor a = start(WK_FLOAT32);
    assert_failed(wk_adam(NULL, 0, NULL), WK_ERROR_VALUE, "empty");
    assert_failed(wk_adam(HANDLES(a, a), NULL), WK_ERROR_VALUE, "parameter 1 is given twice");
    assert_failed(wk_adam(HANDLES(wk_neg(a)), NULL), WK_ERROR_VALUE, "computed from other");
    WK_OPTIONS(wk_sgd, options);
    options.nesterov = 1;
    assert_failed(wk_sgd(&a, 1, &options), WK_ERROR_VALUE, "nesterov needs a momentum");
    wk_optimizer adam = wk_adam(&a, 1, NULL);
    assert_error(wk_optimizer_set(adam, "beta2", 1, NULL), WK_ERROR_VALUE, "beta2 is 1");
    assert_error(wk_optimizer_set(adam, "lr", NAN, NULL), WK_ERROR_VALUE, "lr is nan");
    assert_error(wk_optimizer_set(adam, "rho", 0.5, NULL), WK_ERROR_VALUE, "no setting \"rho\"");
}

TEST(a_step_before_a_pending_backward_is_noticed)
{
    wk_tensor a = start(WK_FLOAT32), pending = wk_sum(wk_square(a), NULL);
    train(wk_sgd(&a, 1, NULL), a, 1);
    assert_error(wk_backward(pending), WK_ERROR_STATE, "modified by an inplace");
}

TEST(a_bad_last_parameter_leaves_the_first_alone)
{
    wk_tensor a = start(WK_FLOAT32), b = start(WK_FLOAT32);
    wk_optimizer adam = wk_adam(HANDLES(a, b), NULL);
    assert_ok(wk_backward(wk_sum(wk_add(a, b, NULL), NULL)));
    assert_ok(wk_set_data(b, wk_expand(floats(INTS(1), 3), SIZES(2))));
    assert_error(wk_optimizer_step(adam), WK_ERROR_STATE, "one place in memory");
    assert_ok(wk_set_data(b, floats(INTS(3), 1, 2, 3)));
    assert_error(wk_optimizer_step(adam), WK_ERROR_STATE, "must match");
    assert_same(a, floats(INTS(2), 1, -2));
}

TEST(state_follows_a_parameter_to_another_dtype)
{
    wk_tensor parameter = start(WK_FLOAT32);
    wk_optimizer adam = cases[1].make(&parameter, 1);
    train(adam, parameter, 4);
    assert_ok(wk_set_data(parameter, as_dtype(wk_detach(parameter), WK_FLOAT64)));
    train(adam, parameter, 4);
    assert_close(parameter, tensor_of(WK_FLOAT64, INTS(2), cases[1].end, 2), 2e-6);
}

static wk_status step_job(void *optimizer)
{
    return wk_optimizer_step(*(wk_optimizer *)optimizer);
}

/* Only the last attempt may count. */
TEST(a_step_that_runs_out_of_memory_changes_nothing)
{
    for (int i = 0; i < COUNT_OF(cases); i++) {
        wk_tensor all[] = {start(WK_FLOAT32), start(WK_FLOAT64), start(WK_FLOAT32),
                           start(WK_FLOAT64)};
        for (int at = 0; at < COUNT_OF(all); at++)
            assert_ok(wk_backward(wk_sum(wk_sin(all[at]), NULL)));
        wk_optimizer troubled = cases[i].make(all, 2);
        fail_each_allocation(step_job, &troubled);
        assert_ok(wk_optimizer_step(cases[i].make(all + 2, 2)));
        assert_same(all[0], all[2]);
        assert_same(all[1], all[3]);
    }
}

TEST(a_binding_keeps_its_own_state)
{
    wk_tensor parameter = start(WK_FLOAT32), buffer = WK_NONE;
    assert_string_equal(wk_setting_name(WK_SGD, 3), "momentum");
    assert_null(wk_state_name(WK_SGD, 1));
    wk_group group = {(const double[]){9, 0, 0, 0.5, 0, 0},
                      &parameter,
                      1,
                      &buffer,
                      floats(INTS(1), 0.25),
                      WK_NONE};
    assert_ok(wk_set_grad(parameter, floats(INTS(2), 4, 8)));
    assert_ok(wk_step_groups(WK_SGD, &group, 1, NULL, NULL));
    assert_ok(wk_step_groups(WK_SGD, &group, 1, NULL, NULL));
    assert_same(buffer, floats(INTS(2), 6, 12));
    assert_same(parameter, floats(INTS(2), -1.5, -7));
    assert_ok(wk_release(buffer));
}
