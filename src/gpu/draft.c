/* Keeping commands instead of sending them. */
#include "gpu/draft.h"

#include "gpu/allocator.h"

static _Thread_local Draft *innermost;

void draft_begin(Draft *draft)
{
    draft->call = current_call;
    draft->outer = innermost;
    innermost = draft;
}

void draft_end(Draft *draft)
{
    innermost = draft->outer;
}

Draft *current_draft(void)
{
    return innermost && innermost->call == current_call ? innermost : NULL;
}

bool draft_add(Draft *draft, const Command *command, const void *payload)
{
    if (!memory_grow(&draft->tasks, &draft->capacity, draft->count + 1, sizeof *draft->tasks))
        return false;
    void *copy = memory_allocate(command->payload_bytes);
    if (copy)
        draft->tasks[draft->count++] =
            (Task){*command, memcpy(copy, payload, (size_t)command->payload_bytes)};
    return copy != NULL;
}

Block *draft_take_scratch(Draft *draft, int64_t bytes)
{
    Block **best = NULL;
    for (Block **link = &draft->scratch; *link; link = &(*link)->next) {
        if ((*link)->capacity >= bytes && (!best || (*link)->capacity < (*best)->capacity))
            best = link;
    }
    Block *block = best ? *best : NULL;
    if (block)
        *best = block->next;
    return block;
}

void draft_keep_scratch(Draft *draft, Block *block)
{
    block->next = draft->scratch;
    draft->scratch = block;
}

void draft_clear(Draft *draft)
{
    for (int64_t i = 0; i < draft->count; i++)
        memory_free(draft->tasks[i].payload);
    memory_free(draft->tasks);
    while (draft->scratch)
        allocator_give_back(draft_take_scratch(draft, 0));
}
