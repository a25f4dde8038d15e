/* Walks over a tree of values. None recurses, and each meets a shared value once. */
#ifndef WICK_TENSOR_VALUE_WALK_H
#define WICK_TENSOR_VALUE_WALK_H

#include "tensor/value.h"

/* A number that no value has as its `walk` yet. A walk stamps the values it meets with it, and may
 * then use their `note`. */
int64_t value_begin_walk(void);

/* Whether `item` is `container` or holds it, so that putting it there would close a cycle. */
bool value_would_enclose(Value *item, const Value *container);

/* Replaces each link that closes a cycle by a reference, stamps every value in reach with `walk`,
 * and returns how many levels the tree has. */
int64_t value_untangle(Value *root, int64_t walk);

/* The same, but returns how many values there are if a shared one counts wherever it appears. */
int64_t value_count_unfolded(Value *root, int64_t walk);

#endif
