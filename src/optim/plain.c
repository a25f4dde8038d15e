/* Each algorithm's update as elementwise formulas. Whatever depends on the step count or the rate
 * is computed on the device, so nothing waits for it and a replay stays right. */
#include <math.h>
#include <string.h>

#include "optim/update.h"
#include "tensor/primitives.h"

/* out = formula(inputs), in the arithmetic of the job. */
#define SET(out, formula, ...) \
    run_map(FORMULA_##formula, job->direction->dtype, out, TENSORS(__VA_ARGS__))

/* A number for the next formula. */
#define K(value) scratch_number(job->scratch, value)

static Tensor *scratch_number(Scratch *scratch, double value)
{
    scratch->next_number = (scratch->next_number + 1) % SCRATCH_NUMBERS;
    Tensor *number = scratch->numbers[scratch->next_number];
    memcpy(tensor_data(number), &value, sizeof value);
    return number;
}

static Scratch *scratch_new(int64_t elements, DType dtype, Device *device)
{
    Scratch *scratch = temporary_array(1, sizeof *scratch);
    if (!scratch)
        return NULL;
    scratch->memory = tensor_new(INTS(2, elements), dtype, device);
    for (int i = 0; i < SCRATCH_SCALARS; i++)
        scratch->scalars[i] = tensor_new(NO_INTS, dtype, device);
    for (int i = 0; i < SCRATCH_NUMBERS; i++)
        scratch->numbers[i] = real(0);
    return scratch;
}

void plain_update_prepare(Job *job, Scratch *previous, int64_t most_elements)
{
    const Tensor *parameter = job->parameter;
    DType dtype = dtype_for_arithmetic(parameter->dtype);
    bool suits = previous && previous->memory->dtype == dtype &&
                 device_of(previous->memory) == device_of(parameter);
    job->scratch = suits ? previous : scratch_new(most_elements, dtype, device_of(parameter));
    if (failed())
        return;
    int64_t strides[MAX_DIMS];
    tensor_dense_strides(parameter, strides);
    job->direction = tensor_view(job->scratch->memory, shape_of(parameter), strides, 0);
    job->spare = tensor_view(job->scratch->memory, shape_of(parameter), strides, most_elements);
}

/* The steps that algorithms share. `direction` starts as the gradient, and ends as what the
 * parameter moves against. Each step may overwrite `spare` and the first scalar. */

static void take_gradient(const Job *job)
{
    const Rule *rule = job->rule;
    Tensor *kept = job->scratch->scalars[0];
    SET(job->direction, MUL, job->grad, K(rule->maximize != 0 ? -1 : 1));
    if (rule->weight_decay != 0 && rule->decoupled_weight_decay != 0) {
        SET(kept, SUB_SCALED, K(1), job->lr, K(rule->weight_decay));
        SET(job->parameter, MUL, job->parameter, kept);
    } else if (rule->weight_decay != 0) {
        SET(job->direction, ADD_SCALED, job->direction, job->parameter, K(rule->weight_decay));
    }
}

static void descend(const Job *job, Tensor *rate)
{
    SET(job->parameter, SUB_SCALED, job->parameter, job->direction, rate);
}

static void apply_momentum(const Job *job, Tensor *buffer)
{
    if (!buffer)
        return;
    SET(job->spare, MUL, buffer, job->momentum);
    SET(buffer, ADD_SCALED, job->spare, job->direction, K(1 - job->rule->dampening));
    if (job->rule->nesterov != 0)
        SET(job->direction, ADD_SCALED, job->direction, buffer, job->momentum);
    else
        run_copy(job->direction, buffer);
}

static void update_mean(const Job *job, Tensor *mean)
{
    Tensor *weight = job->scratch->scalars[0];
    SET(weight, SUB, K(1), job->momentum);
    SET(mean, LERP, mean, job->direction, weight);
}

static void update_square(const Job *job, Tensor *square)
{
    SET(job->spare, MUL, square, K(job->rule->smoothing));
    SET(square, ADDCMUL, job->spare, job->direction, job->direction, K(1 - job->rule->smoothing));
}

/* lr / (1 - beta1^step), in the first scalar. */
static Tensor *corrected_rate(const Job *job)
{
    Tensor *rate = job->scratch->scalars[0];
    SET(rate, POW, job->momentum, job->state[0]);
    SET(rate, SUB, K(1), rate);
    SET(rate, DIV, job->lr, rate);
    return rate;
}

/* 1 / sqrt(1 - beta2^step), in the first scalar, without subtracting nearly equal numbers. */
static Tensor *root_correction(const Job *job)
{
    Tensor *factor = job->scratch->scalars[0];
    SET(factor, MUL, job->state[0], K(log(job->rule->smoothing)));
    SET(factor, EXPM1, factor);
    SET(factor, NEG, factor);
    SET(factor, RSQRT, factor);
    return factor;
}

/* direction = numerator / (factor * sqrt(square) + eps), where a NULL factor is 1. */
static void divide_by_root(const Job *job, Tensor *numerator, Tensor *square, Tensor *factor)
{
    SET(job->spare, SQRT, square);
    SET(job->spare, ADD_SCALED, K(job->rule->eps), job->spare, factor ? factor : K(1));
    SET(job->direction, DIV, numerator, job->spare);
}

/* The algorithms */

static void sgd(const Job *job)
{
    apply_momentum(job, job->state[0]);
    descend(job, job->lr);
}

static void adam(const Job *job)
{
    Tensor *mean = job->state[1], *square = job->state[2], *largest = job->state[3];
    update_mean(job, mean);
    update_square(job, square);
    if (largest)
        SET(largest, MAXIMUM, largest, square);
    divide_by_root(job, mean, largest ? largest : square, root_correction(job));
    descend(job, corrected_rate(job));
}

static void rmsprop(const Job *job)
{
    Tensor *square = job->state[1], *buffer = job->state[2], *mean = job->state[3];
    update_square(job, square);
    if (mean) {
        SET(mean, LERP, mean, job->direction, K(1 - job->rule->smoothing));
        SET(job->spare, SUB_SCALED, square, mean, mean);
    }
    divide_by_root(job, job->direction, mean ? job->spare : square, NULL);
    apply_momentum(job, buffer);
    descend(job, job->lr);
}

static void adagrad(const Job *job)
{
    Tensor *step = job->state[0], *sum = job->state[1], *rate = job->scratch->scalars[0];
    SET(sum, ADD_SCALED, sum, job->direction, job->direction);
    divide_by_root(job, job->direction, sum, NULL);
    SET(rate, SUB, step, K(1));
    SET(rate, ADD_SCALED, K(1), rate, K(job->rule->lr_decay));
    SET(rate, DIV, job->lr, rate);
    descend(job, rate);
}

static void adadelta(const Job *job)
{
    Tensor *square = job->state[1], *moves = job->state[2];
    update_square(job, square);
    SET(job->spare, ADD, square, K(job->rule->eps));
    SET(job->spare, SQRT, job->spare);
    SET(job->direction, DIV, job->direction, job->spare);
    SET(job->spare, ADD, moves, K(job->rule->eps));
    SET(job->spare, SQRT, job->spare);
    SET(job->direction, MUL, job->direction, job->spare);
    update_square(job, moves);
    descend(job, job->lr);
}

static void adamax(const Job *job)
{
    Tensor *mean = job->state[1], *largest = job->state[2];
    update_mean(job, mean);
    SET(job->direction, ABS, job->direction);
    SET(job->direction, ADD, job->direction, K(job->rule->eps));
    SET(job->spare, MUL, largest, K(job->rule->smoothing));
    SET(largest, MAXIMUM, job->spare, job->direction);
    SET(job->direction, DIV, mean, largest);
    descend(job, corrected_rate(job));
}

/* mu = beta1 * (1 - 0.96^((step + ahead) * momentum_decay) / 2) */
static void nadam_momentum(const Job *job, Tensor *mu, double ahead)
{
    double exponent = job->rule->momentum_decay * log(0.96);
    SET(mu, ADD_SCALED, K(ahead * exponent), job->state[0], K(exponent));
    SET(mu, EXP, mu);
    SET(mu, ADDCMUL, job->momentum, job->momentum, mu, K(-0.5));
}

static void nadam(const Job *job)
{
    Tensor *mean = job->state[1], *square = job->state[2], *product = job->state[3];
    Tensor *mu = job->scratch->scalars[1], *rest = job->scratch->scalars[2];
    update_mean(job, mean);
    update_square(job, square);

    nadam_momentum(job, mu, 0);
    SET(product, MUL, product, mu);
    SET(rest, SUB, K(1), product);
    SET(mu, SUB, K(1), mu);
    SET(mu, DIV, mu, rest);
    SET(job->direction, MUL, job->direction, mu);

    nadam_momentum(job, mu, 1);
    SET(rest, SUB_SCALED, K(1), product, mu);
    SET(job->direction, ADDCDIV, job->direction, mean, rest, mu);

    divide_by_root(job, job->direction, square, root_correction(job));
    descend(job, job->lr);
}

/* rho = limit - 2 step / (exp(x) - 1), where x = -step log(beta2). Early on that is a small
 * difference of large numbers, so it comes from the series of h = 1 - x / (exp(x) - 1). */
static void radam_length(const Job *job, Tensor *rho, double limit)
{
    Tensor *x = job->scratch->scalars[0], *series = job->scratch->scalars[2];
    double speed = fmin(-log(job->rule->smoothing), 40);
    SET(x, MUL, job->state[0], K(speed));
    SET(series, ADDCMUL, K(-1.0 / 12), x, x, K(1.0 / 720));
    SET(series, ADD_SCALED, K(0.5), series, x);
    SET(series, MUL, series, x);
    SET(rho, EXPM1, x);
    SET(rho, ADDCDIV, K(1), x, rho, K(-1));
    SET(x, LT, x, K(job->direction->dtype == WK_FLOAT64 ? 0.01 : 0.3));
    SET(rho, WHERE, x, series, rho);
    SET(rho, ADD_SCALED, K(limit - 2 / speed), rho, K(2 / speed));
}

static void radam(const Job *job)
{
    Tensor *mean = job->state[1], *square = job->state[2];
    Tensor *rho = job->scratch->scalars[1], *rectifier = job->scratch->scalars[2];
    double limit = 2 / (1 - job->rule->smoothing) - 1;
    update_mean(job, mean);
    update_square(job, square);

    radam_length(job, rho, limit);
    SET(rectifier, SUB, rho, K(6)); /* (rho - 4) (rho - 2) / rho = rho - 6 + 8 / rho */
    SET(rectifier, ADDCDIV, rectifier, K(8), rho, K(1));
    SET(rectifier, DIV, rectifier, K(limit - 6 + 8 / limit));
    SET(rectifier, SQRT, rectifier);
    SET(rectifier, DIV, rectifier, root_correction(job));

    divide_by_root(job, mean, square, NULL);
    SET(job->direction, MUL, job->direction, rectifier);
    SET(rho, LT, K(5), rho);
    SET(job->direction, WHERE, rho, job->direction, mean);
    descend(job, corrected_rate(job));
}

/* As in PyTorch, a step leaves the rate and the average's weight for the next one. */
static void asgd(const Job *job)
{
    Tensor *step = job->state[0], *rate = job->state[1], *weight = job->state[2];
    Tensor *average = job->state[3];
    SET(job->direction, ADD_SCALED, job->direction, job->parameter, K(job->rule->lambd));
    descend(job, rate);
    SET(average, LERP, average, job->parameter, weight);

    SET(rate, ADDCMUL, K(1), job->lr, step, K(job->rule->lambd));
    SET(rate, POW, rate, K(job->rule->power));
    SET(rate, DIV, job->lr, rate);
    SET(weight, SUB, step, K(job->rule->t0));
    SET(weight, MAXIMUM, weight, K(1));
    SET(weight, RECIPROCAL, weight);
}

/* An element whose gradient has turned rests for this step, and remembers a gradient of 0. */
static void rprop(const Job *job)
{
    const Rule *rule = job->rule;
    Tensor *previous = job->state[1], *size = job->state[2], *turned = previous;
    SET(job->spare, MUL, job->direction, previous);
    SET(job->spare, SIGN, job->spare);
    SET(turned, LT, job->spare, K(0));

    SET(job->spare, WHERE, job->spare, K(rule->growth), K(1));
    SET(job->spare, WHERE, turned, K(rule->shrinkage), job->spare);
    SET(job->spare, MUL, job->spare, size);
    SET(size, CLAMP, job->spare, K(rule->least_step), K(rule->most_step));

    SET(previous, WHERE, turned, K(0), job->direction);
    SET(job->direction, SIGN, previous);
    descend(job, size);
}

void plain_update(const Job *job)
{
    static void (*const updates[])(const Job *) = {
        [WK_SGD] = sgd,         [WK_ADAM] = adam,         [WK_RMSPROP] = rmsprop,
        [WK_ADAGRAD] = adagrad, [WK_ADADELTA] = adadelta, [WK_ADAMAX] = adamax,
        [WK_NADAM] = nadam,     [WK_RADAM] = radam,       [WK_ASGD] = asgd,
        [WK_RPROP] = rprop};
    if (job->rule->algorithm != WK_SGD)
        SET(job->state[0], ADD, job->state[0], K(1));
    take_gradient(job);
    updates[job->rule->algorithm](job);
}
