/* Backward passes: what they add up, what they refuse, and how deep and parallel they can go. */
#include <pthread.h>

#include "support/tensors.h"

static wk_tensor total(wk_tensor x)
{
    return wk_sum(x, NULL);
}

TEST(gradients_add_up_over_paths_and_passes)
{
    wk_tensor x = tracked(floats(INTS(2), 1, 2)), y = wk_mul(x, x);
    wk_tensor loss = total(wk_add(wk_mul(y, x), y, NULL));
    assert_ok(wk_backward_from(&loss, 1, NULL, 0,
                               &(wk_grad_options){sizeof(wk_grad_options), .retain_graph = true}));
    assert_same(wk_get_grad(x), floats(INTS(2), 5, 16));
    assert_ok(wk_backward(loss));
    assert_same(wk_get_grad(x), floats(INTS(2), 10, 32));
    assert_int_equal(wk_get_grad(y).bits, WK_ABSENT);
}

TEST(two_leaves_never_share_one_gradient)
{
    wk_tensor a = tracked(floats(INTS(2), 1, 2)), b = tracked(floats(INTS(2), 3, 4));
    wk_tensor sum = wk_add(a, b, NULL), weight = floats(INTS(2), 5, 6);
    assert_ok(
        wk_backward_from(&sum, 1, NULL, 0, &(wk_grad_options){sizeof(wk_grad_options), &weight}));
    assert_ok(wk_zero_(wk_get_grad(a)));
    assert_same(wk_get_grad(b), floats(INTS(2), 5, 6));
    assert_same(weight, floats(INTS(2), 5, 6));
}

TEST(a_gradient_has_the_dtype_and_layout_of_its_leaf)
{
    wk_tensor x = tracked(wk_detach(wk_transpose(floats(INTS(2, 3), 1, 2, 3, 4, 5, 6), 0, 1)));
    assert_ok(wk_backward(total(wk_mul(x, values_as(WK_FLOAT64, INTS(4, 1, 1), 1, 2, 3, 4)))));
    assert_same(wk_get_grad(x), floats(INTS(3, 2), 10, 10, 10, 10, 10, 10));
    assert_int_equal(info_of(wk_get_grad(x)).strides[1], 3);
}

TEST(a_second_backward_is_refused_before_any_gradient_changes)
{
    wk_tensor x = tracked(floats(INTS(2), 1, 2)), bias = tracked(floats(EMPTY_INTS, 0));
    wk_tensor loss = wk_add(total(wk_square(x)), bias, NULL);
    assert_ok(wk_backward(loss));
    assert_error(wk_backward(loss), WK_ERROR_STATE, "a second time");
    assert_same(wk_get_grad(x), floats(INTS(2), 2, 4));
    assert_same(wk_get_grad(bias), floats(EMPTY_INTS, 1));
}

TEST(misuse_of_backward_is_named)
{
    wk_tensor x = tracked(floats(INTS(2), 1, 2)), y = wk_square(x),
              weight = floats(INTS(3), 1, 2, 3);
    assert_error(wk_backward(y), WK_ERROR_SHAPE, "only for scalar outputs");
    assert_error(wk_backward(total(weight)), WK_ERROR_STATE, "does not require grad");
    assert_error(
        wk_backward_from(&y, 1, NULL, 0, &(wk_grad_options){sizeof(wk_grad_options), &weight}),
        WK_ERROR_SHAPE, "its gradient has shape [3]");
    assert_error(wk_set_requires_grad(longs(INTS(1), 1), true), WK_ERROR_TYPE, "int64");
    assert_error(wk_set_requires_grad(y, false), WK_ERROR_STATE, "detach");
    assert_error(wk_set_grad(x, weight), WK_ERROR_SHAPE, "must match");
    assert_error(wk_neg_(x), WK_ERROR_STATE, "a leaf that requires grad");
    assert_error(wk_neg_(wk_select(x, 0, 0)), WK_ERROR_STATE, "a view of a leaf");
    assert_ok(wk_backward(total(y)));
    assert_same(wk_get_grad(x), floats(INTS(2), 2, 4));
}

TEST(a_write_to_a_saved_tensor_through_any_view_is_noticed)
{
    wk_tensor x = tracked(floats(INTS(2), 1, 2)), loss = total(wk_square(x));
    assert_ok(wk_zero_(wk_select(wk_detach(x), 0, 1)));
    assert_error(wk_backward(loss), WK_ERROR_STATE, "that the gradient of square needs");
    assert_int_equal(wk_get_grad(x).bits, WK_ABSENT);
}

