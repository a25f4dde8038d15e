/* Following a backward pass, so that each bucket leaves as soon as it is full. */
#include "dist/reducer.h"

#include <math.h>

#include "autograd/leaf.h"
#include "autograd/watch.h"
#include "base/handle.h"
#include "dist/buckets.h"
#include "dist/group.h"
#include "tensor/list.h"
#include "tensor/primitives.h"
#include "tensor/transfer.h"

/* What a rank tells the others at the end of a pass. */
enum {
    HAS_EVERY_GRADIENT = 1,
    SENT_TOO_EARLY = 2 /* a nested pass added to a gradient that had left */
};

struct Reducer {
    Watcher watcher;
    List *parameters;
    Layout *layout;
    int64_t bucket_bytes;
    double weight;
    int64_t sent; /* how many buckets have left, which they do in order */
    bool sent_too_early;
    bool is_watching;
    bool is_due; /* it has begun, and nothing has been reduced since */
};

static int64_t watching_count;

static void reducer_clear(Object *object)
{
    Reducer *reducer = (Reducer *)object;
    reducer_pause(reducer);
    object_release(reducer->parameters);
    object_release(reducer->layout);
}

const ObjectType reducer_type = {
    .name = "a reducer", .kind = HANDLE_REDUCER, .clear = reducer_clear};

static void send_buckets(Reducer *reducer, bool only_full)
{
    const Layout *layout = reducer->layout;
    while (reducer->sent < layout->bucket_count && !failed()) {
        Bucket *bucket = &layout->buckets[reducer->sent];
        if (only_full && bucket->arrivals < bucket->count)
            return;
        reducer->sent++;
        bucket_send(layout, bucket, list_tensors(reducer->parameters), reducer->weight);
    }
}

static void advance_buckets(const Reducer *reducer, bool waits)
{
    for (int64_t i = 0; i < reducer->sent; i++)
        bucket_advance(reducer->layout, &reducer->layout->buckets[i], waits);
}

static void gradient_arrived(Watcher *watcher, int64_t index)
{
    Reducer *reducer = (Reducer *)watcher;
    if (!group_enter())
        return;
    Slot *slot = &reducer->layout->slots[index];
    if (slot->bucket) {
        reducer->sent_too_early |= slot->bucket < reducer->layout->buckets + reducer->sent;
        slot->bucket->arrivals += !slot->has_arrived;
        slot->has_arrived = true;
    } else {
        fail(WK_ERROR_STATE,
             "parameter %" PRId64 " began to require a gradient in the middle of a step; change "
             "that before the forward pass",
             index);
    }
    advance_buckets(reducer, false);
    /* A link matches buckets by order, and the ranks may fill those of two models in any. */
    if (!reducer->layout->uses_link || watching_count == 1)
        send_buckets(reducer, true);
    group_leave(reducer->sent > 0);
}

/* For each parameter, whether this rank adds anything to its gradient. Returns whether all do. */
static bool find_used(const Reducer *reducer, bool *is_used)
{
    int64_t count = 0;
    for (int64_t i = 0; i < reducer->layout->slot_count && !failed(); i++) {
        is_used[i] = reducer->layout->slots[i].bucket && reducer->weight != 0 &&
                     grad_of(reducer->parameters->at[i]);
        count += is_used[i];
    }
    return count == reducer->layout->gradient_count;
}

/* Writes over the gradient if there is one, since a recorded step or the user may refer to it. */
static void store_gradient(Tensor *parameter, Tensor *sum)
{
    Tensor *grad = grad_of(parameter);
    if (!grad) {
        const Node *accumulator = accumulator_of(parameter);
        grad = accumulator ? accumulator_new_grad(accumulator) : tensor_failed();
    }
    run_copy(grad, sum);
    set_grad(parameter, grad);
}

/* A parameter that no rank has used gets no gradient, so optimizers skip it, as on one rank. */
static void store_gradients(const Reducer *reducer, Tensor *used, bool all_are_used)
{
    if (!all_are_used)
        exchange_advance(exchange_new(used, REDUCE_MAX, PLAIN_TAG), true);
    for (int64_t i = 0; i < reducer->layout->slot_count && !failed(); i++) {
        const Slot *slot = &reducer->layout->slots[i];
        if (slot->bucket && (all_are_used || ((const bool *)tensor_data(used))[i]))
            store_gradient(reducer->parameters->at[i], slot->view);
        else if (slot->bucket)
            set_grad(reducer->parameters->at[i], NULL);
    }
}

