/* KERNEL_ATTENTION. A group owns a block of one head's queries, and meets the keys a block at a
 * time. Backward has more groups, which own keys and meet the queries, so that no two add to one
 * place. A team of items has a row of the owned block, and each item every TEAM-th of its columns.
 */

enum { SIDE = ATTENTION_BLOCK, PITCH = SIDE + 1, TEAM = GROUP_SIZE / SIDE, EACH = SIDE / TEAM };

#define MY_ROW (item_in_group() / TEAM)
#define MY_COLUMN(i) (item_in_group() % TEAM + (i)*TEAM)

INLINED void stage(IN_LOCAL float *square, Rows rows, Count first_feature)
{
    for (int i = 0; i < EACH; i++) {
        Count feature = first_feature + MY_COLUMN(i);
        square[MY_ROW * PITCH + MY_COLUMN(i)] = MY_ROW < rows.count && feature < rows.features
                                                    ? rows.at[MY_ROW * rows.stride + feature]
                                                    : 0.0F;
    }
}

/* Adds to the item's `sums` the product of two squares, the second with the given strides. */
INLINED void multiply(float *sums, IN_LOCAL float *squares, int term_stride, int column_stride)
{
    IN_LOCAL float *second = squares + SIDE * PITCH;
    for (int term = 0; term < SIDE; term++) {
        float factor = squares[MY_ROW * PITCH + term];
        for (int i = 0; i < EACH; i++)
            sums[i] =
                fma(factor, second[term * term_stride + MY_COLUMN(i) * column_stride], sums[i]);
    }
}

/* The item's dot products of rows of `own` with rows of `met`. */
INLINED void find_dots(float *dots, IN_LOCAL float *squares, Rows own, Rows met)
{
    for (int i = 0; i < EACH; i++)
        dots[i] = 0.0F;
    for (Count feature = 0; feature < own.features; feature += SIDE) {
        synchronize_group();
        stage(squares, own, feature);
        stage(squares + SIDE * PITCH, met, feature);
        synchronize_group();
        multiply(dots, squares, 1, PITCH);
    }
}

/* own = kept * own + weights times met. An item only ever touches the same elements of `own`. */
INLINED void accumulate(Rows own, float kept, const float *weights, IN_LOCAL float *squares,
                        Rows met)
{
    for (Count feature = 0; feature < own.features; feature += SIDE) {
        float sums[EACH];
        synchronize_group();
        for (int i = 0; i < EACH; i++) {
            squares[MY_ROW * PITCH + MY_COLUMN(i)] = weights[i];
            sums[i] = 0.0F;
        }
        stage(squares + SIDE * PITCH, met, feature);
        synchronize_group();
        multiply(sums, squares, PITCH, 1);
        for (int i = 0; i < EACH; i++) {
            Count at = MY_ROW * own.stride + feature + MY_COLUMN(i);
            if (MY_ROW < own.count && feature + MY_COLUMN(i) < own.features)
                own.at[at] = fma(kept, own.at[at], sums[i]);
        }
    }
}

#define EACH_OWN(at, rows)                               \
    for (Count at = MY_ROW * rows.stride + MY_COLUMN(0); \
         MY_ROW < rows.count && at < MY_ROW * rows.stride + rows.features; at += TEAM)

INLINED void clear(Rows rows)
{
    EACH_OWN (at, rows)
        rows.at[at] = 0.0F;
}

/* Divides the forward pass's sums by their total weight, and keeps what backward needs. */
INLINED void end_forward(Rows sums, float peak, float total, GLOBAL float *peaks,
                         GLOBAL float *inverses, Count own)
{
    float inverse = 1.0F / (total == 0.0F ? 1.0F : total);
    EACH_OWN (at, sums)
        sums.at[at] *= inverse;
    if (MY_COLUMN(0) == 0 && MY_ROW < sums.count) {
        peaks[own + MY_ROW] = peak;
        inverses[own + MY_ROW] = inverse;
    }
}

