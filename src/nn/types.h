/* What the declarations of this layer take and return, beyond those of the operations. */
#ifndef WICK_NN_TYPES_H
#define WICK_NN_TYPES_H

#include "ops/types.h"

typedef struct Module Module;

/* A borrowed list of modules. */
typedef struct Modules {
    Module *const *at;
    int64_t count;
} Modules;

extern const ObjectType module_type;

#endif
