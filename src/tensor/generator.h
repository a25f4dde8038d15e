/* Random generators: a seed, and how much of its Philox stream has been used. */
#ifndef WICK_TENSOR_GENERATOR_H
#define WICK_TENSOR_GENERATOR_H

#include "base/object.h"

typedef struct Generator {
    Object object;
    uint64_t seed;
    uint64_t position; /* the next unused Philox counter */
} Generator;

extern const ObjectType generator_type;

/* A generator that the call holds, or NULL after failing. */
Generator *generator_new(uint64_t seed);

/* `generator`, or the process-wide one if it is NULL. */
Generator *generator_or_default(Generator *generator);

#endif
