/* The commands of a link. */
#include "gpu/link.h"

#include "gpu/session.h"

static Session *session_of(const Tensor *tensor)
{
    return block_of(tensor->storage)->session;
}

static bool ask(const Tensor *tensor, const Command *command, const void *payload, void *answer)
{
    Reply reply;
    if (!failed() && channel_ask(&session_of(tensor)->channel, command, payload, &reply, answer) &&
        reply.refusal[0])
        fail(WK_ERROR_DEVICE, "%s", reply.refusal);
    return !failed();
}

bool gpu_link_prepare(const Tensor *tensor, Invitation *invitation)
{
    Command command = {COMMAND_PREPARE_LINK, operation_number(),
                       .count = invitation ? sizeof *invitation : 0};
    return ask(tensor, &command, NULL, invitation);
}

bool gpu_link_join(const Tensor *tensor, const Invitation *invitation, int rank, int size)
{
    Command command = {COMMAND_JOIN_LINK, operation_number(), .subject = rank, .count = size,
                       .payload_bytes = sizeof *invitation};
    if (ask(tensor, &command, invitation, NULL))
        session_of(tensor)->is_linked = true;
    return !failed();
}

bool gpu_is_linked(const Tensor *tensor)
{
    return session_of(tensor)->is_linked;
}

void gpu_link_collect(const Tensor *tensor, CollectiveKind kind, int source)
{
    if (failed())
        return;
    Collective collective = {kind,           source,       tensor->dtype, dtype_size(tensor->dtype),
                             tensor->offset, tensor->numel};
    Command command = {COMMAND_COLLECT, operation_number(), block_of(tensor->storage)->buffer,
                       .payload_bytes = sizeof collective};
    channel_send(&session_of(tensor)->channel, &command, &collective);
}

void gpu_link_merge(const Tensor *tensor)
{
    if (!failed())
        channel_send(&session_of(tensor)->channel, &(Command){COMMAND_MERGE}, NULL);
}
