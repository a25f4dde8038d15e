/* A caller is a thread that makes random calls, and a frame is one of them.
 *
 * A frame draws its arguments (draw.h), makes the call, and is checked (checks.h). Callbacks make
 * random calls of their own, so frames nest. */
#ifndef WICK_TESTS_CALLS_CALLER_H
#define WICK_TESTS_CALLS_CALLER_H

#include <wick/wick.h>

#include "base/handle.h"

/* The header that declares a function. */
typedef enum Theme {
    THEME_AUTOGRAD,
    THEME_BASE,
    THEME_CAPTURE,
    THEME_DEVICE,
    THEME_DISTRIBUTED,
    THEME_FORMAT,
    THEME_INDEXING,
    THEME_IO,
    THEME_NN,
    THEME_OPS,
    THEME_OPTIM,
    THEME_TENSOR,
    THEME_TRAIN,
    THEME_VALUE,
    THEME_ANY
} Theme;

typedef struct Function {
    const char *name; /* without "wk_" */
    void (*call)(void);
    Theme theme;
    int rarity;
    bool reads_every_argument;
} Function;

extern const Function functions[];
extern const int function_count;

/* Defines how wk_<name> is called. */
#define CALL(name)         \
    void try_##name(void); \
    void try_##name(void)

enum { POLL_NS = 50 * 1000 * 1000 }; /* how often wick polls the interrupt hook */
enum { MOST_HELD = 256, MOST_WATCHED = 32, USUAL_SIZES = 80 };

/* What a tensor or a value was like before a call. */
typedef struct Watch {
    uint64_t bits, digest;
    wk_tensor_info tensor;
} Watch;

typedef struct Frame {
    struct Frame *outer;
    const Function *function;
    int depth;

    /* How its arguments are drawn */
    int wildness;               /* of every 64 arguments, how many stray from the usual */
    int64_t sizes[USUAL_SIZES]; /* the complement of what stands for each; 0 if undecided */
    bool is_resized, is_huge, reuses_tensors;
    int extra_dims;
    wk_dtype dtype;
    int draws; /* of tensors, by its callbacks */

    /* How it runs */
    bool is_running;
    int64_t clock_step; /* how far the clock moves whenever wick looks at it */
    int64_t patience;   /* how many more polls the interrupt hook lets pass */
    bool has_slow_kernels;

    /* What is expected of it */
    bool must_fail, is_stepwise, gives_unset_memory;
    int64_t random_position;
    Watch watched[MOST_WATCHED];
    int watched_count;

    wk_status status;
    uint64_t held[MOST_HELD]; /* released when the frame ends */
    int held_count;
    size_t scratch_start;
} Frame;

/* The innermost frame of this thread, or NULL. */
extern _Thread_local Frame *frame;

/* What all the callers of a round share. */
typedef struct Setting {
    bool is_alone; /* there is one caller, so nothing changes behind its back */
    bool has_files;
    bool is_gentle; /* arguments are the usual ones, and calls are seldom interrupted */
    int threads;    /* of wick's pool */
    int64_t memory_limit;
    Theme favourites[2];
} Setting;

extern Setting setting;
extern const wk_host caller_host;

/* Makes this thread a caller. */
void caller_begin(uint64_t seed);

/* Makes calls until this thread has made `count` more, nested ones included. */
void call_many(int64_t count);
void call_function(const Function *function);

/* For callbacks: now and then makes a few calls, many of them of `theme`. */
void call_from_callback(Theme theme);

/* Makes a few calls inside the current frame, whose own call has changed how they run. */
void call_inside(void);

/* Each brackets the one call of a frame, whose arguments must have been drawn already. */
#define STATUS(call) (call_starts(), call_gave_status(call))
#define HANDLE(call) (call_starts(), call_gave_handle((call).bits))
#define TEXT(call) (call_starts(), call_gave_text(call))
#define PLAIN(call) (call_starts(), (void)(call), call_gave_status(WK_OK))

void call_starts(void);
wk_status call_gave_status(wk_status status);
uint64_t call_gave_handle(uint64_t bits);
void call_gave_text(const char *text);

/* Checks and keeps a tensor that the call has put in `place`, which may be NULL. */
void take_result(const wk_tensor *place);

/* Usually has the gradient of `tensor` taken when the frame's own call is over. */
void take_gradient_of(wk_tensor tensor);

/* These excuse the call from a check. */
void runs_step_by_step(void);
void gives_unset_memory(void);

/* Gives a handle to the frame, and returns it. */
uint64_t hold(uint64_t bits);
#define HELD(handle) ((__typeof__(handle)){hold((handle).bits)})

/* For a call that only prepares another, and that may fail. */
#define IGNORE(status) ((void)!(status))

/* Zeroed memory that lasts as long as the frame, and past whose end ASan allows no access. */
void *scratch(int64_t bytes);
bool is_scratch(const void *pointer);

/* A callback's context, which destroy_context must be given exactly once. */
void *new_context(void);
void destroy_context(void *context);
int64_t contexts_alive(void);

/* Chance */

void random_seed(uint64_t seed);
uint64_t random_bits(void);

static inline int64_t below(int64_t limit)
{
    return (int64_t)((random_bits() >> 32) * (uint64_t)limit >> 32);
}

static inline bool one_in(int64_t count)
{
    return below(count) == 0;
}

#define ONE_OF(array) ((array)[below(COUNT_OF(array))])

#endif
