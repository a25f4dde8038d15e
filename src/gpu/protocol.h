/* What the library and the wick-worker program say to each other.
 *
 * The library writes commands to a ring in shared memory and goes on. The worker runs them in
 * order, and counts the bytes that it has finished with, so every wait is a wait for that count.
 * Whoever has nothing to do spins briefly, then sleeps on a socket, the bell. A third process, the
 * monitor, holds no driver, and so lives to tell how the worker ended. */
#ifndef WICK_GPU_PROTOCOL_H
#define WICK_GPU_PROTOCOL_H

#include <stdatomic.h>
#include <string.h>
#include <sys/socket.h>

#include "base/common.h"

/* The worker is run as `wick-worker PROTOCOL DRIVER HOST_PID`, with these descriptors. */
#define PROTOCOL "wick " WK_VERSION ", protocol 1"
enum { BELL_DESCRIPTOR = 3, MONITOR_DESCRIPTOR, MEMORY_DESCRIPTOR, DESCRIPTOR_END };

enum {
    RING_BYTES = 4 << 20,
    MOST_PAYLOAD_BYTES = 1 << 20, /* also the most that one command reads */
    COMMAND_ALIGNMENT = 128,
    MOST_BUFFERS = 16,         /* in a command itself */
    MOST_KERNEL_BUFFERS = 256, /* with those in its payload */
    MOST_ARGUMENT_BYTES = 4096,
    SPIN_NANOSECONDS = 50 * 1000
};

/* The library names buffers by small numbers of its own choosing. */
typedef enum CommandKind {
    /* If the driver fails at one of these, the worker ends. */
    COMMAND_SKIP,     /* pads the ring to its end */
    COMMAND_RELEASE,  /* the buffer `subject` */
    COMMAND_WRITE,    /* the payload, to `offset` in the buffer `subject` */
    COMMAND_LAUNCH,   /* `count` groups of the kernel `subject`, given `buffers` and the payload */
    COMMAND_MULTIPLY, /* the Product in the payload, by the vendor's library */
    COMMAND_CONVOLVE, /* the LibraryConvolution in the payload, likewise */
    COMMAND_KEEP,     /* the command in the payload, as number `count` of the graph `subject` */
    COMMAND_REPLAY,   /* the commands of the graph `subject` */
    COMMAND_COLLECT, /* the Collective in the payload, on the buffer `subject`, beside later work */
    COMMAND_MERGE,   /* later work waits for the collectives so far */
    COMMAND_FORESEE, /* that the text in the payload will be compiled */
    COMMAND_COMPILE_AHEAD, /* all that has been foreseen, into the cache */
    COMMAND_TRUST,         /* remember on disk that the device has passed its self-test */
    COMMAND_READ, /* `count` bytes at `offset` in the buffer `subject`, into the staging area */
    COMMAND_WAIT, /* until the device is idle */

    /* These may be refused. */
    COMMAND_DESCRIBE,     /* the device `subject` */
    COMMAND_OPEN,         /* the device `subject`; the payload tells one self-test from another */
    COMMAND_PREPARE_LINK, /* and, unless `count` is 0, put an Invitation in the staging area */
    COMMAND_JOIN_LINK,    /* as rank `subject` of `count`, by the Invitation in the payload */
    COMMAND_ALLOCATE,     /* `count` bytes for the buffer `subject`, in place of any that it has */
    COMMAND_PLAN,         /* the ConvolutionForm in the payload, before it is first used */
    COMMAND_COMPILE       /* the text in the payload, whose function `run` becomes a kernel */
} CommandKind;

/* Whether a graph can keep it. Keeping a first command makes a graph forget those that it had. */
static inline bool command_is_work(CommandKind kind)
{
    return kind >= COMMAND_LAUNCH && kind < COMMAND_KEEP;
}

static inline bool command_has_reply(CommandKind kind)
{
    return kind >= COMMAND_READ;
}

typedef struct Command {
    CommandKind kind;
    int32_t operation; /* the library's number for the operation behind it, or 0 */
    int64_t subject, offset, count;
    int64_t payload_bytes; /* which follow the command */
    int32_t buffer_count;
    int32_t buffers[MOST_BUFFERS]; /* if there are more, the payload begins with all of them */
} Command;
_Static_assert(sizeof(Command) <= COMMAND_ALIGNMENT, "any gap must have room for COMMAND_SKIP");

static inline int64_t command_bytes(const Command *command)
{
    return round_up((int64_t)sizeof *command + command->payload_bytes, COMMAND_ALIGNMENT);
}

/* How much of the payload is the numbers of buffers. */
static inline int64_t listed_bytes(const Command *command)
{
    int64_t bytes = command->buffer_count * (int64_t)sizeof(int32_t);
    return command->buffer_count > MOST_BUFFERS ? round_up(bytes, sizeof(int64_t)) : 0;
}

/* out = a times b, or out += a times b, for each of a batch. The buffers are in that order, and may
 * end with that of a contiguous row, which is added to every row of `out`. */
