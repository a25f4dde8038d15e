/* KERNEL_ORDER: the first few of a line, one rank, running extremes, and binary searches. */
#include <math.h>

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
    uint64_t *scratch; /* a line for each lane, for ORDER_RANK */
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

/* Quickselect, with scattered pivots and a partition that has no branch to mispredict. */
static int64_t find_rank(Line in, int64_t rank, uint64_t *entries)
{
    for (int64_t i = 0; i < in.length; i++)
        entries[i] = entry_of(in, i, 0);
    uint64_t scatter = 0;
    for (int64_t count = in.length;;) {
        scatter += UINT64_C(0x9E3779B97F4A7C15);
        uint64_t *chosen = &entries[(scatter >> 32) * (uint64_t)count >> 32], pivot = *chosen;
        *chosen = entries[--count];
        int64_t less = 0;
        for (int64_t i = 0; i < count; i++) {
            uint64_t entry = entries[i];
            entries[i] = entries[less];
            entries[less] = entry;
            less += entry < pivot;
        }
        if (rank == less)
            return (uint32_t)pivot;
        if (rank < less) {
            count = less;
        } else {
            entries += less;
            count -= less;
            rank -= less + 1;
        }
    }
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

#define DEFINE_SEARCH(name, Type)                                                                 \
    static void name(Line places, Line in, Line sequence, bool counts_equal)                      \
    {                                                                                             \
        const Type *sorted = sequence.at;                                                         \
        for (int64_t i = 0; i < places.length; i++) {                                             \
            Type value = ((const Type *)in.at)[i * in.stride];                                    \
            int64_t count = 0;                                                                    \
            for (int64_t left = sequence.length; left > 0; left /= 2) {                           \
                Type probe = sorted[(count + (left - 1) / 2) * sequence.stride];                  \
                int64_t is_before = (probe < value) | ((probe <= value) & counts_equal);          \
                count += -is_before & ((left + 1) / 2);                                           \
            }                                                                                     \
            ((int64_t *)places.at)[i * places.stride] = value == value ? count : sequence.length; \
        }                                                                                         \
    }

DEFINE_SEARCH(search_float32, float)
DEFINE_SEARCH(search_int64, int64_t)

/* The part of an operand for a cell. A sequence is always whole. */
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
            *(int64_t *)places.at = find_rank(in, setting, plan->scratch + lane * in.length);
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
    grid_widen(&plan.cells, last, length);
    plan.cells_per_task = ceil_div(TASK_SIZE, length);
    Work work = {.run = order_task,
                 .context = &plan,
                 .tasks = ceil_div(plan.cells.cells, plan.cells_per_task),
                 .nanoseconds = saturating_mul(plan.cells.cells, 3 * length),
                 .is_interruptible = true};
    work.lanes = pool_lanes(work.tasks, work.nanoseconds);
    if (launch->variant == ORDER_RANK)
        plan.scratch = memory_allocate(work.lanes * length * (int64_t)sizeof(uint64_t));
    pool_run(&work);
    memory_free(plan.scratch);
}
