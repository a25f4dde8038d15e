/* The lists of commands that the worker keeps, and what the driver has made of them. */
#ifndef WICK_WORKER_GRAPHS_H
#define WICK_WORKER_GRAPHS_H

#include "driver.h"

typedef struct Graph {
    char *commands;
    int64_t bytes, capacity;
    bool has_run;
    void *compiled; /* the driver's graph, or NULL if the commands are given to it one by one */
} Graph;

/* These do COMMAND_KEEP and COMMAND_REPLAY. `obey` gives one command to the driver. */
bool graph_keep(Graph *graph, const Driver *driver, const Command *keep);
bool graph_replay(Graph *graph, const Driver *driver, bool (*obey)(const Command *command));

#endif