TEST(writes_by_foreign_code_cannot_falsify_a_gradient)
{
    float borrowed[] = {3, 4};
    wk_tensor x = tracked(floats(INTS(2), 1, 2)), own = floats(INTS(2), 5, 6);
    wk_tensor foreign =
        wk_from_memory(borrowed, (int64_t[]){2}, NULL, 1, WK_FLOAT32, false, NULL, NULL);
    wk_tensor loss = total(wk_mul(wk_mul(x, foreign), own));
    void *lent = NULL;
    wk_bool read_only = true;
    assert_ok(wk_status_of(wk_lend_memory(own, &lent, &read_only)));
    borrowed[0] = ((float *)lent)[1] = 0;
    assert_ok(wk_backward(loss));
    assert_same(wk_get_grad(x), floats(INTS(2), 15, 24));
    assert_same(own, floats(INTS(2), 5, 0));
}

TEST(grad_returns_gradients_of_any_tensors_and_stores_none)
{
    wk_tensor x = tracked(floats(INTS(2), 1, 2)), unused = tracked(floats(INTS(1), 0));
    wk_tensor y = wk_mul(x, wk_real(3)), loss = total(wk_square(y));
    assert_failed(wk_grad(&loss, 1, HANDLES(x, unused), NULL), WK_ERROR_STATE, "input 1 appears");
    wk_list grads = wk_grad(&loss, 1, HANDLES(y, unused, x),
                            &(wk_grad_options){sizeof(wk_grad_options), .allow_unused = true});
    assert_same(wk_list_at(grads, 0), floats(INTS(2), 6, 12));
    assert_int_equal(wk_list_at(grads, 1).bits, WK_ABSENT);
    assert_same(wk_list_at(grads, 2), floats(INTS(2), 18, 36));
    assert_int_equal(wk_get_grad(x).bits, WK_ABSENT);
}

TEST(backward_can_be_limited_to_some_inputs)
{
    wk_tensor a = tracked(floats(EMPTY_INTS, 2)), b = tracked(floats(EMPTY_INTS, 3));
    wk_tensor loss = wk_mul(a, b);
    assert_ok(wk_backward_from(&loss, 1, HANDLES(a, a), NULL));
    assert_same(wk_get_grad(a), floats(EMPTY_INTS, 3));
    assert_int_equal(wk_get_grad(b).bits, WK_ABSENT);
}

TEST(derivatives_go_to_any_order)
{
    wk_tensor x = tracked(floats(EMPTY_INTS, 2)), value = wk_square(wk_square(x));
    const double expected[] = {32, 48, 48, 24};
    for (int order = 0; order < COUNT_OF(expected); order++) {
        wk_grad_options options = {sizeof options, .retain_graph = true, .create_graph = true};
        value = wk_list_at(wk_grad(&value, 1, &x, 1, &options), 0);
        assert_true(item_of(value) == expected[order]);
    }
}

/* The second derivatives, by its input and its bias, of a norm whose bias is changed to `later`
 * before backward. */
static wk_list norm_derivatives(bool by_groups, double later)
{
    wk_tensor x = tracked(floats(INTS(2, 2, 2), 1, 2, 4, 8, 3, -1, 0, 5));
    wk_tensor bias = wk_clone(tracked(floats(INTS(2), 3, 3)));
    wk_batch_norm_options batch = {sizeof batch, WK_NONE, bias, .training = true, .eps = 1};
    wk_group_norm_options group = {sizeof group, WK_NONE, bias, .eps = 1};
    wk_tensor y =
        by_groups ? wk_group_norm(x, 1, &group) : wk_batch_norm(x, WK_NONE, WK_NONE, &batch);
    assert_ok(wk_fill_(wk_detach(bias), wk_real(later)));
    wk_tensor loss = total(wk_square(y));
    wk_grad_options options = {sizeof options, .retain_graph = true, .create_graph = true};
    wk_list first = wk_grad(&loss, 1, HANDLES(x, bias), &options);
    loss = wk_add(total(wk_square(wk_list_at(first, 0))), total(wk_list_at(first, 1)), NULL);
    return wk_grad(&loss, 1, HANDLES(x, bias), NULL);
}

