/* KERNEL_LAYER_NORM. The first groups each sum the parameters' gradients for ROWS_STRIP columns,
 * over one of ROWS_PARTS shares of the rows; if there are `partials` they leave the sums there, for
 * ROWS_ADD_PARTS. The other groups have a team for each row.
 *
 * Every kind of work comes down to two sums, so all groups pass the same barriers. */

enum { OUT, IN, STATISTICS, WEIGHT, BIAS_OR_GRAD, WEIGHT_GRAD, BIAS_GRAD, PARTIALS };
enum { AT_ONCE = 8 };

#define WEIGHT_AT(column) (HAS(WEIGHT) ? FLOATS(weights, WEIGHT)[column] : 1.0F)

/* Neighbours read neighbouring columns of a strip, and then swap their sums so that each column's
 * are with one team. */
INLINED float fold(IN_LOCAL float *board, Share share, bool is_strip, int width, float mine)
{
    int item = item_in_group(), height = GROUP_SIZE / width;
    if (is_strip || !IS_TAILORED) {
        synchronize_group();
        board[is_strip ? item % width * height + item / width : item] = mine;
        synchronize_group();
        mine = board[item];
    }
    return team_fold(board, is_strip ? height : share.team, mine, false);
}

KERNEL run(Memory outs, Memory ins, Memory all_statistics, Memory weights, Memory bias_or_grad,
           Memory weight_grads, Memory bias_grads, Memory all_partials, LAST_FUSED_PARAMETERS)
{
    TAILOR(arguments);
    LOCAL float board[GROUP_SIZE];
    GLOBAL float *out = FLOATS(outs, OUT), *in = FLOATS(ins, IN);
    GLOBAL float *statistics = FLOATS(all_statistics, STATISTICS);
    GLOBAL float *bias = FLOATS(bias_or_grad, BIAS_OR_GRAD), *grad = bias;
    GLOBAL float *partials = FLOATS(all_partials, PARTIALS);
    Count length = SETTING(ROWS_LENGTH), parts = SETTING(ROWS_PARTS), part = group_number();
    int width = (int)SETTING(ROWS_STRIP), height = GROUP_SIZE / width;
    Count strips = (length + width - 1) / width, left = peel(&part, strips) * width;
    Count column = left + item_in_group() % width;
    int member = item_in_group() / width;
    bool is_forward = VARIANT == ROWS_FORWARD, is_strip = !is_forward && part < parts;
    Share share = share_of(&arguments, is_strip ? past_last_group(&arguments)
                                                : group_number() - strips * parts);
    Count row = lesser(share.row, SIZE(0) - 1);
    float mean = is_forward ? 0.0F : statistics[2 * row];
    float inverse = is_forward ? 0.0F : statistics[2 * row + 1];

    float level = 0.0F, slope = 0.0F, level_excess = 0.0F, slope_excess = 0.0F;
    Count end = is_strip && column < length ? VARIANT == ROWS_ADD_PARTS ? parts : SIZE(0) : 0;
    Count step = VARIANT == ROWS_ADD_PARTS ? height : parts * height;
    for (Count first = part * height + member; first < end; first += AT_ONCE * step) {
        float terms[AT_ONCE], factors[AT_ONCE];
        for (int i = 0; i < AT_ONCE; i++) { /* without a branch, so that all the loads overlap */
            Count down = lesser(first + i * step, end - 1), at = down * length + column;
            terms[i] = VARIANT == ROWS_ADD_PARTS ? partials[at + (down + 1) * length] : grad[at];
            factors[i] = VARIANT == ROWS_ADD_PARTS
                             ? partials[at + down * length]
                             : (in[at] - statistics[2 * down]) * statistics[2 * down + 1];
        }
        for (int i = 0; i < AT_ONCE; i++) {
            bool exists = first + i * step < end;
            level += exists ? terms[i] : 0.0F;
            slope += !exists                     ? 0.0F
                     : VARIANT == ROWS_ADD_PARTS ? factors[i]
                                                 : terms[i] * factors[i];
        }
    }
    EACH_PLACE (at, share) {
        float term = is_forward ? in[at] : grad[at] * WEIGHT_AT(at - share.start);
        level = add_exactly(level, term, &level_excess);
        if (!is_forward)
            slope = add_exactly(slope, term * ((in[at] - mean) * inverse), &slope_excess);
    }
    level = fold(board, share, is_strip, width, level);
    float average = SETTING(ROWS_MODE) ? level / (float)length : 0.0F;
    if (is_forward) {
        EACH_PLACE (at, share)
            slope = add_exactly(slope, (in[at] - average) * (in[at] - average), &slope_excess);
    }
    slope = fold(board, share, is_strip, width, slope);
    column = left + item_in_group() / height;
    member = item_in_group() % height;

    if (is_forward) {
        inverse = 1.0F / sqrt(slope / (float)length + REAL(0));
        EACH_PLACE (at, share) {
            float scaled = (in[at] - average) * inverse * WEIGHT_AT(at - share.start);
            out[at] = HAS(BIAS_OR_GRAD) ? scaled + bias[at - share.start] : scaled;
        }
        if (share.leads) {
            statistics[2 * row] = average;
            statistics[2 * row + 1] = inverse;
        }
    } else if (!is_strip) {
        slope /= (float)length;
        EACH_PLACE (at, share)
            out[at] = (grad[at] * WEIGHT_AT(at - share.start) - average -
                       slope * ((in[at] - mean) * inverse)) *
                      inverse;
    } else if (member == 0 && column < length && HAS(PARTIALS) && VARIANT == ROWS_BACKWARD) {
        partials[2 * part * length + column] = slope;
        partials[(2 * part + 1) * length + column] = level;
    } else if (member == 0 && column < length) {
        if (HAS(WEIGHT_GRAD))
            FLOATS(weight_grads, WEIGHT_GRAD)[column] = slope;
        if (HAS(BIAS_GRAD))
            FLOATS(bias_grads, BIAS_GRAD)[column] = level;
    }
}
