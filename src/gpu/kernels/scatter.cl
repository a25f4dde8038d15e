/* Only values of one row can meet in the target. Each row of `distances` is sorted, stably, and
 * `order` says which value each belongs to. So the item at the first of equal distances can combine
 * all their values in order, and nothing needs an atomic. */

FUNCTION value combine(int how, value old, value next)
{
    switch (how) {
    case COMBINE_ADD:
        return old + next;
    case COMBINE_MULTIPLY:
        return old * next;
    case COMBINE_MAX:
        return old > next || old != old ? old : next;
    case COMBINE_MIN:
        return old < next || old != old ? old : next;
    default:
        return next;
    }
}

enum { TARGET, VALUES, DISTANCES, ORDER };

KERNEL run(Memory target, Memory values, Memory distances, Memory order, LAST_PARAMETERS)
{
    Count i = item_number(), row = peel(&i, ROWS);
    if (i >= LENGTH)
        return;
    Place start = START_OF_ROW(row);
    GLOBAL int64_t *sorted = &ELEMENT(int64_t, distances, start.in[DISTANCES]);
    int64_t distance = sorted[i];
    if (distance < 0 || (i > 0 && sorted[i - 1] == distance))
        return;
    value total = load(target, DTYPE(TARGET), start.in[TARGET] + distance);
    for (; i < LENGTH && sorted[i] == distance; i++) {
        Place at = ALONG_ROW(start, INDEX(order, ORDER, start.in[ORDER] + i));
        value next = load(values, DTYPE(VALUES), at.in[VALUES]);
        total = combine(VARIANT, total, next);
    }
    store(target, DTYPE(TARGET), start.in[TARGET] + distance, total);
}
