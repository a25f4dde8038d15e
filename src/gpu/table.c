/* Filling a table, and keeping launches that depend on each other out of the same one. */
#include "gpu/table.h"

_Static_assert(offsetof(UpdateArguments, entries) + 3 * sizeof(uint64_t) +
                       SHORT_TABLE_ROWS *
                           (sizeof(UpdateEntry) + UPDATE_COLUMNS * sizeof(uint64_t)) <=
                   1024,
               "OpenCL's limit");
_Static_assert(sizeof(UpdateArguments) +
                       (3 + LONG_TABLE_ROWS * UPDATE_COLUMNS) * sizeof(uint64_t) <=
                   MOST_ARGUMENT_BYTES,
               "and CUDA's");

void table_init(Table *table, Program program, const Launch *first, int columns)
{
    static int64_t serial;
    const Session *session = operand_block(&first->operands[0])->session;
    int capacity = session->facts.has_long_arguments ? LONG_TABLE_ROWS : SHORT_TABLE_ROWS;
    *table = (Table){program, capacity, .block_count = columns * capacity, .serial = ++serial};
}

/* It goes by whole blocks, which is quick and errs on the safe side. */
bool table_admits(Table *table, const Launch *launch)
{
    bool admits = table->rows < table->capacity;
    for (int i = 0; i < launch->operand_count && admits; i++) {
        const Operand *operand = &launch->operands[i];
        const Block *block = operand_is_buffer(operand) ? operand_block(operand) : NULL;
        admits =
            !block || (block->written_by_table != table->serial &&
                       (operand->access == ACCESS_READ || block->used_by_table != table->serial));
    }
    for (int i = 0; i < launch->operand_count && admits; i++) {
        const Operand *operand = &launch->operands[i];
        if (operand_is_buffer(operand))
            operand_block(operand)->used_by_table = table->serial;
        if (operand->access == ACCESS_WRITE)
            operand_block(operand)->written_by_table = table->serial;
    }
    return admits;
}

void table_set(Table *table, int column, const Operand *operand)
{
    table->blocks[column * table->capacity + table->rows] = operand_block(operand);
}

void table_add_value(Table *table, ValueView *view, const Operand *operand)
{
    table->blocks[table->block_count++] = operand_locate(operand, &view->dtype, &view->offset);
    table->program.has_float64_views |= view->dtype == WK_FLOAT64;
}

void table_run(const Table *table, const void *arguments, size_t argument_bytes, int64_t groups)
{
    dispatch_send(&(Dispatch){table->program, table->blocks, table->block_count, arguments,
                              (int64_t)argument_bytes, groups, operation_number()});
}
