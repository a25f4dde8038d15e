/* A table of copies, each of a contiguous run of integers or of one immediate, with its own groups. */

KERNEL run(COLUMN(outs), COLUMN(ins), GLOBAL FaultWord *fault, BY_VALUE CopyArguments arguments)
{
    FIND_ROW(row);
    CopyEntry entry = arguments.entries[row];
    Memory out = ENTRY_OF(outs, row), in = ENTRY_OF(ins, row);
    Count first = (group_number() - entry.first_group) * TABLE_SPAN + item_in_group();
    value elements[SPECIAL_BATCH];
    for (int i = 0; i < SPECIAL_BATCH; i++) { /* without a branch, so that all the loads overlap */
        Count at = lesser(first + i * GROUP_SIZE, entry.count - 1);
        elements[i] = entry.is_fill ? entry.in : load(in, entry.dtype, entry.in + at);
    }
    for (int i = 0; i < SPECIAL_BATCH && first + i * GROUP_SIZE < entry.count; i++)
        store(out, entry.dtype, entry.out + first + i * GROUP_SIZE, elements[i]);
}
