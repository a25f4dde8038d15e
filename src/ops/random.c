/* Random draws. */
#include <math.h>

#include "ops/search.h"
#include "tensor/fused_order.h"

/* Overwrites `input`, which may have a history. */
static Tensor *draw_into(Tensor *input, Distribution distribution, Generator *generator, Tensor *a,
                         Tensor *b)
{
    bool is_recorded = tape_begin_write(input, TENSORS(a, b));
    Tensor *out = is_recorded ? tensor_new_as(input, shape_of(input)) : input;
    run_random(distribution, out, generator, a, b);
    return is_recorded ? op_copy_(input, out) : input;
}

/* Uniform draws from [low, 1) with the shape of `like`, in at least single precision. */
static Tensor *uniform_for(const Tensor *like, double low, Generator *generator)
{
    DType dtype = like->dtype == WK_FLOAT64 ? WK_FLOAT64 : WK_FLOAT32;
    return op_uniform_(tensor_new(shape_of(like), dtype, device_of(like)), low, 1, generator);
}

static void check_continuous(const Tensor *out)
{
    if (!dtype_is_float(out->dtype))
        fail(WK_ERROR_TYPE,
             "these draws are real numbers, which %s cannot hold; use a floating-point dtype, or "
             "randint",
             DTYPE_TEXT(out));
}

Tensor *op_uniform_(Tensor *input, double from, double to, Generator *generator)
{
    check_continuous(input);
    if (!failed() &&
        !(from <= to && fmax(fmax(-from, to), to - from) <= dtype_largest(input->dtype)))
        fail(WK_ERROR_VALUE,
             "the range is from %g to %g, but it must not fall, and it and its width must fit %s",
             from, to, DTYPE_TEXT(input));
    return draw_into(input, DRAW_UNIFORM, generator, real(from), real(to));
}

Tensor *op_rand(Ints size, Generator *generator, DType dtype, Device *device)
{
    return op_uniform_(op_empty(size, dtype, device), 0, 1, generator);
}

Tensor *op_rand_like(Tensor *input, Generator *generator, DType dtype, Device *device)
{
    return op_uniform_(op_empty_like(input, dtype, device), 0, 1, generator);
}

static void check_std(double std)
{
    if (!(std >= 0))
        fail(WK_ERROR_VALUE, "std is %g, but a standard deviation must be 0 or more", std);
}

Tensor *op_normal_(Tensor *input, double mean, double std, Generator *generator)
{
    check_continuous(input);
    check_std(std);
    return draw_into(input, DRAW_NORMAL, generator, real(mean), real(std));
}

Tensor *op_normal_of_size(double mean, double std, Ints size, Generator *generator, DType dtype,
                          Device *device)
{
    return op_normal_(op_empty(size, dtype, device), mean, std, generator);
}

Tensor *op_randn(Ints size, Generator *generator, DType dtype, Device *device)
{
    return op_normal_of_size(0, 1, size, generator, dtype, device);
}

Tensor *op_randn_like(Tensor *input, Generator *generator, DType dtype, Device *device)
{
    return op_normal_(op_empty_like(input, dtype, device), 0, 1, generator);
}

Tensor *op_normal(Tensor *mean, Tensor *std, Generator *generator)
{
    std = std ? std : real(1);
    if (std->numel > 0)
        check_std(tensor_item(op_min(op_detach(std))));
    Shape shape = shape_from(shape_of(mean));
    shape_broadcast(&shape, shape_of(std));
    Tensor *out = op_randn(shape_ints(&shape), generator, result_type(TENSORS(mean, std)),
                           device_of(tensor_is_host_scalar(mean) ? std : mean));
    run_map(FORMULA_ADD_SCALED, out->dtype, out, TENSORS(mean, out, std));
    return RECORD("normal", zero_backward, TENSORS(out), TENSORS(mean, std));
}

Tensor *op_exponential_(Tensor *input, double lambd, Generator *generator)
{
    check_continuous(input);
    if (!(lambd > 0))
        fail(WK_ERROR_VALUE, "lambd is %g, but a rate must be above 0", lambd);
    tape_begin_write(input, TENSORS(NULL)); /* a refusal must come before the generator moves on */
    double half_step = input->dtype == WK_FLOAT64 ? 0x1p-54 : 0x1p-25; /* keeps the log finite */
    return op_copy_(input, scale(op_log_(uniform_for(input, half_step, generator)), -1 / lambd));
}

Tensor *op_bernoulli_(Tensor *input, Tensor *p, Generator *generator)
{
    p = p ? p : real(0.5);
    if (!p->is_number)
        check_float(p, "p");
    check_probabilities(p, "a probability");
    if (p->is_number)
        return draw_into(input, DRAW_BERNOULLI, generator, p, integer(1));
    Shape shape = shape_from(shape_of(input));
    shape_broadcast(&shape, shape_of(p));
    tape_begin_write(input, TENSORS(NULL));
    check_fits_in_place(input, shape_ints(&shape), WK_BOOL);
    return op_copy_(input, op_lt(uniform_for(input, 0, generator), p));
}

Tensor *op_bernoulli(Tensor *input, MaybeReal p, Generator *generator)
{
    Tensor *out = op_empty_like(input, 0, NULL);
    op_bernoulli_(out, p.is_present ? real(p.value) : input, generator);
    return RECORD("bernoulli", zero_backward, TENSORS(out), TENSORS(input));
}

/* The last of the integers from 0 that `dtype` holds without a gap. */
static int64_t highest_exact(DType dtype)
{
    return dtype_is_float(dtype) ? (int64_t)(2 / dtype_epsilon(dtype))
                                 : dtype_highest_integer(dtype);
}

