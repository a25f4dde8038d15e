/* Columns: a list of the inputs and then the targets, each with a row for each sample. `name` is
 * that of the data, for messages. */
#ifndef WICK_TRAIN_COLUMNS_H
#define WICK_TRAIN_COLUMNS_H

#include "tensor/list.h"

/* A new list that the call holds, or NULL after failing. */
List *columns_join(Tensors inputs, Tensors targets);

/* Fails unless all have rows, and as many. */
void columns_check_rows(const char *name, Tensors columns, int64_t input_count);

int64_t columns_bytes(const List *columns);

/* A checksum of a few rows, which tells most data apart. There must be rows, on the CPU. */
int64_t columns_fingerprint(const List *columns);

/* A sentence on the first value that is NaN or infinite, or NULL if there is none. It counts rows
 * from `first_row`. */
const char *columns_find_bad_value(const char *name, Tensors columns, int64_t input_count,
                                   int64_t first_row);

#endif
