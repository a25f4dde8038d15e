/* Drawing tensors: their shapes, layouts, values and places in a graph. */
#include <math.h>
#include <string.h>

#include "checks.h"
#include "draw.h"
#include "pool.h"
#include "tensor/shape.h"

/* A tensor with more elements than the first is expanded from no more than the second. */
enum { MOST_STORED = 6000, MOST_EXPANDED_FROM = 300 };

typedef struct Recipe {
    Content content;
    Role role;
    wk_dtype dtype;
    int64_t bound; /* of whole numbers */
    const int64_t *listed;
    int64_t listed_count;
    int64_t ndim, shape[WK_MAX_DIMS], strides[WK_MAX_DIMS];
} Recipe;

static Usual *with_role(Usual *usual, Role role)
{
    usual->role = usual->role == ROLE_INPUT ? role : usual->role;
    return usual;
}

Usual *fixed(Usual *usual)
{
    return with_role(usual, ROLE_FIXED);
}

Usual *with_grad(Usual *usual)
{
    return with_role(usual, ROLE_WITH_GRAD);
}

Usual *written(Usual *usual)
{
    return with_role(usual, ROLE_WRITTEN);
}

static int64_t numel_of(const Recipe *recipe)
{
    return ints_product((Ints){recipe->shape, recipe->ndim});
}

/* Sets the strides, and returns how many elements they reach. */
static int64_t lay_out(Recipe *recipe, bool is_plain)
{
    bool is_reversed = !is_plain && one_in(3), overlaps = !is_plain && one_in(8);
    int64_t stride = is_plain ? 1 : 1 + one_in(3), end = 1;
    int64_t most = numel_of(recipe) > MOST_STORED ? MOST_EXPANDED_FROM : MOST_STORED;
    for (int64_t turn = 0; turn < recipe->ndim; turn++) {
        int64_t dim = is_reversed ? turn : recipe->ndim - 1 - turn;
        int64_t size = max_int(recipe->shape[dim], 1);
        bool repeats = saturating_mul(stride, size) > most || (!is_plain && one_in(8));
        recipe->strides[dim] = repeats ? 0 : stride;
        end += (size - 1) * recipe->strides[dim];
        if (size == 1 && !is_plain && one_in(4))
            recipe->strides[dim] = any_int() & INT64_MAX;
        if (!repeats && !overlaps)
            stride *= size + (!is_plain && one_in(4));
    }
    return end;
}

__attribute__((no_sanitize("address", "undefined"))) static void
fill_reals(float *values, int64_t count, Content content)
{
    float low = content == CONTENT_POSITIVE ? 0.25F : content == CONTENT_UNIT ? 0.05F : -2;
    float range = (content == CONTENT_UNIT ? 0.95F : 2) - low;
    uint64_t state = random_bits();
    for (int64_t i = 0; i < count; i++) {
        state = state * UINT64_C(6364136223846793005) + 1;
        values[i] = low + range * (float)(int32_t)(state >> 56) / 255;
    }
}

static wk_tensor from_values(const Recipe *recipe, int64_t count, const int64_t *shape,
                             int64_t ndim)
{
    bool is_whole = recipe->content >= CONTENT_BELOW;
    int64_t odd = strays() ? 1 + below(count) : 0;
    void *values = scratch(count * (is_whole ? 8 : 4));
    int64_t *ints = values;
    float *reals = values;
    if (!is_whole)
        fill_reals(reals, count, recipe->content);
    for (int64_t i = 0; is_whole && i < count; i++)
        ints[i] = recipe->listed ? recipe->listed[i % recipe->listed_count]
                                 : below(min_int(recipe->bound, INT32_MAX));
    for (int64_t i = 0; i < min_int(odd, 64); i++) {
        int64_t at = below(count);
        if (is_whole)
            ints[at] = any_int();
        else
            reals[at] = (float)any_real();
    }
    WK_OPTIONS(wk_to, options);
    options.dtype = recipe->dtype;
    wk_dtype dtype = is_whole ? WK_INT64 : WK_FLOAT32;
    wk_tensor tensor = wk_from_data(values, shape, ndim, dtype, WK_CPU);
    if (dtype == recipe->dtype)
        return tensor;
    wk_tensor converted = wk_to(tensor, &options);
    wk_release(tensor);
    return converted;
}

