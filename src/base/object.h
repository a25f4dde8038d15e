/* Reference-counted objects, and the temporaries that a call releases when it ends.
 *
 * A new object belongs to the current call, and functions return objects that the call holds, so
 * formulas never release anything. Only a field that outlives the call retains its object. */
#ifndef WICK_BASE_OBJECT_H
#define WICK_BASE_OBJECT_H

#include "base/call.h"

typedef struct ObjectType {
    const char *name; /* with its article, for messages: "a tensor" */
    uint8_t kind;     /* a HandleKind, or 0 if it never has a handle */
    /* Releases what the object owns. It must not fail, launch or call the host. May be NULL. */
    void (*clear)(Object *object);
} ObjectType;

/* The first member of every object. */
struct Object {
    const ObjectType *type;
    union {
        int64_t references;
        Object *next_dead;
    };
    uint32_t slot; /* in the handle table, or 0 */
};

/* A zeroed object of `bytes` that the call holds. NULL if this fails or the call has failed. */
void *object_new(const ObjectType *type, int64_t bytes);

/* The same, except that the caller owns the reference, and only the Object is initialised. */
void *object_allocate(const ObjectType *type, int64_t bytes);

/* Hands the caller's reference to the call. On failure releases it and returns NULL. */
void *object_autorelease(void *object);

/* These accept NULL. */
static inline void *object_retain(void *object)
{
    if (object)
        ((Object *)object)->references++;
    return object;
}

/* Frees `object` and whatever only it kept alive, in a loop: chains may be of any length. */
void object_destroy(Object *object);

static inline void object_release(void *object)
{
    if (object && --((Object *)object)->references == 0)
        object_destroy(object);
}

/* Points the owning field at `field` to `object`. */
void object_assign(void *field, void *object);

/* Keeps `object` alive until the call ends, and returns it. */
void *object_hold(void *object);

/* A block of zeroed memory that lasts until the call ends, or NULL after failing. */
void *temporary_array(int64_t count, int64_t item_size);

/* A loop that makes large or many temporaries takes a mark, and releases back to it each turn. */
static inline int64_t temporaries_mark(void)
{
    return current_call->thread->temporaries.count;
}

void temporaries_release(int64_t mark);

/* Releases back to `mark`, except for `survivor`, which it returns. */
void *temporaries_release_except(int64_t mark, void *survivor);

/* How many objects are alive. */
int64_t object_count(void);

#endif
