/* Checks one index against GATHER_SIZE, and adds GATHER_STRIDE times it to the distance that the
 * earlier indices came to. Writes the element of `source` at that distance or, without a source,
 * the distance itself, which is -1 from a bad index onward. */

enum { OUT, SOURCE, INDICES, EARLIER };

KERNEL run(Memory out, Memory source, Memory indices, Memory earlier, LAST_PARAMETERS)
{
    if (item_number() >= ROWS)
        return;
    Place at = START_OF_ROW(item_number());
    int kind = (int)SETTING(GATHER_FAULT);
    int64_t size = SETTING(GATHER_SIZE), index = INDEX(indices, INDICES, at.in[INDICES]);
    int64_t wrapped = kind == FAULT_WRAPPING_INDEX && index < 0 ? index + size : index;
    int64_t distance = INDEX(earlier, EARLIER, at.in[EARLIER]);
    if (wrapped < 0 || wrapped >= size) {
        report(fault, kind, arguments.operation, index, size);
        distance = -1;
    } else if (distance >= 0) {
        distance += wrapped * SETTING(GATHER_STRIDE);
    }
    if (!HAS(SOURCE))
        ELEMENT(int64_t, out, at.in[OUT]) = distance;
    else
        store(out, DTYPE(OUT), at.in[OUT],
              distance < 0 ? 0 : load(source, DTYPE(SOURCE), at.in[SOURCE] + distance));
}
