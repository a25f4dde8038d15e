/* A round is a few thousand calls in a process of its own, which begins and must end with no
 * objects. Its callers have stacks of 256 KB. */
#ifndef WICK_TESTS_CALLS_ROUND_H
#define WICK_TESTS_CALLS_ROUND_H

#include "caller.h"

typedef enum RoundKind {
    ROUND_ALONE,  /* one caller; the seed decides all that happens */
    ROUND_DEEP,   /* the same, on a deep graph, value or module */
    ROUND_APART,  /* several callers and the pool's threads, each caller with its own handles */
    ROUND_SHARED, /* the same with shared handles */
    ROUND_FORK,   /* one of them also forks, and its children go on calling */
    ROUND_KINDS
} RoundKind;

/* Does what rounds need done once, and inherit. Returns false after printing why it cannot. */
bool rounds_prepare(void);

/* Runs in the working folder, and returns only if it finds nothing wrong. */
void round_run(RoundKind kind, uint64_t seed, int64_t number);

/* Builds the deep thing that `choice` picks, and calls what takes one. */
void call_on_deep_object(int64_t choice);

#endif