TEST(no_derivative_of_a_norm_needs_the_value_of_its_bias)
{
    for (int by_groups = 0; by_groups < 2; by_groups++) {
        wk_list same = norm_derivatives(by_groups, 3), changed = norm_derivatives(by_groups, -7);
        for (int i = 0; i < 2; i++)
            assert_same(wk_list_at(changed, i), wk_list_at(same, i));
        assert_float_equal(item_of(total(wk_list_at(same, 1))), 2 * 8, 1e-3);
    }
}

TEST(nothing_is_recorded_while_gradients_are_off)
{
    wk_tensor x = tracked(floats(INTS(2), 1, 2)), plain = floats(INTS(2), 0, 0);
    assert_ok(wk_set_mode(WK_MODE_GRAD, false));
    wk_tensor y = wk_square(x), view = wk_select(plain, 0, 0);
    assert_ok(wk_neg_(x));
    assert_ok(wk_set_mode(WK_MODE_GRAD, true));
    assert_false(info_of(y).requires_grad);
    assert_true(info_of(x).is_leaf);
    assert_error(wk_copy_(view, wk_select(x, 0, 0)), WK_ERROR_STATE, "made with gradients off");
}

TEST(a_result_from_while_gradients_were_off_can_be_written_to_once_they_are_on)
{
    wk_tensor x = tracked(floats(INTS(2), 1, 2));
    assert_ok(wk_set_mode(WK_MODE_GRAD, false));
    wk_tensor result = wk_matmul(wk_ones(SIZES(3, 2, 2), NULL), wk_ones(SIZES(2, 2), NULL));
    assert_ok(wk_set_mode(WK_MODE_GRAD, true));
    assert_ok(wk_mul_(wk_select(result, 0, 1), x));
    assert_ok(wk_backward(total(result)));
    assert_same(wk_get_grad(x), floats(INTS(2), 4, 4));
}

TEST(a_retained_gradient_follows_writes_in_place)
{
    wk_tensor x = tracked(floats(INTS(2), 1, 2)), y = wk_clone(x);
    assert_ok(wk_retain_grad(y));
    assert_ok(wk_mul_(y, wk_real(3)));
    assert_ok(wk_backward(total(wk_square(y))));
    assert_same(wk_get_grad(y), floats(INTS(2), 6, 12));
    assert_same(wk_get_grad(x), floats(INTS(2), 18, 36));
}

TEST(a_base_gets_the_gradient_of_a_view_that_was_written_to)
{
    wk_tensor y = wk_clone(tracked(floats(INTS(3), 1, 2, 3))), view = wk_narrow(y, 0, 1, 2);
    assert_ok(wk_retain_grad(y));
    assert_ok(wk_mul_(view, wk_real(3)));
    assert_ok(wk_backward(total(wk_square(view))));
    assert_same(wk_get_grad(y), floats(INTS(3), 0, 12, 18));
}

static void check_is_no_view(wk_tensor result)
{
    assert_ok(wk_retain_grad(result));
    wk_tensor view = wk_unsqueeze(result, 0);
    assert_ok(wk_mul_(view, wk_real(3)));
    assert_ok(wk_backward(total(view)));
    assert_true(item_of(total(wk_get_grad(result))) == 1);
}

TEST(a_result_that_is_a_view_of_a_temporary_is_the_base_of_its_own_views)
{
    wk_tensor x = tracked(floats(INTS(1, 2), 1, 5)), values, indices;
    check_is_no_view(wk_adaptive_avg_pool1d(x, (int64_t[]){1}, 1));
    assert_ok(wk_kthvalue(x, 1, NULL, &values, &indices));
    check_is_no_view(values);
    assert_same(wk_get_grad(x), floats(INTS(1, 2), 4.5, 1.5));
}

TEST(a_view_that_keeps_its_history_when_its_base_is_detached_cannot_be_written_to)
{
    wk_tensor x = tracked(floats(INTS(2), 1, 2)), base = wk_neg(x), view = wk_select(base, 0, 1);
    assert_ok(wk_detach_(base));
    assert_error(wk_zero_(view), WK_ERROR_STATE, "a view of a leaf");
    assert_error(wk_mul_(view, wk_real(2)), WK_ERROR_STATE, "a view of a leaf");
    assert_ok(wk_zero_(wk_select(base, 0, 0)));
    assert_same(base, floats(INTS(2), 0, -2));
    assert_ok(wk_backward(view));
    assert_same(wk_get_grad(x), floats(INTS(2), 0, -1));
}

