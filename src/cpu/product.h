/* One matrix product on one thread, for the tasks of any kernel. Nothing here needs the lock. */
#ifndef WICK_CPU_PRODUCT_H
#define WICK_CPU_PRODUCT_H

#include "cpu/matrix.h"

typedef enum Method { METHOD_TILES, METHOD_DOTS, METHOD_WIDE } Method;

/* The copies that a plan may make of a block. */
typedef enum Copy {
    COPY_PACKED_A,    /* PACKED_ROWS dense rows at a time */
    COPY_CONVERTED_B, /* float32 with dense rows or columns, from which panels are packed */
    COPY_PACKED_B,    /* laid out as the method wants it */
    COPY_SUMS,        /* where the method cannot add up in `out` itself */
    COPY_COUNT
} Copy;

enum { PACKED_ROWS = 48, PRECISE_TERMS = 16384 };

/* The stride of a copy's rows, which are aligned and spread over the sets of the cache. */
static inline int64_t padded_width(int64_t columns)
{
    return round_up(columns, 16) | 16;
}

/* How the rows or the columns of a product are best cut into parts. */
typedef struct Grain {
    int64_t unit;     /* multiples of it waste no lanes */
    int64_t overhead; /* each part takes as long as if it had so many more */
} Grain;

typedef struct ProductPlan {
    Method method;
    DType arithmetic;
    bool is_transposed; /* the method works on product_transposed, which the blocks are of too */
    bool is_one_step;   /* there is one block, and nothing to copy */
    bool copies_addend; /* to where the sums are, since the method cannot read it */
    bool keeps_b;       /* see product_plan_to_keep_b */
    bool copies[COPY_COUNT];
    int64_t block_rows, block_columns, block_terms;
    int64_t offsets[COPY_COUNT]; /* in the scratch memory */

    int64_t scratch_bytes; /* a multiple of MEMORY_ALIGNMENT, and 0 if nothing is copied */
    int64_t nanoseconds;
    Grain rows, columns; /* of the product as it was given */
} ProductPlan;

/* Chooses how to multiply, from sizes, strides and dtypes alone. */
void product_plan(ProductPlan *plan, const Product *product);

/* If it pays, changes the plan so that all of the packed factor stays in the scratch memory from
 * one product_run to the next. Parts that share that factor may then be as small as PACKED_ROWS,
 * along the rows or, if the plan is transposed, the columns. Results keep their bits. */
bool product_plan_to_keep_b(ProductPlan *plan, const Product *product);

/* For such a plan, comes before the first product_run with this scratch memory. */
static inline void product_forget_b(void *scratch)
{
    *(const void **)scratch = NULL;
}

/* `product` has the strides and dtypes that were planned for, and is no larger. It may be a part:
 * an element has the same bits in any range of rows and columns. A float32 sum loses precision
 * beyond PRECISE_TERMS. `scratch` is aligned as memory_allocate's. */
void product_run(const ProductPlan *plan, const Product *product, void *scratch);

/* Runs a product that takes less time than planning it would, and returns whether it was one. */
bool product_run_if_tiny(const Product *product);

#endif
