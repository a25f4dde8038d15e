/* Free lists of the worker's buffers, in the size classes of host memory. */
#include "gpu/allocator.h"

#include "base/error.h"

/* The cache may always hold this much, and otherwise as much as was ever in use at once. */
enum { CACHE_ALLOWANCE = 64 << 20 };

static void push(Block **list, Block *block)
{
    block->next = *list;
    *list = block;
}

static Block *pop(Block **list)
{
    Block *block = *list;
    if (block)
        *list = block->next;
    return block;
}

static void put_in_cache(Block *block)
{
    push(&block->session->cached[block->size_class], block);
    block->session->bytes_cached += block->capacity;
}

static Block *take_from_cache(Session *session, int size_class)
{
    Block *block = pop(&session->cached[size_class]);
    session->bytes_cached -= block ? block->capacity : 0;
    return block;
}

void allocator_shrink(Session *session, int64_t bytes)
{
    int size_class = MEMORY_CLASS_COUNT - 1;
    while (size_class >= 0 && session->bytes_cached > bytes && !failed()) {
        Block *block = take_from_cache(session, size_class);
        if (!block)
            size_class--;
        else if (channel_send(&session->channel,
                              &(Command){COMMAND_RELEASE, .subject = block->buffer}, NULL))
            push(&session->vacant, block);
        else
            put_in_cache(block);
    }
}

static Block *vacant_block(Session *session)
{
    if (session->vacant)
        return pop(&session->vacant);
    Block *block = memory_allocate(sizeof *block);
    if (block)
        *block = (Block){.session = session, .buffer = ++session->last_buffer};
    return block;
}

static bool ask_driver(Session *session, const Block *block)
{
    Command command = {COMMAND_ALLOCATE, .subject = block->buffer, .count = block->capacity};
    Reply reply;
    return channel_ask(&session->channel, &command, NULL, &reply, NULL) && !reply.refusal[0];
}

/* Some drivers promise more than the device has and fail later, so wick keeps count as well. */
static Block *take_from_driver(Session *session, int size_class, int64_t capacity)
{
    int64_t room = session->facts.memory - session->bytes_in_use - capacity;
    Block *block = room >= 0 ? vacant_block(session) : NULL;
    if (!block)
        return NULL;
    block->size_class = size_class;
    block->capacity = capacity;
    allocator_shrink(session, min_int(room, max_int(CACHE_ALLOWANCE, session->peak_bytes)));
    if (ask_driver(session, block))
        return block;
    allocator_shrink(session, 0);
    if (ask_driver(session, block))
        return block;
    push(&session->vacant, block);
    return NULL;
}

Block *allocator_take(Session *session, int64_t bytes)
{
    const DeviceFacts *facts = &session->facts;
    int64_t largest = min_int(facts->largest_buffer, LARGEST_REQUEST);
    Block *block = NULL;
    if (channel_check(&session->channel) && bytes <= largest) {
        int64_t capacity;
        int size_class = memory_size_class(bytes, &capacity);
        block = take_from_cache(session, size_class);
        if (!block)
            block = take_from_driver(session, size_class, min_int(capacity, largest));
    }
    if (!block) {
        fail(WK_ERROR_MEMORY,
             "%s is out of memory: %" PRId64 " bytes were requested, with %" PRId64 " of its "
             "%" PRId64 " in use here and at most %" PRId64 " to a tensor; use smaller tensors or "
             "batches, or release some",
             session->channel.name, bytes, session->bytes_in_use, facts->memory, largest);
        return NULL;
    }
    session->references++;
    session->bytes_in_use += block->capacity;
    session->peak_bytes = max_int(session->peak_bytes, session->bytes_in_use);
    return block;
}

void allocator_give_back(Block *block)
{
    block->session->bytes_in_use -= block->capacity;
    put_in_cache(block);
    session_release(block->session);
}

static void free_list(Block **list)
{
    while (*list)
        memory_free(pop(list));
}

void allocator_forget(Session *session)
{
    for (int size_class = 0; size_class < MEMORY_CLASS_COUNT; size_class++)
        free_list(&session->cached[size_class]);
    free_list(&session->vacant);
}
