/* Writes in place, and how they reach the other views of the same memory.
 *
 * A write through a view replaces the history of its base by "the old base, with this region
 * overwritten". That view becomes "this region of the base", as does any other when it finds itself
 * stale, so the base hears of every gradient that reaches its memory. */
#include "autograd/node.h"
#include "tensor/primitives.h"
#include "tensor/transfer.h"

/* Where a view lies in its base, with the offset counted from the base's. */
typedef struct Region {
    Shape base_shape, base_strides, shape, strides;
    int64_t offset;
} Region;

static void check_base(const Tensor *base)
{
    if (tensor_overlaps_itself(base))
        fail(WK_ERROR_UNSUPPORTED,
             "gradients cannot pass through the memory of a tensor of shape %s whose elements "
             "overlap; clone it first",
             SHAPE_TEXT(base));
}

static Region region_of(const Tensor *view, const Tensor *base)
{
    check_base(base);
    return (Region){shape_from(shape_of(base)), shape_from(strides_of(base)),
                    shape_from(shape_of(view)), shape_from(strides_of(view)),
                    view->numel > 0 ? view->offset - base->offset : 0};
}

/* New memory of the type of `like`, as long as the base's. */
static Tensor *memory_for(const Region *region, const Tensor *like)
{
    int64_t length = layout_end(shape_ints(&region->base_shape), region->base_strides.at, 0);
    return tensor_full(INTS(length), like->dtype, device_of(like), integer(0));
}

static Tensor *base_in(const Tensor *memory, const Region *region)
{
    return tensor_view(memory, shape_ints(&region->base_shape), region->base_strides.at, 0);
}

static Tensor *view_in(const Tensor *memory, const Region *region)
{
    return tensor_view(memory, shape_ints(&region->shape), region->strides.at, region->offset);
}

/* Three linear maps, which between them are each other's gradients. */
static BackwardFunction extract_backward, embed_backward, clear_backward;

static Tensor *extract(Tensor *whole, const Region *region)
{
    Tensor *memory = memory_for(region, whole);
    run_copy(base_in(memory, region), whole);
    Tensor *part = tensor_duplicate(view_in(memory, region)); /* so that `memory` can go */
    return RECORD("as_strided", extract_backward, TENSORS(part), TENSORS(whole),
                  WITH_SETTINGS(*region));
}

static Tensor *embed(Tensor *part, const Region *region)
{
    Tensor *memory = memory_for(region, part), *place = view_in(memory, region);
    if (tensor_overlaps_itself(place)) {
        Tensor *addresses = view_in(tensor_positions(memory->numel, device_of(part)), region);
        run_scatter(COMBINE_ADD, memory, part, TENSORS(addresses), FAULT_INDEX);
    } else {
        run_copy(place, part);
    }
    return RECORD("as_strided", embed_backward, TENSORS(base_in(memory, region)), TENSORS(part),
                  WITH_SETTINGS(*region));
}

static Tensor *clear(Tensor *whole, const Region *region)
{
    Tensor *memory = memory_for(region, whole), *out = base_in(memory, region);
    run_copy(out, whole);
    run_copy(view_in(memory, region), integer(0));
    return RECORD("copy", clear_backward, TENSORS(out), TENSORS(whole), WITH_SETTINGS(*region));
}

static void extract_backward(const Backward *step)
{
    step->input_grads[0] = embed(step->grad, step->settings);
}

static void embed_backward(const Backward *step)
{
    step->input_grads[0] = extract(step->grad, step->settings);
}

static void clear_backward(const Backward *step)
{
    step->input_grads[0] = clear(step->grad, step->settings);
}

static void overwrite_backward(const Backward *step)
{
    if (step->needs[0])
        step->input_grads[0] = clear(step->grad, step->settings);
    if (step->needs[1])
        step->input_grads[1] = extract(step->grad, step->settings);
}

/* The tensor whose history a write to `target` changes. */
static Tensor *owner_of(Tensor *target)
{
    Tensor *base = target->history.base;
    return base && base->storage == target->storage ? base : target;
}

/* Whether a write to `tensor` could go unheard by another tensor. Not if the only ones that are
 * left on its storage are it and its `new_views`, as when an operation's result is a view of its
 * own temporary. */
static bool is_untracked(Tensor *tensor, int new_views)
{
    if (tensor->storage->object.references == 1 + new_views)
        tensor->history.is_untracked_view = false;
    return tensor->history.is_untracked_view;
}

Tensor *tape_view(Tensor *view, Tensor *input)
{
    if (failed())
        return tensor_failed();
    if (!grad_is_enabled() || is_untracked(input, 1)) {
        view->history.is_untracked_view = true;
    } else {
        Tensor *base = owner_of(input);
        view->history.base = object_retain(base);
        view->history.rewrites = base->history.rewrites;
    }
    return view;
}

Tensor *tape_unview(Tensor *view)
{
    object_assign(&view->history.base, NULL);
    view->history.is_untracked_view = false;
    return view;
}

Tensor *tape_strided_view(Tensor *view, Tensor *input)
{
    if (!is_tracked(input))
        return view;
    Region region = region_of(view, input);
    return RECORD("as_strided", extract_backward, TENSORS(view), TENSORS(input),
                  WITH_SETTINGS(region));
}

void history_refresh(Tensor *view)
{
    Tensor *base = view->history.base;
    bool was_enabled = grad_set_enabled(true);
    Edge edge = edge_of(tape_strided_view(tensor_alias(view), base));
    grad_set_enabled(was_enabled);
    if (failed())
        return;
    history_set(view, edge);
    view->history.rewrites = base->history.rewrites;
}

bool tape_begin_write(Tensor *target, Tensors sources)
{
    Tensor *owner = owner_of(target);
    bool has_history = is_tracked(owner) || is_tracked(target); /* a view may outlast its base's */
    if (!tensor_check_writable(target) || !dtype_is_float(target->dtype) ||
        (!has_history && !any_is_tracked(sources)))
        return false;
    if (is_untracked(target, 0))
        return fail(
            WK_ERROR_STATE,
            "the tensor is a view that was made with gradients off or by a custom function, "
            "so a write to it cannot be differentiated; write to a clone of it");
    if (has_history && is_leaf(owner))
        return fail(WK_ERROR_STATE,
                    "%s leaf that requires grad is being used in an in-place operation; do it with "
                    "gradients off (no_grad), or on a clone",
                    owner == target ? "a" : "a view of a");
    check_base(owner);
    return !failed();
}

Tensor *tape_end_write(Tensor *target, Tensor *value)
{
    Tensor *owner = owner_of(target), *rewritten = value;
    if (owner != target) {
        Region region = region_of(target, owner);
        rewritten = RECORD("copy", overwrite_backward, TENSORS(tensor_alias(owner)),
                           TENSORS(owner, value), WITH_SETTINGS(region));
    }
    Edge edge = edge_of(rewritten);
    if (failed())
        return target;
    history_set(owner, edge);
    owner->history.rewrites++;
    if (owner != target)
        history_refresh(target);
    target->is_number = false;
    return target;
}
