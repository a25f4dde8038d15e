/* A graph is a list of commands that the worker keeps, and runs again for one command. */
#ifndef WICK_GPU_GRAPH_H
#define WICK_GPU_GRAPH_H

#include "gpu/draft.h"

/* After so many runs, its passes are bundled. That takes the compiler a second or so, which a shape
 * that is met only now and then should not have to pay. */
enum { RUNS_BEFORE_BUNDLING = 16 };

typedef struct Graph {
    Object object;
    Session *session;
    int64_t number; /* the worker's name for it, or 0 until it has one */
    Draft draft;
    int64_t runs, plain_runs;
    int64_t command_count; /* that the worker keeps for it */
} Graph;

/* A graph with an empty draft, which is bundled after `plain_runs`. The call holds it. NULL after
 * failing. */
Graph *graph_new(Session *session, int64_t plain_runs);

/* As run_graph in Backend. */
void graph_run(Object *object);

#endif
