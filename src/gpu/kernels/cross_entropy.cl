/* KERNEL_CROSS_ENTROPY, with a team for each row. ROWS_PARTS groups take turns at the rows. If
 * there are `partials`, each leaves its sums of losses and weights there, for ROWS_ADD_PARTS. */

STAGE(cross_entropy)(Memory outs, Memory all_logits, Memory labels, Memory weights, Memory all_statistics,
           Memory grads, Memory all_partials, LAST_FUSED_PARAMETERS)
{
    enum { OUT, LOGITS, LABELS, WEIGHT, STATISTICS, GRAD, PARTIALS };
    BOARD(float, board);
    TAILOR(arguments);
    GLOBAL float *out = FLOATS(outs, OUT), *logits = FLOATS(all_logits, LOGITS);
    GLOBAL float *peaks = FLOATS(all_statistics, STATISTICS), *log_totals = peaks + SIZE(0);
    GLOBAL float *divisor = log_totals + SIZE(0), *partials = FLOATS(all_partials, PARTIALS);
    bool is_reduced = SETTING(ROWS_MODE) != ENTROPY_EACH, adds_parts = VARIANT == ROWS_ADD_PARTS;
    Count parts = SETTING(ROWS_PARTS), rows_at_once = GROUP_SIZE / (int)SETTING(ROWS_TEAM);
    float loss_sum = 0.0F, weight_sum = 0.0F, loss_excess = 0.0F, weight_excess = 0.0F;

    Count turn = adds_parts ? past_last_group(&arguments) : group_number();
    do {
        Share share = share_of(&arguments, turn);
        Count row = lesser(share.row, SIZE(0) - 1);
        int64_t label = ELEMENT(int64_t, labels, OFFSET(LABELS) + row);
        bool is_ignored = label == SETTING(ROWS_IGNORED_LABEL);
        bool counts = !is_ignored && label >= 0 && label < SETTING(ROWS_LENGTH);
        float weight = counts && HAS(WEIGHT) ? FLOATS(weights, WEIGHT)[label] : 1.0F;
        Count chosen = counts ? share.start + label * SETTING(ROWS_INNER) : -1;
        if (VARIANT == ROWS_BACKWARD) {
            float grad = OPERAND(grads, GRAD, OFFSET(GRAD) + (is_reduced ? 0 : row));
            float factor = counts ? (is_reduced ? grad / *divisor : grad) * weight : 0.0F;
            float peak = peaks[row], log_total = log_totals[row];
            EACH_PLACE (at, share)
                out[at] =
                    factor * exp((logits[at] - peak) - log_total) - (at == chosen ? factor : 0.0F);
            share.end = 0; /* which leaves nothing to do below */
            share.leads = false;
        }
        Spread spread = spread_of(board, share, logits);
        if (share.leads) {
            float log_total = log(spread.total);
            float loss = counts ? weight * ((spread.peak - logits[chosen]) + log_total) : 0.0F;
            peaks[row] = spread.peak;
            log_totals[row] = log_total;
            loss_sum = add_exactly(loss_sum, loss, &loss_excess);
            weight_sum = add_exactly(weight_sum, counts ? weight : 0.0F, &weight_excess);
            if (!is_reduced)
                out[row] = loss;
            if (!counts && !is_ignored)
                report(fault, FAULT_LABEL, OPERATION, label, SETTING(ROWS_LENGTH));
        }
        turn += parts;
    } while (turn * rows_at_once < SIZE(0));
    for (Count part = item_in_group(); adds_parts && part < parts; part += GROUP_SIZE) {
        loss_sum += partials[2 * part];
        weight_sum += partials[2 * part + 1];
    }

    bool is_summed = is_reduced && VARIANT != ROWS_BACKWARD;
    loss_sum = team_fold(board, is_summed ? GROUP_SIZE : 1, loss_sum, false);
    weight_sum = team_fold(board, is_summed ? GROUP_SIZE : 1, weight_sum, false);
    bool writes = is_summed && item_in_group() == 0;
    if (writes && HAS(PARTIALS) && !adds_parts) {
        partials[2 * group_number()] = loss_sum;
        partials[2 * group_number() + 1] = weight_sum;
    } else if (writes) {
        *divisor = SETTING(ROWS_MODE) == ENTROPY_MEAN ? weight_sum : 1.0F;
        *out = loss_sum / *divisor;
    }
}
