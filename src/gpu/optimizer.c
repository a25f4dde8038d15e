/* KERNEL_OPTIMIZER, as one pass for as many parameters as a kernel's arguments have room for. */
#include <math.h>

#include "gpu/fused.h"
#include "gpu/table.h"
#include "tensor/fused.h"

static bool is_same_value(const Operand *a, const Operand *b)
{
    return a->access == b->access && a->dtype == b->dtype && a->buffer == b->buffer &&
           a->offset == b->offset && a->immediate.int64 == b->immediate.int64;
}

static bool has_same_rule(const Launch *a, const Launch *b)
{
    bool is_same = a->kernel == b->kernel && a->variant == b->variant && a->ints[0] == b->ints[0];
    for (int i = 0; i <= UPDATE_EPS; i++)
        is_same = is_same && a->reals[i] == b->reals[i];
    return is_same && is_same_value(&a->operands[UPDATE_LR], &b->operands[UPDATE_LR]) &&
           is_same_value(&a->operands[UPDATE_MOMENTUM], &b->operands[UPDATE_MOMENTUM]);
}

/* Puts the launch's runs of elements in the table's next row, and says where they begin. */
static void add_entry(Table *table, UpdateEntry *entry, const Launch *launch, int64_t first_group)
{
    *entry = (UpdateEntry){first_group, launch->operands[UPDATE_PARAMETER].shape[0]};
    for (int column = 0; column < UPDATE_COLUMNS; column++) {
        int at = column <= UPDATE_GRAD ? column : column - UPDATE_LR + UPDATE_STATE;
        const Operand *operand = &launch->operands[at];
        bool is_present = at < launch->operand_count && operand_is_buffer(operand);
        entry->offsets[column] = is_present ? operand->offset : -1;
        if (is_present)
            table_set(table, column, operand);
    }
}

int64_t gpu_optimizers(const Launch *const *launches, int64_t count)
{
    const Launch *first = launches[0];
    UpdateArguments arguments = {first->variant, .is_nesterov = (int32_t)first->ints[0]};
    for (int i = 0; i <= UPDATE_EPS; i++)
        arguments.reals[i] = (float)first->reals[i];
    /* Rounding `smoothing` first would lose most of the digits of these. */
    arguments.reals[UPDATE_SQUARE_WEIGHT] = (float)(1 - first->reals[UPDATE_SMOOTHING]);
    arguments.reals[UPDATE_LOG_SMOOTHING] = (float)log(first->reals[UPDATE_SMOOTHING]);

    Table table;
    table_init(&table, (Program){SOURCE_OPTIMIZER, WK_FLOAT32}, first, UPDATE_COLUMNS);
    int64_t groups = 0;
    while (table.rows < count && has_same_rule(first, launches[table.rows]) &&
           table_admits(&table, launches[table.rows])) {
        UpdateEntry *entry = &arguments.entries[table.rows];
        add_entry(&table, entry, launches[table.rows], groups);
        groups += ceil_div(entry->count, TABLE_SPAN);
        table.rows++;
    }
    arguments.entry_count = table.rows;
    table_add_value(&table, &arguments.views[0], &first->operands[UPDATE_LR]);
    table_add_value(&table, &arguments.views[1], &first->operands[UPDATE_MOMENTUM]);
    table_run(&table, &arguments,
              offsetof(UpdateArguments, entries) + table.capacity * sizeof(UpdateEntry), groups);
    return table.rows;
}

void gpu_optimizer(const Launch *launch)
{
    gpu_optimizers(&launch, 1);
}
