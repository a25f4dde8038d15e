/* KERNEL_LAYER_NORM. The first groups each sum the parameters' gradients for a strip of columns,
 * over one of ROWS_PARTS shares of the rows; if there are `partials` they leave the sums there, for
 * ROWS_ADD_PARTS. The other groups have a team for each row.
 *
 * Every kind of work comes down to two sums, so all groups pass the same barriers. */

enum { OUT, IN, STATISTICS, WEIGHT, BIAS_OR_GRAD, WEIGHT_GRAD, BIAS_GRAD, PARTIALS };
enum { STRIP_HEIGHT = GROUP_SIZE / STRIP_WIDTH };

#define WEIGHT_AT(column) (HAS(WEIGHT) ? FLOATS(weights, WEIGHT)[column] : 1.0F)

KERNEL run(Memory outs, Memory ins, Memory all_statistics, Memory weights, Memory bias_or_grad,
           Memory weight_grads, Memory bias_grads, Memory all_partials, LAST_FUSED_PARAMETERS)
{
    LOCAL float board[GROUP_SIZE];
    GLOBAL float *out = FLOATS(outs, OUT), *in = FLOATS(ins, IN);
    GLOBAL float *statistics = FLOATS(all_statistics, STATISTICS);
    GLOBAL float *bias = FLOATS(bias_or_grad, BIAS_OR_GRAD), *grad = bias;
    GLOBAL float *partials = FLOATS(all_partials, PARTIALS);
    Count length = SETTING(ROWS_LENGTH), parts = SETTING(ROWS_PARTS), part = group_number();
    Count strips = (length + STRIP_WIDTH - 1) / STRIP_WIDTH;
    Count column = peel(&part, strips) * STRIP_WIDTH + item_in_group() / STRIP_HEIGHT;
    int member = item_in_group() % STRIP_HEIGHT;
    bool is_strip = part < parts, is_forward = VARIANT == ROWS_FORWARD;
    Share share = share_of(&arguments, is_strip ? SIZE(0) : group_number() - strips * parts);
    Count row = lesser(share.row, SIZE(0) - 1);
    float mean = is_forward ? 0.0F : statistics[2 * row];
    float inverse = is_forward ? 0.0F : statistics[2 * row + 1];

    float level = 0.0F, slope = 0.0F, level_excess = 0.0F, slope_excess = 0.0F;
    for (Count i = member; VARIANT == ROWS_ADD_PARTS && column < length && i < parts;
         i += STRIP_HEIGHT) {
        slope += partials[2 * i * length + column];
        level += partials[(2 * i + 1) * length + column];
    }
    for (Count i = part * STRIP_HEIGHT + member;
         is_strip && VARIANT == ROWS_BACKWARD && column < length && i < SIZE(0);
         i += parts * STRIP_HEIGHT) {
        float standard = (in[i * length + column] - statistics[2 * i]) * statistics[2 * i + 1];
        level += grad[i * length + column];
        slope += grad[i * length + column] * standard;
    }
    EACH_PLACE (at, share) {
        float term = is_forward ? in[at] : grad[at] * WEIGHT_AT(at - share.start);
        level = add_exactly(level, term, &level_excess);
        if (!is_forward)
            slope = add_exactly(slope, term * ((in[at] - mean) * inverse), &slope_excess);
    }
    level = team_fold(board, is_strip ? STRIP_HEIGHT : share.team, level, false);
    float average = SETTING(ROWS_MODE) ? level / (float)length : 0.0F;
    if (is_forward) {
        EACH_PLACE (at, share)
            slope = add_exactly(slope, (in[at] - average) * (in[at] - average), &slope_excess);
    }
    slope = team_fold(board, is_strip ? STRIP_HEIGHT : share.team, slope, false);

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
