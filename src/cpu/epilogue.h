/* The second half of KERNEL_MATMUL_MAP, for a part of the product that is still in the cache. */
#ifndef WICK_CPU_EPILOGUE_H
#define WICK_CPU_EPILOGUE_H

#include "tensor/launch.h"

typedef struct Region {
    int64_t first_row, rows, first_column, columns;
} Region;

typedef struct Epilogue {
    const Launch *launch; /* NULL if there is nothing to do */
    void *const *data;
} Epilogue;

/* Needs no lock. */
void epilogue_run(const Epilogue *epilogue, Region region);

#endif
