/* What every call promises, besides returning. */
#ifndef WICK_TESTS_CALLS_CHECKS_H
#define WICK_TESTS_CALLS_CHECKS_H

#include "caller.h"

/* Every byte that wick allocates starts as this. */
enum { UNSET_BYTE = 0xF1 }; /* as a float -2.4e30, which no argument is likely to lead to */

/* Puts an argument in the journal, and notes what it is like. Returns `bits`. */
uint64_t watch(const char *name, uint64_t bits);

/* Around the call of the current frame. */
void checks_before(void);
void checks_after(void);

/* It lies inside its storage, all of which has been written. */
void check_result(wk_tensor result, const wk_tensor_info *info);

#endif
