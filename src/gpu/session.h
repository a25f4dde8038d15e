/* A session is one worker's life: its channel, and the buffers and kernels that it holds. It
 * outlasts a lost worker for as long as tensors refer to it, to tell them what happened. */
#ifndef WICK_GPU_SESSION_H
#define WICK_GPU_SESSION_H

#include "base/memory.h"
#include "gpu/channel.h"
#include "gpu/programs.h"
#include "tensor/storage.h"

typedef struct Session Session;

/* One of the worker's buffers. A storage's token points to it. */
typedef struct Block {
    Session *session;
    struct Block *next; /* while it is cached or vacant */
    int64_t capacity;
    int32_t buffer;
    int size_class;
    int64_t used_by_table, written_by_table; /* the serials of the last that did */
} Block;

/* The buffer that holds the FaultWord. */
enum { FAULT_BUFFER = 0 };

struct Session {
    Channel channel;
    int64_t references;
    int64_t worker_pid;
    DeviceFacts facts;
    bool is_linked; /* to the workers of other processes */

    Block *cached[MEMORY_CLASS_COUNT];
    Block *vacant; /* numbers that have no memory behind them */
    int32_t last_buffer;
    int64_t bytes_in_use, bytes_cached, peak_bytes;

    int64_t risky_launches, checked_launches; /* those that can set the fault word */

    struct CompiledKernel {
        Program program;
        int64_t number;
    } * kernels;
    int64_t kernel_count, kernel_capacity;

    struct GeneratedKernel {
        uint64_t hash; /* of its text */
        int64_t number;
    } * generated;
    int64_t generated_count, generated_capacity;

    bool *is_graph_alive; /* by number */
    int64_t graph_capacity;
};

/* Starts a worker that has opened no device yet. The caller owns the reference. NULL on failure. */
Session *session_new(const char *driver, const char *name);

/* The last reference stops the worker. Accepts NULL, and never fails or gives up the lock. */
void session_release(Session *session);

/* Opens the driver's device `index`, whose facts are known, and completes them. */
bool session_open(Session *session, int index, const DeviceFacts *facts);

/* The worker's number for `program`, which is compiled if need be, or -1 after failing. */
int64_t session_kernel(Session *session, const Program *program);

/* The same for a kernel that is known only by its text, which is NULL if the call has failed. */
int64_t session_generated_kernel(Session *session, const char *source);

/* Between these no kernel runs, and those that would are then compiled side by side. The worker
 * must have said that it `compiles_ahead`. */
void session_begin_rehearsal(Session *session);
void session_end_rehearsal(Session *session);

/* Waits until the device is idle, and reports any fault. */
void session_wait(Session *session);

static inline Block *block_of(const Storage *storage)
{
    return (Block *)(uintptr_t)storage->token;
}

/* As in Backend. */
void session_write(Storage *storage, int64_t offset, const void *data, int64_t bytes);
void session_read(Storage *storage, int64_t offset, void *data, int64_t bytes);

#endif
