/* KERNEL_SHUFFLE. The keys' highest bits deal them into buckets that fit the cache, the next ones
 * into about as many bins as a bucket has keys, and insertion mends what little is out of order. */
#include <string.h>

#include "base/memory.h"
#include "base/pool.h"
#include "cpu/kernels.h"

enum { CHUNK = 1 << 16, USUAL_BIN_BITS = 12, MOST_BUCKET_BITS = 10, TOGETHER = 8 };

/* An entry has a key's index, and above that as many of the bits after its bucket's as fit. */
typedef struct Plan {
    const uint64_t *keys;
    uint64_t *entries; /* where the places will be */
    int64_t count, chunks, buckets;
    uint64_t index_mask;
    int bucket_bits, bin_bits;
    uint32_t *starts; /* [chunks, buckets]: first how many each has, then where they go */
    uint64_t *scratch;
    int64_t lane_words;
} Plan;

/* One level of the sort: `values` go to `out` in the order of their bits from `shift` up. */
typedef struct Level {
    const uint64_t *values;
    int64_t begin, end;
    int shift;
    uint32_t *starts;
    uint64_t *out;
    const Plan *packing; /* unless NULL, the values are keys, which become entries */
} Level;

#define INLINE static inline __attribute__((always_inline))

/* Counts, or if `moves` then moves, so many values. Each step is taken for all of them before the
 * next, since a load may wait for the address of every store before it. */
INLINE void pass_some(const Level *level, int64_t first, int count, bool moves)
{
    const Plan *plan = level->packing;
    uint64_t at[TOGETHER], values[TOGETHER];
#pragma GCC unroll 8
    for (int i = 0; i < count; i++) {
        values[i] = level->values[first + i];
        at[i] = values[i] >> level->shift;
        if (plan)
            values[i] =
                (values[i] << (1 + plan->bucket_bits) & ~plan->index_mask) | (uint64_t)(first + i);
    }
#pragma GCC unroll 8
    for (int i = 0; i < count; i++)
        at[i] = level->starts[at[i]]++;
    if (!moves)
        return;
#pragma GCC unroll 8
    for (int i = 0; i < count; i++)
        level->out[at[i]] = values[i];
}

INLINE void pass(Level level, bool moves)
{
    int64_t first = level.begin;
    for (; first + TOGETHER <= level.end; first += TOGETHER)
        pass_some(&level, first, TOGETHER, moves);
    for (; first < level.end; first++)
        pass_some(&level, first, 1, moves);
}

INLINE Level level_of_chunk(const Plan *plan, int64_t chunk)
{
    return (Level){plan->keys,
                   chunk * CHUNK,
                   min_int((chunk + 1) * CHUNK, plan->count),
                   63 - plan->bucket_bits,
                   plan->starts + chunk * plan->buckets,
                   plan->entries,
                   plan};
}

static void count_chunk(void *context, int64_t chunk, int lane UNUSED)
{
    const Plan plan = *(const Plan *)context;
    pass(level_of_chunk(&plan, chunk), false);
}

static void deal_chunk(void *context, int64_t chunk, int lane UNUSED)
{
    const Plan plan = *(const Plan *)context;
    pass(level_of_chunk(&plan, chunk), true);
}

/* Turns the counts into starts, and returns the size of the largest bucket. */
static int64_t assign_starts(const Plan *plan)
{
    uint32_t next = 0;
    int64_t largest = 0;
    for (int64_t bucket = 0; bucket < plan->buckets; bucket++) {
        uint32_t first = next;
        for (int64_t chunk = 0; chunk < plan->chunks; chunk++) {
            uint32_t *start = &plan->starts[chunk * plan->buckets + bucket], count = *start;
            *start = next;
            next += count;
        }
        largest = max_int(largest, next - first);
    }
    return largest;
}

/* For `a` that has the lower index if their keys are equal. */
static inline bool comes_after(const Plan *plan, uint64_t a, uint64_t b)
{
    uint64_t index_mask = plan->index_mask;
    if (__builtin_expect((a ^ b) <= index_mask, false))
        return plan->keys[a & index_mask] > plan->keys[b & index_mask];
    return a > b;
}

static void sort_bucket(void *context, int64_t bucket, int lane)
{
    const Plan plan = *(const Plan *)context;
    const uint32_t *ends = plan.starts + (plan.chunks - 1) * plan.buckets;
    uint32_t first = bucket > 0 ? ends[bucket - 1] : 0, count = ends[bucket] - first;
    int64_t bins = INT64_C(1) << plan.bin_bits;
    uint32_t *starts = (uint32_t *)(plan.scratch + lane * plan.lane_words);
    uint64_t *entries = plan.entries + first, *sorted = (uint64_t *)(starts + bins);
    Level level = {entries, 0, count, 64 - plan.bin_bits, starts, sorted};
    memset(starts, 0, (size_t)bins * sizeof *starts);
    pass(level, false);
    uint32_t next = 0;
#pragma GCC unroll 4
    for (int64_t bin = 0; bin < bins; bin++) {
        uint32_t size = starts[bin];
        starts[bin] = next;
        next += size;
    }
    pass(level, true);
    for (uint32_t i = 1; i < count; i++) {
        uint64_t entry = sorted[i], *at = sorted + i;
        for (; at > sorted && comes_after(&plan, at[-1], entry); at--)
            *at = at[-1];
        *at = entry;
    }
    for (uint32_t i = 0; i < count; i++)
        entries[i] = sorted[i] & plan.index_mask;
}

void cpu_shuffle(const Launch *launch, void *const *data)
{
    int64_t count = launch->operands[0].shape[0];
    int index_bits = 64 - __builtin_clzll((uint64_t)count);
    Plan plan = {data[1], data[0], count, ceil_div(count, CHUNK),
                 .index_mask = ~(UINT64_MAX << index_bits)};
    plan.bucket_bits = (int)min_int(max_int(index_bits - USUAL_BIN_BITS, 0), MOST_BUCKET_BITS);
    plan.bin_bits = index_bits - plan.bucket_bits;
    plan.buckets = INT64_C(1) << plan.bucket_bits;
    plan.starts = memory_allocate_zeroed(plan.chunks * plan.buckets, sizeof *plan.starts);
    pool_run(&(Work){count_chunk, &plan, plan.chunks, count, .is_interruptible = true});
    if (!failed()) {
        Work sorting = {sort_bucket, &plan, plan.buckets, 5 * count, .is_interruptible = true};
        sorting.lanes = pool_lanes(sorting.tasks, sorting.nanoseconds);
        plan.lane_words = assign_starts(&plan) + (INT64_C(1) << plan.bin_bits) / 2;
        plan.scratch = memory_allocate(sorting.lanes * plan.lane_words * (int64_t)sizeof(uint64_t));
        pool_run(&(Work){deal_chunk, &plan, plan.chunks, 2 * count, .is_interruptible = true});
        pool_run(&sorting);
    }
    memory_free(plan.scratch);
    memory_free(plan.starts);
}
