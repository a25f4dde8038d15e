/* Each layer against its functional form. */
#include "support/tensors.h"

static wk_tensor drawn(Ints shape)
{
    return random_values(WK_FLOAT32, shape, -1, 1);
}

/* The tensor `name`, which must have this shape. */
static wk_tensor member(wk_module module, const char *name, Ints shape)
{
    wk_tensor tensor = wk_module_tensor(module, name);
    wk_tensor_info info = info_of(tensor);
    assert_true(ints_equal((Ints){info.shape, info.ndim}, shape));
    return tensor;
}

TEST(linear_starts_within_its_bound_and_follows_autocast)
{
    wk_module layer = wk_nn_linear(25, 40, NULL);
    wk_tensor input = drawn(INTS(2, 25)), weight = member(layer, "weight", INTS(40, 25));
    double largest = item_of(wk_amax(wk_abs(weight), NULL));
    assert_true(largest > 0.19 && largest <= 0.2000001);
    WK_OPTIONS(wk_linear, options);
    options.bias = member(layer, "bias", INTS(40));
    assert_same(wk_forward(layer, input), wk_linear(input, weight, &options));
    assert_ok(wk_set_mode(WK_MODE_AUTOCAST, WK_BFLOAT16));
    wk_tensor reduced = wk_forward(layer, input);
    assert_ok(wk_set_mode(WK_MODE_AUTOCAST, 0));
    assert_int_equal(info_of(reduced).dtype, WK_BFLOAT16);
}

TEST(bilinear_starts_within_the_bound_of_its_first_input)
{
    wk_module layer = wk_nn_bilinear(25, 3, 8, NULL);
    wk_tensor first = drawn(INTS(2, 25)), second = drawn(INTS(2, 3));
    wk_tensor weight = member(layer, "weight", INTS(8, 25, 3));
    double largest = item_of(wk_amax(wk_abs(weight), NULL));
    assert_true(largest > 0.19 && largest <= 0.2000001);
    WK_OPTIONS(wk_bilinear, options);
    options.bias = member(layer, "bias", INTS(8));
    assert_same(wk_list_at(wk_forward_all(layer, HANDLES(first, second)), 0),
                wk_bilinear(first, second, weight, &options));
}

TEST(convolutions_pass_on_their_settings)
{
    wk_tensor images = drawn(INTS(2, 4, 5, 6));
    WK_OPTIONS(wk_nn_conv2d, made);
    SET_LIST(made, stride, 2, 1);
    SET_LIST(made, padding, 1, 2);
    made.groups = 2;
    made.bias = 0;
    made.padding_mode = WK_PADDING_MODE_REFLECT;
    wk_module layer = wk_nn_conv2d(4, 6, SIZES(3, 2), &made);
    assert_true(wk_module_tensor(layer, "bias").bits == WK_ABSENT);
    WK_OPTIONS(wk_pad, padding);
    padding.mode = WK_PAD_MODE_REFLECT;
    WK_OPTIONS(wk_conv2d, used);
    SET_LIST(used, stride, 2, 1);
    used.groups = 2;
    assert_same(wk_forward(layer, images),
                wk_conv2d(wk_pad(images, SIZES(2, 2, 1, 1), &padding),
                          member(layer, "weight", INTS(6, 2, 3, 2)), &used));

    wk_tensor signal = drawn(INTS(2, 4, 5));
    WK_OPTIONS(wk_nn_conv_transpose1d, widening);
    SET_LIST(widening, stride, 3);
    SET_LIST(widening, output_padding, 2);
    layer = wk_nn_conv_transpose1d(4, 3, SIZES(2), &widening);
    WK_OPTIONS(wk_conv_transpose1d, widened);
    SET_LIST(widened, stride, 3);
    SET_LIST(widened, output_padding, 2);
    widened.bias = member(layer, "bias", INTS(3));
    assert_same(wk_forward(layer, signal),
                wk_conv_transpose1d(signal, member(layer, "weight", INTS(4, 3, 2)), &widened));
}

