/* The functions of <wick/indexing.h>. */
#include "api/api.h"
#include "ops/subscript.h"

static Subscript take_subscript(const wk_index_item *items, int64_t count)
{
    if (count < 0)
        fail(WK_ERROR_VALUE, "count is %" PRId64 ", but it cannot be negative", count);
    if (count <= 0 || !take_pointer(items, "items"))
        return (Subscript){NULL, 0};
    IndexItem *taken = temporary_array(count, sizeof *taken);
    for (int64_t i = 0; taken && i < count; i++) {
        const wk_index_item *item = &items[i];
        int kind = take_choice(item->kind, WK_INDEX_TENSOR + 1, "the kind of an item");
        taken[i] = (IndexItem){kind, item->start, item->stop, item->step,
                               kind == WK_INDEX_TENSOR ? take_tensor(item->tensor, "index") : NULL};
    }
    return (Subscript){taken, taken ? count : 0};
}

wk_tensor wk_index(wk_tensor input, const wk_index_item *items, int64_t count)
{
    Call call;
    library_enter(&call, "index");
    Tensor *source = take_tensor(input, "input");
    Subscript subscript = take_subscript(items, count);
    return (wk_tensor){leave_with(&call, failed() ? NULL : subscript_read(source, subscript))};
}

wk_status wk_index_assign(wk_tensor input, const wk_index_item *items, int64_t count,
                          wk_tensor value)
{
    Call call;
    library_enter(&call, "index_assign");
    Tensor *target = take_tensor(input, "input"), *source = take_tensor(value, "value");
    Subscript subscript = take_subscript(items, count);
    if (!failed())
        subscript_write(target, subscript, source);
    return leave(&call);
}
