/* Initialisers. They write through the primitives, so autograd never sees them. */
#include <math.h>

#include "nn/nn_gen.h"
#include "ops/op.h"

double op_init_calculate_gain(int nonlinearity, MaybeReal param)
{
    double slope = param.is_present ? param.value : 0.01;
    switch (nonlinearity) {
    case WK_NONLINEARITY_TANH:
        return 5.0 / 3;
    case WK_NONLINEARITY_RELU:
        return sqrt(2);
    case WK_NONLINEARITY_LEAKY_RELU:
        return sqrt(2 / (1 + slope * slope));
    case WK_NONLINEARITY_SELU:
        return 0.75;
    default:
        return 1;
    }
}

Tensor *op_init_uniform_(Tensor *tensor, double a, double b, Generator *generator)
{
    if (check_float(tensor, "tensor") &&
        !(a <= b && fmax(fmax(-a, b), b - a) <= dtype_largest(tensor->dtype)))
        fail(WK_ERROR_VALUE, "cannot draw from [%g, %g); the bounds must be in order and fit %s", a,
             b, DTYPE_TEXT(tensor));
    run_random(DRAW_UNIFORM, tensor, generator, real(a), real(b));
    return tensor;
}

Tensor *op_init_normal_(Tensor *tensor, double mean, double std, Generator *generator)
{
    check_float(tensor, "tensor");
    if (!(std >= 0))
        fail(WK_ERROR_VALUE, "the standard deviation is %g, but it must be at least 0", std);
    run_random(DRAW_NORMAL, tensor, generator, real(mean), real(std));
    return tensor;
}

/* Draws candidates for the standard normal distribution within [low, high], and returns which to
 * reject. Where few normal draws would land inside, uniform ones are thinned to the density. */
static Tensor *propose(Tensor *candidates, double low, double high, Generator *generator)
{
    if (erf(high / sqrt(2)) - erf(low / sqrt(2)) > 0.6) {
        op_init_normal_(candidates, 0, 1, generator);
        return add(op_lt(candidates, real(low)), op_gt(candidates, real(high)));
    }
    double peak = fmin(fmax(0, low), high);
    double reach = hypot(peak, 6.5); /* beyond it the density is under 1e-9 of the peak's */
    op_init_uniform_(candidates, fmax(low, -reach), fmin(high, reach), generator);
    Tensor *drop = mul(sub(candidates, real(peak)), add(candidates, real(peak)));
    Tensor *chances = tensor_new_as(candidates, shape_of(candidates));
    return op_gt(op_init_uniform_(chances, 0, 1, generator), op_exp(scale(drop, -0.5)));
}

Tensor *op_init_trunc_normal_(Tensor *tensor, double mean, double std, double a, double b,
                              Generator *generator)
{
    check_float(tensor, "tensor");
    tensor_check_writable(tensor);
    if (!(std > 0 && isfinite(std) && isfinite(mean) && a <= b))
        fail(WK_ERROR_VALUE,
             "mean is %g, std is %g and the bounds are [%g, %g]; mean and std must be finite, std "
             "above 0, and the bounds in order",
             mean, std, a, b);
    DType dtype = dtype_for_arithmetic(tensor->dtype);
    Tensor *values = tensor_new(shape_of(tensor), dtype, device_of(tensor));
    Tensor *candidates = tensor_new_as(values, shape_of(values));
    Tensor *missing = tensor_full(shape_of(tensor), WK_BOOL, device_of(tensor), boolean(true));
    int64_t mark = temporaries_mark();
    do {
        temporaries_release(mark);
        Tensor *rejected = propose(candidates, (a - mean) / std, (b - mean) / std, generator);
        run_map(FORMULA_WHERE, dtype, values, TENSORS(missing, candidates, values));
        run_map(FORMULA_LOGICAL_AND, WK_BOOL, missing, TENSORS(missing, rejected));
    } while (tensor_item(op_sum(missing, NO_INTS, false, 0)) > 0 && !call_interrupted());
    run_map(FORMULA_ADD_SCALED, dtype, values, TENSORS(real(mean), values, real(std)));
    run_map(FORMULA_CLAMP, dtype, tensor, TENSORS(values, real(a), real(b)));
    return tensor;
}

Tensor *op_init_constant_(Tensor *tensor, Tensor *val)
{
    check_number(val, tensor->dtype, "val");
    tensor_copy(tensor, val);
    return tensor;
}

Tensor *op_init_ones_(Tensor *tensor)
{
    return op_init_constant_(tensor, integer(1));
}

Tensor *op_init_zeros_(Tensor *tensor)
{
    return op_init_constant_(tensor, integer(0));
}

