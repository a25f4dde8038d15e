/* New tensors with given values. */
#include <math.h>

#include "ops/op.h"
#include "tensor/fused_order.h"

static Tensor *filled(Tensor *out, Tensor *fill_value)
{
    check_number(fill_value, out->dtype, "fill_value");
    tensor_copy(out, fill_value);
    return out;
}

Tensor *op_empty(Ints size, DType dtype, Device *device)
{
    return tensor_new(size, dtype ? dtype : default_dtype, device ? device : &cpu_device);
}

Tensor *op_full(Ints size, Tensor *fill_value, DType dtype, Device *device)
{
    dtype = dtype ? dtype : result_type(TENSORS(fill_value));
    return filled(op_empty(size, dtype, device), fill_value);
}

Tensor *op_zeros(Ints size, DType dtype, Device *device)
{
    return op_full(size, real(0), dtype, device);
}

Tensor *op_ones(Ints size, DType dtype, Device *device)
{
    return op_full(size, real(1), dtype, device);
}

Tensor *op_empty_like(Tensor *input, DType dtype, Device *device)
{
    return tensor_new_like(input, dtype ? dtype : input->dtype, device ? device : device_of(input));
}

Tensor *op_full_like(Tensor *input, Tensor *fill_value, DType dtype, Device *device)
{
    return filled(op_empty_like(input, dtype, device), fill_value);
}

Tensor *op_zeros_like(Tensor *input, DType dtype, Device *device)
{
    return op_full_like(input, integer(0), dtype, device);
}

Tensor *op_ones_like(Tensor *input, DType dtype, Device *device)
{
    return op_full_like(input, integer(1), dtype, device);
}

Tensor *op_new_empty(Tensor *input, Ints size, DType dtype, Device *device)
{
    return tensor_new(size, dtype ? dtype : input->dtype, device ? device : device_of(input));
}

Tensor *op_new_full(Tensor *input, Ints size, Tensor *fill_value, DType dtype, Device *device)
{
    return filled(op_new_empty(input, size, dtype, device), fill_value);
}

Tensor *op_new_zeros(Tensor *input, Ints size, DType dtype, Device *device)
{
    return op_new_full(input, size, integer(0), dtype, device);
}

Tensor *op_new_ones(Tensor *input, Ints size, DType dtype, Device *device)
{
    return op_new_full(input, size, integer(1), dtype, device);
}

Tensor *op_eye(int64_t n, MaybeInt m, DType dtype, Device *device)
{
    int64_t columns = m.is_present ? m.value : n;
    Tensor *out = op_zeros(INTS(n, columns), dtype, device);
    if (!failed() && out->numel > 0)
        run_copy(tensor_view(out, INTS(min_int(n, columns)), (int64_t[]){columns + 1}, 0),
                 integer(1));
    return out;
}

/* Ranges are worked out in float64 and then rounded, except on a device that lacks it. */
static DType range_arithmetic(const Tensor *out)
{
    return device_of(out)->lacks_float64 && out->dtype != WK_FLOAT64 ? WK_FLOAT32 : WK_FLOAT64;
}

/* `value` as a plain number, cut to an integer if `is_whole`. */
static Tensor *range_number(Tensor *value, bool is_whole, const char *name)
{
    check_number(value, is_whole ? WK_INT64 : WK_FLOAT64, name);
    return is_whole ? integer(tensor_item_integer(value)) : real(tensor_item(value));
}

static void check_range_dtype(DType dtype)
{
    if (dtype == WK_BOOL)
        fail(WK_ERROR_TYPE, "a range cannot be bool; use a number type");
}

