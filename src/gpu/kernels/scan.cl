/* Each item runs along SCAN_CHUNK elements of a row, starting from the previous chunk's entry in
 * `carries`. With SCAN_WRITES_TOTALS it writes only where it ends, one value for each chunk.
 * Neighbouring items take neighbouring chunks or rows, whichever lie closer in memory. */

enum { OUT, IN, CARRIES };

KERNEL run(Memory out, Memory in, Memory carries, LAST_PARAMETERS)
{
    Count width = (Count)SETTING(SCAN_CHUNK), chunks = divide(LENGTH + width - 1, width);
    bool is_row_slower = SETTING(SCAN_CHUNKS_ARE_ADJACENT);
    Count slower = item_number(), faster = peel(&slower, is_row_slower ? chunks : ROWS);
    Count row = is_row_slower ? slower : faster, chunk = is_row_slower ? faster : slower;
    if (row >= ROWS || chunk >= chunks)
        return;
    Count first = chunk * width, end = lesser(first + width, LENGTH);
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
