/* The copy kernel against converting one element at a time. */
#include <math.h>
#include <string.h>

#include "support/kernels.h"

typedef struct Case {
    Tensor *out, *in;
    char *expected; /* the whole storage of `out`, whose gaps must stay as they are */
} Case;

static void run_case(void *context)
{
    const Case *test = context;
    run_copy(test->out, test->in);
}

static void check_case(void *context)
{
    const Case *test = context;
    const Storage *storage = test->out->storage;
    if (memcmp(storage->data, test->expected, (size_t)storage->bytes) != 0)
        fail_test("%s: %s %s to %s %s", isa_name(current_isa), DTYPE_TEXT(test->in),
                  SHAPE_TEXT(test->in), DTYPE_TEXT(test->out), SHAPE_TEXT(test->out));
}

static void check_copy(Tensor *out, Tensor *in)
{
    char *data = out->storage->data, *expected = temporary_array(out->storage->bytes + 1, 1);
    memset(data, 0x55, (size_t)out->storage->bytes);
    memset(expected, 0x55, (size_t)out->storage->bytes);
    for (int64_t i = 0; i < out->numel; i++)
        element_convert(expected + ((char *)address_at(out, i) - data), out->dtype,
                        broadcast_address_at(in, shape_of(out), i), in->dtype);
    check_every_way(run_case, check_case, &(Case){out, in, expected}, out);
}

INTERNAL_TEST(copy_handles_any_layout_and_dtype)
{
    for (int turn = 0; turn < 128; turn++) {
        int64_t mark = temporaries_mark();
        Shape shape = random_shape(4, random_count(turn));
        DType dtype = random_int(0, 2) ? random_dtype() : WK_FLOAT32;
        check_copy(random_layout(shape_ints(&shape), random_int(0, 1) ? dtype : random_dtype()),
                   random_broadcastable(shape_ints(&shape), dtype, -300, 300));
        temporaries_release(mark);
    }
}

INTERNAL_TEST(copy_converts_awkward_values_between_every_pair_of_dtypes)
{
    static const double values[] = {0,      0.4,    1,        2.5,         255,       256,
                                    257.5,  2049,   65519,    65520,       0x1p-25,   0x1.8p-24,
                                    1e-40,  1e-300, 3e9,      0x1p31,      0x1p63,    16777217,
                                    3.4e38, 1e300,  INFINITY, 2049.000001, 257.000001};
    for (DType from = WK_BOOL; from < DTYPE_END; from++) {
        Tensor *in = tensor_new(INTS(300), from, &cpu_device);
        for (int i = 0; i < in->numel; i++)
            set_value_at(in, i, values[i / 2 % COUNT_OF(values)] * (i % 2 ? -1 : 1));
        for (DType to = WK_BOOL; to < DTYPE_END; to++)
            check_copy(tensor_new(shape_of(in), to, &cpu_device), in);
    }
}

INTERNAL_TEST(copy_keeps_nan_a_nan_and_makes_it_true)
{
    FOR_EACH_ISA {
        for (DType from = WK_FLOAT16; from < DTYPE_END; from++) {
            Tensor *in = tensor_full(INTS(70), from, &cpu_device, real(NAN));
            for (DType to = WK_BOOL; to < DTYPE_END; to++) {
                Tensor *out = tensor_contiguous(in, to, &cpu_device);
                double expected = dtype_is_float(to) ? NAN
                                  : to == WK_INT64   ? -0x1p63
                                  : to == WK_INT32   ? -0x1p31
                                                     : to == WK_BOOL;
                assert_near(value_at(out, 0), expected, 0);
                assert_near(value_at(out, 69), expected, 0);
            }
        }
    }
}

INTERNAL_TEST(copy_reads_any_nonzero_byte_as_true)
{
    Tensor *flags = tensor_new(INTS(70), WK_BOOL, &cpu_device);
    memset(tensor_data(flags), 0xF0, 70);
    FOR_EACH_ISA {
        for (DType to = WK_UINT8; to < DTYPE_END; to++)
            assert_near(value_at(tensor_contiguous(flags, to, &cpu_device), 3), 1, 0);
    }
}

INTERNAL_TEST(copy_transposes_every_small_size)
{
    for (int64_t rows = 1; rows < 40; rows += 3) {
        for (int64_t columns = 1; columns < 40; columns += 5) {
            Tensor *values =
                tensor_duplicate(random_strided(INTS(rows * columns), WK_FLOAT32, -9, 9));
            Tensor *in = tensor_view(values, INTS(rows, columns), INTS(1, rows).at, 0);
            check_copy(tensor_new_as(in, shape_of(in)), in);
        }
    }
}

INTERNAL_TEST(copy_to_float32_notices_one_integer_beyond_int32)
{
    static const int64_t edges[] = {INT32_MAX, INT32_MIN, INT64_C(1) << 31, -(INT64_C(3) << 30),
                                    INT64_MIN};
    Tensor *in = tensor_positions(600, &cpu_device);
    Tensor *out = tensor_new(shape_of(in), WK_FLOAT32, &cpu_device);
    int64_t *values = tensor_data(in);
    FOR_EACH_ISA {
        for (int edge = 0; edge < COUNT_OF(edges); edge++) {
            values[511] = edges[edge];
            run_copy(out, in);
            for (int64_t i = 0; i < in->numel; i++)
                assert_near(value_at(out, i), (float)values[i], 0);
        }
    }
}

INTERNAL_TEST(copy_from_float32_notices_one_awkward_value)
{
    static const double edges[] = {0x1p31, -0x1p31, 0x1p31 - 128, -3e9, 0x1p63, INFINITY, NAN};
    static const DType targets[] = {WK_INT64, WK_BFLOAT16, WK_BOOL};
    for (int edge = 0; edge < COUNT_OF(edges); edge++) {
        Tensor *in = tensor_duplicate(random_strided(INTS(600), WK_FLOAT32, -300, 300));
        set_value_at(in, random_int(0, 511), 0);
        set_value_at(in, random_int(0, 511), edges[edge]);
        for (int i = 0; i < COUNT_OF(targets); i++)
            check_copy(tensor_new(shape_of(in), targets[i], &cpu_device), in);
    }
    Tensor *nans = tensor_new(INTS(70), WK_FLOAT32, &cpu_device);
    memset(tensor_data(nans), 0xFF, 70 * sizeof(float)); /* which rounding would carry into zeros */
    FOR_EACH_ISA
        assert_near(value_at(tensor_contiguous(nans, WK_BFLOAT16, &cpu_device), 9), NAN, 0);
}
