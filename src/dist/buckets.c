/* Dealing parameters into buckets, and sending each on its way. */
#include "dist/buckets.h"

#include "autograd/leaf.h"
#include "base/memory.h"
#include "dist/group.h"
#include "dist/link.h"
#include "dist/mpi.h"
#include "tensor/primitives.h"
#include "tensor/transfer.h"

/* By default a model has about eight buckets, so that there is something to overlap. */
enum { USUAL_BUCKET_COUNT = 8, SMALL_BUCKET_BYTES = 1 << 20, LARGE_BUCKET_BYTES = 25 << 20 };

static void layout_clear(Object *object)
{
    Layout *layout = (Layout *)object;
    for (int64_t i = 0; i < layout->slot_count; i++)
        object_release(layout->slots[i].view);
    for (int64_t i = 0; i < layout->bucket_count; i++) {
        object_release(layout->buckets[i].values);
        object_release(layout->buckets[i].exchange);
        object_release(layout->buckets[i].staged);
    }
    memory_free(layout->slots);
    memory_free(layout->buckets);
}

static int64_t default_bucket_bytes(Tensors parameters)
{
    int64_t bytes = 0;
    for (int64_t i = 0; i < parameters.count; i++) {
        const Tensor *parameter = parameters.at[i];
        if (requires_grad(parameter))
            bytes = saturating_add(bytes, parameter->numel * dtype_size(parameter->dtype));
    }
    return max_int(SMALL_BUCKET_BYTES, min_int(bytes / USUAL_BUCKET_COUNT, LARGE_BUCKET_BYTES));
}

static bool are_alike(const Tensor *a, const Tensor *b)
{
    return a->dtype == b->dtype && device_of(a) == device_of(b);
}

/* Adds a bucket for the parameter `last`, and as many before it as fill it. Returns the first. */
static int64_t add_bucket(Layout *layout, Tensors parameters, int64_t last, int64_t bucket_bytes)
{
    const Tensor *like = parameters.at[last];
    int64_t first = last + 1, elements = 0;
    for (; first > 0 && saturating_mul(elements, dtype_size(like->dtype)) < bucket_bytes; first--) {
        const Tensor *next = parameters.at[first - 1];
        if (requires_grad(next) && !are_alike(next, like))
            break;
        elements = saturating_add(elements, requires_grad(next) ? next->numel : 0);
    }
    Bucket *bucket = &layout->buckets[layout->bucket_count++];
    Tensor *values = tensor_new_as(like, INTS(elements));
    *bucket = (Bucket){object_retain(values), first, last + 1};
    for (int64_t i = first, offset = 0; i <= last && !failed(); i++) {
        const Tensor *parameter = parameters.at[i];
        if (!requires_grad(parameter))
            continue;
        int64_t strides[MAX_DIMS];
        shape_strides(shape_of(parameter), strides);
        Tensor *view = tensor_view(values, shape_of(parameter), strides, offset);
        layout->slots[i] = (Slot){bucket, object_retain(view)};
        layout->checksum = checksum_with(layout->checksum, parameter, offset);
        offset += parameter->numel;
        bucket->count++;
    }
    layout->gradient_count += bucket->count;
    layout->element_count += values->numel;
    return first;
}

static Layout *deal(Tensors parameters, int64_t bucket_bytes)
{
    static const ObjectType type = {.name = "a layout", .clear = layout_clear};
    Layout *layout = object_new(&type, sizeof *layout);
    if (!layout)
        return NULL;
    layout->slots = memory_allocate_zeroed(parameters.count, sizeof(Slot));
    layout->buckets = memory_allocate_zeroed(parameters.count, sizeof(Bucket));
    layout->slot_count = failed() ? 0 : parameters.count;
    for (int64_t last = parameters.count - 1; last >= 0 && !failed(); last--) {
        if (requires_grad(parameters.at[last]))
            last = add_bucket(layout, parameters, last, bucket_bytes);
    }
    return failed() ? NULL : layout;
}

