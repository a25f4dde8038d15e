/* What the declared operations take and return, beyond tensors and lists of integers. */
#ifndef WICK_OPS_TYPES_H
#define WICK_OPS_TYPES_H

#include "tensor/generator.h"
#include "tensor/list.h"

typedef struct MaybeInt {
    bool is_present;
    int64_t value;
} MaybeInt;

typedef struct MaybeReal {
    bool is_present;
    double value;
} MaybeReal;

#define SOME_INT(value) ((MaybeInt){true, value})
#define SOME_REAL(value) ((MaybeReal){true, value})
#define NO_INT ((MaybeInt){false, 0})
#define NO_REAL ((MaybeReal){false, 0})

/* As Ints. */
typedef struct Reals {
    const double *at;
    int64_t count;
} Reals;

/* An operation's several results. One that was not asked for is NULL. */
typedef struct Results {
    Tensor *at[4];
} Results;

#define RESULTS(...) ((Results){{__VA_ARGS__}})

/* What such an operation returns once the call has failed. */
Results results_failed(void);

/* The halves of a declared `inplace` form. The first gives `target`, or a clone if the operation
 * might save it for backward. The second stores `result` in `target`, which it returns. */
Tensor *in_place_input(Tensor *target, Tensors inputs);
Tensor *in_place_result(Tensor *target, Tensor *result);

/* Under autocast, converts float32 to the reduced dtype, or the other way `to_float32`. Any other
 * tensor, and NULL, is returned as it is. */
Tensor *autocast(Tensor *tensor, bool to_float32);
Tensors autocast_all(Tensors tensors, bool to_float32);

#endif
