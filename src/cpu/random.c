/* Random draws. Each block of them depends only on where it lies in the stream. */
#include "cpu/simd/random.h"

#include <math.h>

#include "base/pool.h"
#include "cpu/kernels.h"
#include "cpu/tile.h"

typedef union Value {
    float float32;
    double float64;
    int64_t int64;
} Value;

typedef struct Plan {
    Distribution distribution;
    DType arithmetic;
    Tile out;
    Value seed, position, a, b;
} Plan;

/* Narrowing a uniform draw to half precision may have rounded it up to `b`. */
static void exclude_upper_bound(const Plan *plan, const Tile *out)
{
    uint16_t a, b, *halves = (uint16_t *)out->data;
    element_convert(&a, out->dtype, &plan->a, WK_FLOAT32);
    element_convert(&b, out->dtype, &plan->b, WK_FLOAT32);
    uint16_t compared = b & 0x7FFF ? 0xFFFF : 0x7FFF; /* the two zeros are equal */
    for (int64_t i = 0; i < out->columns; i++)
        halves[i] = (halves[i] ^ b) & compared ? halves[i] : a;
}

static void draw_float32(const Plan *plan, const Tile *out, int64_t first)
{
    const RandomLoops *loops = ISA_TABLE(random_loops);
    int64_t groups = ceil_div(out->columns, GROUP_WORDS);
    uint32_t words[BLOCK];
    Block spare;
    float *draws = out->columns % GROUP_WORDS ? spare.float32 : tile_room(out, WK_FLOAT32, &spare);
    loops->philox(words, groups, (uint64_t)plan->seed.int64,
                  (uint64_t)plan->position.int64 + (uint64_t)first / 4);
    loops->draw(plan->distribution, draws, words, groups, plan->a.float32, plan->b.float32);
    tile_write(out, WK_FLOAT32, draws);
    if (plan->distribution == DRAW_UNIFORM &&
        (out->dtype == WK_FLOAT16 || out->dtype == WK_BFLOAT16))
        exclude_upper_bound(plan, out);
}

static double uniform(uint64_t word)
{
    return (double)(word >> 11) * 0x1p-53;
}

static double draw_real(const Plan *plan, uint64_t first, uint64_t second)
{
    double a = plan->a.float64, b = plan->b.float64, u = uniform(first);
    if (plan->distribution == DRAW_NORMAL)
        return a + b * (sqrt(-2 * log(1 - u)) * cos(2 * M_PI * uniform(second)));
    if (plan->distribution == DRAW_BERNOULLI)
        return u < a ? b : 0;
    double x = a + u * (b - a);
    return x == b ? a : x;
}

/* The first or second 64-bit word of a counter, among those of its group. */
static inline uint64_t wide_word(const uint32_t *group, int counter, int which)
{
    const uint32_t *low = group + 2 * which * GROUP_COUNTERS + counter;
    return low[0] | (uint64_t)low[GROUP_COUNTERS] << 32;
}

/* Fills whole groups. */
static void draw_integers(const Plan *plan, uint64_t *restrict draws,
                          const uint32_t *restrict words, int64_t groups)
{
    uint64_t low = (uint64_t)plan->a.int64, range = (uint64_t)plan->b.int64 - low;
    for (; groups > 0; groups--, words += GROUP_WORDS, draws += GROUP_COUNTERS) {
        if (range & (range - 1)) {
            for (int i = 0; i < GROUP_COUNTERS; i++)
                draws[i] = low + wide_word(words, i, 0) % range;
        } else {
            for (int i = 0; i < GROUP_COUNTERS; i++)
                draws[i] = low + (wide_word(words, i, 0) & (range - 1));
        }
    }
}

static void draw_wide(const Plan *plan, const Tile *out, int64_t first)
{
    int64_t groups = ceil_div(out->columns, GROUP_COUNTERS);
    uint32_t words[4 * BLOCK];
    Block spare;
    void *draws = out->columns % GROUP_COUNTERS ? &spare : tile_room(out, plan->arithmetic, &spare);
    ISA_TABLE(random_loops)
        ->philox(words, groups, (uint64_t)plan->seed.int64,
                 (uint64_t)plan->position.int64 + (uint64_t)first);
    if (plan->distribution == DRAW_INTEGER) {
        draw_integers(plan, draws, words, groups);
    } else {
        for (int i = 0; i < out->columns; i++) {
            const uint32_t *group = words + i / GROUP_COUNTERS * GROUP_WORDS;
            ((double *)draws)[i] = draw_real(plan, wide_word(group, i % GROUP_COUNTERS, 0),
                                             wide_word(group, i % GROUP_COUNTERS, 1));
        }
    }
    tile_write(out, plan->arithmetic, draws);
}

static void draw_task(void *context, int64_t task, int lane UNUSED)
{
    const Plan *plan = context;
    int64_t end = min_int((task + 1) * TASK_SIZE, plan->out.columns);
    for (int64_t first = task * TASK_SIZE; first < end; first += BLOCK) {
        Tile out = tile_part(&plan->out, first, end);
        (plan->arithmetic == WK_FLOAT32 ? draw_float32 : draw_wide)(plan, &out, first);
    }
}

void cpu_random(const Launch *launch, void *const *data)
{
    const Operand *operands = launch->operands;
    int64_t count = operands[0].shape[0];
    Plan plan = {(Distribution)launch->variant, launch->arithmetic,
                 tile_line(data[0], operands[0].dtype, count, 1)};
    element_convert(&plan.seed, WK_INT64, data[1], operands[1].dtype);
    element_convert(&plan.position, WK_INT64, data[2], operands[2].dtype);
    element_convert(&plan.a, plan.arithmetic, data[3], operands[3].dtype);
    element_convert(&plan.b, plan.arithmetic, data[4], operands[4].dtype);
    pool_run(&(Work){.run = draw_task,
                     .context = &plan,
                     .tasks = ceil_div(count, TASK_SIZE),
                     .nanoseconds = count * (plan.arithmetic == WK_FLOAT32 ? 1 : 5)});
}
