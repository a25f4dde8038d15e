/* Batch normalization of [batch, channels, length], where a group has one of the parts of a
 * channel. It sums over its part, and then maps it. If there are several parts, those are two
 * passes, with each part's sums kept in between. Tracking is left to one item of the group.
 *
 * Every variant passes every barrier: after one that is conditional, PoCL takes the wrong branches.
 */

enum { PARTIALS = BATCH_NORM_VARIANCE + 1 };

typedef struct Part {
    Count channel, channels, length, number, parts;
    Count count, first, step; /* of the channel's elements, and of those that are this item's */
} Part;

typedef struct Sums {
    float plain, weighted;
} Sums;

FUNCTION Count place_of(Part part, Count element)
{
    Count within = peel(&element, part.length);
    return (element * part.channels + part.channel) * part.length + within;
}

/* Squares are taken about the mean of a sample, so that they lose few bits. */
FUNCTION float sample(Part part, GLOBAL const float *in)
{
    Count taken = lesser(part.count, GROUP_SIZE), item = item_in_group();
    return item < taken ? in[place_of(part, item * divide(part.count, taken))] / K(taken) : K(0);
}

/* So many elements are loaded before the first is needed. Those past the end repeat the last. */
enum { AT_ONCE = 8 };

typedef struct Batch {
    Count at[AT_ONCE];
    float in[AT_ONCE], grad[AT_ONCE];
} Batch;

FUNCTION void load_batch(Batch *batch, Part part, Count first, GLOBAL const float *in,
                         GLOBAL const float *grad)
{
    for (int i = 0; i < AT_ONCE; i++) {
        Count at = batch->at[i] = place_of(part, lesser(first + i * part.step, part.count - 1));
        batch->in[i] = in ? in[at] : K(0);
        batch->grad[i] = grad ? grad[at] : K(0);
    }
}

/* Of g and of g * (in - center), where g is the gradient or, without one, in - center. */
FUNCTION Sums sum_part(Part part, GLOBAL const float *in, GLOBAL const float *grad, float center)
{
    Sums sums = {K(0), K(0)}, excess = sums;
    for (Count first = part.first; first < part.count; first += AT_ONCE * part.step) {
        Batch batch;
        load_batch(&batch, part, first, in, grad);
        Sums recent = {K(0), K(0)};
        for (int i = 0; i < AT_ONCE; i++) {
            bool exists = first + i * part.step < part.count;
            float centered = batch.in[i] - center, term = grad ? batch.grad[i] : centered;
            recent.plain += exists ? term : K(0);
            recent.weighted += exists ? term * centered : K(0);
        }
        sums.plain = add_exactly(sums.plain, recent.plain, &excess.plain);
        sums.weighted = add_exactly(sums.weighted, recent.weighted, &excess.weighted);
    }
    return sums;
}

/* out = (in - center) * scale + shift + grad * grad_scale, less a term whose operand is absent. */
FUNCTION void map_part(Part part, GLOBAL float *out, GLOBAL const float *in, float center,
                       float scale, float shift, GLOBAL const float *grad, float grad_scale)
{
    for (Count first = part.first; first < part.count; first += AT_ONCE * part.step) {
        Batch batch;
        load_batch(&batch, part, first, in, grad);
        for (int i = 0; i < AT_ONCE; i++) {
            float result = grad ? fma(batch.grad[i], grad_scale, shift) : shift;
            if (first + i * part.step < part.count)
                out[batch.at[i]] = in ? fma(batch.in[i] - center, scale, result) : result;
        }
    }
}

FUNCTION void track(GLOBAL float *running, float latest, float momentum)
{
    *running = fma(momentum, latest, (K(1) - momentum) * *running);
}

/* The channel's value in a row of a table, and in a view that has one for each channel. */
#define IN_ROW(table, row) (table)[(row)*part.channels + part.channel]
#define OF_CHANNEL(memory, view) FLOATS(memory, view)[part.channel]

typedef struct Moments {
    float mean, variance;
} Moments;

FUNCTION Moments moments_of(Part part, Sums sums, float center)
{
    float error = sums.plain / K(part.count);
    Moments moments = {center + error, sums.weighted / K(part.count) - error * error};
    moments.variance = moments.variance < K(0) ? K(0) : moments.variance;
    return moments;
}

