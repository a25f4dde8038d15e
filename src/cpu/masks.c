/* A formula of two truth values has a table of four entries, which is applied to bytes directly. */
#include "cpu/masks.h"

#include <string.h>

#include "base/pool.h"
#include "cpu/formulas.h"
#include "cpu/tile.h"

enum { TASK_BYTES = 1 << 16 };

typedef int8_t Bytes __attribute__((vector_size(16)));

typedef struct Plan {
    char *out;
    const char *a, *b;
    int64_t count;
    Bytes table[4]; /* by a + 2 * b, each in every lane */
} Plan;

static inline void look_up(const Plan *plan, int64_t at, size_t count)
{
    Bytes a = {0}, b = {0};
    memcpy(&a, plan->a + at, count);
    memcpy(&b, plan->b + at, count);
    Bytes no_a = a == 0, no_b = b == 0;
    Bytes out = (no_b & ((no_a & plan->table[0]) | (~no_a & plan->table[1]))) |
                (~no_b & ((no_a & plan->table[2]) | (~no_a & plan->table[3])));
    memcpy(plan->out + at, &out, count);
}

static void masks_task(void *context, int64_t task, int lane UNUSED)
{
    const Plan plan = *(const Plan *)context;
    int64_t at = task * TASK_BYTES, end = min_int(at + TASK_BYTES, plan.count);
    for (; end - at >= (int64_t)sizeof(Bytes); at += (int64_t)sizeof(Bytes))
        look_up(&plan, at, sizeof(Bytes));
    look_up(&plan, at, (size_t)(end - at));
}

static bool is_mask(const Operand *operand)
{
    return operand->dtype == WK_BOOL && operand->ndim == 1 && operand->strides[0] == 1;
}

bool map_masks(const Launch *launch, void *const *data)
{
    const Operand *operands = launch->operands;
    if (launch->operand_count != 3 || !is_mask(&operands[0]) || !is_mask(&operands[1]))
        return false;
    bool has_number = operands[2].access == ACCESS_IMMEDIATE;
    DType dtype = launch->arithmetic;
    int64_t a[4], b[4], values[4];
    convert_elements(a, dtype, (bool[]){0, 1, 0, 1}, WK_BOOL, 4);
    convert_elements(b, dtype, (bool[]){0, 0, 1, 1}, WK_BOOL, 4);
    Span span = {values, 4, 2, {a, has_number ? data[2] : b}, {1, !has_number}};
    if (!(has_number || is_mask(&operands[2])) || !formula_apply(launch->variant, dtype, &span))
        return false;
    int8_t results[4];
    convert_elements(results, WK_BOOL, values, dtype, 4);
    Plan plan = {data[0], data[1], data[has_number ? 1 : 2], operands[0].shape[0]};
    for (int i = 0; i < COUNT_OF(results); i++)
        plan.table[i] += results[i];
    pool_run(&(Work){.run = masks_task,
                     .context = &plan,
                     .tasks = ceil_div(plan.count, TASK_BYTES),
                     .nanoseconds = plan.count / 10});
    return true;
}
