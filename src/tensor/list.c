/* Growing and reading lists of tensors. */
#include "tensor/list.h"

#include "base/handle.h"
#include "base/memory.h"

static void drop_handles(List *list)
{
    for (int64_t i = 0; list->handles && i < list->count; i++)
        handle_disown(list->handles[i].bits);
    memory_free(list->handles);
    list->handles = NULL;
}

static void list_clear(Object *object)
{
    List *list = (List *)object;
    drop_handles(list);
    for (int64_t i = 0; i < list->count; i++)
        object_release(list->at[i]);
    memory_free(list->at);
}

const ObjectType list_type = {.name = "a list", .kind = HANDLE_LIST, .clear = list_clear};

List *list_new(void)
{
    return object_new(&list_type, sizeof(List));
}

void list_append(List *list, Tensor *tensor)
{
    if (!failed() && memory_grow(&list->at, &list->capacity, list->count + 1, sizeof(Tensor *)))
        list->at[list->count++] = object_retain(tensor);
}

Tensor *list_at(const List *list, int64_t index)
{
    int64_t count = list_tensors(list).count;
    if (index >= 0 && index < count)
        return list->at[index];
    return fail_tensor(WK_ERROR_INDEX,
                       "index %" PRId64 " is out of range for a list of %" PRId64 " tensors", index,
                       count);
}

const wk_tensor *list_handles(List *list)
{
    if (list->handles)
        return list->handles;
    list->handles = memory_allocate_zeroed(list->count, sizeof *list->handles);
    for (int64_t i = 0; list->handles && i < list->count; i++)
        list->handles[i].bits = handle_export(list->at[i]);
    if (failed())
        drop_handles(list);
    return list->handles;
}

bool list_contains(const List *list, const Tensor *tensor)
{
    Tensors tensors = list_tensors(list);
    for (int64_t i = 0; i < tensors.count; i++) {
        if (tensors.at[i] == tensor)
            return true;
    }
    return false;
}
