/* The table that turns the host's 64-bit handles into objects, and refuses all other numbers. */
#ifndef WICK_BASE_HANDLE_H
#define WICK_BASE_HANDLE_H

#include "base/object.h"

/* The top byte of a handle. */
typedef enum HandleKind {
    HANDLE_TENSOR = 0xA1,
    HANDLE_LIST,
    HANDLE_GENERATOR,
    HANDLE_LOAN,
    HANDLE_HOOK,
    HANDLE_CALLBACK,
    HANDLE_TRAINER,
    HANDLE_MODULE,
    HANDLE_OPTIMIZER,
    HANDLE_SCHEDULE,
    HANDLE_REDUCER,
    HANDLE_VALUE,
    HANDLE_CAPTURE,
    HANDLE_SCOPE = 0xFD,
    HANDLE_ABSENT = 0xFE,
    HANDLE_FAILED = 0xFF
} HandleKind;

static inline int handle_kind(uint64_t bits)
{
    return (int)(bits >> 56);
}

/* Adds an owner to the handle of an object, which gets one if it had none. NULL gives WK_ABSENT.
 * If this fails or the call has failed, gives the failed handle. */
uint64_t handle_export(void *pointer);

/* The object behind `bits`, held by the call. Any `type` is accepted if it is NULL. Otherwise
 * returns NULL after failing with a message about `argument`, or with a failed handle's error. */
void *handle_resolve(uint64_t bits, const ObjectType *type, const char *argument);

/* Removes an owner. Returns false, without failing, if `bits` has none. */
bool handle_disown(uint64_t bits);

/* How many owners the handle of `object` has. While it has any, they share one reference. */
int64_t handle_owners(const Object *object);

/* Frees the slot of an object that is being destroyed. */
void handle_retire(Object *object);

/* The handle that carries `failure`, and back. */
uint64_t handle_from_failure(Failure failure);
Failure handle_to_failure(uint64_t bits);

#endif
