/* Scaled dot-product attention, and the multi-head layer. */
#include "arrays.h"

/* One head of one sample: matrices [length, features], and a mask [queries, keys] to add. */
static Array naive_weights(wk_tensor query, wk_tensor key, wk_tensor mask)
{
    Array q = array_of(query), k = array_of(key), weights = array_of(mask);
    for (int64_t i = 0; i < q.shape.at[0]; i++) {
        double total = 0;
        for (int64_t j = 0; j < k.shape.at[0]; j++) {
            for (int64_t f = 0; f < q.shape.at[1]; f++)
                AT(weights, i, j) += AT(q, i, f) * AT(k, j, f) / sqrt((double)q.shape.at[1]);
            AT(weights, i, j) = exp(AT(weights, i, j));
            total += AT(weights, i, j);
        }
        for (int64_t j = 0; j < k.shape.at[0] && total > 0; j++)
            AT(weights, i, j) /= total;
    }
    return weights;
}

static wk_tensor forbidding(wk_tensor is_forbidden)
{
    return as_dtype(wk_where(is_forbidden, wk_real(-INFINITY), wk_real(0)), WK_FLOAT64);
}

static bool is_causal;

static wk_tensor attention(const wk_tensor *x)
{
    WK_OPTIONS(wk_scaled_dot_product_attention, options);
    options.attn_mask = x[3];
    options.is_causal = is_causal;
    options.enable_gqa = true;
    return wk_scaled_dot_product_attention(x[0], x[1], x[2], &options);
}

TEST(attention_follows_its_formula_with_every_kind_of_mask)
{
    wk_tensor allowed = values_as(WK_BOOL, INTS(2, 3), 0, 0, 0, 1, 0, 1),
              added = signed_values(2, 3);
    wk_tensor later = values_as(WK_BOOL, INTS(2, 3), 0, 1, 1, 0, 0, 1);
    wk_tensor masks[][2] = {{allowed, forbidding(wk_logical_not(allowed))},
                            {added, added},
                            {WK_NONE, forbidding(later)}};
    for (int i = 0; i < COUNT_OF(masks); i++) {
        is_causal = i == 2;
        wk_tensor x[] = {signed_values(4, 2, 5), signed_values(2, 3, 5), signed_values(2, 3, 1),
                         masks[i][0]};
        for (int head = 0; head < 4; head++) {
            Array weights =
                naive_weights(wk_select(x[0], 0, head), wk_select(x[1], 0, head / 2), masks[i][1]);
            assert_close(wk_select(attention(x), 0, head),
                         wk_matmul(array_tensor(&weights), wk_select(x[2], 0, head / 2)), 1e-12);
        }
        assert_gradients(attention, x[0], x[1], x[2], x[3]);
    }
}

TEST(attention_in_half_precision_does_not_overflow)
{
    wk_tensor large = values_as(WK_FLOAT16, INTS(2, 1), 1000, -1000);
    assert_same(wk_scaled_dot_product_attention(large, large, large, NULL), large);
}

TEST(attention_names_what_disagrees)
{
    wk_tensor q = signed_values(2, 5), k = signed_values(3, 5);
    assert_failed(wk_scaled_dot_product_attention(q, k, q, NULL), WK_ERROR_SHAPE,
                  "query is [2, 5], key [3, 5] and value [2, 5]");
    assert_failed(attention((wk_tensor[]){q, k, k, signed_values(3, 2)}), WK_ERROR_SHAPE,
                  "must broadcast to the scores' shape [2, 3]");
    assert_failed(attention((wk_tensor[]){q, k, k, longs(INTS(1), 1)}), WK_ERROR_TYPE,
                  "attn_mask is int64");
}

enum { QUERIES = 4, KEYS = 5, BATCH = 3, HEADS = 2, WIDTH = 6, HEAD_WIDTH = WIDTH / HEADS };

/* The inputs of the layer. */
enum { QUERY, KEY, VALUE, IN_WEIGHT, IN_BIAS, BIAS_K, BIAS_V, OUT_WEIGHT, MASK, INPUTS };

static wk_multi_head_attention_forward_options chosen;
static wk_tensor last_weights;

static wk_status call_layer(const wk_tensor *x, wk_tensor *out)
{
    chosen.attn_mask = x[MASK];
    return wk_multi_head_attention_forward(
        x[QUERY], x[KEY], x[VALUE], WIDTH, HEADS, x[IN_WEIGHT], x[IN_BIAS], x[BIAS_K], x[BIAS_V],
        x[BIAS_K].bits != WK_ABSENT, 0, x[OUT_WEIGHT], WK_NONE, &chosen, out, &last_weights);
}

static wk_tensor layer(const wk_tensor *x)
{
    wk_tensor out;
    keep_failure(call_layer(x, &out));
    return out;
}

static void random_layer(wk_tensor x[INPUTS])
{
    wk_multi_head_attention_forward_options_init(&chosen, sizeof chosen);
    x[QUERY] = signed_values(QUERIES, BATCH, WIDTH);
    x[KEY] = signed_values(KEYS, BATCH, WIDTH);
    x[VALUE] = signed_values(KEYS, BATCH, WIDTH);
    x[IN_WEIGHT] = signed_values(18, WIDTH);
    x[IN_BIAS] = signed_values(18);
    x[BIAS_K] = signed_values(1, 1, WIDTH);
    x[BIAS_V] = signed_values(1, 1, WIDTH);
    x[OUT_WEIGHT] = signed_values(WIDTH, WIDTH);
    x[MASK] = signed_values(6, QUERIES, KEYS);
}

