/* Shapes: overflow, broadcasting and dimensions. */
#include "support/test.h"
#include "tensor/tensor.h"

INTERNAL_TEST(a_shape_that_overflows_is_refused)
{
    tensor_new(INTS(1 << 16, 1 << 16, 1 << 16, 1 << 16), WK_FLOAT32, &cpu_device);
    assert_call_failed(WK_ERROR_SHAPE, "overflows");
    tensor_new(INTS(0, INT64_MAX, 4), WK_FLOAT32, &cpu_device);
    assert_call_failed(WK_ERROR_SHAPE, "overflows");
    assert_int_equal(tensor_new(INTS(3, 0, 2), WK_FLOAT32, &cpu_device)->numel, 0);
}

INTERNAL_TEST(shapes_broadcast_from_the_back)
{
    Shape shape = shape_from(INTS(5, 1, 3));
    shape_broadcast(&shape, INTS(4, 1));
    assert_string_equal(INTS_TEXT(shape_ints(&shape)), "[5, 4, 3]");
    shape_broadcast(&shape, INTS(2));
    assert_call_failed(WK_ERROR_SHAPE, "[5, 4, 3] and [2] do not broadcast");
}

INTERNAL_TEST(a_view_must_stay_inside_its_storage)
{
    Tensor *tensor = tensor_new(INTS(2, 3), WK_FLOAT32, &cpu_device);
    assert_int_equal(tensor_view(tensor, INTS(3), (int64_t[]){2}, 1)->numel, 3);
    tensor_view(tensor, INTS(3), (int64_t[]){2}, 2);
    assert_call_failed(WK_ERROR_SHAPE, "storage of 6 elements");
    tensor_view(tensor, INTS(3), (int64_t[]){INT64_MAX}, 0);
    assert_call_failed(WK_ERROR_SHAPE, "storage of 6 elements");
}
