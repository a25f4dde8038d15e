/* KERNEL_SOFTMAX, with a team for each row. */

STAGE(softmax)(Memory outs, Memory ins, Memory grads, LAST_FUSED_PARAMETERS)
{
    enum { OUT, IN, GRAD };
    BOARD(float, board);
    TAILOR(arguments);
    GLOBAL float *out = FLOATS(outs, OUT), *in = FLOATS(ins, IN), *grad = FLOATS(grads, GRAD);
    Share share = share_of(&arguments, group_number());
    bool is_log = SETTING(ROWS_MODE) == SOFTMAX_LOG;

    /* Both directions pass the same barriers. After one that is in a branch, PoCL has items with
     * no row run the loops of those that have one. */
    Share forward = share, backward = share;
    forward.end = VARIANT == ROWS_FORWARD ? share.end : 0;
    backward.end = VARIANT == ROWS_FORWARD ? 0 : share.end;
    float sum = 0.0F, excess = 0.0F;
    EACH_PLACE (at, backward)
        sum = add_exactly(sum, is_log ? grad[at] : grad[at] * in[at], &excess);
    sum = team_fold(board, share.team, sum, false);
    Spread spread = spread_of(board, forward, in);

    bool is_hidden = SETTING(ROWS_MODE) == SOFTMAX_MASKED && spread.total == 0.0F;
    float total = is_hidden ? 1.0F : spread.total, log_total = log(total);
    EACH_PLACE (at, forward)
        out[at] = is_log ? (in[at] - spread.peak) - log_total : exp(in[at] - spread.peak) / total;
    EACH_PLACE (at, backward)
        out[at] = is_log ? grad[at] - exp(in[at]) * sum : (grad[at] - sum) * in[at];
}
