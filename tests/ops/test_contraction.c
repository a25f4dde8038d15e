/* einsum and tensordot, and products and distances of pairs. */
#include "calls.h"

#define einsum(equation, ...) wk_einsum(equation, HANDLES(__VA_ARGS__))

TEST(einsum_matches_its_defining_sum)
{
    wk_tensor a = signed_values(2, 3, 4, 3), b = signed_values(5, 1, 4), c = signed_values(2, 5, 6);
    Array x = array_of(a), y = array_of(b), z = array_of(c), expected = array_new(INTS(5, 2));
    Array all = array_new(INTS(2, 3, 4, 5, 6));
    for (int64_t n = 0; n < all.count; n++) {
        int64_t i = array_position(&all, n, 0), j = array_position(&all, n, 1);
        int64_t k = array_position(&all, n, 2), l = array_position(&all, n, 3);
        AT(expected, l, i) += AT(x, i, j, k, j) * AT(y, l, 0, k) * AT(z, i, l, n % 6);
    }
    assert_array(einsum("ijkj, ljk, ilM -> li", a, b, c), expected);
}

TEST(einsum_infers_its_output_and_broadcasts_ellipses)
{
    wk_tensor x = counting(2, 3), batch = counting(2, 1, 3, 4), other = counting(5, 4, 2);
    assert_same(einsum("ji", x), wk_t(x));
    assert_same(einsum("aB", x), wk_t(x));
    assert_same(einsum("ii", counting(2, 2)), floats(EMPTY_INTS, 3));
    assert_same(einsum("i...->...", x), floats(INTS(3), 3, 5, 7));
    assert_same(einsum("...i->i", x), floats(INTS(3), 3, 5, 7));
    assert_same(einsum("...ij,...jk", batch, other), wk_matmul(batch, other));
    assert_same(einsum(",i", floats(EMPTY_INTS, 2), counting(2)), floats(INTS(2), 0, 2));
    assert_same(einsum("ij,jk", counting(1, 0), counting(0, 2)), floats(INTS(1, 2), 0, 0));
}

TEST(einsum_says_what_is_wrong_with_an_equation)
{
    wk_tensor x = counting(2, 3);
    assert_failed(einsum("i1", x), WK_ERROR_VALUE, "at offset 1");
    assert_failed(einsum("...i...", x), WK_ERROR_VALUE, "at offset 4");
    assert_failed(einsum("ij-", x), WK_ERROR_VALUE, "at offset 2");
    assert_failed(einsum("ij,jk", x), WK_ERROR_VALUE, "each of the 1 operands");
    assert_failed(einsum("ij->i", x, x), WK_ERROR_VALUE, "each of the 2 operands");
    assert_failed(einsum("ijk...", x), WK_ERROR_SHAPE, "3 labels for operand 0");
    assert_failed(einsum("ij->k", x), WK_ERROR_VALUE, "the label k");
    assert_failed(einsum("ij->ii", x), WK_ERROR_VALUE, "the label i");
    assert_failed(einsum("ij->i,j", x), WK_ERROR_VALUE, "just one group");
    assert_failed(einsum("ii", x), WK_ERROR_SHAPE, "the label i is repeated");
    assert_failed(einsum("ij,jk", x, x), WK_ERROR_SHAPE, "dimension 0 of operand 1");
}

TEST(tensordot_inner_and_bilinear)
{
    wk_tensor a = counting(2, 3, 4), b = counting(3, 4, 5), x = counting(6, 3), y = counting(6, 4);
    assert_same(wk_tensordot(a, b, NULL), einsum("ijk,jkl", a, b));
    assert_same(wk_tensordot_along(a, b, SIZES(-1), SIZES(1)), einsum("ijk,lkm", a, b));
    assert_same(wk_inner(a, y), wk_matmul(a, wk_t(y)));
    assert_same(
        wk_bilinear(counting(3), floats(INTS(4), 1, 0, 0, 0), a, WITH(wk_bilinear, counting(2))),
        floats(INTS(2), 20, 57));
    assert_failed(wk_tensordot(a, a, NULL), WK_ERROR_SHAPE, "sizes must match");
    assert_failed(wk_tensordot(a, b, WITH(wk_tensordot, 4)), WK_ERROR_VALUE, "dims is 4");
    assert_failed(wk_inner(a, counting(1)), WK_ERROR_SHAPE, "end in the same size");
    assert_failed(wk_bilinear(y, x, a, NULL), WK_ERROR_SHAPE, "weight has shape [2, 3, 4]");
}

