/* Hooks and custom functions. */
#include "support/tensors.h"

typedef struct Context {
    int calls, destroyed;
    wk_status status;
    wk_tensor result; /* what a hook returns if this is set, instead of twice the gradient */
    wk_hook to_remove;
} Context;

static void destroy(void *context)
{
    ((Context *)context)->destroyed++;
}

static wk_status doubling_hook(void *argument, wk_tensor grad, wk_tensor *replacement)
{
    Context *context = argument;
    context->calls++;
    if (context->to_remove.bits && (wk_remove_hook(context->to_remove) || context->destroyed))
        return WK_ERROR_STATE;
    *replacement = context->result.bits ? wk_detach(context->result) : wk_add(grad, grad, NULL);
    return context->status;
}

static wk_status backward_of_sum(wk_tensor x)
{
    return wk_backward(wk_sum(x, NULL));
}

TEST(hooks_see_the_whole_gradient_in_order_and_can_be_removed)
{
    Context first = {0}, second = {0};
    wk_scope scope = wk_scope_begin();
    wk_tensor x = tracked(floats(INTS(2), 1, 2)), y = wk_neg(x);
    wk_hook hook = wk_register_hook(x, doubling_hook, &first, destroy);
    wk_register_hook(y, doubling_hook, &second, destroy);
    assert_ok(backward_of_sum(wk_add(y, y, NULL)));
    assert_same(wk_get_grad(x), floats(INTS(2), -8, -8));
    assert_ok(wk_remove_hook(hook));
    assert_ok(backward_of_sum(x));
    assert_same(wk_get_grad(x), floats(INTS(2), -7, -7));
    assert_true(first.calls == 1 && first.destroyed == 1 && second.destroyed == 0);
    assert_ok(wk_scope_end(scope));
    assert_true(first.destroyed == 1 && second.calls == 1 && second.destroyed == 1);
}

static wk_status keeping_hook(void *kept, wk_tensor grad, wk_tensor *replacement UNUSED)
{
    *(wk_tensor *)kept = wk_detach(grad);
    return WK_OK;
}

/* The gradient of relu overwrites the one that reaches it, if nothing else can see that. */
TEST(a_gradient_that_can_still_be_seen_is_not_overwritten)
{
    wk_tensor x = tracked(floats(INTS(2), -1, 2)), weight = floats(INTS(2), 3, 5), kept = WK_NONE;
    wk_tensor given = floats(INTS(2), 3, 5), y = wk_relu(x);
    wk_grad_options options = {sizeof options, .grad_outputs = &given};
    assert_ok(wk_backward_from(&y, 1, NULL, 0, &options));
    assert_same(given, weight);

    y = wk_relu(x);
    wk_register_hook(y, keeping_hook, &kept, NULL);
    assert_ok(backward_of_sum(wk_mul(y, weight)));
    assert_same(kept, weight);
    wk_release(kept);

    y = wk_relu(x);
    wk_tensor loss = wk_sum(wk_mul(y, weight), NULL);
    assert_same(wk_list_at(wk_grad(&loss, 1, (wk_tensor[]){y, x}, 2, NULL), 0), weight);

    wk_tensor other = tracked(floats(INTS(2), 1, -2));
    assert_ok(backward_of_sum(wk_mul(wk_add(wk_relu(x), wk_relu(other), NULL), weight)));
    assert_same(wk_get_grad(x), floats(INTS(2), 0, 15));
    assert_same(wk_get_grad(other), floats(INTS(2), 3, 0));
}

TEST(a_hook_that_removes_itself_keeps_its_context_until_it_returns)
{
    Context context = {0};
    wk_tensor x = tracked(floats(INTS(1), 1));
    context.to_remove = wk_register_hook(x, doubling_hook, &context, destroy);
    assert_ok(backward_of_sum(x));
    assert_ok(backward_of_sum(x));
    assert_true(context.calls == 1 && context.destroyed == 1);
}

TEST(a_hook_that_fails_or_returns_nonsense_ends_backward)
{
    Context context = {.status = WK_ERROR_CALLBACK};
    wk_tensor x = tracked(floats(INTS(2), 1, 2));
    wk_hook hook = wk_register_hook(x, doubling_hook, &context, destroy);
    assert_error(backward_of_sum(x), WK_ERROR_CALLBACK, "a gradient hook failed");
    context = (Context){.result = floats(INTS(3), 1, 2, 3)};
    assert_error(backward_of_sum(x), WK_ERROR_SHAPE, "into float32 of shape [3]");
    context = (Context){.result = {12345}};
    assert_error(backward_of_sum(x), WK_ERROR_HANDLE, "is not a handle");
    assert_int_equal(wk_get_grad(x).bits, WK_ABSENT);
    assert_ok(wk_remove_hook(hook));

    context = (Context){0};
    assert_failed(wk_register_hook(floats(INTS(1), 1), doubling_hook, &context, destroy),
                  WK_ERROR_STATE, "would never run");
    assert_int_equal(context.destroyed, 1);
}