/* How many steps lie before `end`, exactly if all three are integers. */
static int64_t range_count(Tensor *start, Tensor *end, Tensor *step)
{
    double first = tensor_item(start), last = tensor_item(end), stride = tensor_item(step);
    if (!isfinite(first) || !isfinite(last) ||
        !(stride > 0 ? last >= first : stride < 0 && last <= first))
        return fail(WK_ERROR_VALUE,
                    "steps of %g do not lead from %g to %g; give finite bounds, and a step that is "
                    "not 0 and has the sign of end - start",
                    stride, first, last);
    double count = ceil((last - first) / stride);
    if (!(count < 0x1p62))
        return fail(WK_ERROR_VALUE, "%g to %g in steps of %g is too many values; use a larger step",
                    first, last, stride);
    if (dtype_is_float(result_type(TENSORS(start, end, step))))
        return (int64_t)count;
    int64_t low = tensor_item_integer(stride > 0 ? start : end);
    int64_t high = tensor_item_integer(stride > 0 ? end : start);
    uint64_t length = (uint64_t)tensor_item_integer(step);
    length = stride > 0 ? length : -length;
    return high > low ? (int64_t)(((uint64_t)high - (uint64_t)low - 1) / length + 1) : 0;
}

static Tensor *cut_to_integer(Tensor *value, const char *name)
{
    Tensor *whole = range_number(value, true, name);
    if (tensor_item(whole) != tensor_item(value) && !failed())
        host_warn("arange: %s is %g but the dtype is an integer one, so it is cut to %g; to round "
                  "each value instead, convert a floating-point range",
                  name, tensor_item(value), tensor_item(whole));
    return whole;
}

Tensor *op_arange(Tensor *start, Tensor *end, Tensor *step, DType dtype, Device *device)
{
    step = step ? step : integer(1);
    bool is_whole = !dtype_is_float(start->dtype) && !dtype_is_float(step->dtype);
    if (!dtype)
        dtype = is_whole && !dtype_is_float(end->dtype) ? WK_INT64 : default_dtype;
    check_range_dtype(dtype);
    start = range_number(start, is_whole, "start");
    step = range_number(step, is_whole, "step");
    end = range_number(end, !dtype_is_float(end->dtype), "end");
    int64_t count = range_count(start, end, step);
    Tensor *out = op_empty(INTS(count), dtype, device);
    if (!is_whole && !dtype_is_float(dtype)) {
        start = cut_to_integer(start, "start");
        step = cut_to_integer(step, "step");
        is_whole = true;
    }
    run_range(is_whole ? WK_INT64 : range_arithmetic(out), out, 0, start, step);
    return out;
}

Tensor *op_arange_to(Tensor *end, Tensor *step, DType dtype, Device *device)
{
    return op_arange(integer(0), end, step, dtype, device);
}

/* Fills `out`, and returns it. Each half is counted from its own end, so both ends are exact. */
static Tensor *space_evenly(Tensor *out, Tensor *start, Tensor *end, bool is_whole)
{
    start = real(tensor_item(range_number(start, is_whole, "start")));
    end = real(tensor_item(range_number(end, is_whole, "end")));
    int64_t last = out->numel - 1;
    Tensor *step = real(last > 0 ? (tensor_item(end) - tensor_item(start)) / (double)last : 0);
    int64_t rising = ceil_div(max_int(last, 1), 2) * (last >= 0), falling = out->numel - rising;
    run_range(range_arithmetic(out), op_narrow(out, 0, 0, rising), 0, start, step);
    run_range(range_arithmetic(out), op_narrow(out, 0, rising, falling), 1 - falling, end, step);
    return out;
}

Tensor *op_linspace(Tensor *start, Tensor *end, int64_t steps, DType dtype, Device *device)
{
    Tensor *out = op_empty(INTS(steps), dtype, device);
    check_range_dtype(out->dtype);
    return space_evenly(out, start, end, !dtype_is_float(out->dtype));
}

Tensor *op_logspace(Tensor *start, Tensor *end, int64_t steps, double base, DType dtype,
                    Device *device)
{
    Tensor *out = op_empty(INTS(steps), dtype, device);
    check_range_dtype(out->dtype);
    Tensor *powers = op_empty(INTS(steps), range_arithmetic(out), device);
    run_copy(out,
             op_pow(real(base), space_evenly(powers, start, end, !dtype_is_float(out->dtype))));
    return out;
}
