/* A case for each primitive. Its shapes and layouts vary with the seed, and are seldom square. */
#ifndef WICK_CHECK_CASES_H
#define WICK_CHECK_CASES_H

#include "check/trial.h"

/* Runs every variant of every primitive in `dtype`, up to the first difference. */
void cases_run(Device *device, DType dtype, bool has_float64, uint64_t seed);

/* A product of several tiles and a deep sum, which is laid out as a vendor's library wants it. */
enum { LARGE_PRODUCT_VARIANTS = 16 };
Case large_product_case;

/* For a case whose variant is a primitive's Kernel: runs it on a float32 matrix. `columns` is odd.
 */
void primitive_of_size(Trial *trial, int64_t rows, int64_t columns);

/* How many inputs a formula takes, or 0 if it is not for `dtype`. */
int formula_inputs(int formula, DType dtype);

#endif
