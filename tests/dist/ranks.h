/* For tests that every rank runs. All draw the same random numbers, so each can work out what the
 * others hold, and so what one process would get. */
#ifndef WICK_TESTS_RANKS_H
#define WICK_TESTS_RANKS_H

#include "support/tensors.h"

enum { MOST_RANKS = 8 };

typedef struct Ranks {
    int64_t own, count, last;
} Ranks;

static inline Ranks join(void)
{
    Ranks ranks;
    assert_ok(wk_init_process_group());
    assert_ok(wk_get_rank(&ranks.own));
    assert_ok(wk_get_world_size(&ranks.count));
    assert_between(ranks.count, 1, MOST_RANKS);
    ranks.last = ranks.count - 1;
    return ranks;
}

#endif