/* For a * b, with both saved. */
static wk_status product_backward(void *context UNUSED, const wk_function_step *step)
{
    for (int i = 0; i < 2; i++) {
        if (step->needs[i])
            step->input_grads[i] = wk_mul(step->grads[0], step->saved[1 - i]);
    }
    return WK_OK;
}

static wk_tensor custom_product(const wk_tensor *x)
{
    wk_tensor out = wk_mul(wk_detach(x[0]), wk_detach(x[1]));
    wk_function function = {sizeof function, x, 2, &out, 1, x, 2, .backward = product_backward};
    return wk_list_at(wk_record_function(&function, NULL, NULL), 0);
}

TEST(a_custom_function_is_differentiable_like_any_other)
{
    assert_gradients(custom_product, random_values(WK_FLOAT64, INTS(2, 3), -1, 1),
                     random_values(WK_FLOAT64, INTS(3), -1, 1));
}

/* For exp, with its result saved. */
static wk_status exp_backward(void *context UNUSED, const wk_function_step *step)
{
    step->input_grads[0] = wk_mul(step->grads[0], step->saved[0]);
    return WK_OK;
}

static wk_tensor custom_exp_of_one_row(const wk_tensor *x)
{
    wk_tensor whole = wk_clone(x[0]), row = wk_select(whole, 0, 1);
    keep_failure(wk_exp_(wk_detach(row)));
    wk_function function = {sizeof function, &row, 1, &row, 1, &row, 1, &row, 1, exp_backward};
    keep_failure(wk_status_of(wk_record_function(&function, NULL, NULL)));
    return whole;
}

TEST(a_custom_function_may_write_into_a_view)
{
    assert_gradients(custom_exp_of_one_row, random_values(WK_FLOAT64, INTS(2, 3), -1, 1));
}

static void count_visit(void *context, void *argument UNUSED)
{
    ((Context *)context)->calls++;
}

TEST(the_collector_sees_only_callbacks_that_nothing_else_keeps_alive)
{
    Context context = {0};
    wk_scope outer = wk_scope_begin(), inner = wk_scope_begin();
    wk_tensor middle = wk_neg(tracked(floats(INTS(1), 1))), last = wk_mul(middle, middle);
    wk_register_hook(middle, doubling_hook, &context, destroy);
    assert_ok(wk_visit_callbacks(last, count_visit, NULL));
    assert_ok(wk_visit_callbacks(middle, count_visit, NULL));
    assert_int_equal(context.calls, 0);
    assert_ok(wk_scope_keep(last));
    assert_ok(wk_scope_end(inner));
    assert_ok(wk_visit_callbacks(last, count_visit, NULL));
    assert_int_equal(context.calls, 1);
    assert_ok(wk_scope_end(outer));
    assert_int_equal(context.destroyed, 1);
}

static void ignore_visit(void *context UNUSED, void *argument UNUSED)
{
}

static wk_status collecting_hook(void *argument, wk_tensor grad, wk_tensor *replacement UNUSED)
{
    Context *context = argument;
    wk_status status = wk_visit_callbacks(grad, ignore_visit, NULL);
    context->calls = 1 + context->destroyed;
    return status;
}

/* Backward has let go of the foreign memory by the time of the hook. */
TEST(a_collector_within_a_hook_runs_no_destructor)
{
    Context context = {0};
    float values[2] = {1, 2};
    wk_tensor weight = tracked(floats(INTS(2), 3, 4)), hidden = wk_clone(weight);
    wk_scope scope = wk_scope_begin();
    wk_tensor input =
        wk_from_memory(values, (int64_t[]){2}, NULL, 1, WK_FLOAT32, false, &context, destroy);
    wk_tensor loss = wk_sum(wk_mul(hidden, input), NULL);
    assert_ok(wk_scope_keep(loss));
    assert_ok(wk_scope_end(scope));
    assert_ok(wk_status_of(wk_register_hook(hidden, collecting_hook, &context, NULL)));
    assert_ok(wk_backward(loss));
    assert_int_equal(context.calls, 1);
    assert_int_equal(context.destroyed, 1);
}
