/* Keeping commands, and running them again. */
#include "graphs.h"

#include <stdlib.h>

bool graph_keep(Graph *graph, const Driver *driver, const Command *keep)
{
    if (keep->count == 0) {
        if (graph->compiled)
            driver->free_graph(graph->compiled);
        free(graph->commands);
        *graph = (Graph){0};
    }
    int64_t bytes = graph->bytes + keep->payload_bytes;
    if (bytes > graph->capacity) {
        char *larger = realloc(graph->commands, 2 * (size_t)bytes);
        if (!larger)
            return complain("the worker is out of memory");
        graph->commands = larger;
        graph->capacity = 2 * bytes;
    }
    memcpy(graph->commands + graph->bytes, keep + 1, (size_t)keep->payload_bytes);
    graph->bytes = bytes;
    return true;
}

static bool obey_all(const Graph *graph, bool (*obey)(const Command *command))
{
    for (int64_t at = 0; at < graph->bytes;) {
        const Command *command = (const Command *)(graph->commands + at);
        if (!obey(command))
            return false;
        at += command_bytes(command);
    }
    return true;
}

/* Whatever the driver cannot put in a graph, it may still be able to run. */
bool graph_replay(Graph *graph, const Driver *driver, bool (*obey)(const Command *command))
{
    if (!graph->has_run && driver->begin_graph && driver->begin_graph())
        graph->compiled = driver->end_graph(obey_all(graph, obey));
    graph->has_run = true;
    return graph->compiled ? driver->run_graph(graph->compiled) : obey_all(graph, obey);
}
