/* KERNEL_SOFTMAX, with a team for each row. */

enum { OUT, IN, GRAD };

KERNEL run(Memory outs, Memory ins, Memory grads, LAST_FUSED_PARAMETERS)
{
    LOCAL float board[GROUP_SIZE];
    GLOBAL float *out = FLOATS(outs, OUT), *in = FLOATS(ins, IN), *grad = FLOATS(grads, GRAD);
    Share share = share_of(&arguments, group_number());
    bool is_log = SETTING(ROWS_MODE) == SOFTMAX_LOG;
    if (VARIANT == ROWS_FORWARD) {
        Spread spread = spread_of(board, share, in);
        float total =
            SETTING(ROWS_MODE) == SOFTMAX_MASKED && spread.total == 0.0F ? 1.0F : spread.total;
        float log_total = log(total);
        EACH_PLACE (at, share)
            out[at] =
                is_log ? (in[at] - spread.peak) - log_total : exp(in[at] - spread.peak) / total;
    } else {
        float total = 0.0F, excess = 0.0F;
        EACH_PLACE (at, share)
            total = add_exactly(total, is_log ? grad[at] : grad[at] * in[at], &excess);
        total = team_fold(board, share.team, total, false);
        EACH_PLACE (at, share)
            out[at] = is_log ? grad[at] - exp(in[at]) * total : (grad[at] - total) * in[at];
    }
}
