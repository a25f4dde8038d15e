/* The thread pool. Work is cut into tasks by its size alone, never by the number of threads, so
 * that results do not depend on how many there are. */
#ifndef WICK_BASE_POOL_H
#define WICK_BASE_POOL_H

#include "base/common.h"

enum { MAX_THREADS = 256 };

typedef struct Work {
    /* Does one task, in no set order. It runs without the lock: it must not allocate, fail or touch
     * an object. `lane` is below `lanes`, and no two tasks that run at once share it: it indexes
     * scratch. */
    void (*run)(void *context, int64_t task, int lane);
    void *context;
    int64_t tasks;
    int64_t nanoseconds;   /* a rough guess at the whole on one core */
    int lanes;             /* the most threads to use, from pool_lanes; 0 if `lane` is not used */
    bool is_interruptible; /* only if stopping half way leaves nothing of the user's changed */
} Work;

/* How many threads are worth using for such work: 1 if it is small. */
int pool_lanes(int64_t tasks, int64_t nanoseconds);

/* Runs every task, unless the call has failed. Small work runs here and now. For large work the
 * call detaches, and the pool's threads join in unless another call is using them. */
void pool_run(const Work *work);

/* Whether the work that this task belongs to has been interrupted, so that it may leave its results
 * unfinished. Expanded operands can make one task take hours, so such a task asks now and then. */
bool pool_is_interrupted(void);

int pool_thread_count(void);
void pool_set_thread_count(int count);

#endif