FUNCTION void keep_statistics(Part part, GLOBAL float *statistics, Moments moments, float factor,
                              float scale)
{
    IN_ROW(statistics, STATISTIC_MEAN) = moments.mean;
    IN_ROW(statistics, STATISTIC_VARIANCE) = moments.variance;
    IN_ROW(statistics, STATISTIC_FACTOR) = factor;
    IN_ROW(statistics, STATISTIC_SCALE) = scale;
}

FUNCTION Part own_part(Count batch, Count channels, Count length, Count parts)
{
    Part part = {(Count)group_number(), channels, length, 0, parts, batch * length};
    part.number = peel(&part.channel, parts);
    part.first = part.number * GROUP_SIZE + item_in_group();
    part.step = parts * GROUP_SIZE;
    return part;
}

KERNEL run(Memory out_or_sums, Memory in_view, Memory statistics_view, Memory weight_or_grad,
           Memory bias_or_grad_in, Memory means, Memory variances, Memory partials,
           LAST_FUSED_PARAMETERS)
{
    TAILOR(arguments);
    LOCAL float shared[GROUP_SIZE];
    GLOBAL float *out = FLOATS(out_or_sums, 0), *in = FLOATS(in_view, BATCH_NORM_IN);
    GLOBAL float *statistics = FLOATS(statistics_view, BATCH_NORM_STATISTICS);
    Part part = own_part(SIZE(0), SIZE(1), SIZE(2), SIZE(3));
    int item = item_in_group();
    bool is_forward = VARIANT == BATCH_NORM_FORWARD, is_given = HAS(BATCH_NORM_MEAN);
    GLOBAL const float *grad = is_forward ? 0 : FLOATS(weight_or_grad, BATCH_NORM_GRAD);
    GLOBAL Sums *kept = (GLOBAL Sums *)partials + part.channel * part.parts;

    float center = sum_over_group(shared, is_forward && !is_given ? sample(part, in) : K(0));
    if (!is_forward)
        center = IN_ROW(statistics, STATISTIC_MEAN);
    else if (center - center != K(0))
        center = K(0);
    Sums sums = {K(0), K(0)};
    if (SETTING(NORM_SUMS_ITS_PART))
        sums = sum_part(part, in, grad, center);
    else if (HAS(PARTIALS) && item < part.parts)
        sums = kept[item];
    sums.plain = sum_over_group(shared, sums.plain);
    sums.weighted = sum_over_group(shared, sums.weighted);

    if (VARIANT == BATCH_NORM_TRACK) {
        if (item == 0 && fault->kind == 0) {
            track(out + part.channel, center, REAL(0));
            track(in + part.channel, IN_ROW(statistics, STATISTIC_VARIANCE) * REAL(1), REAL(0));
        }
    } else if (SETTING(NORM_SUMS_ITS_PART) && part.parts > 1) {
        if (item == 0)
            kept[part.number] = sums;
    } else if (is_forward) {
        Moments moments = moments_of(part, sums, center);
        if (is_given) {
            moments.mean = OF_CHANNEL(means, BATCH_NORM_MEAN);
            moments.variance = OF_CHANNEL(variances, BATCH_NORM_VARIANCE);
        }
        float factor = K(1) / sqrt(moments.variance + REAL(0)), scale = factor;
        scale *= HAS(BATCH_NORM_WEIGHT) ? OF_CHANNEL(weight_or_grad, BATCH_NORM_WEIGHT) : K(1);
        if (part.first == 0)
            keep_statistics(part, statistics, moments, factor, scale);
        float bias = HAS(BATCH_NORM_BIAS) ? OF_CHANNEL(bias_or_grad_in, BATCH_NORM_BIAS) : K(0);
        map_part(part, out, in, moments.mean, scale, bias, 0, K(0));
    } else {
        float factor = IN_ROW(statistics, STATISTIC_FACTOR), by_standard = sums.weighted * factor;
        float scale = IN_ROW(statistics, STATISTIC_SCALE), each = -scale / K(part.count);
        bool was_own = SETTING(0);
        if (part.first == 0) {
            IN_ROW(out, SUM_OF_GRAD) = sums.plain;
            IN_ROW(out, SUM_OF_GRAD_BY_STANDARD) = by_standard;
        }
        if (HAS(BATCH_NORM_GRAD_IN))
            map_part(part, FLOATS(bias_or_grad_in, BATCH_NORM_GRAD_IN), was_own ? in : 0, center,
                     each * factor * by_standard, was_own ? each * sums.plain : K(0), grad, scale);
    }
}
