/* OCaml as wick's host: the runtime lock, signals, warnings, and running closures.
 *
 * OCaml code only ever runs here through functions that return its exception, so nothing unwinds
 * through wick. */
#include "binding.h"

#include <caml/callback.h>
#include <caml/signals.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

/* NULL while OCaml runs, so that a finalizer's call of wick leaves the runtime alone. */
static _Thread_local Frame *current_frame;

/* Those that wick has dropped, whose roots are still to be removed. */
static Kept *_Atomic dropped;

Kept *keep(value closure)
{
    Kept *kept = malloc(sizeof *kept);
    if (kept) {
        kept->closure = closure;
        caml_register_generational_global_root(&kept->closure);
    }
    return kept;
}

/* It may run in a finalizer, or without the runtime lock, and neither may remove a root. */
void drop_kept(void *context)
{
    Kept *kept = context;
    kept->next = dropped;
    while (!atomic_compare_exchange_weak(&dropped, &kept->next, kept))
        continue;
}

static void remove_dropped_roots(void)
{
    for (Kept *kept = atomic_exchange(&dropped, NULL), *next; kept; kept = next) {
        next = kept->next;
        caml_remove_generational_global_root(&kept->closure);
        free(kept);
    }
}

wk_status run_in_frame(Frame *frame, const Entry *entry, const Argument *in, Result *out)
{
    if (dropped)
        remove_dropped_roots();
    current_frame = frame;
    wk_status status = entry->function(in, out);
    current_frame = NULL;
    return status;
}

Frame *enter_ocaml(void)
{
    Frame *frame = current_frame;
    current_frame = NULL;
    if (frame->is_long)
        caml_leave_blocking_section();
    return frame;
}

static wk_status status_of(value exception)
{
    if (exception == *caml_named_value("wick.break"))
        return WK_ERROR_INTERRUPTED;
    bool is_wicks = Field(exception, 0) == *caml_named_value("wick.failed");
    return is_wicks && Field(exception, 1) == Val_cause(WK_ERROR_DEVICE_LOST) ? WK_ERROR_DEVICE_LOST
                                                                              : WK_ERROR_CALLBACK;
}

wk_status leave_ocaml(Frame *frame, value result)
{
    wk_status status = WK_OK;
    if (Is_exception_result(result)) {
        *frame->raised = Extract_exception(result);
        status = frame->raised_status = status_of(*frame->raised);
    }
    if (frame->is_long)
        caml_enter_blocking_section_no_pending();
    current_frame = frame;
    return status;
}

static void *begin_long_call(void *context UNUSED)
{
    Frame *frame = current_frame;
    if (!frame || frame->is_long)
        return NULL;
    frame->is_long = true;
    caml_enter_blocking_section_no_pending();
    return frame;
}

static void end_long_call(void *context UNUSED, void *token)
{
    Frame *frame = token;
    if (frame) {
        caml_leave_blocking_section();
        frame->is_long = false;
    }
}

/* Runs the handlers of the signals that have come. One that raises ends the call. */
static wk_bool interrupted(void *context UNUSED)
{
    if (!current_frame)
        return false;
    Frame *frame = enter_ocaml();
    return leave_ocaml(frame, caml_process_pending_actions_exn()) != WK_OK;
}

static void warn(void *context UNUSED, const char *message)
{
    fprintf(stderr, "wick: warning: %s\n", message);
}

wk_status connect_host(void)
{
    return wk_set_host(&(wk_host){.size = sizeof(wk_host),
                                  .begin_long_call = begin_long_call,
                                  .end_long_call = end_long_call,
                                  .interrupted = interrupted,
                                  .warn = warn});
}