KERNEL run(Memory results, Memory queries, Memory keys, Memory values, Memory masks,
           Memory statistics, Memory outs, Memory out_grads, Memory key_grads, Memory value_grads,
           LAST_FUSED_PARAMETERS)
{
    LOCAL float squares[2 * SIDE * PITCH], board[GROUP_SIZE], expected[SIDE];
    Count block = group_number(), query_blocks = (SIZE(QUERIES) + SIDE - 1) / SIDE;
    Head head = {&arguments, 0, 0, masks};
    head.head = peel(&block, SIZE(HEADS));
    head.batch = peel(&block, SIZE(BATCH_SIZE));
    bool is_forward = VARIANT == ROWS_FORWARD, owns_keys = block >= query_blocks,
         is_causal = SETTING(ATTENTION_IS_CAUSAL);
    Count own =
        (owns_keys ? block - query_blocks : query_blocks - 1 - block) * SIDE; /* longest first */
    Count end = owns_keys ? SIZE(QUERIES) : is_causal ? lesser(SIZE(KEYS), own + SIDE) : SIZE(KEYS);
    GLOBAL float *peaks = (GLOBAL float *)statistics + offset_of(head, STATISTICS, 0);
    GLOBAL float *inverses = peaks + STRIDE(STATISTICS, 2);

    /* Sums by the scores' gradients, and by the weights. One of them may have no features. */
    Rows by_grads = owns_keys ? rows_of(head, key_grads, KEY_GRAD, own, KEYS, FEATURES)
                              : rows_of(head, results, RESULT, own, QUERIES, FEATURES);
    Rows by_weights = owns_keys ? rows_of(head, value_grads, VALUE_GRAD, own, KEYS, VALUE_FEATURES)
                                : rows_of(head, results, RESULT, own, QUERIES, VALUE_FEATURES);
    by_grads.features *= !is_forward;
    by_weights.features *= is_forward || owns_keys;
    clear(by_grads);
    clear(by_weights);

    float peak = LOWEST_FLOAT, total = 0.0F;
    for (Count met = owns_keys && is_causal ? own : 0; met < end; met += SIDE) {
        Count first_query = owns_keys ? met : own, first_key = owns_keys ? own : met;
        Rows query = rows_of(head, queries, QUERY, first_query, QUERIES, FEATURES);
        Rows key = rows_of(head, keys, KEY, first_key, KEYS, FEATURES);
        Rows value_rows = rows_of(head, values, VALUE, first_key, KEYS, VALUE_FEATURES);
        Rows out = rows_of(head, outs, OUT, first_query, QUERIES, VALUE_FEATURES);
        Rows grad = rows_of(head, out_grads, OUT_GRAD, first_query, QUERIES, VALUE_FEATURES);
        value_rows.features = grad.features *= !is_forward;
        float weights[EACH], grads[EACH];
        find_dots(weights, squares, owns_keys ? key : query, owns_keys ? query : key);
        find_dots(grads, squares, owns_keys ? value_rows : grad, owns_keys ? grad : value_rows);
        value_rows.features = SIZE(VALUE_FEATURES);

        /* For each query: forward its new peak, and backward its weighted mean of `grads`. */
        float mine = is_forward ? peak : 0.0F;
        for (int i = 0; i < EACH; i++) {
            weights[i] = score_of(head, weights[i], owns_keys ? met + MY_COLUMN(i) : own + MY_ROW,
                                  owns_keys ? own + MY_ROW : met + MY_COLUMN(i));
            mine = is_forward ? fmax(mine, weights[i]) : mine;
        }
        EACH_OWN (at, grad)
            mine += grad.at[at] * out.at[at + MY_ROW * (out.stride - grad.stride)];
        mine = team_fold(board, TEAM, mine, is_forward);
        if (MY_COLUMN(0) == 0)
            expected[MY_ROW] = mine;
        synchronize_group();

        float kept = is_forward ? exp(peak - mine) : 1.0F;
        peak = mine;
        total *= kept;
        for (int i = 0; i < EACH; i++) {
            int place = owns_keys ? MY_COLUMN(i) : MY_ROW;
            Count number = lesser(first_query + place, SIZE(QUERIES) - 1);
            weights[i] = is_forward ? exp(weights[i] - peak)
                                    : exp(weights[i] - peaks[number]) * inverses[number];
            grads[i] = (grads[i] - expected[place]) * weights[i] * REAL(0);
            total += weights[i];
        }
        accumulate(by_weights, kept, weights, squares, owns_keys ? grad : value_rows);
        accumulate(by_grads, 1.0F, grads, squares, owns_keys ? query : key);
    }

    total = team_fold(board, TEAM, total, false);
    if (is_forward)
        end_forward(by_weights, peak, total, peaks, inverses, own);
}
