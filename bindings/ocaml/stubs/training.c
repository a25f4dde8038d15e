/* Capture and the trainer, which call back into OCaml.
 *
 * wick keeps no closure for them. Each call brings its own, so nothing is a global root and a step
 * may refer to its own capture. */
#include "binding.h"

#include <caml/callback.h>

/* The constructors of Native.request. */
enum { STEP, EVENT, PRINT };

static value new_request(int tag, value first, value second)
{
    CAMLparam2(first, second);
    value request = caml_alloc(tag == PRINT ? 1 : 2, tag);
    Store_field(request, 0, first);
    if (tag != PRINT)
        Store_field(request, 1, second);
    CAMLreturn(request);
}

static value step_request(const wk_tensor *inputs, int64_t count, wk_list outputs)
{
    CAMLparam0();
    CAMLlocal2(tensors, list);
    tensors = share_tensors(inputs, count);
    list = share_object(outputs.bits);
    CAMLreturn(new_request(STEP, tensors, list));
}

static wk_status ask(Frame *frame, value request)
{
    return leave_ocaml(frame, caml_callback_exn(*frame->serve, request));
}

static wk_status on_step(void *context UNUSED, const wk_tensor *inputs, int64_t count,
                         wk_list outputs)
{
    Frame *frame = enter_ocaml();
    start_generation();
    return ask(frame, step_request(inputs, count, outputs));
}

static wk_status on_event(void *context UNUSED, wk_trainer trainer, wk_event event)
{
    Frame *frame = enter_ocaml();
    start_generation();
    return ask(frame, new_request(EVENT, Val_long(event), share_object(trainer.bits)));
}

static wk_status on_print(void *context UNUSED, const char *text)
{
    Frame *frame = enter_ocaml();
    return ask(frame, new_request(PRINT, caml_copy_string(text), Val_unit));
}

FUNCTION(capture_new)
{
    return GIVE(wk_capture_new(on_step, NULL, NULL));
}

FUNCTION(capture_call)
{
    return GIVE(wk_capture_call(AS(capture, 0), in[1].pointer, in[1].count, in[2].integer));
}

FUNCTION(callback_new)
{
    return GIVE(wk_callback_new(in[0].pointer, in[1].integer, on_event, NULL, NULL));
}

/* The arguments of Trainer.run. Those from EPOCHS on are for fitting alone. */
enum {
    MODEL,
    OPTIMIZER,
    LOSS,
    MAY_CAPTURE,
    CALLBACKS,
    BATCH_SIZE,
    VERBOSE,
    INPUTS,
    TARGETS,
    EPOCHS,
    SHUFFLE,
    DROP_LAST,
    VALID_INPUTS,
    VALID_TARGETS,
    VALID_FRACTION,
    CHECKPOINT,
    CHECKPOINT_SECONDS
};

typedef struct Run {
    wk_learner learner;
    wk_data data;
    wk_fit_options options;
} Run;

static wk_data data_of(const Argument *inputs, const Argument *targets)
{
    return (wk_data){.size = sizeof(wk_data),
                     .inputs = inputs->pointer,
                     .input_count = inputs->count,
                     .targets = targets->pointer,
                     .target_count = targets->count};
}

static Run run_of(const Argument *in)
{
    WK_OPTIONS(wk_fit, options);
    options.callbacks = in[CALLBACKS].pointer;
    options.callback_count = in[CALLBACKS].count;
    options.print = in[VERBOSE].integer ? on_print : NULL;
    if (in[BATCH_SIZE].is_given)
        options.batch_size = in[BATCH_SIZE].integer;
    wk_learner learner = {.size = sizeof learner,
                          .optimizer = AS(optimizer, OPTIMIZER),
                          .host = AS(callback, MODEL),
                          .loss = in[LOSS].integer,
                          .may_capture = in[MAY_CAPTURE].integer};
    return (Run){learner, data_of(&in[INPUTS], &in[TARGETS]), options};
}

FUNCTION(fit)
{
    Run run = run_of(in);
    wk_data valid = data_of(&in[VALID_INPUTS], &in[VALID_TARGETS]);
    run.options.valid_data = in[VALID_INPUTS].is_given ? &valid : NULL;
    run.options.checkpoint = in[CHECKPOINT].pointer;
    if (in[EPOCHS].is_given)
        run.options.epochs = in[EPOCHS].integer;
    if (in[SHUFFLE].is_given)
        run.options.shuffle = in[SHUFFLE].integer;
    if (in[DROP_LAST].is_given)
        run.options.drop_last = in[DROP_LAST].integer;
    if (in[VALID_FRACTION].is_given)
        run.options.valid_fraction = in[VALID_FRACTION].real;
    if (in[CHECKPOINT_SECONDS].is_given)
        run.options.checkpoint_seconds = in[CHECKPOINT_SECONDS].real;
    return GIVE(wk_fit(&run.learner, &run.data, &run.options));
}

FUNCTION(evaluate)
{
    Run run = run_of(in);
    return GIVE(wk_evaluate(&run.learner, &run.data, &run.options));
}

FUNCTION(predict)
{
    Run run = run_of(in);
    return GIVE(wk_predict(&run.learner, &run.data, &run.options));
}

const Entry training_functions[] = {ENTRY(capture_call),
                                    ENTRY(capture_new),
                                    ENTRY(callback_new),
                                    ENTRY(fit),
                                    ENTRY(evaluate),
                                    ENTRY(predict),
                                    {0}};
