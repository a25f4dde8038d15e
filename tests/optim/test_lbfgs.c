/* L-BFGS, on Rosenbrock's valley. */
#include "support/tensors.h"

typedef struct Valley {
    wk_tensor x, y;
    wk_optimizer optimizer;
    int calls_left;
} Valley;

static wk_status evaluate(void *context, double *value)
{
    Valley *valley = context;
    if (valley->calls_left-- == 0)
        return WK_ERROR_CALLBACK;
    wk_scope scope = wk_scope_begin();
    wk_tensor across = wk_square(wk_sub(valley->y, wk_square(valley->x), NULL));
    wk_tensor along = wk_square(wk_sub(valley->x, wk_real(1), NULL));
    wk_tensor loss = wk_add(wk_mul(across, wk_real(100)), along, NULL);
    wk_status status = wk_optimizer_zero_grad(valley->optimizer);
    status = status ? status : wk_backward(loss);
    status = status ? status : wk_item(loss, value);
    wk_status unseen = wk_scope_end(scope);
    return status ? status : unseen;
}

static Valley valley_at(double x, double y, int64_t iterations)
{
    Valley valley = {tracked(values_as(WK_FLOAT64, INTS(1), x)),
                     tracked(values_as(WK_FLOAT64, EMPTY_INTS, y)), .calls_left = -1};
    WK_OPTIONS(wk_lbfgs, options);
    options.max_iter = iterations;
    options.history_size = 3;
    options.line_search_fn = WK_LINE_SEARCH_STRONG_WOLFE;
    valley.optimizer = wk_lbfgs(HANDLES(valley.x, valley.y), &options);
    return valley;
}

static wk_status step(void *valley)
{
    return wk_optimizer_step_with(((Valley *)valley)->optimizer, evaluate, valley);
}

TEST(lbfgs_finds_the_minimum)
{
    Valley valley = valley_at(-1.2, 1, 100);
    assert_error(wk_optimizer_step(valley.optimizer), WK_ERROR_VALUE, "needs a closure");
    assert_ok(step(&valley));
    assert_true(fabs(item_of(valley.x) - 1) < 1e-4 && fabs(item_of(valley.y) - 1) < 1e-4);
}

TEST(lbfgs_resumes_exactly_and_undoes_a_failed_step)
{
    Valley first = valley_at(-1.2, 1, 8);
    assert_ok(step(&first));
    Valley second = valley_at(item_of(first.x), item_of(first.y), 8);
    assert_ok(wk_optimizer_load_state(second.optimizer, wk_optimizer_state(first.optimizer)));
    second.calls_left = 4;
    assert_error(step(&second), WK_ERROR_CALLBACK, "the closure failed");
    assert_same(second.x, first.x);
    assert_ok(step(&first));
    assert_ok(step(&second));
    assert_same(second.x, first.x);
    assert_same(second.y, first.y);
}

TEST(lbfgs_survives_running_out_of_memory)
{
    Valley calm = valley_at(0.5, 0.3, 3), troubled = valley_at(0.5, 0.3, 3);
    assert_ok(step(&calm));
    fail_each_allocation(step, &troubled);
    assert_same(troubled.x, calm.x);
}