/* Replaces a tensor that is owned by one that was made from it. */
static wk_tensor replaced(wk_tensor old, wk_tensor new)
{
    wk_release(old);
    return new;
}

static wk_tensor strided(wk_tensor base, const int64_t *shape, const int64_t *strides, int64_t ndim,
                         int64_t offset)
{
    WK_OPTIONS(wk_as_strided, options);
    options.has_storage_offset = true;
    options.storage_offset = offset;
    return wk_as_strided(base, shape, ndim, strides, ndim, &options);
}

static wk_tensor with_values(Recipe *recipe)
{
    bool is_plain = setting.is_gentle || !one_in(4);
    int64_t count = lay_out(recipe, is_plain);
    if (is_plain && numel_of(recipe) <= count)
        return from_values(recipe, count, recipe->shape, recipe->ndim);
    int64_t offset = below(3);
    count += offset;
    wk_tensor base = from_values(recipe, count, &count, 1);
    wk_tensor view =
        replaced(base, strided(base, recipe->shape, recipe->strides, recipe->ndim, offset));
    return replaced(view, wk_detach(view));
}

/* A constant, a leaf, or a tensor that is computed from one. */
static wk_tensor make(Recipe *recipe)
{
    wk_tensor tensor = with_values(recipe);
    Role role = strays() ? (Role)below(ROLE_WRITTEN + 1) : recipe->role;
    bool is_leaf = role == ROLE_WITH_GRAD || (role != ROLE_FIXED && !one_in(3));
    if (recipe->dtype < WK_FLOAT16 || !is_leaf || wk_set_requires_grad(tensor, true) != WK_OK)
        return tensor;
    if (role == ROLE_WITH_GRAD) {
        wk_tensor grad = with_values(recipe);
        IGNORE(wk_set_grad(tensor, grad));
        wk_release(grad);
    } else if (role == ROLE_WRITTEN || one_in(8)) {
        tensor = replaced(tensor, wk_clone(tensor));
    }
    return tensor;
}

static void insert_dims(Recipe *recipe, int64_t count)
{
    count = max_int(-recipe->ndim, min_int(count, WK_MAX_DIMS - recipe->ndim));
    int64_t kept = recipe->ndim + min_int(count, 0);
    memmove(recipe->shape + max_int(count, 0), recipe->shape - min_int(count, 0),
            (size_t)kept * sizeof(int64_t));
    for (int64_t dim = 0; dim < count; dim++)
        recipe->shape[dim] = dim == 1 ? 2 : 1;
    recipe->ndim += count;
}

/* The description of an earlier tensor argument of this frame, or NULL. */
static const Watch *earlier_argument(void)
{
    const Watch *earlier = &frame->watched[below(frame->watched_count)];
    return frame->watched_count > 0 && handle_kind(earlier->bits) == HANDLE_TENSOR ? earlier : NULL;
}

static Recipe recipe_like(const wk_tensor_info *info)
{
    Recipe recipe = {info->dtype < WK_FLOAT16 ? CONTENT_BELOW : CONTENT_UNIT, ROLE_INPUT,
                     info->dtype, .bound = 2, .ndim = info->ndim};
    memcpy(recipe.shape, info->shape, sizeof recipe.shape);
    return recipe;
}

static Recipe fitting_recipe(void)
{
    const Watch *earlier = earlier_argument();
    if (!earlier)
        return (Recipe){CONTENT_UNIT, .dtype = frame->dtype, .ndim = 1, .shape = {resized(4)}};
    Recipe recipe = recipe_like(&earlier->tensor);
    if (recipe.ndim > 0 && one_in(2)) {
        recipe.shape[0] = recipe.shape[below(recipe.ndim)];
        recipe.ndim = 1;
    }
    if (one_in(4)) {
        recipe.content = CONTENT_BELOW;
        recipe.dtype = one_in(2) ? WK_BOOL : WK_INT64;
    }
    return recipe;
}

