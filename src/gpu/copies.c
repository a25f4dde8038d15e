/* Neighbouring copies as one pass, such as those that bring in the inputs of a captured step. */
#include "gpu/primitives.h"
#include "gpu/table.h"

static bool is_flat_copy(const Launch *launch)
{
    const Operand *out = &launch->operands[0], *in = &launch->operands[1];
    return launch->kernel == KERNEL_COPY && out->dtype == in->dtype && out->ndim == 1 &&
           (out->shape[0] == 1 ||
            (out->strides[0] == 1 && (in->strides[0] == 1 || !operand_is_buffer(in))));
}

/* Whether it fills on from where the one before it ends, and so needs no other check. */
static bool fills_on(const Launch *before, const Launch *launch)
{
    const Operand *last = before->operands, *out = launch->operands;
    return !operand_is_buffer(&before->operands[1]) && !operand_is_buffer(&launch->operands[1]) &&
           out->buffer == last->buffer && out->dtype == last->dtype &&
           out->offset == last->offset + last->shape[0];
}

static bool can_be_row(Table *table, const Launch *const *launches)
{
    const Launch *launch = launches[table->rows];
    return is_flat_copy(launch) &&
           (table_admits(table, launch) ||
            (table->rows < table->capacity && fills_on(launches[table->rows - 1], launch)));
}

int64_t gpu_copies(const Launch *const *launches, int64_t count)
{
    if (count == 1 || !is_flat_copy(launches[0]) || !is_flat_copy(launches[1])) {
        gpu_copy(launches[0]);
        return 1;
    }
    CopyArguments arguments = {0};
    Table table;
    table_init(&table, (Program){SOURCE_COPIES, WK_INT64}, launches[0], 2);
    int64_t groups = 0;
    for (; table.rows < count && can_be_row(&table, launches); table.rows++) {
        const Operand *out = &launches[table.rows]->operands[0], *in = out + 1;
        bool is_fill = !operand_is_buffer(in);
        arguments.entries[table.rows] =
            (CopyEntry){groups,      out->shape[0],
                        out->offset, is_fill ? in->immediate.int64 : in->offset,
                        is_fill,     (int32_t)operand_as_bits(out).dtype};
        groups += ceil_div(out->shape[0], TABLE_SPAN);
        table_set(&table, 0, out);
        if (!is_fill)
            table_set(&table, 1, in);
    }
    arguments.entry_count = table.rows;
    table_run(&table, &arguments,
              offsetof(CopyArguments, entries) + table.capacity * sizeof(CopyEntry), groups);
    return table.rows;
}
