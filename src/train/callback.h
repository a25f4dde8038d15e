/* A callback: the host's function or a built-in one, and the events that it wants. */
#ifndef WICK_TRAIN_CALLBACK_H
#define WICK_TRAIN_CALLBACK_H

#include "tensor/value.h"
#include "train/train_gen.h"

enum {
    PUBLIC_EVENTS = 2 * WK_EVENT_STEP - 1,
    EVENT_READY = 1 << 29,          /* the run starts or goes on, with any snapshot restored */
    EVENT_EPOCH_RECORDED = 1 << 30, /* after WK_EVENT_EPOCH_END, when nothing more is logged */
};

typedef void Handler(Callback *callback, Trainer *trainer, wk_event event);

struct Callback {
    Object object;
    Value *name;
    wk_event events;
    Handler *handle;
    bool is_busy; /* a trainer has it */

    wk_event_function function; /* the host's, or NULL */
    HostRef *context;

    /* A built-in one's own. */
    Value *text; /* a path, or the name of a metric that it watches */
    Object *held;
    max_align_t settings[];
};

#define SETTINGS_OF(Type, callback) ((Type *)(callback)->settings)

/* A built-in callback with a copy of `settings`, and of `text` unless that is NULL. NULL after
 * failing. */
Callback *callback_new(const char *name, wk_event events, Handler *handle, const char *text,
                       const void *settings, int64_t bytes);

/* See wk_callback_new. Takes over `context`, even if it fails. */
Callback *callback_of_host(const char *name, wk_event events, wk_event_function function,
                           HostRef *context);

static inline bool callback_wants(const Callback *callback, wk_event events)
{
    return callback && callback->events & events;
}

/* Does nothing, and returns false, if `callback` is NULL or does not want `event`. */
bool callback_call(Callback *callback, Trainer *trainer, wk_event event);

/* Calls the option `print`, which must be there. */
void callback_print(Trainer *trainer, const char *text);

/* Fails unless `name` can stand in a line of text. */
bool check_name(const char *name);

#endif