TEST(bilinear_takes_one_dtype)
{
    wk_tensor x = counting(3), y = counting(4), weight = counting(2, 3, 4);
    assert_failed(wk_bilinear(x, as_dtype(y, WK_FLOAT64), weight, NULL), WK_ERROR_TYPE,
                  "input2 is float64");
    assert_failed(wk_bilinear(x, y, as_dtype(weight, WK_FLOAT64), NULL), WK_ERROR_TYPE,
                  "weight is float64");
    assert_failed(wk_bilinear(x, y, weight, WITH(wk_bilinear, signed_values(2))), WK_ERROR_TYPE,
                  "bias is float64");
}

TEST(outer_kron_and_cross)
{
    wk_tensor pair = floats(INTS(2), 1, 10);
    assert_same(wk_outer(pair, counting(3)), floats(INTS(2, 3), 0, 1, 2, 0, 10, 20));
    assert_same(wk_kron(pair, counting(2, 2)), floats(INTS(2, 4), 0, 1, 0, 10, 2, 3, 20, 30));
    assert_same(wk_cross(floats(INTS(1, 3), 1, 2, 3), floats(INTS(1, 3), 4, 5, 7), NULL),
                floats(INTS(1, 3), -1, 5, -3));
    assert_failed(wk_outer(pair, counting(2, 2)), WK_ERROR_SHAPE, "vec2 has shape [2, 2]");
    assert_failed(wk_cross(pair, pair, NULL), WK_ERROR_SHAPE, "size 3");
    assert_failed(wk_cross(counting(3), signed_values(3), NULL), WK_ERROR_TYPE, "other is float64");
}

TEST(cdist_has_no_gradient_where_points_coincide)
{
    wk_tensor from = tracked(floats(INTS(1, 2), 1, 1)), to = floats(INTS(2, 2), 1, 1, 4, 5);
    for (wk_distance_method method = 0; method < 3; method++) {
        wk_tensor distances = wk_cdist(from, to, WITH(wk_cdist, 2, method));
        assert_same(distances, floats(INTS(1, 2), 0, 5));
        assert_close(gradient_of(distances, from), floats(INTS(1, 2), -0.6, -0.8), 1e-6);
    }
    assert_same(wk_cdist(from, to, WITH(wk_cdist, 1)), floats(INTS(1, 2), 0, 7));
    assert_failed(wk_cdist(from, counting(2, 1), NULL), WK_ERROR_SHAPE, "equally long");
    assert_failed(wk_cdist(from, to, WITH(wk_cdist, -1)), WK_ERROR_VALUE, "p is -1");
}

FUNCTION(summed, einsum("i...i,...j->j...", x[0], x[1]))
FUNCTION(bilinear, wk_bilinear(x[0], x[1], x[2], WITH(wk_bilinear, x[3])))
FUNCTION(tensordot, wk_tensordot_along(x[0], x[1], SIZES(0), SIZES(1)))
FUNCTION(kron, wk_kron(wk_outer(x[0], x[0]), x[1]))
FUNCTION(cross, wk_cross(x[0], x[1], NULL))
FUNCTION(euclidean,
         wk_cdist(x[0], x[1], WITH(wk_cdist, 2, WK_DISTANCE_METHOD_USE_MM_FOR_EUCLID_DIST)))
FUNCTION(minkowski, wk_cdist(x[0], x[1], WITH(wk_cdist, 3)))

TEST(contraction_gradients)
{
    assert_gradients(summed, signed_values(2, 3, 2), signed_values(1, 4));
    assert_gradients(bilinear, signed_values(2, 3), signed_values(2, 4), signed_values(2, 3, 4),
                     signed_values(2));
    assert_gradients(tensordot, signed_values(3, 2), signed_values(4, 3));
    assert_gradients(kron, signed_values(2), signed_values(3));
    assert_gradients(cross, signed_values(2, 3), signed_values(1, 3));
    assert_gradients(euclidean, signed_values(2, 1, 3), signed_values(4, 3));
    assert_gradients(minkowski, signed_values(2, 1, 3), signed_values(4, 3));
}
