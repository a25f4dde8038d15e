/* KERNEL_ORDER: the first few of a line, ranks, running extremes, what is true, and binary
 * searches. */
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/pool.h"
#include "cpu/grid.h"
#include "cpu/kernels.h"
#include "cpu/tile.h"
#include "tensor/fused_order.h"
#include "tensor/half.h"

typedef struct Plan {
    const Launch *launch;
    void *const *data;
    Grid cells; /* of the places: whole lines, except that a search takes a block at a time */
    int64_t cells_per_task;
    uint64_t *scratch; /* a line for each lane, for selecting */
} Plan;

typedef struct Line {
    void *at;
    int64_t length, stride;
} Line;

/* The value's place in the order of KERNEL_SORT, above its index. So no two entries are equal. */
static inline uint64_t entry_of(Line in, int64_t i, uint32_t flip)
{
    uint32_t bits = float_to_bits(((const float *)in.at)[i * in.stride]);
    uint32_t magnitude = bits & INT32_MAX, is_negative = -(bits >> 31);
    uint32_t key = (UINT32_C(1) << 31) + ((magnitude ^ is_negative) - is_negative);
    return (uint64_t)((magnitude > 0x7F800000 ? UINT32_MAX : key) ^ flip) << 32 | (uint64_t)i;
}

static void find_first(Line places, Line in, SortOrder order)
{
    uint64_t best[MOST_FIRST], worst = UINT64_MAX;
    int64_t last = places.length - 1;
    for (int64_t i = 0; i <= last; i++)
        best[i] = UINT64_MAX;
    for (int64_t i = 0; i < in.length; i++) {
        uint64_t entry = entry_of(in, i, order == SORT_DESCENDING ? UINT32_MAX : 0);
        if (entry > worst)
            continue;
        for (int64_t at = 0; at <= last; at++) { /* the greater of each pair moves on */
            worst = best[at] < entry ? best[at] : entry;
            entry ^= best[at] ^ worst;
            best[at] = worst;
        }
    }
    for (int64_t i = 0; i <= last; i++)
        ((int64_t *)places.at)[i * places.stride] = (uint32_t)best[i];
}

/* Puts `entry`, from place `i`, after the `less` that are below `pivot`. Returns their new count.
 */
static inline int64_t sift(uint64_t *entries, int64_t i, uint64_t entry, int64_t less,
                           uint64_t pivot)
{
    entries[i] = entries[less];
    entries[less] = entry;
    return less + (entry < pivot);
}

/* Moves the entries below `pivot` to the front, with no branch to mispredict, and counts them. They
 * are loaded four at a time, since a load may have to wait for the address of every store before
 * it. */
static int64_t partition(uint64_t *entries, int64_t count, uint64_t pivot)
{
    int64_t less = 0, i = 0;
    for (; i + 4 <= count; i += 4) {
        const uint64_t four[] = {entries[i], entries[i + 1], entries[i + 2], entries[i + 3]};
#pragma GCC unroll 4
        for (int j = 0; j < 4; j++)
            less = sift(entries, i + j, four[j], less, pivot);
    }
    for (; i < count; i++)
        less = sift(entries, i, entries[i], less, pivot);
    return less;
}

/* Quickselect, with scattered pivots. It leaves the entry at its rank, between the lesser and the
 * greater, and returns its index. */
static int64_t select_rank(uint64_t *entries, int64_t count, int64_t rank)
{
    for (uint64_t scatter = 0;;) {
        scatter += UINT64_C(0x9E3779B97F4A7C15);
        uint64_t *chosen = &entries[(scatter >> 32) * (uint64_t)count >> 32], pivot = *chosen;
        *chosen = entries[--count];
        int64_t less = partition(entries, count, pivot);
        entries[count] = entries[less];
        entries[less] = pivot;
        if (rank == less)
            return (uint32_t)pivot;
        if (rank < less) {
            count = less;
        } else {
            entries += less + 1;
            count -= less;
            rank -= less + 1;
        }
    }
}

/* Returns the least of those that stand for a NaN, or else UINT64_MAX. */
static uint64_t list_entries(uint64_t *entries, Line in)
{
    uint64_t first_nan = UINT64_MAX;
    for (int64_t i = in.length - 1; i >= 0; i--) {
        entries[i] = entry_of(in, i, 0);
        first_nan = entries[i] >> 32 == UINT32_MAX ? entries[i] : first_nan;
    }
    return first_nan;
}

/* A rank that is no lower than the one before it is looked for only from there on. */
static void find_ranks(Line places, Line in, Line ranks, uint64_t *entries)
{
    list_entries(entries, in);
    for (int64_t i = 0, before = 0; i < places.length; i++) {
        int64_t rank = ((const int64_t *)ranks.at)[i * ranks.stride];
        int64_t first = rank >= before ? before : 0;
        ((int64_t *)places.at)[i * places.stride] =
            select_rank(entries + first, in.length - first, rank - first);
        before = rank;
    }
}

static int64_t find_median(Line in, uint64_t *entries)
{
    uint64_t first_nan = list_entries(entries, in);
    return first_nan != UINT64_MAX ? (uint32_t)first_nan
                                   : select_rank(entries, in.length, (in.length - 1) / 2);
}

/* Values become bits a word at a time, so that no branch depends on any one of them. Places are
 * zeroed if another thread has left too few true. */
