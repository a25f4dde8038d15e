/* The sort kernel: its results are a permutation, in order, with equals as they came. */
#include <math.h>
#include <string.h>

#include "base/host.h"
#include "base/memory.h"
#include "support/kernels.h"

typedef struct Case {
    SortOrder order;
    Tensor *values, *indices, *in;
    int dim;
} Case;

static void run_case(void *context)
{
    const Case *test = context;
    run_sort(test->order, test->values, test->indices, test->in, test->dim);
}

static int compare(const Tensor *tensor, int64_t first, int64_t second)
{
    if (tensor->dtype == WK_INT64) {
        int64_t a = *(int64_t *)address_at(tensor, first),
                b = *(int64_t *)address_at(tensor, second);
        return (a > b) - (a < b);
    }
    double a = value_at(tensor, first), b = value_at(tensor, second);
    return isnan(a) || isnan(b) ? !!isnan(a) - !!isnan(b) : (a > b) - (a < b);
}

/* Pairs of value and index that strictly increase cannot repeat an index. */
static void check_case(void *context)
{
    const Case *test = context;
    const Tensor *in = test->in;
    int64_t inner = ints_product(ints_slice(shape_of(in), test->dim + 1, in->ndim));
    int64_t length = size_of(in, test->dim);
    for (int64_t i = 0; i < in->numel; i++) {
        int64_t rank = i / inner % length, index = *(int64_t *)address_at(test->indices, i);
        assert_true(index >= 0 && index < length);
        assert_true(memcmp(address_at(test->values, i), address_at(in, i + (index - rank) * inner),
                           (size_t)dtype_size(in->dtype)) == 0);
        if (rank == 0)
            continue;
        int order = compare(test->values, i - inner, i) * (test->order == SORT_ASCENDING ? 1 : -1);
        assert_true(order < 0 ||
                    (order == 0 && *(int64_t *)address_at(test->indices, i - inner) < index));
    }
}

static void check_sort(Tensor *in, int dim)
{
    Case test = {(SortOrder)random_int(0, 1), random_layout(shape_of(in), in->dtype),
                 random_layout(shape_of(in), WK_INT64), in, dim};
    check_every_way(run_case, check_case, &test, test.indices);
}

INTERNAL_TEST(sort_handles_any_layout_and_dtype)
{
    static const double oddities[] = {NAN, -NAN, 0.0, -0.0, 0.0, INFINITY, -INFINITY, 1e-42, 9e18};
    for (int turn = 0; turn < 80; turn++) {
        int64_t mark = temporaries_mark();
        Shape shape = random_shape(3, turn % 8 ? 200 : 4000);
        double reach = random_int(0, 1) ? 3 : 1e6;
        Tensor *in = random_strided(shape_ints(&shape), random_dtype(), -reach, reach);
        for (int i = 0; turn % 3 == 0 && in->numel > 0 && i < COUNT_OF(oddities); i++)
            set_value_at(in, random_int(0, in->numel - 1), oddities[i]);
        check_sort(in, (int)random_int(0, max_int(shape.ndim - 1, 0)));
        temporaries_release(mark);
    }
}

INTERNAL_TEST(sort_shares_out_a_long_line)
{
    check_sort(random_strided(INTS(70000), WK_INT32, -20000, 20000), 0);
}

/* Wide keys are sorted on their highest bits first, which an outlier makes useless. */
INTERNAL_TEST(sort_wide_keys_that_are_spread_or_clustered)
{
    for (int64_t length = 700; length <= 70000; length *= 100) {
        Tensor *in = random_strided(INTS(length), WK_INT64, -4e15, 4e15);
        for (int64_t i = 1; i < length; i += 7)
            set_value_at(in, i, value_at(in, i - 1) + (double)random_int(-1, 1));
        check_sort(in, 0);
        set_value_at(in, 5, 9e18);
        check_sort(in, 0);
    }
}

/* Each chunk alone is constant. */
INTERNAL_TEST(sort_sees_differences_between_chunks)
{
    Tensor *in = tensor_full(INTS(65537), WK_FLOAT32, &cpu_device, real(2));
    set_value_at(in, 65536, 1);
    Tensor *values = tensor_new_as(in, shape_of(in));
    run_sort(SORT_ASCENDING, values, tensor_new(shape_of(in), WK_INT64, &cpu_device), in, 0);
    assert_near(value_at(values, 0), 1, 0);
}

INTERNAL_TEST(sort_without_scratch_memory_fails_cleanly)
{
    for (int64_t length = 7; length <= 70000; length *= 10000) {
        Tensor *in = tensor_full(INTS(length), WK_INT64, &cpu_device, integer(1));
        Tensor *values = tensor_new_as(in, shape_of(in)),
               *indices = tensor_new_as(in, shape_of(in));
        memory_fail_after(0);
        run_sort(SORT_ASCENDING, values, indices, in, 0);
        assert_call_failed(WK_ERROR_MEMORY, "");
    }
}

INTERNAL_TEST(sort_can_be_interrupted_within_a_line_and_between_lines)
{
    Tensor *all = tensor_positions(70000, &cpu_device);
    Tensor *inputs[] = {all, tensor_view(all, INTS(700, 100), INTS(100, 1).at, 0)};
    for (int i = 0; i < COUNT_OF(inputs); i++) {
        Tensor *in = inputs[i], *values = tensor_new_as(in, shape_of(in)),
               *indices = tensor_new_as(in, shape_of(in));
        host_hooks.interrupted = interrupt_always;
        current_call->next_poll = 1; /* long overdue */
        run_sort(SORT_DESCENDING, values, indices, in, in->ndim - 1);
        host_hooks.interrupted = NULL;
        assert_call_failed(WK_ERROR_INTERRUPTED, "interrupted");
    }
}
