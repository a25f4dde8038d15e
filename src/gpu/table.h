/* A table is one pass that does the work of several launches, one to a row. Its kernel takes a
 * COLUMN of buffers for each of their operands, and then any single values that they share. */
#ifndef WICK_GPU_TABLE_H
#define WICK_GPU_TABLE_H

#include "gpu/pass.h"

typedef struct Table {
    Program program;
    int capacity, rows; /* whoever fills a row counts it */
    int block_count;
    int64_t serial; /* with which it marks the blocks that it uses */
    Block *blocks[MOST_KERNEL_BUFFERS];
} Table;

/* Starts an empty table on the device of `first`. */
void table_init(Table *table, Program program, const Launch *first, int columns);

/* Whether `launch` may be the next row: there is room, and it is independent of the others. It must
 * then become that row. The first always may. */
bool table_admits(Table *table, const Launch *launch);

/* Puts a buffer in the next row. */
void table_set(Table *table, int column, const Operand *operand);

/* Adds the kernel's next parameter after the columns, and describes it in `view`. */
void table_add_value(Table *table, ValueView *view, const Operand *operand);

void table_run(const Table *table, const void *arguments, size_t argument_bytes, int64_t groups);

#endif
