/* Sizes and strides that no memory bounds. */
#include "calls.h"

#define ENDLESS (INT64_C(1) << 44)

static wk_tensor repeated(wk_dtype dtype, const int64_t *shape, int64_t ndim)
{
    return wk_expand(values_as(dtype, INTS(1), 1), shape, ndim);
}

TEST(work_on_expanded_tensors_can_be_interrupted)
{
    wk_tensor rows = repeated(WK_FLOAT32, SIZES(100000, ENDLESS)), target = counting(3);
    wk_tensor line = repeated(WK_FLOAT64, SIZES(ENDLESS));
    wk_tensor places = repeated(WK_INT64, SIZES(ENDLESS));
    int64_t version = info_of(target).version;
    assert_ok(wk_set_host(&(wk_host){sizeof(wk_host), .interrupted = interrupt_always}));
    wk_status statuses[] = {
        wk_status_of(wk_sum(line, NULL)),
        wk_status_of(wk_sum(rows, WITH(wk_sum, SIZES(1)))),
        wk_status_of(wk_mm(wk_unsqueeze(line, 0), wk_unsqueeze(line, 1))),
        wk_scatter_add_(target, 0, places, wk_select(rows, 0, 0)),
    };
    assert_ok(wk_set_host(NULL));
    for (int i = 0; i < COUNT_OF(statuses); i++)
        assert_int_equal(statuses[i], WK_ERROR_INTERRUPTED);
    assert_true(info_of(target).version > version); /* part of it has been written */
}

TEST(endless_differences_stop_at_a_failure_or_an_interrupt)
{
    WK_OPTIONS(wk_diff, options);
    options.n = ENDLESS;
    wk_tensor empty = repeated(WK_FLOAT32, SIZES(0, ENDLESS));
    assert_failed(wk_diff(repeated(WK_FLOAT32, SIZES(ENDLESS)), &options), WK_ERROR_MEMORY, "");
    assert_ok(wk_set_host(&(wk_host){sizeof(wk_host), .interrupted = interrupt_always}));
    wk_status status = wk_status_of(wk_diff(empty, &options));
    assert_ok(wk_set_host(NULL));
    assert_int_equal(status, WK_ERROR_INTERRUPTED);
}

TEST(the_stride_of_a_dimension_of_size_one_may_be_anything)
{
    wk_tensor input = wk_as_strided(counting(18), SIZES(2, 1, 9), SIZES(9, INT64_MAX, 1), NULL);
    wk_tensor weight = counting(5, 1, 3);
    assert_same(wk_conv1d(input, weight, NULL), wk_conv1d(counting(2, 1, 9), weight, NULL));
    assert_true(info_of(input).strides[1] < INT64_MAX / 8);
}