static void check_integers_fit(int64_t lowest, int64_t highest, DType dtype)
{
    int64_t top = highest_exact(dtype);
    int64_t bottom = dtype_is_float(dtype) ? -top : dtype_lowest_integer(dtype);
    if (lowest < bottom || highest > top)
        fail(WK_ERROR_VALUE,
             "the integers from %" PRId64 " to %" PRId64 " do not fit %s, which holds %" PRId64
             " to %" PRId64 "; use a wider dtype",
             lowest, highest, dtype_name(dtype), bottom, top);
}

Tensor *op_random_(Tensor *input, int64_t from, MaybeInt to, Generator *generator)
{
    if (to.is_present && to.value <= from)
        return fail_tensor(WK_ERROR_VALUE,
                           "there is no integer from %" PRId64 " up to %" PRId64
                           ", which is left out; raise the upper bound",
                           from, to.value);
    int64_t last = to.is_present ? to.value - 1 : max_int(from, highest_exact(input->dtype));
    check_integers_fit(from, last, input->dtype);
    return draw_into(input, DRAW_INTEGER, generator, integer(from),
                     integer((int64_t)((uint64_t)last + 1)));
}

Tensor *op_random_below_(Tensor *input, int64_t to, Generator *generator)
{
    return op_random_(input, 0, SOME_INT(to), generator);
}

Tensor *op_randint(int64_t low, int64_t high, Ints size, Generator *generator, DType dtype,
                   Device *device)
{
    Tensor *out = op_empty(size, dtype ? dtype : WK_INT64, device);
    return op_random_(out, low, SOME_INT(high), generator);
}

Tensor *op_randint_below(int64_t high, Ints size, Generator *generator, DType dtype, Device *device)
{
    return op_randint(0, high, size, generator, dtype, device);
}

Tensor *op_randint_like(Tensor *input, int64_t low, int64_t high, Generator *generator, DType dtype,
                        Device *device)
{
    return op_random_(op_empty_like(input, dtype, device), low, SOME_INT(high), generator);
}

Tensor *op_randint_like_below(Tensor *input, int64_t high, Generator *generator, DType dtype,
                              Device *device)
{
    return op_randint_like(input, 0, high, generator, dtype, device);
}

/* The order of random keys, which have so many bits that a tie is too rare to matter. */
Tensor *op_randperm(int64_t n, Generator *generator, DType dtype, Device *device)
{
    if (dtype && n > 0)
        check_integers_fit(0, n - 1, dtype);
    Tensor *keys = op_random_(op_empty(INTS(n), WK_INT64, device), 0, NO_INT, generator);
    Tensor *places = tensor_new_as(keys, shape_of(keys));
    run_shuffle(places, keys);
    return cast(places, dtype);
}

/* Whether all are so far from 0 and infinity that their sums can reach neither. */
static bool are_moderate(Tensor *weights)
{
    Tensor *least = tensor_new_as(weights, NO_INTS), *greatest = tensor_new_as(weights, NO_INTS);
    run_bounds(least, greatest, weights);
    return tensor_item(least) >= 0x1p-64 && tensor_item(greatest) <= 0x1p64;
}

/* `input`, once checked. Unless it is moderate, each row's largest weight is scaled to 1. */
static Tensor *relative_weights(Tensor *input)
{
    Tensor *weights = widened(op_detach(input));
    if (weights->numel > 0 && are_moderate(weights))
        return weights;
    Tensor *peaks = op_amax(weights, INTS(-1), true);
    weights = divide(weights, op_abs(peaks)); /* which leaves a bad row a NaN or a negative */
    if (weights->numel == 0 || tensor_item(op_amin(weights, NO_INTS, false)) >= 0)
        return weights;
    double lowest = tensor_item(op_min(op_detach(input))), highest = tensor_item(op_max(peaks));
    if (lowest >= 0 && isfinite(highest))
        return fail_tensor(WK_ERROR_VALUE, "a row's weights are all 0; give it one above 0");
    return fail_tensor(WK_ERROR_VALUE,
                       "a weight is %g, but each must be finite and 0 or more; if these are "
                       "logits, apply softmax first",
                       lowest >= 0 ? highest : lowest);
}

Tensor *op_multinomial(Tensor *input, int64_t num_samples, bool replacement, Generator *generator)
{
    check_ndim(input, 1, 2, "input");
    check_float(input, "input");
    if (num_samples < 1)
        fail(WK_ERROR_VALUE, "num_samples is %" PRId64 ", but it must be 1 or more", num_samples);
    if (!replacement && num_samples > size_of(input, -1))
        fail(WK_ERROR_VALUE,
             "%" PRId64 " different positions cannot be drawn from %" PRId64
             "; draw fewer, or with replacement",
             num_samples, size_of(input, -1));
    Tensor *weights = relative_weights(input);
    if (!replacement || num_samples == 1) { /* a race, in which each weight is a rate */
        Tensor *waits = op_exponential_(tensor_new_as(weights, shape_of(weights)), 1, generator);
        return op_topk(divide(weights, waits), num_samples, -1, true).at[1];
    }
    Tensor *totals = tensor_new_as(weights, shape_of(weights));
    run_scan(REDUCE_SUM, totals, weights, weights->ndim - 1);
    Ints shape = input->ndim == 1 ? INTS(num_samples) : INTS(size_of(input, 0), num_samples);
    Tensor *marks = tensor_new_as(totals, shape);
    run_random(DRAW_UNIFORM, marks, generator, real(0), real(1));
    run_map(FORMULA_MUL, marks->dtype, marks, TENSORS(marks, op_narrow(totals, -1, -1, 1)));
    return count_before(totals, marks, true);
}
