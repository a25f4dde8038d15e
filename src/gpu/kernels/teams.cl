/* For the fused kernels that work along rows. A team is some neighbouring items, a power of two of
 * them, that share a row. */

#define LOWEST_FLOAT (-0x1.fffffep127F)

INLINED float combine(float a, float b, bool takes_largest)
{
    return takes_largest ? fmax(a, b) : a + b;
}

/* The sum, or the largest, of the team's values. Every item of the group must call it. */
#ifdef WARP_SIZE
INLINED float team_fold(IN_LOCAL float *board, int team, float mine, bool takes_largest)
{
    for (int bits = 1; bits < team && bits < WARP_SIZE; bits *= 2)
        mine = combine(mine, from_partner(mine, bits), takes_largest);
    if (team <= WARP_SIZE)
        return mine;
    int member = item_in_group() & (team - 1);
    IN_LOCAL float *ours = board + item_in_group() - member;
    synchronize_group();
    ours[member] = mine;
    synchronize_group();
    float result = ours[0];
    for (int other = WARP_SIZE; other < team; other += WARP_SIZE)
        result = combine(result, ours[other], takes_largest);
    return result;
}
#else
/* It works in two levels, which takes fewer barriers than a tree and puts none in a loop. */
INLINED float team_fold(IN_LOCAL float *board, int team, float mine, bool takes_largest)
{
    enum { FAN = 16 };
    int member = item_in_group() & (team - 1);
    IN_LOCAL float *ours = board + item_in_group() - member;
    synchronize_group();
    ours[member] = mine;
    synchronize_group();
    for (int other = member + FAN; member < FAN && other < team; other += FAN)
        ours[member] = mine = combine(mine, ours[other], takes_largest);
    synchronize_group();
    float result = ours[0];
    for (int other = 1; other < team && other < FAN; other++)
        result = combine(result, ours[other], takes_largest);
    return result;
}
#endif

/* An item's share of a row. Past the last row it is empty. */
typedef struct Share {
    Count row, start; /* the row's number and its offset */
    Count first, end, step;
    int team;
    bool leads; /* it is the first of a real row's team */
} Share;

INLINED Share share_of(const FusedArguments *arguments, Count group)
{
    Count length = arguments->settings[ROWS_LENGTH], inner = arguments->settings[ROWS_INNER];
    Share share;
    share.team = (int)arguments->settings[ROWS_TEAM];
    share.row = group * (GROUP_SIZE / share.team) + item_in_group() / share.team;
    Count outer = share.row, within = inner > 1 ? peel(&outer, inner) : 0;
    int member = item_in_group() & (share.team - 1);
    share.start = outer * length * inner + within;
    share.first = share.start + member * inner;
    share.end = share.row < arguments->shape[0] ? share.start + length * inner : 0;
    share.step = share.team * inner;
    share.leads = member == 0 && share.end > 0;
    return share;
}

/* A group number at which every share is empty. */
INLINED Count past_last_group(const FusedArguments *arguments)
{
    return divide(arguments->shape[0], GROUP_SIZE / (int)arguments->settings[ROWS_TEAM]) + 1;
}

#define EACH_PLACE(at, share) for (Count at = share.first; at < share.end; at += share.step)

/* A row's peak, which is never -inf, and its total of exp(in - peak). */
typedef struct Spread {
    float peak, total;
} Spread;

INLINED Spread spread_of(IN_LOCAL float *board, Share share, GLOBAL const float *in)
{
    Spread spread = {LOWEST_FLOAT, 0.0F};
    float excess = 0.0F;
    EACH_PLACE (at, share)
        spread.peak = fmax(spread.peak, in[at]);
    spread.peak = team_fold(board, share.team, spread.peak, true);
    EACH_PLACE (at, share)
        spread.total = add_exactly(spread.total, exp(in[at] - spread.peak), &excess);
    spread.total = team_fold(board, share.team, spread.total, false);
    return spread;
}
