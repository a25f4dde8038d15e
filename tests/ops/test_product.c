/* Matrix products and the linear layer's. */
#include "calls.h"

TEST(matmul_takes_vectors_matrices_and_batches)
{
    wk_tensor matrix = floats(INTS(2, 3), 1, 2, 3, 4, 5, 6), vector = floats(INTS(3), 1, 0, -1);
    assert_same(wk_matmul(matrix, vector), floats(INTS(2), -2, -2));
    assert_same(wk_matmul(vector, vector), floats(EMPTY_INTS, 2));
    assert_same(wk_matmul(wk_view(matrix, SIZES(2, 1, 3)), wk_transpose(matrix, 0, 1)),
                floats(INTS(2, 1, 2), 14, 32, 32, 77));
    assert_same(wk_matmul(wk_zeros(SIZES(2, 0), NULL), wk_zeros(SIZES(0, 1), NULL)),
                floats(INTS(2, 1), 0, 0));
    assert_failed(wk_matmul(matrix, matrix), WK_ERROR_SHAPE, "3 columns but the second 2 rows");
}

TEST(linear_names_the_sizes_that_disagree)
{
    assert_failed(wk_linear(wk_zeros(SIZES(32, 10), NULL), wk_zeros(SIZES(512, 12), NULL), NULL),
                  WK_ERROR_SHAPE,
                  "linear: input has 10 features but weight expects 12 (input [32, 10], weight "
                  "[512, 12])");
}

TEST(the_exact_products_do_not_broadcast)
{
    wk_tensor matrix = counting(2, 3), vector = counting(3), batch = counting(2, 1, 3);
    assert_same(wk_mm(matrix, wk_t(matrix)), floats(INTS(2, 2), 5, 14, 14, 50));
    assert_same(wk_bmm(batch, wk_matrix_transpose(batch)), floats(INTS(2, 1, 1), 5, 50));
    assert_same(wk_mv(matrix, vector), floats(INTS(2), 5, 14));
    assert_same(wk_dot(vector, vector), floats(EMPTY_INTS, 5));
    assert_failed(wk_mm(matrix, vector), WK_ERROR_SHAPE, "2 and 2 dimensions");
    assert_failed(wk_dot(bools(INTS(1), 1), bools(INTS(1), 1)), WK_ERROR_UNSUPPORTED, "bool");
    assert_failed(wk_bmm(batch, counting(1, 3, 2)), WK_ERROR_SHAPE, "one batch size");
    assert_failed(wk_dot(vector, as_dtype(vector, WK_INT64)), WK_ERROR_TYPE, "the second is int64");
}

TEST(a_beta_of_zero_ignores_nan)
{
    wk_tensor matrix = counting(2, 3), sums = floats(INTS(2), 1, NAN);
    assert_same(wk_addmm(sums, matrix, wk_t(matrix), NULL), floats(INTS(2, 2), 6, NAN, 15, NAN));
    assert_ok(wk_addmv_(sums, matrix, counting(3), WITH(wk_addmv, wk_integer(0), wk_real(0.5))));
    assert_same(sums, floats(INTS(2), 2.5, 7));
    assert_failed(wk_addmm(matrix, matrix, wk_t(matrix), NULL), WK_ERROR_SHAPE,
                  "broadcast to the product's, [2, 2]");
}

FUNCTION(matmul, wk_matmul(x[0], x[1]))
FUNCTION(baddbmm, wk_baddbmm(x[0], x[1], x[2], WITH(wk_baddbmm, wk_real(0.3), wk_real(-2))))
FUNCTION(addmv, wk_addmv(x[0], x[1], x[2], NULL))

static wk_tensor layer_and_loss(const wk_tensor *x)
{
    WK_OPTIONS(wk_linear, options);
    options.bias = x[2];
    return wk_mse_loss(wk_relu(wk_linear(x[0], x[1], &options)), x[3], NULL);
}

TEST(product_gradients)
{
    assert_gradients(matmul, signed_values(2, 1, 3, 4), signed_values(3, 4, 2));
    assert_gradients(matmul, signed_values(2, 3, 4), signed_values(4));
    assert_gradients(matmul, signed_values(4), signed_values(3, 4, 2));
    assert_gradients(baddbmm, signed_values(4), signed_values(2, 1, 3), signed_values(2, 3, 4));
    assert_gradients(addmv, signed_values(2), signed_values(2, 3), signed_values(3));
    assert_gradients(layer_and_loss, signed_values(2, 3, 4), signed_values(5, 4), signed_values(5),
                     signed_values(2, 3, 5));
}