static void find_true(Line places, Line in)
{
    int64_t found = 0;
    for (int64_t first = 0; first < in.length; first += 64) {
        uint64_t bits = 0;
#pragma GCC unroll 4
        for (int64_t i = min_int(first + 64, in.length) - 1; i >= first; i--)
            bits = 2 * bits + (((const uint8_t *)in.at)[i * in.stride] != 0);
        for (; bits != 0 && found < places.length; bits &= bits - 1)
            ((int64_t *)places.at)[found++ * places.stride] = first + __builtin_ctzll(bits);
    }
    while (found < places.length)
        ((int64_t *)places.at)[found++ * places.stride] = 0;
}

static void find_leaders(Line places, Line in, bool wants_least)
{
    float sign = wants_least ? -1 : 1, best = -INFINITY;
    int64_t leader = 0;
    for (int64_t i = 0; i < in.length; i++) {
        float value = sign * ((const float *)in.at)[i * in.stride];
        if (__builtin_expect(!(value < best), 0) && (best == best || value != value)) {
            best = value;
            leader = i;
        }
        ((int64_t *)places.at)[i * places.stride] = leader;
    }
}

/* The searches for a block of values advance together, since each step of one waits for the last.
 */
#define DEFINE_SEARCH(name, Type)                                                                 \
    static void name(Line places, Line in, Line sequence, bool counts_equal)                      \
    {                                                                                             \
        const Type *sorted = sequence.at, *values = in.at;                                        \
        int64_t counts[BLOCK];                                                                    \
        memset(counts, 0, (size_t)places.length * sizeof *counts);                                \
        for (int64_t left = sequence.length; left > 0; left /= 2) {                               \
            const Type *middle = sorted + (left - 1) / 2 * sequence.stride;                       \
            for (int64_t i = 0; i < places.length; i++) {                                         \
                Type probe = middle[counts[i] * sequence.stride], value = values[i * in.stride];  \
                counts[i] +=                                                                      \
                    -(int64_t)(counts_equal ? probe <= value : probe < value) & ((left + 1) / 2); \
            }                                                                                     \
        }                                                                                         \
        for (int64_t i = 0; i < places.length; i++) {                                             \
            Type value = values[i * in.stride];                                                   \
            ((int64_t *)places.at)[i * places.stride] =                                           \
                value == value ? counts[i] : sequence.length;                                     \
        }                                                                                         \
    }

DEFINE_SEARCH(search_float32, float)
DEFINE_SEARCH(search_int64, int64_t)

/* The part of an operand for a cell. The third is always whole. */
static Line line_at(const Plan *plan, int index, Corner corner)
{
    const Operand *operand = &plan->launch->operands[index];
    int last = operand->ndim - 1;
    int64_t length = index == 0 ? grid_extent(&plan->cells, &corner, last) : operand->shape[last];
    corner.at[last] *= index < 2;
    int64_t offset = grid_offset(&plan->cells, &corner, operand->strides);
    return (Line){element_at(plan->data[index], operand->dtype, offset), length,
                  operand->strides[last]};
}

static void order_task(void *context, int64_t task, int lane)
{
    const Plan *plan = context;
    const Launch *launch = plan->launch;
    int64_t setting = launch->ints[0];
    Corner corner;
    for (int64_t left = grid_share(&plan->cells, task, plan->cells_per_task, &corner); left > 0;
         left--) {
        Line places = line_at(plan, 0, corner), in = line_at(plan, 1, corner);
        if (launch->variant == ORDER_FIRST)
            find_first(places, in, (SortOrder)setting);
        else if (launch->variant == ORDER_RANK)
            find_ranks(places, in,
                       launch->operand_count > 2 ? line_at(plan, 2, corner) : (Line){&setting},
                       plan->scratch + lane * in.length);
        else if (launch->variant == ORDER_MEDIAN)
            *(int64_t *)places.at = find_median(in, plan->scratch + lane * in.length);
        else if (launch->variant == ORDER_TRUE)
            find_true(places, in);
        else if (launch->variant == ORDER_LEADERS)
            find_leaders(places, in, setting);
        else if (launch->arithmetic == WK_FLOAT32)
            search_float32(places, in, line_at(plan, 2, corner), setting);
        else
            search_int64(places, in, line_at(plan, 2, corner), setting);
        grid_advance(&plan->cells, &corner);
    }
}

void cpu_order(const Launch *launch, void *const *data)
{
    const Operand *places = &launch->operands[0], *in = &launch->operands[1];
    int last = places->ndim - 1;
    int64_t length = in->shape[last];
    Plan plan = {launch, data};
    grid_init(&plan.cells, places->shape, places->ndim);
    length = launch->variant == ORDER_SEARCH ? min_int(length, BLOCK) : length;
    grid_widen(&plan.cells, last, launch->variant == ORDER_SEARCH ? length : places->shape[last]);
    int64_t steps = length;
    if (launch->variant == ORDER_SEARCH)
        steps *= 64 - __builtin_clzll((uint64_t)launch->operands[2].shape[last]);
    plan.cells_per_task = ceil_div(TASK_SIZE, steps);
    Work work = {.run = order_task,
                 .context = &plan,
                 .tasks = ceil_div(plan.cells.cells, plan.cells_per_task),
                 .nanoseconds = saturating_mul(plan.cells.cells, 3 * steps),
                 .is_interruptible = true};
    work.lanes = pool_lanes(work.tasks, work.nanoseconds);
    if (launch->variant == ORDER_RANK || launch->variant == ORDER_MEDIAN)
        plan.scratch = memory_allocate(work.lanes * length * (int64_t)sizeof(uint64_t));
    pool_run(&work);
    memory_free(plan.scratch);
}
