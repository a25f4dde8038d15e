/* Searching for inputs that break a target. A program has one of two ways: mutate.c or guided.c. */
#ifndef WICK_TORTURE_EXPLORE_H
#define WICK_TORTURE_EXPLORE_H

#include "target.h"

typedef struct Search {
    const Bytes *seeds;
    int seed_count;
    uint32_t random_seed;
    int64_t runs, seconds; /* one of these is 0 */
} Search;

/* Calls try_input until the search is over. It may end the process then. */
void explore(const Search *search);

/* Runs the current target. It returns only if nothing is wrong. */
void try_input(Bytes input);

#endif
