/* Dimensions and indices as messages show them, for a host whose users may count from 1. */
#ifndef WICK_BASE_POSITION_H
#define WICK_BASE_POSITION_H

#include "base/common.h"

/* 0 or 1. */
extern int first_position;

/* One that counts from the end is the same in any language. */
static inline int64_t shown_index(int64_t index)
{
    return index < 0 || index == INT64_MAX ? index : index + first_position;
}

static inline int shown_dim(int dim)
{
    return (int)shown_index(dim);
}

#endif
