/* Checking, measuring and searching columns. */
#include "train/columns.h"

#include <zlib.h>

#include "ops/op.h"
#include "train/text.h"

enum { FINGERPRINT_ROWS = 64 };

List *columns_join(Tensors inputs, Tensors targets)
{
    List *columns = list_new();
    for (int64_t i = 0; i < inputs.count + targets.count; i++)
        list_append(columns, i < inputs.count ? inputs.at[i] : targets.at[i - inputs.count]);
    return columns;
}

static const char *column_name(int64_t index, int64_t input_count, int64_t count)
{
    bool is_input = index < input_count;
    if ((is_input ? input_count : count - input_count) == 1)
        return is_input ? "the input" : "the target";
    return text_format("%s number %" PRId64, is_input ? "input" : "target",
                       1 + (is_input ? index : index - input_count));
}

void columns_check_rows(const char *name, Tensors columns, int64_t input_count)
{
    for (int64_t i = 0; i < columns.count && !failed(); i++) {
        const Tensor *first = columns.at[0], *column = columns.at[i];
        if (column->ndim == 0)
            fail(WK_ERROR_SHAPE,
                 "in %s, %s is a single value, but it must have a row for each sample", name,
                 column_name(i, input_count, columns.count));
        else if (column->shape[0] != first->shape[0])
            fail(WK_ERROR_SHAPE,
                 "in %s, %s has %" PRId64 " rows but %s has %" PRId64 " (shapes %s and %s); their "
                 "lengths must match",
                 name, column_name(0, input_count, columns.count), first->shape[0],
                 column_name(i, input_count, columns.count), column->shape[0], SHAPE_TEXT(first),
                 SHAPE_TEXT(column));
    }
}

int64_t columns_bytes(const List *columns)
{
    int64_t bytes = 0;
    for (int64_t i = 0; i < columns->count; i++)
        bytes = saturating_add(bytes, columns->at[i]->numel * dtype_size(columns->at[i]->dtype));
    return bytes;
}

int64_t columns_fingerprint(const List *columns)
{
    uLong checksum = 0;
    int64_t rows = size_of(columns->at[0], 0), stride = ceil_div(rows, FINGERPRINT_ROWS);
    for (int64_t i = 0; i < columns->count; i++) {
        for (int64_t row = 0; row < rows; row += stride) {
            int64_t mark = temporaries_mark();
            Tensor *values = op_contiguous(op_select(columns->at[i], 0, row));
            if (!failed() && values->numel > 0)
                checksum = crc32_z(checksum, tensor_data(values),
                                   (size_t)(values->numel * dtype_size(values->dtype)));
            temporaries_release(mark);
        }
    }
    return (int64_t)checksum;
}

const char *columns_find_bad_value(const char *name, Tensors columns, int64_t input_count,
                                   int64_t first_row)
{
    for (int64_t i = 0; i < columns.count && !failed(); i++) {
        Tensor *column = columns.at[i], *is_finite = op_isfinite(column);
        if (holds_everywhere(is_finite) || failed())
            continue;
        int64_t at = tensor_item_integer(op_argmin(cast(is_finite, WK_UINT8), NO_INT, false));
        return text_format("in %s, %s has a missing or infinite value in row %" PRId64, name,
                           column_name(i, input_count, columns.count),
                           at / (column->numel / size_of(column, 0)) + first_row);
    }
    return NULL;
}
