/* Running sums, products and extremes, and differences. */
#include "ops/reduce.h"
#include "tensor/fused_order.h"

static Tensor *scan(const char *name, Reduction reduction, BackwardFunction *backward,
                    Tensor *input, int64_t dim, DType dtype)
{
    int along = dim_wrap(dim, input->ndim);
    input = cast(input, dtype);
    Tensor *out = tensor_new(shape_of(input), total_dtype(input, dtype), device_of(input));
    run_scan(reduction, out, input, along);
    return RECORD(name, backward, TENSORS(out), TENSORS(input),
                  TENSORS(reduction == REDUCE_PRODUCT ? input : NULL), WITH_SETTINGS(along));
}

static void cumsum_backward(const Backward *step)
{
    int dim = *(const int *)step->settings;
    step->input_grads[0] = op_flip(op_cumsum(op_flip(step->grad, INTS(dim)), dim, 0), INTS(dim));
}

Tensor *op_cumsum(Tensor *input, int64_t dim, DType dtype)
{
    return scan("cumsum", REDUCE_SUM, cumsum_backward, input, dim, dtype);
}

static Tensor *first(Tensor *input, int dim, int64_t count)
{
    return op_slice(input, dim, NO_INT, SOME_INT(count), 1);
}

static Tensor *without_first(Tensor *input, int dim, int64_t count)
{
    return op_slice(input, dim, SOME_INT(count), NO_INT, 1);
}

Tensor *products_before(Tensor *input, int dim)
{
    Tensor *one = op_ones_like(first(input, dim, 1), 0, NULL);
    return op_cumprod(op_cat(TENSORS(one, first(input, dim, -1)), dim), dim, 0);
}

/* An element's gradient is the product before it times sums[i] = grad[i] + input[i + 1] *
 * sums[i + 1]. Each round doubles how far those sums reach. Nothing is divided, so derivatives of
 * every order are right at zeros. */
static void cumprod_backward(const Backward *step)
{
    int dim = *(const int *)step->settings;
    Tensor *input = widened(step->saved[0]), *sums = widened(step->grad);
    int64_t size = size_of(input, dim);
    if (size <= 1) {
        step->input_grads[0] = sums;
        return;
    }
    Tensor *links = without_first(input, dim, 1);
    for (int64_t reach = 1; reach < size && !failed(); reach *= 2) {
        Tensor *near = first(sums, dim, -reach), *far = without_first(sums, dim, reach);
        Tensor *finished = without_first(sums, dim, -reach);
        sums = op_cat(TENSORS(op_addcmul(near, links, far, NULL), finished), dim);
        links = mul(first(links, dim, -reach), without_first(links, dim, reach));
    }
    step->input_grads[0] = mul(products_before(input, dim), sums);
}

Tensor *op_cumprod(Tensor *input, int64_t dim, DType dtype)
{
    return scan("cumprod", REDUCE_PRODUCT, cumprod_backward, input, dim, dtype);
}

/* The running maximum or minimum, unrecorded. Each round doubles how far back it looks. */
static Tensor *running(Formula formula, Tensor *input, int dim)
{
    Tensor *out = tensor_duplicate(input);
    int64_t mark = temporaries_mark();
    for (int64_t reach = 1; reach < size_of(input, dim) && !failed(); reach *= 2) {
        Tensor *later = without_first(out, dim, reach);
        run_map(formula, out->dtype, later, TENSORS(later, first(out, dim, -reach)));
        temporaries_release(mark);
    }
    return out;
}

static Tensor *plain_leaders(Formula formula, Tensor *input, int along)
{
    int64_t strides[MAX_DIMS] = {0};
    strides[along] = 1;
    Tensor *positions = tensor_view(tensor_positions(size_of(input, along), device_of(input)),
                                    shape_of(input), strides, 0);
    Tensor *leads = op_logical_or(op_eq(input, running(formula, input, along)), op_isnan(input));
    return running(FORMULA_MAXIMUM, keep_where(leads, positions), along);
}

static Results running_extreme(Formula formula, Tensor *input, int64_t dim)
{
    int along = dim_wrap(dim, input->ndim);
    Tensor *indices = run_order(ORDER_LEADERS, formula == FORMULA_MINIMUM, size_of(input, along),
                                along, input, NULL);
    indices = indices ? indices : plain_leaders(formula, input, along);
    return RESULTS(op_gather(input, along, indices), indices);
}

Results op_cummax(Tensor *input, int64_t dim)
{
    return running_extreme(FORMULA_MAXIMUM, input, dim);
}

Results op_cummin(Tensor *input, int64_t dim)
{
    return running_extreme(FORMULA_MINIMUM, input, dim);
}

Tensor *op_diff(Tensor *input, int64_t n, int64_t dim, Tensor *prepend, Tensor *append)
{
    check_ndim(input, 1, MAX_DIMS, "input");
    int along = dim_wrap(dim, input->ndim);
    if (n < 0)
        return fail_tensor(WK_ERROR_VALUE, "n is %" PRId64 ", but it must be 0 or more", n);
    if (n == 0)
        return op_clone(input);
    if (prepend)
        input = op_cat(TENSORS(prepend, input), along);
    if (append)
        input = op_cat(TENSORS(input, append), along);
    int64_t mark = temporaries_mark();
    int64_t rounds = min_int(n, max_int(size_of(input, along), 1));
    for (; rounds > 0 && !call_interrupted(); rounds--) {
        Tensor *earlier = first(input, along, -1), *later = without_first(input, along, 1);
        input = input->dtype == WK_BOOL ? op_logical_xor(later, earlier) : sub(later, earlier);
        input = temporaries_release_except(mark, input);
    }
    return input;
}