typedef struct Product {
    struct Matrix {
        int64_t offset, rows, columns;
        int64_t leading_stride, batch_stride; /* in elements, as is the offset */
        int64_t is_column_major;              /* never so for `out` */
    } matrices[3];
    int64_t dtype, element_size, batch;
    int64_t adds_row, row_offset;
    int64_t accumulates, allows_tf32; /* no bools: without padding, products compare as bytes */
} Product;

/* How the workers of several processes find each other. */
typedef struct Invitation {
    char bytes[128];
} Invitation;

/* What linked workers do together, in place. Sums and averages are of floating point. */
typedef enum CollectiveKind {
    COLLECTIVE_SUM,
    COLLECTIVE_AVERAGE,
    COLLECTIVE_BROADCAST
} CollectiveKind;

typedef struct Collective {
    CollectiveKind kind;
    int32_t source; /* the rank that broadcasts */
    int64_t dtype, element_size;
    int64_t offset, count; /* in elements */
} Collective;

/* A convolution's operands, of which one is written from the others. All are contiguous. */
enum { CONVOLVED_RESPONSES, CONVOLVED_IMAGES, CONVOLVED_WEIGHT, CONVOLVED_COUNT };

typedef struct ConvolutionForm {
    int64_t written, dtype, allows_tf32;
    int64_t alignment, most_workspace_bytes;
    int64_t shapes[CONVOLVED_COUNT][4], stride[2], padding[2], dilation[2];
} ConvolutionForm;

/* The buffers are the operands', and then a workspace as large as the plan asked for. */
typedef struct LibraryConvolution {
    ConvolutionForm form;
    int64_t byte_offsets[CONVOLVED_COUNT];
} LibraryConvolution;

typedef struct DeviceFacts {
    char name[96], driver[96];
    int64_t memory, largest_buffer;
    int64_t most_groups;                 /* in one launch */
    int32_t capability, multiprocessors; /* under CUDA, as in 90 and 132; otherwise 0 */
    bool is_gpu, has_float64;
    bool has_long_arguments;  /* a kernel may take MOST_ARGUMENT_BYTES, not just OpenCL's 1,024 */
    bool has_sturdy_barriers; /* its compiler copes with many, and with those in branches */
    /* These are known once the device is open. */
    bool is_trusted, compiles_ahead;
    char library[32];   /* what would serve COMMAND_MULTIPLY, or "" */
    char convolver[32]; /* and COMMAND_CONVOLVE */
} DeviceFacts;

typedef struct Reply {
    int64_t position; /* where the command that it answers ends */
    int64_t worker_pid, device_count;
    int64_t kernel;          /* the number of the one just compiled */
    int64_t workspace_bytes; /* of the convolution just planned */
    DeviceFacts facts;
    char refusal[320]; /* "" for success */
    uint64_t checksum; /* of all the above */
} Reply;

/* Positions count bytes since the start, and never wrap. */
typedef struct Shared {
    char staging[MOST_PAYLOAD_BYTES]; /* first, so that it has whole pages to itself */
    _Alignas(128) _Atomic int64_t written;
    _Alignas(128) _Atomic int64_t finished;
    _Atomic int32_t operation;               /* the last that the worker has begun */
    _Alignas(128) _Atomic int64_t wake_host; /* ring once this is finished; 0 for never */
    _Atomic int32_t worker_sleeps;
    _Atomic int32_t worker_has_begun; /* before it first calls the driver */
    _Atomic int32_t worker_has_ended; /* set by the monitor */
    _Alignas(128) Reply reply;
    _Alignas(128) char ring[RING_BYTES];
} Shared;

/* What the monitor sends when the worker has ended. */
typedef struct Obituary {
    int32_t monitor_pid;
    int32_t wait_status;
    char last_words[200]; /* the end of what it printed, as one line of ASCII */
} Obituary;

/* Sends without blocking and without SIGPIPE, for which macOS sets an option on the socket. */
static inline ssize_t socket_post(int socket, const void *data, size_t bytes)
{
#ifdef __APPLE__
    return send(socket, data, bytes, MSG_DONTWAIT);
#else
    return send(socket, data, bytes, MSG_DONTWAIT | MSG_NOSIGNAL);
#endif
}

/* Continues `hash` over more bytes. It is for accidents, not adversaries. */
static inline uint64_t hash_bytes(uint64_t hash, const void *data, size_t bytes)
{
    for (size_t at = 0; at <= bytes; at += sizeof hash) {
        uint64_t word = 0;
        if (bytes - at >= sizeof word)
            memcpy(&word, (const char *)data + at, sizeof word);
        else
            memcpy(&word, (const char *)data + at, bytes - at);
        hash = (hash + bytes + 1 + word) * UINT64_C(0x9E3779B97F4A7C15);
        hash ^= hash >> 29;
    }
    return hash;
}

static inline uint64_t reply_checksum(const Reply *reply)
{
    return hash_bytes(0, reply, offsetof(Reply, checksum));
}

#endif
