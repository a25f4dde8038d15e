/* A recording: the launches of one step, and the conditions under which running them again does
 * what the step would. A replay has no checks, no tape and no allocation of tensor data.
 *
 * record.c makes one. Before its first replay, the passes of passes.h rewrite it. */
#ifndef WICK_CAPTURE_RECORDING_H
#define WICK_CAPTURE_RECORDING_H

#include "base/memory.h"
#include "tensor/list.h"
#include "tensor/recorder.h"

typedef enum BufferKind {
    BUFFER_SCRATCH,  /* it means nothing between replays, and has no storage until it is planned */
    BUFFER_PRIVATE,  /* it lasts from one replay to the next, and nothing else can see it */
    BUFFER_GRADIENT, /* the step makes it anew, and leaves it as a tensor's gradient */
    BUFFER_OUTSIDE   /* it is older than the step: a parameter, say */
} BufferKind;

/* What stands for one storage of the recorded step. */
typedef struct Buffer {
    BufferKind kind;
    Device *device;
    int64_t bytes;
    Storage *storage;
    uint64_t stamp;  /* which that must keep, if others can see it */
    bool is_written; /* by a step */
    bool is_input;   /* it is filled before the first step */
    bool is_result;  /* it is read after the last */
} Buffer;

/* A tensor that the step takes, returns, or leaves behind. */
typedef Operand Port;

typedef struct Gradient {
    struct Node *accumulator;
    enum { FOUND_ANYTHING, FOUND_NONE, FOUND_ONE, FOUND_THIS } needs; /* as the step begins */
    bool is_replaced;                                                 /* by the time it ends */
    Port found, left;
} Gradient;

typedef struct Condition {
    Object *owner;
    const void *field;
    size_t bytes;
    uint64_t value;
} Condition;

/* One KERNEL_RANDOM, whose seed and position are the next two values of `buffer`. */
typedef struct Draw {
    Generator *generator;
    uint64_t counters;
    uint32_t buffer;
} Draw;

/* A buffer of the host's that the prologue reads, and the bytes that it last found there. */
typedef struct Source {
    uint32_t buffer;
    uint64_t value;
} Source;

/* Neighbouring steps, which their back end may have made into one graph. */
typedef struct Stretch {
    int64_t first, count;
    Object *graph;
} Stretch;

#define ARRAY_OF(Type)           \
    struct {                     \
        Type *at;                \
        int64_t count, capacity; \
    }

typedef struct Recording {
    Object object;
    uint64_t era;

    /* In ports, and in steps until they are planned, an operand's `buffer` is an index here. */
    ARRAY_OF(Buffer) buffers;
    ARRAY_OF(Step) steps;  /* each owns its launch */
    ARRAY_OF(Port) inputs; /* absent for one that is not copied */
    ARRAY_OF(Port) outputs;
    ARRAY_OF(Gradient) gradients;
    ARRAY_OF(Condition) conditions;
    ARRAY_OF(Draw) draws;

    /* The first steps run only when what they read has changed: see hoist_constants. */
    int64_t prologue_count;
    ARRAY_OF(Source) prologue_sources;
    bool has_run_prologue;

    bool is_planned;
    int64_t interruptible_count; /* of the steps before the first whose effect lasts */
    ARRAY_OF(Stretch) stretches;
} Recording;

/* Adds an item to an ARRAY_OF. Returns false, having added none, if the call fails or has. */
#define APPEND(array, ...)                                                                 \
    (!failed() &&                                                                          \
     memory_grow(&(array).at, &(array).capacity, (array).count + 1, sizeof *(array).at) && \
     ((array).at[(array).count++] = (__VA_ARGS__), true))

/* An empty recording that the call holds, or NULL after failing. */
Recording *recording_new(void);

/* Adds a buffer over `storage`, or over none if it is scratch, and returns its index. */
uint32_t recording_add_buffer(Recording *recording, BufferKind kind, Storage *storage);

/* Gives `buffer` another kind and storage. */
void buffer_assign(Buffer *buffer, BufferKind kind, Storage *storage);

static inline bool buffer_is_shared(const Buffer *buffer)
{
    return buffer->kind >= BUFFER_GRADIENT;
}

/* The references to `storage` that are not those of recordings. */
static inline int64_t storage_users(const Storage *storage)
{
    return storage->object.references - storage->recordings;
}

/* The BUFFER_GRADIENT in which the step leaves this gradient, or NULL if it makes no new one. */
Buffer *gradient_buffer(const Recording *recording, const Gradient *gradient);

/* A copy of `launch` that is only as long as its operands need, or NULL after failing. */
Launch *launch_duplicate(const Launch *launch);

/* Whether an operand of `launch` has at least this access to `buffer`. A write counts as a read. */
bool launch_accesses(const Launch *launch, uint32_t buffer, Access access);

/* The layout of `tensor`, which may be NULL, within `buffer`. */
Port port_of(const Tensor *tensor, uint32_t buffer);

/* Whether `tensor` has that layout, wherever it begins. */
bool port_fits(const Port *port, const Tensor *tensor);

/* A new tensor for `port`, whose buffer must have a storage, or NULL if it is absent. */
Tensor *port_tensor(const Recording *recording, const Port *port);

#endif