static Recipe usual_recipe(const Usual *usual)
{
    Recipe recipe = {usual->content, usual->role, frame->dtype, .bound = 2};
    int first = usual->content == CONTENT_BELOW;
    for (int i = first; i < usual->count; i++)
        recipe.shape[recipe.ndim++] = resized(usual->sizes[i]);
    if (usual->content == CONTENT_BELOW)
        recipe.bound = resized(usual->sizes[0]);
    if (usual->content >= CONTENT_BELOW)
        recipe.dtype = usual->content == CONTENT_FLAGS ? WK_BOOL : WK_INT64;
    if (usual->content == CONTENT_LISTED) {
        recipe.listed = usual->sizes;
        recipe.listed_count = usual->count;
        recipe.ndim = 1;
        recipe.shape[0] = resized(usual->count);
    }
    insert_dims(&recipe, frame->extra_dims);
    return recipe;
}

static wk_tensor number(const Usual *usual)
{
    if (!strays())
        return usual->content == CONTENT_REAL_NUMBER && !one_in(4)
                   ? wk_real(usual->number)
                   : wk_integer(resized((int64_t)usual->number));
    return one_in(8)   ? wk_boolean(any_int())
           : one_in(2) ? wk_real(any_real())
                       : wk_integer(any_int());
}

/* The same elements as an earlier argument, or some of them in another order. */
static wk_tensor overlapping(const Watch *earlier)
{
    const wk_tensor_info *info = &earlier->tensor;
    wk_tensor base = {earlier->bits};
    int64_t strides[WK_MAX_DIMS];
    for (int64_t dim = 0; dim < info->ndim; dim++)
        strides[dim] = info->strides[dim] / (1 + one_in(2));
    return one_in(2) ? wk_detach(base) : strided(base, info->shape, strides, info->ndim, below(2));
}

static void spoil(Recipe *recipe)
{
    int64_t choice = below(4);
    if (choice == 0)
        recipe->dtype = plain_dtype();
    else if (choice == 1)
        insert_dims(recipe, one_in(4) ? WK_MAX_DIMS : below(5) - 3);
    else if (recipe->ndim > 0)
        recipe->shape[below(recipe->ndim)] = one_in(2) ? below(2) : any_int() & INT64_MAX;
}

static uint64_t any_tensor(const Usual *usual)
{
    int64_t choice = strays() ? below(16) : -1;
    const Watch *earlier = choice >= 0 ? earlier_argument() : NULL;
    if (choice == 0 || choice == 1)
        return bad_handle(HANDLE_TENSOR);
    if (earlier && choice < 4)
        return earlier->bits;
    if (earlier && choice < 6)
        return hold(overlapping(earlier).bits);
    if (choice == 6)
        return hold(number(REAL_NUMBER(plain_real())).bits);
    if (usual->content == CONTENT_RECENT || (choice >= 0 && choice < 11) ||
        (usual->content == CONTENT_REAL && frame->reuses_tensors && !one_in(3)))
        return pool_any(HANDLE_TENSOR);
    if (usual->content == CONTENT_ABSENT && choice < 0)
        return WK_ABSENT;
    if (usual->content == CONTENT_REAL_NUMBER || usual->content == CONTENT_WHOLE_NUMBER)
        return hold(number(usual).bits);
    Recipe recipe = usual->content <= CONTENT_LISTED ? usual_recipe(usual) : fitting_recipe();
    if (choice >= 0)
        spoil(&recipe);
    return hold(make(&recipe).bits);
}

/* Now and then an argument outlives its call, so that later ones change what that has saved. */
wk_tensor draw_tensor(const char *name, const Usual *usual)
{
    int held = frame->held_count;
    uint64_t bits = watch(name, any_tensor(usual));
    if (frame->held_count > held && !frame->is_huge && one_in(6) && wk_handle_retain(bits) == WK_OK)
        pool_keep(bits);
    return (wk_tensor){bits};
}

const wk_tensor *draw_tensors(const char *name, int64_t *count, Usual *const *usual,
                              int usual_count)
{
    *count = draw_length(usual_count);
    wk_tensor *tensors = scratch(*count * (int64_t)sizeof *tensors);
    for (int64_t i = 0; i < *count; i++)
        tensors[i] = draw_tensor(name, usual[i % usual_count]);
    return draw_array(tensors, count);
}

wk_tensor draw_like(const char *name, wk_tensor model)
{
    wk_tensor_info info = {sizeof info};
    if (strays() || wk_describe(model, &info) != WK_OK)
        return draw_tensor(name, FITTING);
    Recipe recipe = recipe_like(&info);
    return (wk_tensor){watch(name, hold(make(&recipe).bits))};
}
