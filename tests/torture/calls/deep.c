/* Things that are nested far deeper than a stack could follow, or that double at each level. */
#include "journal.h"
#include "pool.h"
#include "round.h"

enum { DEPTH = 12000, DOUBLINGS = 60 };

static wk_status pass_on(void *context UNUSED, const wk_function_step *step)
{
    step->input_grads[0] = wk_clone(step->grads[0]);
    return WK_OK;
}

static void release_context(void *context)
{
    wk_handle_release((uint64_t)(uintptr_t)context);
}

/* Each of these makes a new level around `inner`, inside a scope. */

static uint64_t compute(uint64_t inner)
{
    return wk_add((wk_tensor){inner}, (wk_tensor){inner}, NULL).bits;
}

static uint64_t view_and_write(uint64_t inner)
{
    wk_tensor view = wk_t((wk_tensor){inner});
    return wk_tanh_(view) == WK_OK ? view.bits : 0;
}

/* Its context owns the level below, so releasing one runs the destructor of the next. */
static uint64_t record(uint64_t inner)
{
    wk_tensor input = {inner}, output = wk_clone(wk_detach(input));
    wk_function function = {sizeof function, &input, 1, &output, 1, .backward = pass_on};
    IGNORE(wk_retain(input));
    void *context = (void *)(uintptr_t)inner;
    return wk_list_at(wk_record_function(&function, context, release_context), 0).bits;
}

static uint64_t contain(uint64_t inner)
{
    static const wk_value_kind kinds[] = {WK_VALUE_LIST, WK_VALUE_TUPLE, WK_VALUE_DICT,
                                          WK_VALUE_ORDERED_DICT};
    wk_value_kind kind = ONE_OF(kinds);
    wk_value outer = wk_value_container(kind), item = {inner};
    if (kind < WK_VALUE_DICT)
        return wk_value_append(outer, item) == WK_OK ? outer.bits : 0;
    return wk_value_set(outer, "a", item) == WK_OK ? outer.bits : 0;
}

static uint64_t contain_twice(uint64_t inner)
{
    wk_value outer = {contain(inner)}, item = {inner};
    return !wk_value_append(outer, item) || !wk_value_set(outer, "b", item) ? outer.bits : 0;
}

static uint64_t sequence(uint64_t inner)
{
    return wk_nn_sequential(&(wk_module){inner}, 1, NULL).bits;
}

typedef struct Nesting {
    HandleKind kind;
    uint64_t (*wrap)(uint64_t inner);
    int depth;
} Nesting;

static const Nesting nestings[] = {
    {HANDLE_TENSOR, compute, DEPTH},          {HANDLE_TENSOR, view_and_write, DEPTH},
    {HANDLE_TENSOR, record, DEPTH},           {HANDLE_VALUE, contain, DEPTH},
    {HANDLE_VALUE, contain_twice, DOUBLINGS}, {HANDLE_MODULE, sequence, DEPTH},
};

static uint64_t innermost(HandleKind kind)
{
    if (kind == HANDLE_MODULE)
        return wk_nn_linear(4, 4, NULL).bits;
    wk_tensor leaf = wk_zeros((const int64_t[]){1, 1}, 2, NULL);
    IGNORE(wk_set_requires_grad(leaf, true));
    uint64_t bits = kind == HANDLE_VALUE ? wk_value_tensor(leaf).bits : wk_clone(leaf).bits;
    wk_release(leaf);
    return bits;
}

static uint64_t build(const Nesting *nesting)
{
    uint64_t bits = innermost(nesting->kind);
    for (int level = 0; level < nesting->depth; level++) {
        wk_scope scope = wk_scope_begin();
        uint64_t outer = nesting->wrap(bits);
        wk_status status = wk_handle_retain(outer);
        wk_scope_end(scope);
        if (status != WK_OK)
            found_fault("level %d cannot be made: %s", level, wk_error_message());
        wk_handle_release(bits);
        bits = outer;
        journal_progress();
    }
    return bits;
}

static bool may_take(Theme theme, HandleKind kind)
{
    if (kind == HANDLE_TENSOR)
        return theme == THEME_AUTOGRAD || theme == THEME_FORMAT || theme == THEME_TENSOR;
    return theme == THEME_NN || theme == THEME_TRAIN ||
           (kind == HANDLE_VALUE && (theme == THEME_VALUE || theme == THEME_IO));
}

void call_on_deep_object(int64_t choice)
{
    const Nesting *nesting = &nestings[choice % COUNT_OF(nestings)];
    uint64_t bits = build(nesting);
    pool_pin(bits);
    for (const Function *function = functions; function < functions + function_count; function++) {
        if (may_take(function->theme, nesting->kind))
            call_function(function);
    }
    wk_handle_release(bits);
}
