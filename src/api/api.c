/* Checking what callers pass, and handing results back. */
#include "api/api.h"

#include <string.h>

#include "autograd/leaf.h"
#include "base/scope.h"

wk_status leave(Call *call)
{
    if (failed())
        scope_forget_failure(call->failure);
    return call_end(call);
}

uint64_t leave_with(Call *call, void *result)
{
    const Object *object = result;
    bool is_new_tensor = object && object->type == &tensor_type && !object->slot;
    uint64_t bits = scope_adopt(handle_export(result));
    if (is_new_tensor && !failed()) {
        temporaries_release(call->first_temporary);
        forget_unseen_base(result);
    }
    call_end(call);
    return bits;
}

wk_status leave_with_all(Call *call, Tensors results, wk_tensor *const *handles)
{
    /* The second pass runs only after a failure, to take back the first's handles. */
    int64_t first_scoped = call->thread->scoped.count;
    for (int64_t i = 0; i < results.count; i++) {
        if (handles[i])
            handles[i]->bits = failed() ? 0 : scope_adopt(handle_export(results.at[i]));
    }
    for (int64_t i = 0; i < results.count && failed(); i++) {
        if (handles[i]) {
            handle_disown(handles[i]->bits);
            handles[i]->bits = handle_from_failure(call->failure);
        }
        call->thread->scoped.count = first_scoped;
    }
    temporaries_release(call->first_temporary);
    for (int64_t i = 0; i < results.count && !failed(); i++) {
        if (handles[i] && results.at[i])
            forget_unseen_base(results.at[i]);
    }
    return leave(call);
}

Tensor *take_tensor(wk_tensor handle, const char *name)
{
    Tensor *tensor = handle_resolve(handle.bits, &tensor_type, name);
    return tensor ? tensor : tensor_failed();
}

Tensor *take_optional_tensor(wk_tensor handle, const char *name)
{
    return handle.bits == WK_ABSENT ? NULL : take_tensor(handle, name);
}

void *take_object(uint64_t bits, const ObjectType *type, const char *name)
{
    return handle_resolve(bits, type, name);
}

void *take_optional_object(uint64_t bits, const ObjectType *type, const char *name)
{
    return bits == WK_ABSENT ? NULL : handle_resolve(bits, type, name);
}

bool take_array(const void *items, int64_t count, const char *name)
{
    if (count < 0)
        return fail(WK_ERROR_VALUE, "%s has the negative length %" PRId64, name, count);
    return count == 0 ? !failed() : take_pointer(items, name);
}

void *take_objects(const void *handles, int64_t count, const ObjectType *type, bool may_be_absent,
                   const char *name)
{
    const uint64_t *bits = handles;
    void **objects =
        take_array(handles, count, name) ? temporary_array(count, sizeof(void *)) : NULL;
    for (int64_t i = 0; objects && i < count && !failed(); i++)
        objects[i] = may_be_absent ? take_optional_object(bits[i], type, name)
                                   : handle_resolve(bits[i], type, name);
    return failed() ? NULL : objects;
}

Tensors take_tensors(const wk_tensor *handles, int64_t count, bool may_be_absent, const char *name)
{
    Tensor **tensors = take_objects(handles, count, &tensor_type, may_be_absent, name);
    return (Tensors){tensors, tensors ? count : 0};
}

Ints take_ints(const int64_t *values, int64_t count, const char *name)
{
    static const int64_t nothing;
    return take_array(values, count, name) && count > 0 ? (Ints){values, count}
                                                        : (Ints){&nothing, 0};
}

Ints take_optional_ints(const int64_t *values, int64_t count, const char *name)
{
    return values || count != 0 ? take_ints(values, count, name) : NO_INTS;
}

Reals take_reals(const double *values, int64_t count, const char *name)
{
    static const double nothing;
    return take_array(values, count, name) && count > 0 ? (Reals){values, count}
                                                        : (Reals){&nothing, 0};
}

Reals take_optional_reals(const double *values, int64_t count, const char *name)
{
    return values || count != 0 ? take_reals(values, count, name) : (Reals){NULL, 0};
}

DType take_dtype(wk_dtype dtype, const char *name)
{
    if (dtype_is_valid(dtype))
        return (DType)dtype;
    fail(WK_ERROR_TYPE, "%s is %" PRId64 ", which is not a dtype; use one such as WK_FLOAT32", name,
         dtype);
    return WK_FLOAT32;
}

DType take_optional_dtype(wk_dtype dtype, const char *name)
{
    return dtype == 0 ? 0 : take_dtype(dtype, name);
}

Device *take_optional_device(wk_device device)
{
    return device == 0 ? NULL : device_open(device);
}

int take_choice(int64_t choice, int count, const char *name)
{
    if (choice >= 0 && choice < count)
        return (int)choice;
    fail(WK_ERROR_VALUE, "%s is %" PRId64 "; use one of its constants, which run from 0 to %d",
         name, choice, count - 1);
    return 0;
}

bool take_pointer(const void *pointer, const char *name)
{
    if (!pointer)
        fail(WK_ERROR_VALUE, "%s is NULL, but it is required", name);
    return !failed();
}

/* The size that a caller's struct begins with, or 0 after failing. */
static size_t size_of_struct(const void *given, int64_t size, const char *name)
{
    int64_t given_size;
    memcpy(&given_size, given, sizeof given_size);
    if (given_size >= (int64_t)sizeof given_size && given_size <= size && given_size % 8 == 0)
        return (size_t)given_size;
    fail(WK_ERROR_VALUE,
         "the size in %s is %" PRId64 ", where this version of wick expects up to %" PRId64 "; "
         "initialise the struct, or upgrade wick",
         name, given_size, size);
    return 0;
}

void take_options(void *options, int64_t size, const void *given)
{
    if (given)
        memcpy(options, given, size_of_struct(given, size, "options"));
}

void give_struct(void *out, const void *value, int64_t size, const char *name)
{
    size_t room = take_pointer(out, name) ? size_of_struct(out, size, name) : 0;
    if (room > 0)
        memcpy((char *)out + sizeof size, (const char *)value + sizeof size, room - sizeof size);
}

/* A size that is too large stays in the struct, so that the call which gets it says so. */
void give_defaults(void *options, int64_t size, const void *defaults)
{
    int64_t known_size;
    memcpy(&known_size, defaults, sizeof known_size);
    if (!options || size < (int64_t)sizeof size)
        return;
    memcpy(options, defaults, (size_t)min_int(size, known_size));
    memcpy(options, &size, sizeof size);
}
