/* The graph, as the files of src/autograd see it. */
#ifndef WICK_AUTOGRAD_NODE_H
#define WICK_AUTOGRAD_NODE_H

#include <wick/autograd.h>

#include "autograd/tape.h"
#include "tensor/keeper.h"

/* One output of a node. `node` is NULL where no gradient flows. */
typedef struct Edge {
    Node *node;
    uint32_t output;
} Edge;

/* What a gradient for one of a node's outputs must look like. */
typedef struct Output {
    Shape shape;
    DType dtype;
    Device *device;
    Node *retainer; /* the accumulator of a tensor that retains its gradient */
} Output;

typedef struct Saved {
    Tensor *value;    /* an alias or a copy; NULL if absent or freed */
    Storage *watched; /* the original's storage, which must stay at `version` */
    int64_t version;
    Edge edge;                  /* the original's history; not owned if it is this node */
    struct Saved *next, **link; /* in the list of `watched`, while `value` is an alias */
} Saved;

typedef struct Hook {
    Object object;
    struct Hook *next;
    uint32_t output;
    int running;               /* threads that are inside `function` */
    wk_hook_function function; /* NULL once it is removed */
    HostRef *context;
} Hook;

struct Node {
    Keeper keeper; /* only an accumulator keeps a gradient */
    const char *name;
    BackwardFunction *backward; /* NULL in an accumulator */
    TwinFunction *twin;
    uint64_t sequence; /* greater than that of every node that it leads to */
    int64_t input_count, output_count, saved_count;
    Edge *inputs;
    Output *outputs;
    Saved *saved;
    void *settings;
    Hook *hooks;
    HostRef *context; /* a custom function's */
    bool is_freed;    /* backward has released what it saved */

    /* Scratch for a walk of the graph, which never gives up the lock. */
    uint64_t walk;
    union {
        int64_t task;
        int64_t visits;
    };
    Node *next_to_visit;
};

/* A node with empty inputs, outputs and saved tensors, which the call holds. NULL after failing. */
Node *node_new(const char *name, int64_t inputs, int64_t outputs, int64_t saved,
               int64_t settings_size);

/* A number for `walk` that no node has yet. */
uint64_t node_begin_walk(void);

void output_describe(Output *output, const Tensor *tensor);

static inline Output *edge_output(Edge edge)
{
    return &edge.node->outputs[edge.output];
}

/* Whether `grad` has the shape, dtype and device that `output` describes. */
bool output_accepts(const Output *output, const Tensor *grad);

/* New zeros that it accepts. */
Tensor *output_zeros(const Output *output);

/* Where the gradient of `tensor` goes, if it requires one. Not retained. */
Edge edge_of(Tensor *tensor);

/* Gives `tensor` the history `edge`. */
void history_set(Tensor *tensor, Edge edge);

/* Brings the history of a stale view up to date. */
void history_refresh(Tensor *view);

/* Saved tensors */

void saved_keep(Node *node, Saved *saved, Tensor *tensor);
void node_free_saved(Node *node);

/* Fails if what `node` saved has been freed or written to. */
bool node_check_saved(const Node *node);

/* The saved tensor, held by the call, or NULL. */
Tensor *saved_unpack(const Saved *saved, bool with_history);

#endif
