/* One pass of a merge sort: SORT_WAYS neighbouring runs of SORT_RUN sorted elements become one.
 * Each item finds the new place of one element by a binary search in each of the other runs. */

FUNCTION bool comes_before(int order, value a, value b)
{
    value low = order == SORT_ASCENDING ? a : b, high = order == SORT_ASCENDING ? b : a;
    return low < high || (high != high && low == low);
}

enum { OUT, OUT_INDICES, IN, IN_INDICES };

KERNEL run(Memory out, Memory out_indices, Memory in, Memory in_indices, LAST_PARAMETERS)
{
    int64_t row = item_number() / arguments.length, i = item_number() % arguments.length;
    if (row >= arguments.rows)
        return;
    int dim = arguments.outer_dims;
    Place start = start_of_row(&arguments, row);
    value mine = load(in, DTYPE(IN), start.in[IN] + i * STRIDE(IN, dim));
    int64_t width = SETTING(SORT_RUN), span = width * SETTING(SORT_WAYS);
    int64_t first = i - i % span, end = lesser(first + span, arguments.length), place = first;

    for (int64_t begin = first; begin < end; begin += width) {
        int64_t low = begin, high = lesser(begin + width, end);
        if (low <= i && i < high)
            low = high = i;
        while (low < high) {
            int64_t middle = (low + high) >> 1;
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
