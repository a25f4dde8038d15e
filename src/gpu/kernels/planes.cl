/* The windows that see one plane at a time. The variant is a SlideTo, plus PLANES_MAXIMA for max
 * pooling. The rest is depthwise convolution, which without a weight is average pooling.
 *
 * An item writes one response or pixel. A group writes one of SLIDE_PARTS of a weight. */

enum { OUT, IN, THIRD, BIAS };

typedef struct Axis {
    Count stride, padding, dilation, taps, pixels, positions;
} Axis;

FUNCTION Axis axis_of(const FusedArguments *arguments, int axis)
{
    const int64_t *window = arguments->settings + axis, *shape = arguments->shape + axis;
    Axis result = {(Count)window[SLIDE_STRIDE],   (Count)window[SLIDE_PADDING],
                   (Count)window[SLIDE_DILATION], (Count)window[SLIDE_KERNEL],
                   (Count)shape[SLIDE_IMAGE],     (Count)shape[SLIDE_POSITIONS]};
    return result;
}

/* These are negative if there is none. */
FUNCTION Count pixel_seen(Axis axis, Count position, Count tap)
{
    Count pixel = position * axis.stride - axis.padding + tap * axis.dilation;
    return pixel < axis.pixels ? pixel : -1;
}

FUNCTION Count position_seeing(Axis axis, Count pixel, Count tap)
{
    Count distance = pixel + axis.padding - tap * axis.dilation;
    if (distance < 0)
        return -1;
    Count position = axis.stride == 1   ? distance
                     : axis.stride == 2 ? distance >> 1
                                        : divide(distance, axis.stride);
    return position < axis.positions && position * axis.stride == distance ? position : -1;
}

/* Without dilation, only every stride-th tap can fall on a pixel. Going straight to those keeps
 * neighbouring items in step. */
FUNCTION Count tap_spacing(Axis axis)
{
    return axis.dilation == 1 ? axis.stride : 1;
}

FUNCTION Count first_tap(Axis axis, Count pixel)
{
    Count distance = pixel + axis.padding;
    return peel(&distance, tap_spacing(axis));
}

FUNCTION float weigh(Axis down, Axis across, Count row, Count column, GLOBAL const float *image,
                     GLOBAL const float *weight)
{
    float total = K(0);
    for (Count i = 0; i < down.taps; i++) {
        Count y = pixel_seen(down, row, i);
        for (Count j = 0; j < across.taps; j++) {
            Count x = pixel_seen(across, column, j);
            float pixel = y >= 0 && x >= 0 ? image[y * across.pixels + x] : K(0);
            total = fma(weight ? weight[i * across.taps + j] : K(1), pixel, total);
        }
    }
    return total;
}

FUNCTION Count find_maximum(Axis down, Axis across, Count row, Count column,
                            GLOBAL const float *image)
{
    Count winner = -1;
    float best = K(0);
    for (Count i = 0; i < down.taps; i++) {
        Count y = pixel_seen(down, row, i);
        for (Count j = 0; y >= 0 && j < across.taps; j++) {
            Count x = pixel_seen(across, column, j), at = y * across.pixels + x;
            if (x >= 0 && (winner < 0 || (best == best && !(image[at] <= best)))) {
                winner = at;
                best = image[at];
            }
        }
    }
    return winner;
}

/* What a pixel gets of the responses that saw it, or with `winners` of those that chose it. */
FUNCTION float collect(Axis down, Axis across, Count y, Count x, GLOBAL const float *responses,
                       GLOBAL const float *weight, GLOBAL const int32_t *winners)
{
    float total = K(0);
    for (Count i = first_tap(down, y); i < down.taps; i += tap_spacing(down)) {
        Count row = position_seeing(down, y, i);
        for (Count j = first_tap(across, x); row >= 0 && j < across.taps;
             j += tap_spacing(across)) {
            Count column = position_seeing(across, x, j), at = row * across.positions + column;
            if (column < 0)
                continue;
            float sum = fma(weight ? weight[i * across.taps + j] : K(1), responses[at], total);
            total = !winners || winners[at] == y * across.pixels + x ? sum : total;
        }
    }
    return total;
}

/* This item's share of one tap's gradient. The group's number counts parts, channels and taps. */
FUNCTION float correlate(const FusedArguments *arguments, Axis down, Axis across,
                         GLOBAL const float *images, GLOBAL const float *responses)
{
    Count channels = (Count)arguments->shape[SLIDE_GROUPS], part = (Count)group_number();
    Count j = peel(&part, across.taps), i = peel(&part, down.taps), channel = peel(&part, channels);
    Count terms = (Count)arguments->shape[SLIDE_BATCH] * down.positions * across.positions;
    float total = K(0), excess = K(0);
    for (Count term = part * GROUP_SIZE + item_in_group(); term < terms;
         term += (Count)arguments->views[SLIDE_PARTS].offset * GROUP_SIZE) {
        Count image = term, column = peel(&image, across.positions),
              row = peel(&image, down.positions);
        Count y = pixel_seen(down, row, i), x = pixel_seen(across, column, j);
        Count plane = image * channels + channel;
        float pixel =
            y >= 0 && x >= 0 ? images[(plane * down.pixels + y) * across.pixels + x] : K(0);
        float response = responses[(plane * down.positions + row) * across.positions + column];
        total = add_exactly(total, pixel * response, &excess);
    }
    return total;
}

KERNEL run(Memory out, Memory in, Memory third, Memory bias, Memory parts, LAST_FUSED_PARAMETERS)
{
    TAILOR(arguments);
    LOCAL float shared[GROUP_SIZE];
    Axis down = axis_of(&arguments, 0), across = axis_of(&arguments, 1);
    if (VARIANT == SLIDE_TO_WEIGHT) {
        float share = correlate(&arguments, down, across, FLOATS(in, IN), FLOATS(third, THIRD));
        float total = sum_over_group(shared, share);
        if (item_in_group() == 0)
            FLOATS(out, OUT)[group_number()] = total;
        return;
    }
    bool is_forward = VARIANT % PLANES_MAXIMA == SLIDE_TO_RESPONSES,
         takes_maxima = VARIANT >= PLANES_MAXIMA;
    Count at = item_number(), plane = at;
    Count x = peel(&plane, is_forward ? across.positions : across.pixels);
    Count y = peel(&plane, is_forward ? down.positions : down.pixels);
    if (plane >= SIZE(SLIDE_BATCH) * SIZE(SLIDE_GROUPS))
        return;
    Count image = plane, channel = peel(&image, SIZE(SLIDE_GROUPS));
    Count start =
        plane * (is_forward ? down.pixels * across.pixels : down.positions * across.positions);
    GLOBAL const float *source = FLOATS(in, IN) + start;
    GLOBAL const float *weight =
        HAS(THIRD) && !takes_maxima ? FLOATS(third, THIRD) + channel * down.taps * across.taps : 0;
    GLOBAL int32_t *winners =
        HAS(THIRD) && takes_maxima ? (GLOBAL int32_t *)FLOATS(third, THIRD) : 0;
    if (is_forward && takes_maxima) {
        Count winner = find_maximum(down, across, y, x, source);
        FLOATS(out, OUT)[at] = source[winner];
        if (winners)
            winners[at] = (int32_t)winner;
        return;
    }
    float total = is_forward
                      ? weigh(down, across, y, x, source, weight)
                      : collect(down, across, y, x, source, weight, winners ? winners + start : 0);
    total += HAS(BIAS) ? FLOATS(bias, BIAS)[channel] : K(0);
    FLOATS(out, OUT)[at] = HAS(THIRD) ? total : total / REAL(0);
}