/* The link is for a model that is on one device. */
static Offer offer_for(const Layout *layout)
{
    Offer offer = layout->bucket_count > 0 ? OFFER_LINK : OFFER_HOST;
    for (int64_t i = 0; i < layout->bucket_count; i++) {
        const Tensor *values = layout->buckets[i].values;
        bool is_beside_first = device_of(values) == device_of(layout->buckets[0].values);
        offer = (Offer)min_int(offer, is_beside_first ? link_offer(values) : OFFER_HOST);
    }
    return offer;
}

Layout *layout_new(Tensors parameters, int64_t bucket_bytes)
{
    static int64_t buckets_made; /* the same on every rank */
    Layout *layout =
        deal(parameters, bucket_bytes ? bucket_bytes : default_bucket_bytes(parameters));
    const Layout *said = layout ? layout : &(Layout){0};
    if (!group_agree(offer_for(said),
                     "trains %" PRId64 " parameters with %" PRId64 " elements in %" PRId64
                     " buckets (their shapes and dtypes have the checksum %08x)",
                     said->gradient_count, said->element_count, said->bucket_count, said->checksum))
        return NULL;
    for (int64_t i = 0; i < layout->bucket_count; i++)
        layout->buckets[i].tag = PLAIN_TAG + 1 + (int)(buckets_made++ % MOST_TAG);
    layout->uses_link = layout->bucket_count > 0 && link_settle(layout->buckets[0].values);
    if (failed())
        group_break();
    return failed() ? NULL : layout;
}

static bool slot_fits(const Slot *slot, const Tensor *tensor)
{
    return are_alike(slot->view, tensor) && ints_equal(shape_of(slot->view), shape_of(tensor));
}

bool layout_fits(const Layout *layout, Tensors parameters)
{
    for (int64_t i = 0; i < parameters.count; i++) {
        const Slot *slot = &layout->slots[i];
        if (requires_grad(parameters.at[i]) ? !slot->bucket || !slot_fits(slot, parameters.at[i])
                                            : slot->bucket != NULL)
            return false;
    }
    return true;
}

/* A rank of weight 0 may hold NaNs, the mean over no rows, so its gradients are not read. */
static void fill(const Slot *slot, int64_t index, Tensor *grad, double weight)
{
    if (!grad || weight == 0)
        run_copy(slot->view, integer(0));
    else if (slot_fits(slot, grad))
        run_map(FORMULA_MUL, grad->dtype, slot->view, TENSORS(grad, real(weight)));
    else
        fail(WK_ERROR_STATE,
             "parameter %" PRId64 " was %s %s on %s when the step began, but its gradient is %s %s "
             "on %s; move a model only between steps",
             index, DTYPE_TEXT(slot->view), SHAPE_TEXT(slot->view), device_of(slot->view)->name,
             DTYPE_TEXT(grad), SHAPE_TEXT(grad), device_of(grad)->name);
}

void bucket_send(const Layout *layout, Bucket *bucket, Tensors parameters, double weight)
{
    int64_t mark = temporaries_mark();
    for (int64_t i = bucket->begin; i < bucket->end; i++) {
        if (layout->slots[i].bucket)
            fill(&layout->slots[i], i, grad_of(parameters.at[i]), weight);
    }
    if (layout->uses_link) {
        link_begin(bucket->values, COLLECTIVE_SUM, 0);
    } else if (group_size() > 1) {
        Tensor *staged = tensor_contiguous(bucket->values, bucket->values->dtype, &cpu_device);
        object_assign(&bucket->staged, staged);
        object_assign(&bucket->exchange, exchange_new(staged, REDUCE_SUM, bucket->tag));
        bucket_advance(layout, bucket, false);
    }
    temporaries_release(mark);
}

void bucket_advance(const Layout *layout, Bucket *bucket, bool waits)
{
    if (layout->uses_link && waits)
        link_finish(bucket->values);
    if (!bucket->exchange || !exchange_advance(bucket->exchange, waits))
        return;
    if (bucket->staged != bucket->values)
        tensor_copy(bucket->values, bucket->staged);
    object_assign(&bucket->exchange, NULL);
    object_assign(&bucket->staged, NULL);
}
