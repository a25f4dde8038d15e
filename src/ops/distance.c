/* Distances between vectors, and the losses that rank by them. */
#include "ops/loss.h"

Tensor *op_normalize(Tensor *input, double p, Ints dim, double eps)
{
    check_float(input, "input");
    Tensor *wide = widened(input);
    Tensor *length = op_clamp_min(op_vector_norm(wide, p, dim, true, 0), real(eps));
    return cast(divide(wide, length), input->dtype);
}

Tensor *op_cosine_similarity(Tensor *x1, Tensor *x2, int64_t dim, double eps)
{
    if (!(eps >= 0))
        return fail_tensor(WK_ERROR_VALUE, "eps is %g, but it cannot be negative", eps);
    Shape shape = shape_from(shape_of(x1));
    shape_broadcast(&shape, shape_of(x2));
    Tensor *first =
        op_normalize(op_expand(widened_to_float(x1), shape_ints(&shape)), 2, INTS(dim), eps);
    Tensor *second =
        op_normalize(op_expand(widened_to_float(x2), shape_ints(&shape)), 2, INTS(dim), eps);
    return cast(op_sum(mul(first, second), INTS(dim), false, 0),
                dtype_as_float(result_type(TENSORS(x1, x2))));
}

Tensor *op_pairwise_distance(Tensor *x1, Tensor *x2, double p, double eps, bool keepdim)
{
    return op_vector_norm(add(sub(x1, x2), real(eps)), p, INTS(-1), keepdim, 0);
}

/* Broadcasting [n] against [n, 1] would silently compare every pair. */
static void check_same_rank(const Tensor *a, const Tensor *b, const Tensor *c)
{
    if (a->ndim != b->ndim || a->ndim != c->ndim)
        fail(WK_ERROR_SHAPE,
             "the tensors have shapes %s, %s and %s, but they must have equally many dimensions",
             SHAPE_TEXT(a), SHAPE_TEXT(b), SHAPE_TEXT(c));
}

static Tensor *hinge(Tensor *excess, double margin)
{
    return op_clamp_min(add(excess, real(margin)), integer(0));
}

Tensor *op_margin_ranking_loss(Tensor *input1, Tensor *input2, Tensor *target, double margin,
                               int reduction)
{
    check_same_rank(input1, input2, target);
    return reduce_loss(hinge(mul(target, sub(input2, input1)), margin), reduction);
}

/* With PyTorch's epsilon, a float, which keeps the cosine of a zero vector finite. */
static Tensor *squared_length(Tensor *vectors)
{
    return add(op_sum(op_square(vectors), INTS(-1), false, 0), real(1e-12F));
}

Tensor *op_cosine_embedding_loss(Tensor *input1, Tensor *input2, Tensor *target, double margin,
                                 int reduction)
{
    check_ndim(target, 0, 1, "target");
    check_ndim(input1, target->ndim + 1, target->ndim + 1, "input1");
    check_ndim(input2, target->ndim + 1, target->ndim + 1, "input2");
    Tensor *first = widened_to_float(input1), *second = widened_to_float(input2);
    Tensor *lengths = op_sqrt(mul(squared_length(first), squared_length(second)));
    Tensor *cosine = cast(divide(op_sum(mul(first, second), INTS(-1), false, 0), lengths),
                          dtype_as_float(result_type(TENSORS(input1, input2))));
    Tensor *unlike = keep_where(op_eq(target, integer(-1)), hinge(cosine, -margin));
    return reduce_loss(op_where(op_eq(target, integer(1)), sub(integer(1), cosine), unlike),
                       reduction);
}

Tensor *op_triplet_margin_loss(Tensor *anchor, Tensor *positive, Tensor *negative, double margin,
                               double p, double eps, bool swap, int reduction)
{
    if (!(margin > 0))
        return fail_tensor(WK_ERROR_VALUE, "margin is %g, but it must be positive", margin);
    check_same_rank(anchor, positive, negative);
    Tensor *near = op_pairwise_distance(anchor, positive, p, eps, false);
    Tensor *far = op_pairwise_distance(anchor, negative, p, eps, false);
    if (swap)
        far = op_minimum(far, op_pairwise_distance(positive, negative, p, eps, false));
    return reduce_loss(hinge(sub(near, far), margin), reduction);
}