TEST(pooling_and_flattening)
{
    wk_tensor image = floats(INTS(1, 1, 2, 4), 1, 2, 3, 4, 5, 6, 7, 8),
              rows = wk_select(image, 0, 0);
    assert_same(wk_forward(wk_nn_max_pool2d(SIZES(2), NULL), image),
                floats(INTS(1, 1, 1, 2), 6, 8));
    assert_same(wk_forward(wk_nn_avg_pool2d(SIZES(2, 4), NULL), rows), floats(INTS(1, 1, 1), 4.5));
    assert_same(wk_forward(wk_nn_max_pool1d(SIZES(3), NULL), rows), floats(INTS(1, 2, 1), 3, 7));
    assert_same(wk_forward(wk_nn_avg_pool1d(SIZES(4), NULL), rows),
                floats(INTS(1, 2, 1), 2.5, 6.5));
    assert_same(wk_forward(wk_nn_adaptive_max_pool1d(SIZES(1)), rows), floats(INTS(1, 2, 1), 4, 8));
    assert_same(wk_forward(wk_nn_adaptive_avg_pool2d(SIZES(1, 2)), rows),
                floats(INTS(1, 1, 2), 3.5, 5.5));
    assert_same(wk_forward(wk_nn_flatten(NULL), image), wk_reshape(image, SIZES(1, 8)));
}

TEST(activations_and_new_norms_equal_their_functions)
{
    wk_tensor x = drawn(INTS(2, 4, 3));
    assert_same(wk_forward(wk_nn_silu(), x), wk_silu(x));
    assert_same(wk_forward(wk_nn_gelu(NULL), x), wk_gelu(x, NULL));
    assert_same(wk_forward(wk_nn_elu(NULL), x), wk_elu(x, NULL));
    assert_same(wk_forward(wk_nn_softplus(NULL), x), wk_softplus(x, NULL));
    assert_same(wk_forward(wk_nn_prelu(NULL), x), wk_prelu(x, floats(INTS(1), 0.25)));
    assert_same(wk_forward(wk_nn_log_softmax(1), x), wk_log_softmax(x, 1, NULL));
    assert_close(wk_forward(wk_nn_group_norm(2, 4, NULL), x), wk_group_norm(x, 2, NULL), 1e-6);
    assert_close(wk_forward(wk_nn_instance_norm(4, NULL), x), wk_instance_norm(x, NULL), 1e-6);
    assert_close(wk_forward(wk_nn_layer_norm(SIZES(4, 3), NULL), x),
                 wk_layer_norm(x, SIZES(4, 3), NULL), 1e-6);
    assert_close(wk_forward(wk_nn_rms_norm(SIZES(3), NULL), x), wk_rms_norm(x, SIZES(3), NULL),
                 1e-6);
}

TEST(dropout_and_batch_norm_follow_the_mode)
{
    wk_tensor ones = wk_ones(SIZES(100), NULL), pair = floats(INTS(2, 1), 1, 3);
    wk_module dropout = wk_nn_dropout(NULL), norm = wk_nn_batch_norm(1, NULL);
    assert_true(item_of(wk_amin(wk_forward(dropout, ones), NULL)) == 0);
    assert_close(wk_forward(norm, pair), floats(INTS(2, 1), -1, 1), 1e-5);
    assert_ok(wk_module_train(wk_nn_sequential(MODULES(dropout, norm), NULL), 0));
    assert_same(wk_forward(dropout, ones), ones);
    assert_close(wk_forward(norm, pair), floats(INTS(2, 1), 0.8 / sqrt(1.1), 2.8 / sqrt(1.1)),
                 1e-5);
}

TEST(an_embedding_starts_with_a_zero_padding_row)
{
    WK_OPTIONS(wk_nn_embedding, options);
    options.has_padding_idx = 1;
    options.padding_idx = -1;
    wk_module layer = wk_nn_embedding(4, 2, &options);
    assert_same(wk_forward(layer, longs(INTS(1), 3)), floats(INTS(1, 2), 0, 0));
    assert_true(item_of(wk_sum(wk_abs(wk_forward(layer, longs(INTS(1), 2))), NULL)) > 0);
}

/* The state that comes out of the first part of a sequence carries it through the second. */
static void assert_state_carries(wk_module layer, int state_count)
{
    wk_tensor sequence = drawn(INTS(5, 2, 3)), inputs[3] = {wk_narrow(sequence, 0, 0, 2)};
    wk_list first = wk_forward_all(layer, inputs, 1);
    inputs[0] = wk_narrow(sequence, 0, 2, 3);
    for (int i = 1; i <= state_count; i++)
        inputs[i] = wk_list_at(first, i);
    assert_close(wk_list_at(wk_forward_all(layer, inputs, 1 + state_count), 0),
                 wk_narrow(wk_forward(layer, sequence), 0, 2, 3), 1e-6);
}

