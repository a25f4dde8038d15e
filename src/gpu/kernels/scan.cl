/* Each item runs along SCAN_CHUNK elements of a row, starting from the previous chunk's entry in
 * `carries`. With SCAN_WRITES_TOTALS it writes only where it ends, one value for each chunk. */

enum { OUT, IN, CARRIES };

KERNEL run(Memory out, Memory in, Memory carries, LAST_PARAMETERS)
{
    Count chunk = item_number(), row = peel(&chunk, ROWS), first = chunk * SETTING(SCAN_CHUNK);
    Count end = lesser(first + SETTING(SCAN_CHUNK), LENGTH);
    if (first >= end)
        return;
    int dim = OUTER_DIMS;
    Place start = START_OF_ROW(row);
    value total = K(VARIANT == REDUCE_PRODUCT), excess = K(0);
    if (HAS(CARRIES) && chunk > 0)
        total = ELEMENT(value, carries, start.in[CARRIES] + chunk - 1);
    for (int64_t i = first; i < end; i++) {
        value next = OPERAND(in, IN, start.in[IN] + i * STRIDE(IN, dim));
        total = VARIANT == REDUCE_PRODUCT ? total * next : add_exactly(total, next, &excess);
        if (!SETTING(SCAN_WRITES_TOTALS))
            store(out, DTYPE(OUT), start.in[OUT] + i * STRIDE(OUT, dim), total);
    }
    if (SETTING(SCAN_WRITES_TOTALS))
        ELEMENT(value, out, start.in[OUT] + chunk) = total;
}
