/* Padded and packed sequences. */
#include "arrays.h"

static wk_tensor padded_on_the_left(const wk_tensor *x)
{
    wk_pad_sequence_options options = {sizeof options, true, -1, WK_PADDING_SIDE_LEFT};
    return wk_pad_sequence(x, 3, &options);
}

TEST(padding_and_packing)
{
    wk_tensor sequences[] = {longs(INTS(1), 1), longs(INTS(3), 2, 3, 4), longs(INTS(2), 5, 6)};
    assert_same(padded_on_the_left(sequences), longs(INTS(3, 3), -1, -1, 1, 2, 3, 4, -1, 5, 6));
    assert_gradients(padded_on_the_left, signed_values(1, 2), signed_values(3, 2),
                     signed_values(2, 2));
    wk_tensor padded = wk_pad_sequence(sequences, 3, NULL), lengths = longs(INTS(3), 1, 3, 2);
    assert_same(padded, longs(INTS(3, 3), 1, 2, 5, 0, 3, 6, 0, 4, 0));

    wk_tensor data, sizes, order, inverse;
    assert_error(wk_pack_padded_sequence(padded, lengths, NULL, &data, &sizes, &order, &inverse),
                 WK_ERROR_VALUE, "turn enforce_sorted off");
    assert_error(wk_pack_padded_sequence(padded, longs(INTS(3), 4, 1, 1), NULL, &data, &sizes,
                                         &order, &inverse),
                 WK_ERROR_VALUE, "a length is 4");
    assert_error(wk_pack_padded_sequence(padded, longs(INTS(3), 2, 1, 0), NULL, &data, &sizes,
                                         &order, &inverse),
                 WK_ERROR_VALUE, "lengths has 0 at position 2");
    wk_pack_padded_sequence_options packing = {sizeof packing, .batch_first = true};
    assert_ok(wk_pack_padded_sequence(wk_transpose(padded, 0, 1), lengths, &packing, &data, &sizes,
                                      &order, &inverse));
    assert_same(data, longs(INTS(6), 2, 5, 1, 3, 6, 4));
    assert_same(sizes, longs(INTS(3), 3, 2, 1));
    assert_same(order, longs(INTS(3), 1, 2, 0));

    wk_pad_packed_sequence_options padding = {sizeof padding, inverse, true, 9, true, 4};
    wk_tensor again;
    assert_ok(wk_pad_packed_sequence(data, sizes, &padding, &padded, &again));
    assert_same(padded, longs(INTS(3, 4), 1, 9, 9, 9, 2, 3, 4, 9, 5, 6, 9, 9));
    assert_same(again, lengths);
}

TEST(an_order_of_sequences_must_name_each_once)
{
    static const struct {
        double order[3];
        const char *complaint;
    } cases[] = {{{2, 0, 2}, "sorted_indices has 2 twice, but it must have each of 0 to 2 once"},
                 {{0, 1, 3}, "sorted_indices has 3, but"},
                 {{0, -1, 1}, "sorted_indices has -1, but"}};
    wk_tensor data = signed_values(5, 2), params[] = {signed_values(4, 2), signed_values(4, 4)};
    WK_OPTIONS(wk_rnn_tanh, layer);
    layer.has_biases = false;
    layer.batch_sizes = longs(INTS(2), 3, 2);
    WK_OPTIONS(wk_pad_packed_sequence, padding);
    for (int i = 0; i < COUNT_OF(cases); i++) {
        wk_tensor order = tensor_of(WK_INT64, INTS(3), cases[i].order, 3), out, second;
        layer.sorted_indices = padding.unsorted_indices = order;
        assert_error(wk_rnn_tanh(data, WK_NONE, params, 2, &layer, &out, &second), WK_ERROR_VALUE,
                     cases[i].complaint);
        assert_error(wk_pad_packed_sequence(data, layer.batch_sizes, &padding, &out, &second),
                     WK_ERROR_VALUE, cases[i].complaint);
    }
}