Tensor *op_init_eye_(Tensor *tensor)
{
    check_ndim(tensor, 2, 2, "tensor");
    Tensor *rows = tensor_positions(size_of(tensor, 0), device_of(tensor));
    Tensor *columns = tensor_positions(size_of(tensor, 1), device_of(tensor));
    run_map(FORMULA_EQ, WK_INT64, tensor, TENSORS(op_unsqueeze(rows, 1), columns));
    return tensor;
}

/* How many inputs reach one output of a weight [outputs, inputs, kernel...], or the reverse. */
static double fan(const Tensor *weight, int mode)
{
    if (weight->ndim < 2)
        fail(WK_ERROR_VALUE,
             "a tensor of shape %s has no fan in and fan out, which need at least 2 dimensions",
             SHAPE_TEXT(weight));
    int64_t others = size_of(weight, mode == WK_FAN_MODE_FAN_IN ? 0 : 1);
    return weight->numel > 0 ? (double)weight->numel / (double)others : 1;
}

static double xavier_std(const Tensor *weight, double gain)
{
    return gain * sqrt(2 / (fan(weight, WK_FAN_MODE_FAN_IN) + fan(weight, WK_FAN_MODE_FAN_OUT)));
}

static double kaiming_std(const Tensor *weight, double slope, int mode, int nonlinearity)
{
    return op_init_calculate_gain(nonlinearity, SOME_REAL(slope)) / sqrt(fan(weight, mode));
}

static Tensor *uniform_with_std(Tensor *tensor, double std, Generator *generator)
{
    return op_init_uniform_(tensor, -sqrt(3) * std, sqrt(3) * std, generator);
}

Tensor *op_init_xavier_uniform_(Tensor *tensor, double gain, Generator *generator)
{
    return uniform_with_std(tensor, xavier_std(tensor, gain), generator);
}

Tensor *op_init_xavier_normal_(Tensor *tensor, double gain, Generator *generator)
{
    return op_init_normal_(tensor, 0, xavier_std(tensor, gain), generator);
}

Tensor *op_init_kaiming_uniform_(Tensor *tensor, double a, int mode, int nonlinearity,
                                 Generator *generator)
{
    return uniform_with_std(tensor, kaiming_std(tensor, a, mode, nonlinearity), generator);
}

Tensor *op_init_kaiming_normal_(Tensor *tensor, double a, int mode, int nonlinearity,
                                Generator *generator)
{
    return op_init_normal_(tensor, 0, kaiming_std(tensor, a, mode, nonlinearity), generator);
}

/* Takes from `count` rows of `matrix`, starting at `first`, their parts along the rows above. */
static Tensor *project_out(Tensor *matrix, int64_t first, int64_t count)
{
    Tensor *basis = op_narrow(matrix, 0, 0, first), *rows = op_narrow(matrix, 0, first, count);
    return op_sub_(rows, op_matmul(op_linear(rows, basis, NULL), basis), NULL);
}

/* Gram-Schmidt, a block of rows at a time. A second pass removes the first's rounding errors. */
static void orthonormalize_rows(Tensor *matrix)
{
    enum { BLOCK = 32, PASSES = 2 };
    int64_t rows = size_of(matrix, 0), mark = temporaries_mark();
    for (int64_t first = 0; first < rows && !call_interrupted(); first += BLOCK) {
        for (int pass = 0; pass < PASSES; pass++) {
            Tensor *block = project_out(matrix, first, min_int(BLOCK, rows - first));
            for (int64_t at = 0; at < size_of(block, 0); at++) {
                Tensor *row = project_out(block, at, 1);
                op_mul_(row, op_rsqrt(op_sum(op_square(row), NO_INTS, false, 0)));
            }
            temporaries_release(mark);
        }
    }
}

Tensor *op_init_orthogonal_(Tensor *tensor, double gain, Generator *generator)
{
    if (tensor->ndim < 2)
        fail(WK_ERROR_VALUE, "tensor has shape %s, but it must have at least 2 dimensions",
             SHAPE_TEXT(tensor));
    if (!check_float(tensor, "tensor") || !tensor_check_writable(tensor) || tensor->numel == 0)
        return tensor;
    int64_t rows = tensor->shape[0], columns = tensor->numel / rows;
    Tensor *matrix = tensor_new(INTS(min_int(rows, columns), max_int(rows, columns)),
                                dtype_for_arithmetic(tensor->dtype), &cpu_device);
    orthonormalize_rows(op_init_normal_(matrix, 0, 1, generator));
    matrix = scale(rows > columns ? op_transpose(matrix, 0, 1) : matrix, gain);
    tensor_copy(tensor, op_reshape(matrix, shape_of(tensor)));
    return tensor;
}
