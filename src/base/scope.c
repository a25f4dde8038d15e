/* The stack holds, in order of arrival: each scope's own handle, live handles and failed ones. */
#include "base/scope.h"

#include <string.h>

#include "base/error.h"
#include "base/handle.h"

/* The position of the newest entry equal to `bits` in the scopes that are not suspended, or -1. */
static int64_t find(const Thread *thread, uint64_t bits)
{
    for (int64_t at = thread->scoped.count - 1; at >= thread->scope_floor; at--) {
        if (thread->scoped.items[at].bits == bits)
            return at;
    }
    return -1;
}

static void remove_at(Stack *stack, int64_t at)
{
    stack->count--;
    memmove(&stack->items[at], &stack->items[at + 1],
            (size_t)(stack->count - at) * sizeof *stack->items);
}

/* Pushes `bits` and keeps one place spare, so that even running out of memory can be recorded. */
static bool push(Stack *stack, uint64_t bits)
{
    if (!stack_reserve(stack))
        return false;
    stack->items[stack->count++].bits = bits;
    if (handle_kind(bits) == HANDLE_FAILED || stack_reserve(stack))
        return true;
    stack->count--;
    return false;
}

uint64_t scope_begin(void)
{
    static uint64_t last_serial;
    Thread *thread = current_call->thread;
    uint64_t scope = (uint64_t)HANDLE_SCOPE << 56 | ++last_serial;
    if (!push(&thread->scoped, scope))
        return handle_from_failure(current_call->failure);
    thread->open_scopes++;
    return scope;
}

Failure scope_unwind(int64_t count)
{
    Thread *thread = current_call->thread;
    Failure first = {WK_OK, 0};
    while (thread->scoped.count > count) {
        uint64_t bits = thread->scoped.items[--thread->scoped.count].bits;
        if (handle_kind(bits) == HANDLE_SCOPE)
            thread->open_scopes--;
        else if (handle_kind(bits) == HANDLE_FAILED)
            first = handle_to_failure(bits);
        else
            handle_disown(bits);
    }
    return first;
}

void scope_end(uint64_t scope)
{
    int64_t at = handle_kind(scope) == HANDLE_SCOPE ? find(current_call->thread, scope) : -1;
    if (at >= 0)
        error_adopt(scope_unwind(at));
    else if (handle_kind(scope) == HANDLE_FAILED && error_is_known(handle_to_failure(scope)))
        error_adopt(handle_to_failure(scope));
    else
        fail(WK_ERROR_HANDLE, "the scope is not open here; end each scope once, on the thread and "
                              "in the callback that began it");
}

uint64_t scope_adopt(uint64_t bits)
{
    Thread *thread = current_call->thread;
    if (thread->open_scopes == 0 || bits == WK_ABSENT)
        return bits;
    if (handle_kind(bits) != HANDLE_FAILED) {
        if (push(&thread->scoped, bits))
            return bits;
        handle_disown(bits);
        bits = handle_from_failure(current_call->failure);
    }
    if (find(thread, bits) < 0)
        push(&thread->scoped, bits);
    return bits;
}

void scope_keep(uint64_t bits)
{
    Thread *thread = current_call->thread;
    Stack *stack = &thread->scoped;
    int64_t begin = stack->count - 1;
    while (begin >= thread->scope_floor && handle_kind(stack->items[begin].bits) != HANDLE_SCOPE)
        begin--;
    int64_t at = find(thread, bits);
    if (thread->open_scopes == 0 || at <= begin) {
        fail(WK_ERROR_HANDLE, "the innermost scope does not own this handle; retain it instead");
    } else if (thread->open_scopes == 1) {
        remove_at(stack, at);
    } else {
        memmove(&stack->items[begin + 1], &stack->items[begin],
                (size_t)(at - begin) * sizeof *stack->items);
        stack->items[begin].bits = bits;
    }
}

void scope_forget_failure(Failure failure)
{
    Thread *thread = current_call->thread;
    int64_t at = find(thread, handle_from_failure(failure));
    if (at >= 0)
        remove_at(&thread->scoped, at);
}
