/* A call: the span from entering the public API to leaving it.
 *
 * One lock guards all of wick's bookkeeping, and a call holds it except while it is detached for a
 * long kernel, a wait or a host callback. So reference counts, tables and caches are plain data.
 * The price is one rule: an object read from a field that another thread may replace must be held
 * (object_hold) before the next launch. */
#ifndef WICK_BASE_CALL_H
#define WICK_BASE_CALL_H

#include "base/common.h"

enum { MESSAGE_SIZE = 512 };

typedef struct Object Object;
typedef struct Call Call;

/* A failure, and where the process-wide ring keeps its message. */
typedef struct Failure {
    wk_status status;
    uint64_t serial;
} Failure;

/* A growable stack of pointers or handles. */
typedef struct Stack {
    union StackItem {
        Object *object;
        uint64_t bits;
    } * items;
    int64_t count, capacity;
} Stack;

/* Switches that users set for one thread. The layers above give them their meaning. */
typedef struct Modes {
    bool no_grad;
    bool detect_anomaly;
    int64_t autocast; /* the reduced dtype, or 0 */
    struct Recorder *recorder;
} Modes;

typedef struct Thread {
    Stack temporaries;
    Stack scoped;        /* handles owned by scopes, and a marker where each scope begins */
    int64_t open_scopes; /* not counting the suspended ones */
    int64_t scope_floor; /* entries below it belong to suspended scopes */
    int detached;        /* calls of this thread that are inside call_detach */
    struct HostRef *first_deferred, *last_deferred;
    bool is_draining; /* it is working through that queue */
    bool registered;
    Modes modes;
    int error_number;
    char message[MESSAGE_SIZE];
} Thread;

struct Call {
    const char *name; /* a string literal, with which error messages begin */
    Failure failure;
    Thread *thread;
    int64_t first_temporary;
    int pinned;        /* while positive, kernels keep the lock: see call_pin */
    int64_t next_poll; /* when to ask the host about interrupts again, in nanoseconds */
    void (*end_long_call)(void *context, void *token);
    void *host_context, *host_token;
    bool is_long;
};

/* The call that holds the lock. */
extern Call *current_call;

/* The calling thread's state. Needs no lock. */
Thread *this_thread(void);

/* Takes the lock. `call` lives on the caller's stack until call_end. */
void call_begin(Call *call, const char *name);

/* Releases the call's temporaries and the lock, runs what was deferred to the host, and returns the
 * call's status. */
wk_status call_end(Call *call);

/* Gives up the lock for slow work that touches no bookkeeping, and takes it back. Meanwhile tensors
 * keep their shape and storage. */
Call *call_detach(void);
void call_attach(Call *call);

/* Gives up the lock for a host callback, and takes it back. Meanwhile anything may change. */
typedef struct Suspension {
    Call *call;
    int64_t open_scopes, scope_floor;
} Suspension;
Suspension call_suspend(void);
void call_resume(Suspension suspension);

/* Between these, kernels keep the lock, so that a read-modify-write of shared elements is atomic.
 */
static inline void call_pin(void)
{
    current_call->pinned++;
}

static inline void call_unpin(void)
{
    current_call->pinned--;
}

/* Whether a kernel should detach. */
bool call_may_detach(void);

/* Waits until no call is detached, after which a tensor's shape and storage may be replaced. Other
 * threads run meanwhile. Fails if the detached call is this thread's own. */
bool call_wait_until_alone(void);

/* Whether the host wants `call`, which is detached, to stop. Asks it at most every 50 ms. */
bool call_poll_detached(Call *call);

/* The same for the current call, which it fails with WK_ERROR_INTERRUPTED. Cheap enough for every
 * turn of a loop. Returns whether the call has failed, for this or any earlier reason. */
bool call_interrupted(void);

static inline Modes *thread_modes(void)
{
    return &current_call->thread->modes;
}

/* Makes room for one more item, or fails. */
bool stack_grow(Stack *stack);

static inline bool stack_reserve(Stack *stack)
{
    return stack->count < stack->capacity || stack_grow(stack);
}

#endif
