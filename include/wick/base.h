/* What every part of wick's API shares: errors, handles, scopes and the hooks into the host.
 *
 * Inputs are borrowed and results are owned: release each result, or let a scope do it. A call
 * that fails returns a status or a failed handle, and if it was refused for its arguments it has
 * changed nothing. Every function passes a failed handle on, so one check at the end of an
 * expression is enough. Any function may be called from any thread. */
#ifndef WICK_BASE_H
#define WICK_BASE_H

#include <stdint.h>

#define WK_VERSION "0.1.0"

#ifdef __cplusplus
#define WK_API extern "C" __attribute__((visibility("default")))
#else
#define WK_API __attribute__((visibility("default")))
#endif
#define WK_CHECKED __attribute__((warn_unused_result))

/* Zero is false and anything else true. */
typedef int64_t wk_bool;

/* The version of the library that is running. */
WK_API const char *wk_version(void);

/* Errors */

typedef int64_t wk_status;
enum {
    WK_OK,
    WK_ERROR_VALUE,         /* an argument's value is not allowed */
    WK_ERROR_SHAPE,         /* shapes do not fit together, or a size overflows */
    WK_ERROR_TYPE,          /* a dtype is not allowed here */
    WK_ERROR_INDEX,         /* a dimension, index or label is out of range */
    WK_ERROR_ZERO_DIVISION, /* an integer was divided by zero */
    WK_ERROR_HANDLE,        /* a handle is released, invented or of another kind */
    WK_ERROR_STATE,         /* the call is not allowed now, as with a second backward */
    WK_ERROR_MEMORY,        /* the memory limit, or the machine's or device's memory, is reached */
    WK_ERROR_UNSUPPORTED,   /* wick does not do this */
    WK_ERROR_FILE,          /* the system refused to read or write a file */
    WK_ERROR_FORMAT,        /* a file is damaged or of another format */
    WK_ERROR_DEVICE,        /* a device is missing or refused, or operands are on different ones */
    WK_ERROR_DEVICE_LOST,   /* a device's worker died or hung; its tensors are gone */
    WK_ERROR_CALLBACK,      /* one of the host's callbacks failed */
    WK_ERROR_INTERRUPTED    /* the host's interrupt hook asked to stop */
};

/* The message of the last failure that this thread met, or "". Valid until its next failure. */
WK_API const char *wk_error_message(void);

/* The `errno` behind that failure if the system reported it, or 0. */
WK_API int64_t wk_error_number(void);

/* Handles
 *
 * Each kind of handle is a struct with the one member `bits`. An object has the same handle for
 * life, and no two live objects share the low 32 bits, which are small: a binding may index its
 * wrappers by them. The macros take a handle of any kind. */

/* WK_OK for a live or absent handle. Otherwise its error, which wk_error_message then describes. */
WK_API WK_CHECKED wk_status wk_handle_status(uint64_t bits);
#define wk_status_of(handle) wk_handle_status((handle).bits)

/* Whether a call returned the failed handle. Unlike wk_status_of, this costs nothing and does not
 * count as having seen the failure. */
#define wk_failed(handle) ((handle).bits >> 56 == 0xFF)

/* Adds an owner, who must release the handle. No scope takes this ownership. */
WK_API WK_CHECKED wk_status wk_handle_retain(uint64_t bits);
#define wk_retain(handle) wk_handle_retain((handle).bits)

/* Removes an owner; the handle is dead once it has none. Releasing a failed or absent handle does
 * nothing, and releasing a dead one is WK_ERROR_HANDLE. */
WK_API wk_status wk_handle_release(uint64_t bits);
#define wk_release(handle) wk_handle_release((handle).bits)

/* The bits of an absent handle: "no bias", "no gradient yet". Zero is never a valid handle. */
#define WK_ABSENT UINT64_C(0xFE00000000000000)

/* Declares the options of a function, holding its defaults:
 *
 *     WK_OPTIONS(wk_sum, options);
 *     options.keepdim = 1;
 *
 * The size goes along, so that a program keeps working when a later version adds options. */
#define WK_OPTIONS(function, variable) \
    function##_options variable;       \
    function##_options_init(&(variable), sizeof(variable))

/* Scopes */

typedef struct wk_scope {
    uint64_t bits;
} wk_scope;

/* Opens a scope, which owns every handle that this thread receives until it ends. Scopes nest, and
 * are suspended while wick calls back into the host. */
WK_API wk_scope wk_scope_begin(void);

/* Ends `scope` and any still open inside it, releasing their handles. Returns the first failure in
 * them that the caller never saw as a status. */
WK_API wk_status wk_scope_end(wk_scope scope);

/* Hands a handle from the innermost scope to the one around it, or to the caller if none is. */
WK_API WK_CHECKED wk_status wk_scope_keep_handle(uint64_t bits);
#define wk_scope_keep(handle) wk_scope_keep_handle((handle).bits)

/* Memory and threads */

/* Requests that would take wick's host memory past `bytes` fail with WK_ERROR_MEMORY. 0 restores
 * the default: the machine's memory, or its control group's if that is less. */
WK_API WK_CHECKED wk_status wk_set_memory_limit(int64_t bytes);

typedef struct wk_memory_usage {
    int64_t size; /* set this to sizeof(wk_memory_usage) */
    int64_t limit;
    int64_t in_use;
    int64_t peak;               /* the most that was ever in use */
    int64_t cached;             /* free, and kept for reuse */
    int64_t system_allocations; /* how often wick has called the system's allocator */
} wk_memory_usage;

/* Describes wick's host memory, in bytes. */
WK_API WK_CHECKED wk_status wk_get_memory_usage(wk_memory_usage *usage);

/* Returns cached host memory to the system. */
WK_API void wk_empty_cache(void);

/* Sets how many threads compute, from 1 to 256. Results do not depend on it. The default is
 * WICK_NUM_THREADS, or else the number of processors that this process may use. */
WK_API WK_CHECKED wk_status wk_set_num_threads(int64_t count);
WK_API WK_CHECKED wk_status wk_get_num_threads(int64_t *count);

/* The host */

/* Frees a callback's context. wick owns a context from the call that passes it, even if that call
 * fails, and destroys it once, on any thread, with no lock held. May be NULL. */
typedef void (*wk_destructor)(void *context);

/* How wick reaches the program around it. Any function may be NULL. */
typedef struct wk_host {
    int64_t size;  /* set this to sizeof(wk_host) */
    void *context; /* must last as long as the process */

    /* These bracket the rest of a call once it turns out to be long, so that an interpreter can
     * let its other threads run. They must not call wick. */
    void *(*begin_long_call)(void *context);
    void (*end_long_call)(void *context, void *token);

    /* Polled by long calls some twenty times a second; true ends them with WK_ERROR_INTERRUPTED. */
    wk_bool (*interrupted)(void *context);

    /* Receives each warning as the call that raised it returns. wick prints nothing itself. */
    void (*warn)(void *context, const char *message);
} wk_host;

/* Copies `host`; NULL removes all hooks. */
WK_API WK_CHECKED wk_status wk_set_host(const wk_host *host);

#endif
