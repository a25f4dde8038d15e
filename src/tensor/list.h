/* A list of tensors that owns them. */
#ifndef WICK_TENSOR_LIST_H
#define WICK_TENSOR_LIST_H

#include "tensor/tensor.h"

typedef struct List {
    Object object;
    Tensor **at; /* an entry may be NULL */
    int64_t count, capacity;
    wk_tensor *handles; /* of the entries, once the host has asked for them */
} List;

extern const ObjectType list_type;

/* An empty list that the call holds, or NULL after failing. The rest accept that NULL. */
List *list_new(void);

void list_append(List *list, Tensor *tensor);

/* Valid until the list next grows. */
static inline Tensors list_tensors(const List *list)
{
    return list ? (Tensors){list->at, list->count} : (Tensors){NULL, 0};
}

/* See wk_list_items. The list must not grow afterwards. NULL after failing. */
const wk_tensor *list_handles(List *list);

bool list_contains(const List *list, const Tensor *tensor);

/* The entry at `index`. If there is none, fails and gives the failed tensor. */
Tensor *list_at(const List *list, int64_t index);

#endif
