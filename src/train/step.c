/* The work of one batch, done directly or by a captured step. */
#include "train/step.h"

#include "autograd/leaf.h"
#include "dist/reducer.h"
#include "ops/op.h"
#include "train/labels.h"
#include "train/ranks.h"

void steps_prepare(Trainer *trainer)
{
    trainer->grouped = 0;
    trainer->has_stepped = false;
    replayer_reset(&trainer->replayer);
    object_assign(&trainer->group_weight, NULL);
    tally_place(trainer);
}

/* Whether a batch's share of an update is known only once all its batches have been seen. Each is
 * then scaled by its own weight, and their sum divided by the sum of the weights. */
static bool divides_later(const Trainer *trainer)
{
    return !trainer->learner.given.loss_is_sum &&
           (trainer->group_size > 1 || (trainer->reducer && weighs_labels(&trainer->learner)));
}

/* Counting in full batches keeps the gradients within the range of half precision. */
static Tensor *weigh(Trainer *trainer, Tensor *loss, Tensor *weight)
{
    Tensor *share = tensor_new(NO_INTS, dtype_for_arithmetic(loss->dtype), device_of(loss));
    run_map(FORMULA_DIV, share->dtype, share,
            TENSORS(weight, real((double)trainer->options.batch_size)));
    object_assign(&trainer->group_weight,
                  trainer->group_weight ? add(trainer->group_weight, share) : share);
    return mul(loss, share);
}

static void divide_gradients(Trainer *trainer)
{
    Tensor *total = object_hold(trainer->group_weight);
    if (!total) /* none of the batches had rows */
        total = op_zeros(NO_INTS, WK_FLOAT64, &cpu_device);
    if (trainer->reducer) {
        total = op_to(total, &cpu_device, WK_FLOAT64, true);
        ranks_sum(trainer, total);
    }
    total = op_where(op_gt(total, integer(0)), total, integer(1));
    Tensors tensors = list_tensors(object_hold(trainer->learner.tensors));
    for (int64_t i = 0; i < tensors.count; i++) {
        Tensor *grad = grad_of(tensors.at[i]);
        if (grad)
            run_map(FORMULA_DIV, grad->dtype, grad, TENSORS(grad, total));
    }
    object_assign(&trainer->group_weight, NULL);
}

static void begin_reducing(const Trainer *trainer)
{
    bool is_scaled = divides_later(trainer) || trainer->learner.given.loss_is_sum;
    if (trainer->reducer)
        reducer_begin(trainer->reducer,
                      is_scaled ? 1
                                : (double)trainer->rows / (double)max_int(trainer->all_rows, 1));
}

static void update(Trainer *trainer)
{
    if (trainer->reducer)
        reducer_finish(trainer->reducer);
    if (divides_later(trainer))
        divide_gradients(trainer);
    trainer_notify(trainer, WK_EVENT_BEFORE_UPDATE);
    learner_update(trainer);
}

static void count_update(Trainer *trainer)
{
    trainer->grouped = 0;
    trainer->position.updates++;
    trainer_notify(trainer, WK_EVENT_AFTER_UPDATE);
}

static void run_backward(Trainer *trainer, Tensor *weight)
{
    Tensor *loss = slot_tensor(trainer, WK_SLOT_LOSS);
    if (!failed() && !requires_grad(loss))
        fail(WK_ERROR_STATE, "the loss does not depend on any tensor that requires a gradient; are "
                             "all parameters frozen, or is the output detached?");
    if (failed())
        return;
    loss = divides_later(trainer) ? weigh(trainer, loss, weight) : loss;
    engine_backward(&(Pass){&engine_ops, TENSORS(loss)});
}

static bool ends_group(const Trainer *trainer)
{
    return trainer->phase == WK_PHASE_TRAIN && trainer->grouped + 1 == trainer->group_size;
}

static void run_model(Trainer *trainer)
{
    learner_forward(trainer);
    prepare_targets(trainer);
    trainer_notify(trainer, WK_EVENT_AFTER_FORWARD);
    if (trainer->phase == WK_PHASE_PREDICT)
        return;
    learner_compute_loss(trainer);
    trainer_notify(trainer, WK_EVENT_AFTER_LOSS);
    Tensor *weight = batch_weight(trainer);
    tally_measure(trainer, weight);
    if (trainer->phase == WK_PHASE_TRAIN)
        run_backward(trainer, weight);
}

/* All of a step that a replay can stand for. */
static void compute(Trainer *trainer)
{
    if (ends_group(trainer))
        begin_reducing(trainer);
    if (trainer->rows > 0)
        run_model(trainer);
    if (ends_group(trainer))
        update(trainer);
}

void step_run(Trainer *trainer)
{
    Callback *host = trainer->learner.host;
    if (trainer->rows > 0)
        trainer_notify(trainer, WK_EVENT_BATCH_BEGIN);
    if (trainer->phase != WK_PHASE_PREDICT && callback_call(host, trainer, WK_EVENT_STEP))
        tally_measure(trainer, real((double)trainer->rows));
    else
        replayer_run(trainer, compute);
    trainer->has_stepped |= trainer->rows > 0;
    if (trainer->phase != WK_PHASE_PREDICT)
        tally_end_batch(trainer);
    if (ends_group(trainer))
        count_update(trainer);
    else
        trainer->grouped += trainer->phase == WK_PHASE_TRAIN;
    if (trainer->rows > 0)
        trainer_notify(trainer, WK_EVENT_BATCH_END);
}

void step_finish_group(Trainer *trainer)
{
    if (trainer->grouped == 0 || failed())
        return;
    begin_reducing(trainer);
    update(trainer);
    count_update(trainer);
}