static void reduce(Reducer *reducer)
{
    if (!group_enter())
        return;
    int64_t mark = temporaries_mark();
    send_buckets(reducer, false);
    Tensor *used = tensor_new(INTS(reducer->layout->slot_count), WK_BOOL, &cpu_device);
    int64_t news = (find_used(reducer, tensor_data(used)) ? HAS_EVERY_GRADIENT : 0) |
                   (reducer->sent_too_early ? SENT_TOO_EARLY : 0);
    group_agree(news, "reduces the gradients of its model number %" PRId64, reducer->watcher.order);
    for (int rank = 0; rank < group_size(); rank++)
        news |= group_value(rank);
    advance_buckets(reducer, true);
    if (news & SENT_TOO_EARLY && !failed()) {
        reducer->sent = 0;
        send_buckets(reducer, false);
        advance_buckets(reducer, true);
    }
    store_gradients(reducer, used, news & HAS_EVERY_GRADIENT);
    temporaries_release(mark);
    group_leave(true);
}

static void pass_ended(Watcher *watcher)
{
    Reducer *reducer = (Reducer *)watcher;
    reduce(reducer);
    if (failed() && reducer->sent > 0)
        group_break();
    for (int64_t i = 0; i < reducer->layout->slot_count; i++)
        reducer->layout->slots[i].has_arrived = false;
    for (int64_t i = 0; i < reducer->layout->bucket_count; i++)
        reducer->layout->buckets[i].arrivals = 0;
    reducer->sent = 0;
    reducer->sent_too_early = false;
    reducer->is_due &= failed();
}

Reducer *reducer_new(Tensors parameters, int64_t bucket_bytes)
{
    static int64_t reducers_made; /* the same on every rank */
    if (!group_enter())
        return NULL;
    if (bucket_bytes < 0)
        fail(WK_ERROR_VALUE, "a bucket cannot hold %" PRId64 " bytes; give 0 for the default",
             bucket_bytes);
    List *distinct = list_new();
    for (int64_t i = 0; i < parameters.count && !failed(); i++) {
        if (!is_leaf(parameters.at[i]))
            fail(WK_ERROR_VALUE,
                 "parameter %" PRId64 " is the result of an operation, so it keeps no gradient; "
                 "pass the leaves that it is made from",
                 i);
        else if (!list_contains(distinct, parameters.at[i]))
            list_append(distinct, parameters.at[i]);
    }
    Reducer *reducer = object_new(&reducer_type, sizeof *reducer);
    Layout *layout = layout_new(list_tensors(distinct), bucket_bytes);
    if (layout)
        *reducer =
            (Reducer){{reducer->watcher.object, gradient_arrived, pass_ended, ++reducers_made},
                      object_retain(distinct),
                      object_retain(layout),
                      bucket_bytes};
    group_leave(false);
    return layout ? reducer : NULL;
}

static bool check_between_passes(const Reducer *reducer)
{
    if (reducer->watcher.is_in_pass)
        fail(WK_ERROR_STATE, "a backward pass is reducing these gradients; wait until it returns");
    return !failed();
}

/* A forward pass that is run again inside backward, to save memory, changes nothing. */
void reducer_begin(Reducer *reducer, double weight)
{
    if (!isfinite(weight) || weight < 0)
        fail(WK_ERROR_VALUE, "the weight is %g, but must be finite and not negative", weight);
    if (failed() || (reducer->watcher.is_in_pass && weight == reducer->weight))
        return;
    if (!check_between_passes(reducer) || !group_enter())
        return;
    Tensors parameters = list_tensors(reducer->parameters);
    if (!layout_fits(reducer->layout, parameters)) {
        Layout *layout = layout_new(parameters, reducer->bucket_bytes);
        if (layout)
            object_assign(&reducer->layout, layout);
    }
    for (int64_t i = 0; i < parameters.count; i++)
        watch_gradient(parameters.at[i], &reducer->watcher, i);
    reducer->weight = weight;
    watching_count += !reducer->is_watching;
    reducer->is_watching = reducer->is_due = true;
    if (failed())
        reducer_pause(reducer);
    group_leave(false);
}

void reducer_finish(Reducer *reducer)
{
    if (check_between_passes(reducer) && reducer->is_due)
        pass_ended(&reducer->watcher);
    reducer_pause(reducer);
}

void reducer_pause(Reducer *reducer)
{
    Tensors parameters = list_tensors(reducer->parameters);
    for (int64_t i = 0; i < parameters.count; i++)
        unwatch_gradient(parameters.at[i], &reducer->watcher);
    watching_count -= reducer->is_watching;
    reducer->is_watching = reducer->is_due = false;
}
