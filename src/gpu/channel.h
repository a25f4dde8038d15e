/* The library's end of the ring. A wait here lets other threads run, and they may use the same
 * channel; a command is written whole or not at all, so an interruption leaves it in order. */
#ifndef WICK_GPU_CHANNEL_H
#define WICK_GPU_CHANNEL_H

#include "base/call.h"
#include "gpu/process.h"

/* How the message about a lost worker ends. */
#define LOSS_ADVICE ". Its tensors are gone; new ones will start a new worker"

typedef struct Channel {
    Process process;
    const char *name;          /* what it leads to, for messages */
    int64_t written, finished; /* the worker could scribble on the shared ones */
    struct Request *pending;   /* the one command whose reply is awaited */
    struct Channel *next_open;
    bool is_rehearsing;      /* and so drops all work, and every replay */
    bool has_never_begun;    /* the worker was lost before it came to its driver */
    char loss[MESSAGE_SIZE]; /* how the worker was lost, once it is */
} Channel;

/* Starts a worker for `driver`, or fails. `name` must outlast the channel. */
bool channel_open(Channel *channel, const char *driver, const char *name);

/* Stops the worker, if it has one. Never fails or gives up the lock. */
void channel_close(Channel *channel);

static inline bool channel_is_open(const Channel *channel)
{
    return channel->process.shared != NULL;
}

/* Fails with WK_ERROR_DEVICE_LOST if the worker is gone. Returns whether the call is sound. */
bool channel_check(Channel *channel);

typedef struct LaunchPayload {
    char bytes[MOST_KERNEL_BUFFERS * sizeof(int32_t) + MOST_ARGUMENT_BYTES];
} LaunchPayload;

/* Completes a COMMAND_LAUNCH that has its buffer_count. Returns its payload, which may be in
 * `room`.
 */
const void *command_fill(Command *command, const int32_t *buffers, const void *arguments,
                         int64_t bytes, LaunchPayload *room);

/* Queues a command that has no reply, or adds it to the call's draft if it has one. */
bool channel_send(Channel *channel, const Command *command, const void *payload);

/* Sends a command and waits for its reply, which may be a refusal. COMMAND_READ fills `data`. */
bool channel_ask(Channel *channel, const Command *command, const void *payload, Reply *reply,
                 void *data);

/* A number for the current call's name, and the name of any number. */
int32_t operation_number(void);
const char *operation_name(int64_t number);

#endif
