/* A few slots for each kind. They are relaxed atomics, so that TSan sees no order between callers
 * but that which wick makes. */
#include "pool.h"

#include <stdatomic.h>

enum { KINDS = HANDLE_CAPTURE - HANDLE_TENSOR + 1, SLOTS = 8, POOLS = 4 };

static _Atomic uint64_t pools[POOLS][KINDS][SLOTS + 1]; /* the last is announced, and not owned */
static uint64_t pinned;

static _Thread_local _Atomic uint64_t (*slots)[SLOTS + 1];
static _Thread_local uint64_t latest[KINDS], dropped[KINDS], last_failed;

void pool_join(int number)
{
    slots = pools[number];
}

static bool is_object(uint64_t bits)
{
    return handle_kind(bits) >= HANDLE_TENSOR && handle_kind(bits) < HANDLE_TENSOR + KINDS;
}

void pool_note(uint64_t bits)
{
    if (is_object(bits))
        latest[handle_kind(bits) - HANDLE_TENSOR] = bits;
    else if (handle_kind(bits) == HANDLE_FAILED)
        last_failed = bits;
}

void pool_keep(uint64_t bits)
{
    pool_note(bits);
    if (!is_object(bits))
        return;
    int kind = handle_kind(bits) - HANDLE_TENSOR;
    uint64_t old = atomic_exchange_explicit(&slots[kind][below(SLOTS)], bits, memory_order_relaxed);
    if (old)
        wk_handle_release(dropped[kind] = old);
}

void pool_announce(uint64_t bits)
{
    if (is_object(bits))
        atomic_store_explicit(&slots[handle_kind(bits) - HANDLE_TENSOR][SLOTS], bits,
                              memory_order_relaxed);
}

void pool_pin(uint64_t bits)
{
    pinned = bits;
}

uint64_t pool_latest(HandleKind kind)
{
    return handle_kind(pinned) == (int)kind ? pinned : latest[kind - HANDLE_TENSOR];
}

/* What the call that is running a callback was given, if it is of this kind; or 0. */
static uint64_t outer_argument(HandleKind kind)
{
    const Frame *outer = frame ? frame->outer : NULL;
    if (!outer || outer->watched_count == 0)
        return 0;
    uint64_t bits = outer->watched[below(outer->watched_count)].bits;
    return handle_kind(bits) == (int)kind ? bits : 0;
}

uint64_t pool_any(HandleKind kind)
{
    uint64_t in_use = outer_argument(kind);
    if (in_use && !one_in(4))
        return in_use;
    int64_t slot = !setting.is_alone && one_in(3) ? SLOTS : below(SLOTS);
    uint64_t bits = atomic_load_explicit(&slots[kind - HANDLE_TENSOR][slot], memory_order_relaxed);
    return bits && handle_kind(pinned) != (int)kind && !one_in(3) ? bits : pool_latest(kind);
}

HandleKind any_kind(void)
{
    return (HandleKind)(HANDLE_TENSOR + below(KINDS));
}

uint64_t bad_handle(HandleKind kind)
{
    uint64_t live = pool_any(kind), top = (uint64_t)kind << 56, other = pool_any(any_kind());
    uint64_t doubtful[] = {0, WK_ABSENT, dropped[kind - HANDLE_TENSOR], other};
    if (one_in(2))
        return ONE_OF(doubtful);
    uint64_t invented[] = {
        last_failed ? last_failed : UINT64_MAX,
        last_failed | UINT64_C(1) << 47,               /* a failure that is yet to come */
        handle_from_failure((Failure){below(256), 0}), /* one with no serial */
        live ^ UINT64_C(1) << 55,                      /* another generation */
        top | UINT32_MAX,                              /* a slot that does not exist */
        handle_kind(other) == (int)kind ? 1 : other | 1U << 31,
        (random_bits() | UINT64_C(1) << 55) >> below(64) | 1,
    };
    frame->must_fail = true;
    return ONE_OF(invented);
}

void pool_clear(void)
{
    for (int pool = 0; pool < POOLS; pool++) {
        for (int kind = 0; kind < KINDS; kind++) {
            for (int slot = 0; slot < SLOTS; slot++)
                wk_handle_release(atomic_exchange(&pools[pool][kind][slot], 0));
        }
    }
}