/* One head of one sample's projection, followed for keys and values by their bias and by zeros. */
static wk_tensor naive_head(const wk_tensor *x, int64_t role, int64_t sample, int64_t head)
{
    int64_t first = role * WIDTH + head * HEAD_WIDTH;
    wk_linear_options bias = {sizeof bias, wk_narrow(x[IN_BIAS], 0, first, HEAD_WIDTH)};
    wk_tensor out = wk_linear(wk_select(x[role], 1, sample),
                              wk_narrow(x[IN_WEIGHT], 0, first, HEAD_WIDTH), &bias);
    if (role == QUERY)
        return out;
    wk_tensor extra = wk_select(x[role == KEY ? BIAS_K : BIAS_V], 0, 0);
    extra = wk_narrow(extra, 1, head * HEAD_WIDTH, HEAD_WIDTH);
    return wk_cat(HANDLES(out, extra, wk_mul(extra, wk_real(0))), NULL);
}

TEST(the_layer_follows_its_formula)
{
    wk_tensor x[INPUTS];
    random_layer(x);
    chosen.key_padding_mask = wk_gt(signed_values(BATCH, KEYS), wk_real(0.3));
    chosen.average_attn_weights = false;
    wk_tensor out = layer(x);
    for (int64_t sample = 0; sample < BATCH; sample++) {
        wk_tensor heads[HEADS];
        for (int64_t head = 0; head < HEADS; head++) {
            wk_tensor mask =
                wk_add(wk_select(x[MASK], 0, sample * HEADS + head),
                       forbidding(wk_select(chosen.key_padding_mask, 0, sample)), NULL);
            Array weights =
                naive_weights(naive_head(x, QUERY, sample, head), naive_head(x, KEY, sample, head),
                              wk_pad(mask, SIZES(0, 2), NULL));
            assert_array(wk_select(wk_select(last_weights, 0, sample), 0, head), weights);
            heads[head] = wk_matmul(array_tensor(&weights), naive_head(x, VALUE, sample, head));
        }
        assert_close(wk_select(out, 1, sample),
                     wk_linear(wk_hstack(heads, HEADS), x[OUT_WEIGHT], NULL), 1e-12);
    }
    check_gradients(layer, x, INPUTS, __FILE__, __LINE__);
}

TEST(the_layer_gives_one_result_however_it_is_asked)
{
    wk_tensor x[INPUTS];
    random_layer(x);
    x[KEY] = wk_clone(x[QUERY]);
    x[VALUE] = wk_clone(x[QUERY]);
    x[MASK] = wk_triu(as_dtype(wk_ones(SIZES(QUERIES, QUERIES), NULL), WK_BOOL),
                      &(wk_triu_options){sizeof(wk_triu_options), 1});
    for (int adds_keys = 1; adds_keys >= 0; adds_keys--) {
        wk_multi_head_attention_forward_options_init(&chosen, sizeof chosen);
        wk_tensor expected = layer(x), weights = last_weights, y[INPUTS];
        for (int i = 0; i < INPUTS; i++)
            y[i] = i <= VALUE ? wk_select(x[QUERY], 1, 1) : x[i];
        assert_close(layer(y), wk_select(expected, 1, 1), 1e-12);
        assert_close(last_weights, wk_select(weights, 0, 1), 1e-12);

        y[QUERY] = y[KEY] = y[VALUE] = wk_transpose(x[QUERY], 0, 1);
        y[MASK] = WK_NONE;
        chosen.batch_first = chosen.is_causal = true;
        chosen.need_weights = false;
        assert_close(layer(y), wk_transpose(expected, 0, 1), 1e-12);
        assert_true(last_weights.bits == WK_ABSENT);

        chosen.use_separate_proj_weight = true;
        chosen.q_proj_weight = wk_narrow(x[IN_WEIGHT], 0, 0, WIDTH);
        chosen.k_proj_weight = wk_narrow(x[IN_WEIGHT], 0, 6, WIDTH);
        chosen.v_proj_weight = wk_narrow(x[IN_WEIGHT], 0, 12, WIDTH);
        y[IN_WEIGHT] = WK_NONE;
        assert_close(layer(y), wk_transpose(expected, 0, 1), 1e-12);
        x[BIAS_K] = x[BIAS_V] = WK_NONE;
    }
}

TEST(a_sample_that_is_all_padding_attends_to_nothing)
{
    wk_tensor x[INPUTS];
    random_layer(x);
    x[BIAS_K] = x[BIAS_V] = WK_NONE;
    chosen.key_padding_mask = as_dtype(wk_ones(SIZES(BATCH, KEYS), NULL), WK_BOOL);
    for (chosen.need_weights = 0; chosen.need_weights < 2; chosen.need_weights++)
        assert_same(layer(x), wk_mul(x[QUERY], wk_real(0)));
}

TEST(the_layer_names_what_disagrees)
{
    wk_tensor x[INPUTS], out;
    random_layer(x);
    chosen.key_padding_mask = signed_values(KEYS, BATCH);
    assert_error(call_layer(x, &out), WK_ERROR_SHAPE,
                 "key_padding_mask has shape [5, 3], but it must have shape [3, 5]");
    chosen.batch_first = true;
    assert_error(call_layer(x, &out), WK_ERROR_SHAPE, "mind batch_first");
    x[BIAS_V] = WK_NONE;
    assert_error(call_layer(x, &out), WK_ERROR_VALUE, "both bias_k and bias_v");
}
