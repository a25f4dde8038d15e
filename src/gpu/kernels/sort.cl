/* One pass of a merge sort: sorted runs of SORT_RUN elements become runs of SORT_SPAN.
 * Each item finds the new place of one element by a binary search in each of the other runs. */

FUNCTION bool comes_before(int order, value a, value b)
{
    value low = order == SORT_ASCENDING ? a : b, high = order == SORT_ASCENDING ? b : a;
    return low < high || (high != high && low == low);
}

enum { OUT, OUT_INDICES, IN, IN_INDICES };

KERNEL run(Memory out, Memory out_indices, Memory in, Memory in_indices, LAST_PARAMETERS)
{
    Count row = item_number(), i = peel(&row, LENGTH);
    if (row >= ROWS)
        return;
    int dim = OUTER_DIMS;
    Place start = START_OF_ROW(row);
    value mine = load(in, DTYPE(IN), start.in[IN] + i * STRIDE(IN, dim));
    Count width = (Count)SETTING(SORT_RUN), span = (Count)SETTING(SORT_SPAN);
    Count first = divide(i, span) * span, end = lesser(first + span, LENGTH), place = first;

    for (int64_t begin = first; begin < end; begin += width) {
        Count low = begin, high = lesser(begin + width, end);
        if (low <= i && i < high)
            low = high = i;
        while (low < high) {
            Count middle = (low + high) >> 1;
            value other = load(in, DTYPE(IN), start.in[IN] + middle * STRIDE(IN, dim));
            /* Of equals, those in earlier runs stay ahead. */
            if (begin < i ? !comes_before(VARIANT, mine, other) : comes_before(VARIANT, other, mine))
                low = middle + 1;
            else
                high = middle;
        }
        place += low - begin;
    }

    if (HAS(IN_INDICES))
        i = ELEMENT(int64_t, in_indices, start.in[IN_INDICES] + i * STRIDE(IN_INDICES, dim));
    store(out, DTYPE(OUT), start.in[OUT] + place * STRIDE(OUT, dim), mine);
    ELEMENT(int64_t, out_indices, start.in[OUT_INDICES] + place * STRIDE(OUT_INDICES, dim)) = i;
}
