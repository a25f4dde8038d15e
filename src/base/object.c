/* Creating, holding and freeing objects. */
#include "base/object.h"

#include <string.h>

#include "base/error.h"
#include "base/handle.h"
#include "base/memory.h"

static int64_t live_objects;

void *object_allocate(const ObjectType *type, int64_t bytes)
{
    Object *object = failed() ? NULL : memory_allocate(bytes);
    if (object) {
        *object = (Object){.type = type, .references = 1};
        live_objects++;
    }
    return object;
}

void *object_autorelease(void *object)
{
    Stack *temporaries = &current_call->thread->temporaries;
    if (!object || !stack_reserve(temporaries)) {
        object_release(object);
        return NULL;
    }
    temporaries->items[temporaries->count++].object = object;
    return object;
}

void *object_new(const ObjectType *type, int64_t bytes)
{
    Object *object = object_allocate(type, bytes);
    if (object)
        memset(object + 1, 0, (size_t)bytes - sizeof *object);
    return object_autorelease(object);
}

void object_destroy(Object *object)
{
    static Object *dead;
    static bool is_destroying;

    object->next_dead = dead;
    dead = object;
    if (is_destroying)
        return;
    is_destroying = true;
    while (dead) {
        Object *next = dead;
        dead = next->next_dead;
        if (next->slot)
            handle_retire(next);
        if (next->type->clear)
            next->type->clear(next);
        memory_free(next);
        live_objects--;
    }
    is_destroying = false;
}

void object_assign(void *field, void *object)
{
    void *old;
    memcpy(&old, field, sizeof old);
    object_retain(object);
    memcpy(field, &object, sizeof object);
    object_release(old);
}

/* If this fails, so has the call, which then never gives up the lock to a thread that could free
 * the object. */
void *object_hold(void *object)
{
    object_autorelease(object_retain(object));
    return object;
}

void *temporary_array(int64_t count, int64_t item_size)
{
    static const ObjectType type = {.name = "an array"};
    int64_t bytes = count < 0 ? INT64_MAX : saturating_mul(count, item_size);
    char *block = object_new(&type, saturating_add(MEMORY_ALIGNMENT, bytes));
    return block ? block + MEMORY_ALIGNMENT : NULL;
}

void temporaries_release(int64_t mark)
{
    Stack *temporaries = &current_call->thread->temporaries;
    for (int64_t top = temporaries->count; top > mark; top--)
        object_release(temporaries->items[top - 1].object);
    temporaries->count = min_int(temporaries->count, mark);
}

void *temporaries_release_except(int64_t mark, void *survivor)
{
    if (temporaries_mark() == mark)
        return survivor;
    object_retain(survivor);
    temporaries_release(mark);
    return object_autorelease(survivor); /* there is room: something was just released */
}

int64_t object_count(void)
{
    return live_objects;
}
