/* Reduces each row. REDUCE_PARTS groups share a row, and each writes a result of its own. Within a
 * group REDUCE_LANES items share it, and they are neighbours if the row's elements are. */

typedef struct Partial {
    value total;
    Count position; /* of the extreme so far, or -1 if it has seen nothing */
} Partial;

FUNCTION bool is_more_extreme(int reduction, Partial a, Partial b)
{
    bool a_is_nan = a.total != a.total, b_is_nan = b.total != b.total;
    if (a_is_nan != b_is_nan)
        return a_is_nan;
    if (a_is_nan || a.total == b.total)
        return a.position < b.position;
    return (a.total > b.total) == (reduction == REDUCE_MAX || reduction == REDUCE_ARGMAX);
}

FUNCTION Partial merge(int reduction, Partial a, Partial b, value *excess)
{
    if (b.position < 0)
        return a;
    if (a.position < 0 || (reduction >= REDUCE_MAX && is_more_extreme(reduction, b, a)))
        return b;
    if (reduction == REDUCE_PRODUCT)
        a.total *= b.total;
    else if (reduction < REDUCE_PRODUCT)
        a.total = add_exactly(a.total, b.total, excess);
    return a;
}

FUNCTION value term_of(int reduction, value x)
{
    if (reduction == REDUCE_SUM_MAGNITUDES)
        return x < K(0) ? K(0) - x : x + K(0);
    if (reduction == REDUCE_SUM_NUMBERS)
        return x == x ? x : K(0);
    return reduction == REDUCE_SUM_SQUARES ? x * x : x;
}

#define AT_ONCE (BATCH > 1 ? REDUCE_BATCH : 1)

STAGE(reduce)(Memory out, Memory in, Memory out_positions, Memory in_positions, LAST_PARAMETERS)
{
    enum { OUT, IN, OUT_POSITIONS, IN_POSITIONS };
    BOARD(Partial, partials);
    int item = item_in_group(), lanes = (int)SETTING(REDUCE_LANES), rows = GROUP_SIZE / lanes;
    int spacing = SETTING(REDUCE_LANES_ARE_ADJACENT) ? 1 : rows;
    int lane = item / spacing % lanes;
    Count group = (Count)group_number(), parts = (Count)SETTING(REDUCE_PARTS);
    Count part = peel(&group, parts), step = lanes * parts;
    Count row = group * rows + (spacing == 1 ? item / lanes : item % rows);
    Count length = row < ROWS ? LENGTH : 0;
    Place start = START_OF_ROW(lesser(row, ROWS - 1));

    Partial mine = {K(0), -1};
    value excess = K(0);
    for (int64_t first = part * lanes + lane; first < length; first += step * AT_ONCE) {
        Partial next[REDUCE_BATCH];
        for (int i = 0; i < AT_ONCE; i++) { /* without a branch, so that all the loads overlap */
            Count index = lesser(first + i * step, length - 1);
            Place at = ALONG_ROW(start, index);
            next[i].total = OPERAND(in, IN, at.in[IN]);
            next[i].position =
                HAS(IN_POSITIONS) ? ELEMENT(int64_t, in_positions, at.in[IN_POSITIONS]) : index;
        }
        for (int i = 0; i < AT_ONCE && first + i * step < length; i++) {
            next[i].total = term_of(VARIANT, next[i].total);
            mine = merge(VARIANT, mine, next[i], &excess);
        }
    }

    partials[item] = mine;
    for (int distance = GROUP_SIZE / 2; distance > 0; distance /= 2) {
        synchronize_group();
        value no_excess = K(0);
        if (lane < distance && distance < lanes)
            partials[item] =
                merge(VARIANT, partials[item], partials[item + distance * spacing], &no_excess);
    }
    if (lane == 0 && length > 0) {
        value total = partials[item].total, divisor = K(SETTING(REDUCE_DIVISOR));
        store(out, DTYPE(OUT), start.in[OUT] + part, divisor > K(1) ? total / divisor : total);
        if (HAS(OUT_POSITIONS))
            ELEMENT(int64_t, out_positions, start.in[OUT_POSITIONS] + part) =
                partials[item].position;
    }
}
