/* A handle is kind (8 bits), generation (24) and slot (32); a failed one is 0xFF, status (8) and
 * serial (48). */
#include "base/handle.h"

#include "base/error.h"
#include "base/memory.h"

_Static_assert(WK_ABSENT >> 56 == HANDLE_ABSENT, "no kind of object may begin as WK_ABSENT does");

enum { LAST_GENERATION = (1 << 24) - 1 };

typedef struct Slot {
    Object *object;
    uint32_t generation;
    union {
        uint32_t owners;
        uint32_t next_free;
    };
} Slot;

static Slot *slots;
static int64_t slot_capacity;
static uint32_t slot_count = 1; /* slot 0 means none */
static uint32_t first_free;

static uint64_t bits_of(const Object *object)
{
    uint64_t generation = slots[object->slot].generation;
    return (uint64_t)object->type->kind << 56 | generation << 32 | object->slot;
}

static bool assign_slot(Object *object)
{
    uint32_t index = first_free;
    if (index) {
        first_free = slots[index].next_free;
    } else {
        if (slot_count == UINT32_MAX)
            return fail(WK_ERROR_MEMORY, "too many handles are alive; release some");
        if (!memory_grow(&slots, &slot_capacity, (int64_t)slot_count + 1, sizeof *slots))
            return false;
        index = slot_count++;
    }
    slots[index].object = object;
    slots[index].owners = 0;
    object->slot = index;
    return true;
}

uint64_t handle_export(void *pointer)
{
    Object *object = pointer;
    if (!failed() && object && (object->slot || assign_slot(object))) {
        Slot *slot = &slots[object->slot];
        if (slot->owners == UINT32_MAX)
            fail(WK_ERROR_HANDLE, "the handle has too many owners; release it once per result");
        else if (slot->owners++ == 0)
            object_retain(object);
    }
    if (failed())
        return handle_from_failure(current_call->failure);
    return object ? bits_of(object) : WK_ABSENT;
}

static Slot *owned_slot(uint64_t bits)
{
    uint32_t index = (uint32_t)bits;
    if (index == 0 || index >= slot_count)
        return NULL;
    Slot *slot = &slots[index];
    return slot->object && slot->owners > 0 && bits_of(slot->object) == bits ? slot : NULL;
}

static void refuse(uint64_t bits, const char *argument)
{
    uint32_t index = (uint32_t)bits;
    bool was_issued = index > 0 && index < slot_count && handle_kind(bits) >= HANDLE_TENSOR &&
                      (bits >> 32 & LAST_GENERATION) <= slots[index].generation;
    if (handle_kind(bits) == HANDLE_FAILED && error_is_known(handle_to_failure(bits)))
        error_adopt(handle_to_failure(bits));
    else if (bits == WK_ABSENT)
        fail(WK_ERROR_HANDLE, "%s is absent, but it is required", argument);
    else if (was_issued)
        fail(WK_ERROR_HANDLE,
             "%s (handle 0x%016" PRIx64 ") was released; retain it, or keep it before its scope "
             "ends",
             argument, bits);
    else
        fail(WK_ERROR_HANDLE,
             "%s (0x%016" PRIx64 ") is not a handle that wick gave out; check that it is "
             "initialised, and pass WK_NONE for none",
             argument, bits);
}

void *handle_resolve(uint64_t bits, const ObjectType *type, const char *argument)
{
    Slot *slot = owned_slot(bits);
    if (!slot) {
        refuse(bits, argument);
        return NULL;
    }
    if (type && slot->object->type != type) {
        fail(WK_ERROR_HANDLE, "%s must be %s, but its handle is that of %s", argument, type->name,
             slot->object->type->name);
        return NULL;
    }
    return object_hold(slot->object);
}

bool handle_disown(uint64_t bits)
{
    Slot *slot = owned_slot(bits);
    if (slot && --slot->owners == 0)
        object_release(slot->object);
    return slot != NULL;
}

int64_t handle_owners(const Object *object)
{
    return object->slot ? slots[object->slot].owners : 0;
}

/* A slot whose generations are used up is abandoned, so a stale handle never comes back to life. */
void handle_retire(Object *object)
{
    Slot *slot = &slots[object->slot];
    slot->object = NULL;
    if (slot->generation == LAST_GENERATION)
        return;
    slot->generation++;
    slot->next_free = first_free;
    first_free = object->slot;
}

uint64_t handle_from_failure(Failure failure)
{
    return (uint64_t)HANDLE_FAILED << 56 | (uint64_t)failure.status << 48 | failure.serial;
}

Failure handle_to_failure(uint64_t bits)
{
    return (Failure){(wk_status)(bits >> 48 & 0xFF), bits & ((UINT64_C(1) << 48) - 1)};
}
