/* The copy kernel against converting one element at a time. */
#include <string.h>

#include "support/kernels.h"

static void check_copy(Tensor *out, Tensor *in)
{
    Tensor *expected = tensor_new_as(out, shape_of(out));
    for (int64_t i = 0; i < out->numel; i++)
        element_convert(address_at(expected, i), out->dtype,
                        broadcast_address_at(in, shape_of(out), i), in->dtype);
    FOR_EACH_ISA {
        memset(out->storage->data, 0x55, (size_t)out->storage->bytes);
        run_copy(out, in);
        assert_same_bits(out, expected);
    }
}

INTERNAL_TEST(copy_handles_any_layout_and_dtype)
{
    for (int turn = 0; turn < 200; turn++) {
        int64_t mark = temporaries_mark();
        Shape shape = random_shape(4, turn % 8 ? 300 : 12000);
        DType dtype = turn % 3 ? random_dtype() : WK_FLOAT32;
        check_copy(random_layout(shape_ints(&shape), turn % 2 ? dtype : random_dtype()),
                   random_broadcastable(shape_ints(&shape), dtype, -300, 300));
        temporaries_release(mark);
    }
}
