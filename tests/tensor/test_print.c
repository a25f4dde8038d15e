/* Tensors as text. */
#include "support/tensors.h"

static const char *text_of(wk_tensor tensor, const wk_format_options *options)
{
    static char text[512];
    assert_ok(wk_format(tensor, text, sizeof text, NULL, options));
    return text;
}

TEST(the_values_choose_the_notation)
{
    assert_string_equal(text_of(floats(INTS(3), 1, -20, NAN), NULL), "tensor([  1., -20.,  nan])");
    assert_string_equal(text_of(floats(INTS(2), 0.5, -INFINITY), NULL), "tensor([0.5000,   -inf])");
    assert_string_equal(text_of(floats(INTS(2), 1e-5, 0), NULL),
                        "tensor([1.0000e-05, 0.0000e+00])");
    assert_string_equal(text_of(values_as(WK_BOOL, INTS(2), 1, 0), NULL), "tensor([ True, False])");
    assert_string_equal(text_of(wk_integer(INT64_MAX), NULL), "tensor(9223372036854775807)");
}

TEST(remarks_tell_what_the_values_do_not)
{
    wk_tensor x = tracked(values_as(WK_FLOAT64, INTS(1), 2));
    assert_string_equal(text_of(x, NULL), "tensor([2.], dtype=float64, requires_grad=True)");
    WK_OPTIONS(wk_format, options);
    options.name = "Box";
    options.dtype_prefix = "wick.";
    options.line_width = 40;
    assert_string_equal(text_of(wk_leaky_relu(x, NULL), &options),
                        "Box([2.], dtype=wick.float64,\n"
                        "    grad_fn=<LeakyReluBackward0>)");
    assert_string_equal(text_of(wk_zeros(SIZES(2, 0), NULL), NULL), "tensor([], size=(2, 0))");
}

TEST(a_large_tensor_is_summarised_without_being_copied)
{
    WK_OPTIONS(wk_format, options);
    options.edge_items = 1;
    wk_tensor huge =
        wk_expand(longs(INTS(2, 1, 3), 1, 2, 3, 4, 5, 60), SIZES(2, INT64_C(1) << 40, 3));
    assert_string_equal(text_of(huge, &options), "tensor([[[ 1,  ...,  3],\n"
                                                 "         ...,\n"
                                                 "         [ 1,  ...,  3]],\n"
                                                 "\n"
                                                 "        [[ 4,  ..., 60],\n"
                                                 "         ...,\n"
                                                 "         [ 4,  ..., 60]]])");
}

TEST(a_short_buffer_gets_the_start_and_the_length_needed)
{
    wk_tensor x = longs(INTS(2), 1, 2);
    char text[9];
    int64_t length = 0;
    assert_ok(wk_format(x, NULL, 0, &length, NULL));
    assert_int_equal(length, sizeof "tensor([1, 2])" - 1);
    assert_ok(wk_format(x, text, sizeof text, &length, NULL));
    assert_string_equal(text, "tensor([");
    assert_error(wk_format(x, NULL, 1, &length, NULL), WK_ERROR_VALUE, "text");
    WK_OPTIONS(wk_format, options);
    options.precision = 101;
    assert_error(wk_format(x, NULL, 0, &length, &options), WK_ERROR_VALUE, "precision is 101");
}

static wk_status print(void *tensor)
{
    return wk_format(*(const wk_tensor *)tensor, NULL, 0, NULL, NULL);
}

TEST(printing_survives_every_failed_allocation)
{
    wk_tensor x = wk_exp(tracked(wk_ones(SIZES(40, 40), NULL)));
    fail_each_allocation(print, &x);
}

TEST(messages_can_count_from_one)
{
    wk_tensor x = wk_ones(SIZES(2, 3), NULL);
    assert_error(wk_set_first_position(2), WK_ERROR_VALUE, "first");
    assert_ok(wk_set_first_position(1));
    assert_failed(wk_select(x, 1, 3), WK_ERROR_INDEX, "index 4 is out of bounds for dimension 2");
    assert_failed(wk_select(x, -3, 0), WK_ERROR_INDEX, "-3 is out of range; use one from -2 to 2");
    assert_ok(wk_set_first_position(0));
    assert_failed(wk_select(x, 1, 3), WK_ERROR_INDEX, "index 3 is out of bounds for dimension 1");
}
