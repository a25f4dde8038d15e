/* What all modules do: sequences, names, modes, moving, saving and loading. */
#include "support/tensors.h"

static wk_module model_new(void)
{
    WK_OPTIONS(wk_nn_sequential, options);
    options.names = "body head";
    wk_module body = wk_nn_sequential(
        MODULES(wk_nn_linear(3, 4, NULL), wk_nn_relu(), wk_nn_batch_norm(4, NULL)), NULL);
    return wk_nn_sequential(MODULES(body, wk_nn_linear(4, 2, NULL)), &options);
}

static wk_tensor batch(void)
{
    return random_values(WK_FLOAT32, INTS(5, 3), -1, 1);
}

TEST(state_has_pytorchs_names_in_order)
{
    static const char *const names[] = {"body.0.weight",
                                        "body.0.bias",
                                        "body.2.weight",
                                        "body.2.bias",
                                        "body.2.running_mean",
                                        "body.2.running_var",
                                        "body.2.num_batches_tracked",
                                        "head.weight",
                                        "head.bias"};
    wk_module model = model_new();
    wk_value state = wk_module_state(model);
    wk_value_info info = {sizeof info};
    assert_ok(wk_value_describe(state, &info));
    assert_int_equal(info.length, COUNT_OF(names));
    for (int i = 0; i < COUNT_OF(names); i++) {
        assert_ok(wk_value_describe(wk_value_key_at(state, i), &info));
        assert_string_equal(info.data, names[i]);
    }
    assert_int_equal(length_of(wk_module_parameters(model)), 6);
    assert_int_equal(length_of(wk_module_buffers(model)), 3);
    assert_failed(wk_module_tensor(model, "body.1.weight"), WK_ERROR_VALUE, "body.1.weight");
}

TEST(a_loaded_model_is_a_copy_with_the_same_outputs)
{
    wk_module first = model_new(), second = model_new();
    wk_tensor input = batch();
    assert_ok(wk_status_of(wk_forward(first, input)));
    assert_ok(wk_module_load_state(second, wk_module_state(first)));
    assert_ok(wk_module_train(first, 0));
    assert_ok(wk_module_train(second, 0));
    wk_tensor expected = wk_forward(first, input);
    assert_ok(wk_init_zeros_(wk_module_tensor(first, "head.weight")));
    assert_same(wk_forward(second, input), expected);
    assert_same(wk_module_tensor(second, "body.2.num_batches_tracked"), longs(EMPTY_INTS, 1));
}

TEST(a_state_that_does_not_fit_copies_nothing)
{
    wk_module model = model_new();
    wk_tensor weight = wk_module_tensor(model, "body.0.weight"), before = wk_clone(weight);
    wk_value misshapen = wk_module_state(model_new()), larger = wk_module_state(model_new());
    assert_ok(wk_value_set(misshapen, "head.bias", wk_value_tensor(floats(INTS(1), 0))));
    assert_ok(wk_value_set(larger, "tail.bias", wk_value_tensor(floats(INTS(1), 0))));
    assert_error(wk_module_load_state(model, misshapen), WK_ERROR_SHAPE, "\"head.bias\" has shape");
    assert_error(wk_module_load_state(model, larger), WK_ERROR_VALUE, "\"tail.bias\"");
    assert_error(wk_module_load_state(model, wk_module_state(wk_nn_relu())), WK_ERROR_VALUE,
                 "no tensor \"body.0.weight\"");
    assert_same(weight, before);
}

TEST(a_module_can_load_its_own_tensors_swapped)
{
    wk_module norm = wk_nn_layer_norm(SIZES(2), NULL);
    wk_value swapped = wk_value_container(WK_VALUE_DICT);
    assert_ok(wk_value_set(swapped, "weight", wk_value_tensor(wk_module_tensor(norm, "bias"))));
    assert_ok(wk_value_set(swapped, "bias", wk_value_tensor(wk_module_tensor(norm, "weight"))));
    assert_ok(wk_module_load_state(norm, swapped));
    assert_same(wk_module_tensor(norm, "weight"), floats(INTS(2), 0, 0));
    assert_same(wk_module_tensor(norm, "bias"), floats(INTS(2), 1, 1));
}

TEST(moving_keeps_handles_gradients_and_integers)
{
    wk_module model = model_new();
    wk_tensor bias = wk_module_tensor(model, "head.bias");
    assert_ok(wk_backward(wk_sum(wk_forward(model, batch()), NULL)));
    WK_OPTIONS(wk_module_to, options);
    options.dtype = WK_FLOAT64;
    assert_ok(wk_module_to(model, &options));
    assert_same(wk_get_grad(bias), values_as(WK_FLOAT64, INTS(2), 5, 5));
    assert_int_equal(info_of(bias).dtype, WK_FLOAT64);
    assert_same(wk_module_tensor(model, "body.2.num_batches_tracked"), longs(EMPTY_INTS, 1));
    assert_failed(wk_forward(model, batch()), WK_ERROR_TYPE, "linear: ");
}

TEST(a_layer_used_twice_has_its_parameters_once_at_any_depth)
{
    wk_module layer = wk_nn_linear(3, 3, NULL), nested = layer;
    for (int depth = 0; depth < 2000; depth++)
        nested = wk_nn_sequential(&nested, 1, NULL);
    wk_module twice = wk_nn_sequential(MODULES(nested, layer), NULL);
    wk_tensor input = batch();
    assert_int_equal(length_of(wk_module_parameters(twice)), 2);
    assert_same(wk_forward(twice, input), wk_forward(layer, wk_forward(layer, input)));
}

TEST(a_list_lends_its_tensors_for_as_long_as_it_lives)
{
    wk_module layer = wk_nn_linear(3, 2, NULL);
    wk_scope scope = wk_scope_begin();
    const wk_tensor *parameters;
    int64_t count;
    assert_ok(wk_list_items(wk_module_parameters(layer), &parameters, &count));
    assert_int_equal(count, 2);
    wk_tensor bias = parameters[1];
    assert_int_equal(info_of(bias).numel, 2);
    assert_ok(wk_scope_end(scope));
    assert_failed(bias, WK_ERROR_HANDLE, "released");
}

TEST(each_part_needs_a_name_of_its_own)
{
    static const char *const bad[] = {"one", "one one", "one.two three", "one two three"};
    WK_OPTIONS(wk_nn_sequential, options);
    for (int i = 0; i < COUNT_OF(bad); i++) {
        options.names = bad[i];
        assert_failed(wk_nn_sequential(MODULES(wk_nn_relu(), wk_nn_tanh()), &options),
                      WK_ERROR_VALUE, "name");
    }
}

static wk_status life_of_a_model(void *input)
{
    wk_module model = model_new();
    WK_OPTIONS(wk_module_to, options);
    options.dtype = WK_FLOAT64;
    const wk_tensor *parameters;
    int64_t count;
    wk_status status = wk_status_of(wk_forward(model, *(wk_tensor *)input));
    status = status ? status : wk_list_items(wk_module_parameters(model), &parameters, &count);
    status = status ? status : wk_status_of(wk_adam(parameters, count, NULL));
    status = status ? status : wk_module_to(model, &options);
    return status ? status : wk_module_load_state(model, wk_module_state(model));
}

TEST(modules_survive_running_out_of_memory)
{
    wk_tensor input = batch();
    fail_each_allocation(life_of_a_model, &input);
}
