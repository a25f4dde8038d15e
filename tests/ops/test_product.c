/* Matrix products and the linear layer's. */
#include "support/tensors.h"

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

static wk_tensor matmul(const wk_tensor *x)
{
    return wk_matmul(x[0], x[1]);
}

static wk_tensor layer_and_loss(const wk_tensor *x)
{
    WK_OPTIONS(wk_linear, options);
    options.bias = x[2];
    return wk_mse_loss(wk_relu(wk_linear(x[0], x[1], &options)), x[3], NULL);
}

static wk_tensor some(Ints shape)
{
    return random_values(WK_FLOAT64, shape, -1, 1);
}

TEST(product_gradients)
{
    assert_gradients(matmul, some(INTS(2, 1, 3, 4)), some(INTS(3, 4, 2)));
    assert_gradients(matmul, some(INTS(2, 3, 4)), some(INTS(4)));
    assert_gradients(matmul, some(INTS(4)), some(INTS(3, 4, 2)));
    assert_gradients(layer_and_loss, some(INTS(2, 3, 4)), some(INTS(5, 4)), some(INTS(5)),
                     some(INTS(2, 3, 5)));
}
