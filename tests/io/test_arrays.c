/* Files with one array: .npy and IDX. */
#include <stdio.h>
#include <string.h>

#include <zlib.h>

#include "files.h"

static const char *npy_with(const char *header, const void *data, int64_t bytes)
{
    char contents[512] = "\x93NUMPY\1";
    int length = snprintf(contents + 10, 256, "%s\n", header);
    contents[8] = (char)length;
    memcpy(contents + 10 + length, data, (size_t)bytes);
    return write_file("made.npy", contents, 10 + length + bytes);
}

static const char *gzipped(const void *data, int64_t bytes)
{
    gzFile file = gzopen("made.gz", "wb");
    assert_int_equal(gzwrite(file, data, (unsigned)bytes), bytes);
    assert_int_equal(gzclose(file), Z_OK);
    return "made.gz";
}

static void assert_every_prefix_fails(const char *path, wk_tensor (*load)(const char *))
{
    int64_t size;
    const char *whole = read_file(path, &size);
    assert_ok(wk_status_of(load(path)));
    for (int64_t kept = 0; kept < size; kept++)
        assert_failed(load(write_file("cut", whole, kept)), WK_ERROR_FORMAT, "\"cut\"");
}

TEST(npy_keeps_every_dtype_that_numpy_has)
{
    enter_empty_folder();
    for (wk_dtype dtype = WK_BOOL; dtype <= WK_FLOAT64; dtype++) {
        wk_tensor tensor = random_tensor((int64_t[]){3, 5, 0}, dtype % 4, dtype);
        if (dtype == WK_BFLOAT16) {
            assert_error(wk_save_npy(tensor, "file"), WK_ERROR_TYPE, "NumPy has no bfloat16");
        } else {
            assert_ok(wk_save_npy(tensor, "file"));
            assert_identical(wk_load_npy("file"), tensor);
        }
    }
    assert_every_prefix_fails("file", wk_load_npy);
}

TEST(npy_is_read_in_fortran_order_and_the_other_byte_order)
{
    enter_empty_folder();
    const char *path = npy_with("{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3), }",
                                BYTES("\0\1\0\2\0\3\0\4\1\0\xff\xfe"));
    assert_tensor(wk_load_npy(path), SIZES(2, 3), (double[]){1, 3, 256, 2, 4, -2});
    path = npy_with("{\"shape\":(1L,),\"fortran_order\":False,\"descr\":\">f8\"}",
                    BYTES("\x3f\xf8\0\0\0\0\0\0"));
    assert_tensor(wk_load_npy(path), SIZES(1), (double[]){1.5});
}

TEST(npy_refuses_what_it_cannot_read)
{
    static const struct {
        const char *header;
        wk_status status;
        const char *cause;
    } cases[] = {
        {"{'descr': '<u4', 'fortran_order': False, 'shape': (1,)}", WK_ERROR_UNSUPPORTED, "u4"},
        {"{'descr': '|O', 'fortran_order': False, 'shape': (1,)}", WK_ERROR_UNSUPPORTED, "objects"},
        {"{'descr': [('a', '<i4')], 'fortran_order': False, 'shape': (1,)}", WK_ERROR_UNSUPPORTED,
         "records"},
        {"{'descr': '<i4', 'fortran_order': False, 'shape': (-1,)}", WK_ERROR_FORMAT, "shape"},
        {"{'descr': '<i4', 'shape': (1,)}", WK_ERROR_FORMAT, "order"},
        {"{'descr': '<i2', 'fortran_order': False, 'shape': (1,)}", WK_ERROR_FORMAT,
         "2 more bytes"},
        {"{'descr': '<i4', 'fortran_order': False, 'shape': (99999999999999999999, 9)}",
         WK_ERROR_FORMAT, "truncated"},
    };
    enter_empty_folder();
    for (int i = 0; i < COUNT_OF(cases); i++)
        assert_failed(wk_load_npy(npy_with(cases[i].header, BYTES("abcd"))), cases[i].status,
                      cases[i].cause);
}

#define IDX_SAMPLE "\0\0\x0b\2\0\0\0\1\0\0\0\3\0\1\1\0\xff\xff"

TEST(idx_is_read_plain_and_gzipped)
{
    enter_empty_folder();
    const char *paths[] = {write_file("plain", BYTES(IDX_SAMPLE)), gzipped(BYTES(IDX_SAMPLE))};
    for (int i = 0; i < COUNT_OF(paths); i++) {
        assert_int_equal(info_of(wk_load_idx(paths[i])).dtype, WK_INT16);
        assert_tensor(wk_load_idx(paths[i]), SIZES(1, 3), (double[]){1, 256, -1});
        assert_every_prefix_fails(paths[i], wk_load_idx);
    }
}

TEST(gzip_streams_may_follow_each_other)
{
    enter_empty_folder();
    gzFile file = gzopen(gzipped(IDX_SAMPLE, 7), "ab");
    assert_int_equal(gzwrite(file, &IDX_SAMPLE[7], sizeof IDX_SAMPLE - 8), sizeof IDX_SAMPLE - 8);
    assert_int_equal(gzclose(file), Z_OK);
    assert_tensor(wk_load_idx("made.gz"), SIZES(1, 3), (double[]){1, 256, -1});
}

TEST(a_damaged_gzipped_idx_file_is_refused)
{
    enter_empty_folder();
    assert_failed(wk_load_idx(gzipped(BYTES(IDX_SAMPLE "x"))), WK_ERROR_FORMAT, "more bytes");
    assert_failed(wk_load_idx(gzipped(BYTES("<html></html>"))), WK_ERROR_FORMAT, "not hold IDX");
    assert_failed(wk_load_idx(gzipped(BYTES("\0\0\x08\1\xff\xff\xff\xff"))), WK_ERROR_FORMAT,
                  "too small to unpack to the shape [4294967295]");
    int64_t size;
    char *contents = read_file(gzipped(BYTES(IDX_SAMPLE)), &size);
    contents[size - 8] ^= 1;
    assert_failed(wk_load_idx(write_file("file", contents, size)), WK_ERROR_FORMAT, "checksum");
}

static wk_status load_both(void *context UNUSED)
{
    wk_status status = wk_save_npy(wk_load_idx("made.gz"), "file");
    return status ? status : wk_status_of(wk_load_npy("file"));
}

TEST(arrays_survive_each_failed_allocation)
{
    enter_empty_folder();
    gzipped(BYTES(IDX_SAMPLE));
    fail_each_allocation(load_both, NULL);
    assert_int_equal(count_files(), 2);
}
