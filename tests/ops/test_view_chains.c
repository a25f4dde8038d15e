/* Random chains of views, read, written and differentiated, against plain index arithmetic. */
#include "calls.h"

/* A view, and for each of its elements the row-major position in the base that it should show. */
typedef struct Chain {
    wk_tensor view;
    Array places;
} Chain;

/* A view's position is a linear function of these: the old position along each dimension is `start`
 * plus, for each new dimension, the new position times its row of `steps`. */
typedef struct Mapping {
    Shape shape;
    int64_t start[MAX_DIMS], steps[MAX_DIMS][MAX_DIMS];
} Mapping;

/* Adds a new dimension that moves by `step` along the old `dim`, and returns it. */
static int add_dim(Mapping *mapping, int64_t size, int dim, int64_t step)
{
    mapping->steps[mapping->shape.ndim][dim] = step;
    mapping->shape.at[mapping->shape.ndim] = size;
    return mapping->shape.ndim++;
}

static void keep_dims(Mapping *mapping, const Shape *old, int begin, int end)
{
    for (int dim = begin; dim < end; dim++)
        add_dim(mapping, old->at[dim], dim, 1);
}

static Array mapped(const Array *old, const Mapping *mapping)
{
    Array places = array_new(shape_ints(&mapping->shape));
    for (int64_t i = 0; i < places.count; i++) {
        int64_t position[MAX_DIMS];
        for (int dim = 0; dim < old->shape.ndim; dim++) {
            position[dim] = mapping->start[dim];
            for (int new = 0; new < places.shape.ndim; new ++)
                position[dim] += array_position(&places, i, new) * mapping->steps[new][dim];
        }
        places.at[i] = old->at[array_offset(old, (Ints){position, old->shape.ndim})];
    }
    return places;
}

/* Each of these replaces the dimension `dim`, and describes in `mapping` what takes its place. */
typedef wk_tensor ViewStep(wk_tensor view, int dim, int64_t size, Mapping *mapping);

static wk_tensor slice_step(wk_tensor view, int dim, int64_t size, Mapping *mapping)
{
    int64_t start = mapping->start[dim] = random_int(0, size / 2), step = random_int(1, 2);
    add_dim(mapping, ceil_div(size - start, step), dim, step);
    return wk_slice(view, dim, WITH(wk_slice, true, start, .step = step));
}

static wk_tensor select_step(wk_tensor view, int dim, int64_t size, Mapping *mapping)
{
    mapping->start[dim] = random_int(0, size - 1);
    if (random_int(0, 1))
        return wk_select(view, dim, mapping->start[dim] - size);
    return wk_list_at(wk_unbind(view, WITH(wk_unbind, dim)), mapping->start[dim]);
}

static wk_tensor split_step(wk_tensor view, int dim, int64_t size, Mapping *mapping)
{
    int64_t start = mapping->start[dim] = random_int(0, size - 1);
    add_dim(mapping, size - start, dim, 1);
    return wk_list_at(
        wk_split_with_sizes(view, SIZES(start, size - start), WITH(wk_split_with_sizes, dim)), 1);
}

static wk_tensor unflatten_step(wk_tensor view, int dim, int64_t size, Mapping *mapping)
{
    int64_t inner = size % 2 == 0 ? 2 : size;
    add_dim(mapping, size / inner, dim, inner);
    add_dim(mapping, inner, dim, 1);
    return wk_unflatten(view, dim, SIZES(-1, inner));
}

static wk_tensor expand_step(wk_tensor view, int dim, int64_t size, Mapping *mapping)
{
    add_dim(mapping, 2, dim, 0);
    add_dim(mapping, size, dim, 1);
    wk_tensor spaced = wk_unsqueeze(view, dim);
    wk_tensor_info info = info_of(spaced);
    info.shape[dim] = 2;
    return wk_expand(spaced, info.shape, info.ndim);
}

static wk_tensor windows_step(wk_tensor view, int dim, int64_t size, Mapping *mapping)
{
    int64_t length = min_int(2, size), step = random_int(1, 3);
    add_dim(mapping, length, dim, 1);
    add_dim(mapping, (size - length) / step + 1, dim, step);
    return wk_movedim(wk_unfold(view, dim, length, step), SIZES(-1), SIZES(dim));
}

static void replace_dim(Chain *chain, int dim, ViewStep *step)
{
    const Shape *old = &chain->places.shape;
    Mapping mapping = {0};
    keep_dims(&mapping, old, 0, dim);
    chain->view = step(chain->view, dim, old->at[dim], &mapping);
    keep_dims(&mapping, old, dim + 1, old->ndim);
    chain->places = mapped(&chain->places, &mapping);
}

static void swap_dims(Chain *chain, int first, int second)
{
    Mapping mapping = {0};
    for (int dim = 0; dim < chain->places.shape.ndim; dim++) {
        int from = dim == first ? second : dim == second ? first : dim;
        add_dim(&mapping, chain->places.shape.at[from], from, 1);
    }
    chain->view = wk_transpose(chain->view, first, second);
    chain->places = mapped(&chain->places, &mapping);
}

