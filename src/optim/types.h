/* What the declarations of this layer take and return, beyond those of the operations. */
#ifndef WICK_OPTIM_TYPES_H
#define WICK_OPTIM_TYPES_H

#include "ops/types.h"

typedef struct Optimizer Optimizer;
typedef struct Schedule Schedule;

extern const ObjectType optimizer_type, schedule_type;

#endif
