/* A formula of two truth values has a table of four entries, which is applied to bytes directly. */
#include "cpu/masks.h"

#include "base/pool.h"
#include "cpu/formulas.h"
#include "cpu/tile.h"

enum { TASK_BYTES = 1 << 16 };

typedef struct Plan {
    char *out;
    const char *a, *b;
    int64_t count;
    int8_t table[4];
} Plan;

static void masks_task(void *context, int64_t task, int lane UNUSED)
{
    const Plan *plan = context;
    int64_t at = task * TASK_BYTES;
    ISA_TABLE(integer_formulas)
        ->look_up(plan->table, plan->out + at, plan->a + at, plan->b + at,
                  min_int(TASK_BYTES, plan->count - at));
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
    Plan plan = {data[0], data[1], data[has_number ? 1 : 2], operands[0].shape[0]};
    convert_elements(plan.table, WK_BOOL, values, dtype, 4);
    pool_run(&(Work){.run = masks_task,
                     .context = &plan,
                     .tasks = ceil_div(plan.count, TASK_BYTES),
                     .nanoseconds = plan.count / 10});
    return true;
}