static void take_diagonal(Chain *chain, int row, int column)
{
    const Shape *old = &chain->places.shape;
    Mapping mapping = {0};
    int64_t offset = random_int(1 - old->at[row], old->at[column] - 1);
    mapping.start[offset < 0 ? row : column] = offset < 0 ? -offset : offset;
    for (int dim = 0; dim < old->ndim; dim++) {
        if (dim != row && dim != column)
            add_dim(&mapping, old->at[dim], dim, 1);
    }
    int64_t length =
        min_int(old->at[row] - mapping.start[row], old->at[column] - mapping.start[column]);
    mapping.steps[add_dim(&mapping, length, row, 1)][column] = 1;
    chain->view = wk_diagonal(chain->view, WITH(wk_diagonal, offset, row, column));
    chain->places = mapped(&chain->places, &mapping);
}

/* Merges `dim` with the next one if the strides allow a view, which keeps the row-major order. */
static void merge_dims(Chain *chain, int dim)
{
    wk_tensor merged = wk_flatten(chain->view, WITH(wk_flatten, dim, dim + 1));
    if (!share_memory(merged, chain->view))
        return;
    wk_tensor_info info = info_of(merged);
    chain->view = merged;
    chain->places.shape.ndim--;
    memcpy(chain->places.shape.at, info.shape, sizeof info.shape);
}

/* Only the last two steps can show an element twice. */
static Chain random_chain(wk_tensor base, bool may_overlap)
{
    static ViewStep *const steps[] = {slice_step,     select_step, split_step,
                                      unflatten_step, expand_step, windows_step};
    wk_tensor_info info = info_of(base);
    Chain chain = {base, array_of(counting_in((Ints){info.shape, info.ndim}))};
    for (int64_t left = random_int(0, 4); left > 0 && chain.places.shape.ndim > 0; left--) {
        int last = chain.places.shape.ndim - 1;
        int dim = (int)random_int(0, last), other = (int)random_int(0, last);
        int64_t choice = random_int(-3, COUNT_OF(steps) - (may_overlap ? 1 : 3));
        if (choice >= 0)
            replace_dim(&chain, dim, steps[choice]);
        else if (choice == -1 && dim != other)
            take_diagonal(&chain, dim, other);
        else if (choice == -2 && dim < last)
            merge_dims(&chain, dim);
        else
            swap_dims(&chain, dim, other);
    }
    return chain;
}

static Array seen_through(const Chain *chain, const Array *base)
{
    Array seen = chain->places;
    for (int64_t i = 0; i < seen.count; i++)
        seen.at[i] = base->at[(int64_t)seen.at[i]];
    return seen;
}

static wk_tensor random_over(const Chain *chain)
{
    return random_values(WK_FLOAT64, shape_ints(&chain->places.shape), -1, 1);
}

/* One view is made, the base is multiplied through another, and the first is then read. */
static void check_write_through_chain(bool base_is_tracked)
{
    wk_tensor leaf = signed_values(random_int(2, 4), random_int(1, 3), 4);
    wk_tensor base = wk_clone(base_is_tracked ? tracked(leaf) : leaf);
    Chain read = random_chain(base, true), written = random_chain(base, false);
    wk_tensor factors = tracked(random_over(&written)), weights = random_over(&read);
    Array before = array_of(leaf), after = before, factor = array_of(factors);
    Array seen = seen_through(&read, &before);
    assert_array(read.view, seen);

    assert_ok(wk_mul_(written.view, factors));
    for (int64_t i = 0; i < factor.count; i++)
        after.at[(int64_t)written.places.at[i]] *= factor.at[i];
    seen = seen_through(&read, &after);
    assert_array(base, after);
    assert_array(read.view, seen);

    Array weight = array_of(weights), leaf_grad = array_new(shape_ints(&before.shape));
    Array factor_grad = factor;
    for (int64_t i = 0; i < weight.count; i++)
        leaf_grad.at[(int64_t)read.places.at[i]] += weight.at[i];
    for (int64_t i = 0; i < factor.count; i++) {
        int64_t place = (int64_t)written.places.at[i];
        factor_grad.at[i] = leaf_grad.at[place] * before.at[place];
        leaf_grad.at[place] *= factor.at[i];
    }
    wk_tensor weighted = wk_mul(read.view, weights);
    assert_array(gradient_of(weighted, factors), factor_grad);
    if (base_is_tracked)
        assert_array(gradient_of(weighted, leaf), leaf_grad);
}

TEST(random_view_chains_match_index_arithmetic)
{
    for (int round = 0; round < 300; round++) {
        wk_scope scope = wk_scope_begin();
        check_write_through_chain(round % 3 > 0);
        assert_ok(wk_scope_end(scope));
    }
}
