/* The callbacks that work on gradients: clipping and accumulation. */
#include "nn/module.h"
#include "train/trainer.h"

static void check_step_is_own(const Callback *callback, const Trainer *trainer)
{
    if (trainer->training.name && callback_wants(trainer->learner.host, WK_EVENT_STEP))
        fail(WK_ERROR_VALUE, "%s cannot reach into a step of the model's own; do it in that step",
             callback->name->text);
}

typedef struct Clipping {
    double max_norm, norm_type;
} Clipping;

static void clip(Callback *callback, Trainer *trainer, wk_event event)
{
    const Clipping *clipping = SETTINGS_OF(Clipping, callback);
    if (event == WK_EVENT_BEGIN)
        check_step_is_own(callback, trainer);
    else
        op_clip_grad_norm_(list_tensors(object_hold(trainer->learner.tensors)), clipping->max_norm,
                           clipping->norm_type, false);
}

Callback *op_clip_gradients(double max_norm, double norm_type)
{
    if (!(max_norm > 0 && norm_type > 0))
        fail(WK_ERROR_VALUE, "max_norm is %g and norm_type is %g, but both must be above 0",
             max_norm, norm_type);
    return callback_new("clip_gradients", WK_EVENT_BEGIN | WK_EVENT_BEFORE_UPDATE, clip, NULL,
                        &(Clipping){max_norm, norm_type}, sizeof(Clipping));
}

static void accumulate(Callback *callback, Trainer *trainer, UNUSED wk_event event)
{
    check_step_is_own(callback, trainer);
    trainer->group_size = *SETTINGS_OF(int64_t, callback);
}

Callback *op_accumulate_gradients(int64_t batches)
{
    check_at_least(batches, 1, "batches");
    return callback_new("accumulate_gradients", WK_EVENT_BEGIN, accumulate, NULL, &batches,
                        sizeof batches);
}
