/* Sorts short rows of int64 stably, in one pass: a team of RANK_TEAM items counts the elements that
 * come before one. The shape is [rows, length], and every view is contiguous. */

enum { OUT, OUT_INDICES, IN };

KERNEL run(Memory out, Memory out_indices, Memory in, LAST_FUSED_PARAMETERS)
{
    LOCAL float board[GROUP_SIZE];
    int length = (int)SIZE(1), member = item_in_group() % RANK_TEAM;
    Count row = item_number() / RANK_TEAM;
    int place = (int)peel(&row, length), end = row < SIZE(0) ? length : 0, before = 0;
    GLOBAL const int64_t *elements = (GLOBAL int64_t *)in + lesser(row, SIZE(0) - 1) * length;
    int64_t mine = elements[place];
#pragma unroll 16
    for (int other = member; other < end; other += RANK_TEAM)
        before += elements[other] < mine + (other < place);
    Count at = row * length + (int)team_fold(board, RANK_TEAM, (float)before, false);
    if (member == 0 && end > 0) {
        ELEMENT(int64_t, out, at) = mine;
        ELEMENT(int64_t, out_indices, at) = place;
    }
}