TEST(a_leaf_that_is_frozen_after_the_forward_pass_gets_no_gradient)
{
    wk_tensor a = tracked(floats(EMPTY_INTS, 2)), b = tracked(floats(EMPTY_INTS, 3));
    wk_tensor loss = wk_mul(a, b);
    assert_ok(wk_set_requires_grad(b, false));
    assert_ok(wk_backward(loss));
    assert_same(wk_get_grad(a), floats(EMPTY_INTS, 3));
    assert_int_equal(wk_get_grad(b).bits, WK_ABSENT);
}

TEST(anomaly_detection_names_the_operation_that_gave_a_nan)
{
    wk_tensor x = tracked(floats(INTS(2), 0, 1));
    assert_ok(wk_set_mode(WK_MODE_DETECT_ANOMALY, true));
    assert_error(wk_backward(total(wk_mul(wk_sqrt(x), wk_real(0)))), WK_ERROR_STATE,
                 "gradient of sqrt returned nan");
}

typedef struct Job {
    wk_tensor weight;
    int64_t steps;
    wk_status status;
} Job;

static void *go_deep(void *argument)
{
    Job *job = argument;
    wk_tensor y = wk_neg(job->weight);
    for (int64_t i = 1; i < job->steps; i++) {
        wk_tensor next = wk_neg(y);
        wk_release(y);
        y = next;
    }
    job->status = wk_backward(y);
    wk_release(y);
    return NULL;
}

TEST(a_deep_graph_runs_and_is_freed_on_a_small_stack)
{
    Job job = {tracked(floats(EMPTY_INTS, 1)), 20001};
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 256 << 10);
    assert_int_equal(pthread_create(&thread, &attributes, go_deep, &job), 0);
    pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
    assert_ok(job.status);
    assert_same(wk_get_grad(job.weight), floats(EMPTY_INTS, -1));
}

static void *add_gradients(void *argument)
{
    Job *job = argument;
    for (int64_t i = 0; i < job->steps && job->status == WK_OK; i++) {
        wk_scope scope = wk_scope_begin();
        job->status = wk_backward(total(wk_square(job->weight)));
        wk_scope_end(scope);
    }
    return NULL;
}

/* The weight is large enough for its kernels to give up the lock. */
TEST(threads_add_into_one_gradient_while_its_data_is_being_replaced)
{
    enum { THREADS = 3, STEPS = 4, SIZE = 600000 };
    wk_tensor weight = tracked(wk_ones(SIZES(SIZE), NULL));
    Job jobs[THREADS];
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        jobs[i] = (Job){weight, STEPS};
        assert_int_equal(pthread_create(&threads[i], NULL, add_gradients, &jobs[i]), 0);
    }
    for (int i = 0; i < STEPS; i++) {
        wk_scope scope = wk_scope_begin();
        assert_ok(wk_set_data(weight, wk_ones(SIZES(SIZE), NULL)));
        assert_ok(wk_scope_end(scope));
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        assert_ok(jobs[i].status);
    }
    assert_same(wk_get_grad(weight), wk_full(SIZES(SIZE), wk_real(2 * THREADS * STEPS), NULL));
}

TEST(a_tensor_may_be_given_its_own_data)
{
    wk_tensor x = floats(INTS(2, 3), 1, 2, 3, 4, 5, 6), copy = wk_clone(x);
    assert_ok(wk_set_data(x, x));
    assert_same(x, copy);
}

/* The test's scope ends by counting what is left. */
TEST(a_gradient_with_a_history_does_not_keep_itself_alive)
{
    wk_grad_options options = {sizeof options, .retain_graph = true, .create_graph = true};
    wk_tensor x = tracked(floats(INTS(2), 1, 2)), loss = total(wk_mul(x, x));
    assert_ok(wk_backward_from(&loss, 1, NULL, 0, &options));
    assert_true(info_of(wk_get_grad(x)).requires_grad);
    assert_ok(wk_release(x));
    assert_ok(wk_backward_from(&loss, 1, NULL, 0, &options));
}

TEST(gradients_cannot_keep_each_other_alive)
{
    wk_tensor x = floats(INTS(2), 1, 2), y = floats(INTS(2), 3, 4);
    assert_error(wk_set_grad(x, wk_view(x, SIZES(2))), WK_ERROR_VALUE, "its own gradient");
    assert_ok(wk_set_grad(x, wk_view(y, SIZES(2))));
    assert_error(wk_set_grad(y, x), WK_ERROR_VALUE, "its own gradient");
}
