/* Giving a draft to the worker, first as it is and later in bundles, and having it run. */
#include "gpu/graph.h"

#include "base/error.h"
#include "gpu/bundle.h"

/* The worker is not told. It forgets the commands when the next graph takes their number. */
static void graph_clear(Object *object)
{
    Graph *graph = (Graph *)object;
    draft_clear(&graph->draft);
    if (graph->number > 0)
        graph->session->is_graph_alive[graph->number] = false;
    session_release(graph->session);
}

static const ObjectType graph_type = {.name = "a graph", .clear = graph_clear};

Graph *graph_new(Session *session, int64_t plain_runs)
{
    Graph *graph = object_new(&graph_type, sizeof *graph);
    if (!graph)
        return NULL;
    graph->session = session;
    graph->plain_runs = plain_runs;
    session->references++;
    int64_t number = 1;
    while (number < session->graph_capacity && session->is_graph_alive[number])
        number++;
    if (!memory_grow(&session->is_graph_alive, &session->graph_capacity, number + 1, sizeof(bool)))
        return NULL;
    session->is_graph_alive[number] = true;
    graph->number = number;
    return graph;
}

static void keep_command(void *context, const Command *command, const void *payload)
{
    Graph *graph = context;
    int64_t mark = temporaries_mark(), bytes = command_bytes(command);
    Command *copy = temporary_array(bytes, 1);
    if (copy) {
        *copy = *command;
        memcpy(copy + 1, payload, (size_t)command->payload_bytes);
        channel_send(&graph->session->channel,
                     &(Command){COMMAND_KEEP, .subject = graph->number,
                                .count = graph->command_count++, .payload_bytes = bytes},
                     copy);
    }
    temporaries_release(mark);
}

/* A run that fails is not counted, so an upload that was cut short is begun again. */
void graph_run(Object *object)
{
    Graph *graph = (Graph *)object;
    const Draft *draft = &graph->draft;
    if (graph->runs == graph->plain_runs) {
        graph->command_count = 0;
        bundle_tasks(graph->session, draft->tasks, draft->count, (Sink){keep_command, graph});
    } else if (graph->runs == 0) {
        graph->command_count = 0;
        for (int64_t i = 0; i < draft->count && !failed(); i++)
            keep_command(graph, &draft->tasks[i].command, draft->tasks[i].payload);
    }
    Command command = {COMMAND_REPLAY, operation_number(), .subject = graph->number};
    if (channel_send(&graph->session->channel, &command, NULL)) {
        graph->session->risky_launches += draft->can_fault;
        graph->runs++;
    }
}