TEST(recurrent_layers_take_and_give_states)
{
    WK_OPTIONS(wk_nn_lstm, options);
    options.num_layers = 2;
    options.proj_size = 2;
    assert_state_carries(wk_nn_lstm(3, 4, &options), 2);
    assert_state_carries(wk_nn_gru(3, 4, NULL), 1);
    assert_state_carries(wk_nn_rnn(3, 4, NULL), 1);

    options.bidirectional = 1;
    wk_module both = wk_nn_lstm(3, 5, &options);
    member(both, "weight_ih_l1_reverse", INTS(20, 4));
    member(both, "weight_hr_l0", INTS(2, 5));
    assert_int_equal(info_of(wk_forward(both, drawn(INTS(6, 1, 3)))).shape[2], 4);
    assert_failed(wk_forward_all(both, HANDLES(drawn(INTS(6, 3)), drawn(INTS(4, 2)))),
                  WK_ERROR_VALUE, "both or neither");
}

TEST(a_cell_is_one_step_of_its_layer)
{
    wk_tensor input = drawn(INTS(1, 2, 3));
    wk_module layers[] = {wk_nn_lstm(3, 4, NULL), wk_nn_gru(3, 4, NULL), wk_nn_rnn(3, 4, NULL)};
    wk_module cells[] = {wk_nn_lstm_cell(3, 4, NULL), wk_nn_gru_cell(3, 4, NULL),
                         wk_nn_rnn_cell(3, 4, NULL)};
    for (int i = 0; i < COUNT_OF(cells); i++) {
        wk_list from = wk_module_parameters(layers[i]), to = wk_module_parameters(cells[i]);
        for (int at = 0; at < 4; at++)
            assert_ok(wk_copy_(wk_detach(wk_list_at(to, at)), wk_detach(wk_list_at(from, at))));
        assert_close(wk_forward(cells[i], wk_select(input, 0, 0)),
                     wk_select(wk_forward(layers[i], input), 0, 0), 1e-6);
    }
}

TEST(attention_gives_weights_and_can_be_causal)
{
    WK_OPTIONS(wk_nn_multihead_attention, options);
    options.is_causal = 1;
    wk_module causal = wk_nn_multihead_attention(6, 2, &options);
    wk_tensor query = drawn(INTS(4, 6)), whole = wk_forward(causal, query);
    assert_close(wk_forward(causal, wk_narrow(query, 0, 0, 2)), wk_narrow(whole, 0, 0, 2), 1e-6);
    assert_close(wk_list_at(wk_forward_all(causal, &query, 1), 0), whole, 1e-6);

    options.is_causal = 0;
    options.has_kdim = options.has_vdim = 1;
    options.kdim = options.vdim = 5;
    wk_module cross = wk_nn_multihead_attention(6, 3, &options);
    member(cross, "k_proj_weight", INTS(6, 5));
    wk_tensor hidden = values_as(WK_BOOL, INTS(2), 0, 1);
    wk_list results = wk_forward_all(cross, HANDLES(query, drawn(INTS(2, 5)), WK_NONE, hidden));
    assert_close(wk_list_at(results, 1), wk_expand(floats(INTS(2), 1, 0), SIZES(4, 2)), 1e-6);
}

TEST(constructors_name_what_is_wrong)
{
    assert_failed(wk_nn_linear(-1, 2, NULL), WK_ERROR_VALUE, "in_features is -1");
    assert_failed(wk_nn_conv2d(2, 2, SIZES(1, 2, 3), NULL), WK_ERROR_VALUE, "kernel_size is [1, 2");
    assert_failed(wk_nn_group_norm(3, 4, NULL), WK_ERROR_VALUE, "divisible");
    assert_failed(wk_nn_lstm(0, 3, NULL), WK_ERROR_VALUE, "input_size is 0");
    assert_failed(wk_nn_lstm(3, 0, NULL), WK_ERROR_VALUE, "hidden_size is 0");
    assert_failed(wk_nn_gru(3, INT64_MAX, NULL), WK_ERROR_SHAPE, "");
    assert_failed(wk_nn_multihead_attention(5, 2, NULL), WK_ERROR_VALUE, "divisible");
    WK_OPTIONS(wk_nn_linear, options);
    options.dtype = WK_INT32;
    assert_failed(wk_nn_linear(1, 2, &options), WK_ERROR_TYPE, "floating point");
}

static wk_status make_layers(void *context UNUSED)
{
    wk_module layers[] = {wk_nn_conv1d(2, 3, SIZES(2), NULL),
                          wk_nn_embedding(2, 3, NULL),
                          wk_nn_lstm(2, 3, NULL),
                          wk_nn_multihead_attention(4, 2, NULL),
                          wk_nn_prelu(NULL),
                          wk_nn_bilinear(2, 3, 4, NULL)};
    return wk_status_of(wk_nn_sequential(layers, COUNT_OF(layers), NULL));
}

TEST(constructors_survive_running_out_of_memory)
{
    fail_each_allocation(make_layers, NULL);
}
