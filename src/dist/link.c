/* Making the link between devices, and trusting it only after it has added up rightly. */
#include "dist/link.h"

#include "dist/group.h"
#include "dist/mpi.h"
#include "tensor/transfer.h"

enum { PROBE_COUNT = 3 };

static bool has_tried, works; /* the same on every rank */
static int64_t unfinished;

/* A link matches collectives by their order alone. While buckets are under way, the ranks may have
 * sent different numbers of them, so nothing else may join the queue. */
Offer link_offer(const Tensor *tensor)
{
    if (device_of(tensor) == &cpu_device || tensor->numel == 0 || group_size() == 1 || unfinished)
        return OFFER_HOST;
    return !has_tried ? OFFER_TO_TRY : works && gpu_is_linked(tensor) ? OFFER_LINK : OFFER_HOST;
}

static int64_t least_value(void)
{
    int64_t least = INT64_MAX;
    for (int rank = 0; rank < group_size(); rank++)
        least = min_int(least, group_value(rank));
    return least;
}

/* Whether the last step has worked on every rank. Only CUDA is expected to have a link. */
static bool all_have_succeeded(const Device *device)
{
    bool is_refused = current_call->failure.status == WK_ERROR_DEVICE;
    if (is_refused) {
        Failure refusal = error_take();
        if (device_kind(device->id) == WK_CUDA)
            host_warn("%s exchanges data through the host, which is slower (%s)", device->name,
                      error_text(refusal));
    }
    return group_agree(!is_refused, "links its device to the others") && least_value();
}

static void test_link(Tensor *probe)
{
    float rank = (float)group_rank(), size = (float)group_size();
    float values[PROBE_COUNT] = {1, rank, rank == 0 ? 0.5F : 0};
    tensor_copy(probe, tensor_from_data(values, INTS(PROBE_COUNT), WK_FLOAT32, &cpu_device));
    link_begin(probe, COLLECTIVE_SUM, 0);
    link_finish(probe);
    tensor_to_data(probe, values, WK_FLOAT32);
    if (values[0] != size || values[1] != size * (size - 1) / 2 || values[2] != 0.5F)
        fail(WK_ERROR_DEVICE, "the link gave a wrong sum in its test");
}

static bool make_link(Device *device)
{
    Tensor *probe = tensor_new(INTS(PROBE_COUNT), WK_FLOAT32, device);
    Tensor *invitation = tensor_new(INTS(sizeof(Invitation)), WK_UINT8, &cpu_device);
    Mail *mail = mail_new(invitation, NULL);
    gpu_link_prepare(probe, group_rank() == 0 ? tensor_data(invitation) : NULL);
    if (!all_have_succeeded(device))
        return false;
    mail_broadcast(mail, tensor_data(invitation), sizeof(Invitation), 0);
    mail_deliver(mail, true);
    gpu_link_join(probe, tensor_data(invitation), group_rank(), group_size());
    if (!all_have_succeeded(device))
        return false;
    test_link(probe);
    return all_have_succeeded(device);
}

bool link_settle(const Tensor *tensor)
{
    if (least_value() != OFFER_TO_TRY)
        return least_value() == OFFER_LINK;
    has_tried = true;
    works = make_link(device_of(tensor));
    return works;
}

void link_begin(const Tensor *tensor, CollectiveKind kind, int source)
{
    gpu_link_collect(tensor, kind, source);
    if (failed())
        return;
    object_retain(tensor->storage);
    unfinished++;
}

void link_finish(const Tensor *tensor)
{
    gpu_link_merge(tensor);
    if (failed())
        return;
    object_release(tensor->storage);
    unfinished--;
}
