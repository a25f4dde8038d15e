/* Files past the stated limits, which must be refused with little memory, and files just within. */
#include <string.h>

#include <minizip/zip.h>

#include "base/memory.h"
#include "files.h"
#include "io/any.h"
#include "io/pickle.h"
#include "io/zip.h"

enum { MANY = 200 * 1000, LITTLE_MEMORY = 4 << 20 };

static void repeat(Output *output, int64_t times, const char *data, int64_t bytes)
{
    for (int64_t i = 0; i < times; i++)
        output_write(output, data, bytes);
}

static Value *unpickle(Input *input)
{
    return pickle_read(input, NULL, NULL);
}

static Value *read_written(const Output *output, Value *(*read)(Input *input))
{
    return read(input_over(output->buffer, output->size, (FileName){"it"}));
}

/* A reader that needed more than the file and a little would fail for lack of memory instead. */
static void assert_refused(const Output *output, Value *(*read)(Input *input), const char *cause)
{
    memory_set_limit(memory_usage().in_use + output->size + output->size / 8 + LITTLE_MEMORY);
    read_written(output, read);
    memory_set_limit(0);
    assert_call_failed(WK_ERROR_FORMAT, cause);
}

INTERNAL_TEST(deep_nesting_is_refused_before_it_is_built)
{
    static const char *const layers[][2] = {{"]", "a"}, {"](", "e"},  {"}N", "s"},
                                            {"(", "t"}, {"", "\x85"}, {"N)R", "b"}};
    for (int i = 0; i < COUNT_OF(layers); i++) {
        Output *pickle = output_in_memory();
        repeat(pickle, MANY / 4, layers[i][0], (int64_t)strlen(layers[i][0]));
        output_write(pickle, BYTES("N"));
        repeat(pickle, MANY / 4, layers[i][1], 1);
        output_write(pickle, BYTES("."));
        assert_refused(pickle, unpickle, "more than 1000 levels of nesting");
    }
}

INTERNAL_TEST(nesting_through_the_memo_counts)
{
    Output *pickle = output_in_memory();
    output_write(pickle, BYTES("N"));
    repeat(pickle, MOST_LEVELS, BYTES("q\0000h\0\x85"));
    output_write(pickle, BYTES("."));
    assert_refused(pickle, unpickle, "more than 1000 levels of nesting");
}

static Output *doubled_tuples(int times)
{
    Output *pickle = output_in_memory();
    output_write(pickle, BYTES("N"));
    repeat(pickle, times, BYTES("q\0h\0\x86"));
    output_write(pickle, BYTES("."));
    return pickle;
}

INTERNAL_TEST(a_tree_that_doubles_at_each_level_is_neither_loaded_nor_saved)
{
    assert_refused(doubled_tuples(24), unpickle, "shares its values over and over");
    assert_refused(doubled_tuples(900), unpickle, "shares its values over and over");
    Value *half = read_written(doubled_tuples(23), unpickle), *whole = value_new(WK_VALUE_TUPLE);
    assert_non_null(half);
    value_append(whole, half);
    value_append(whole, half);
    pickle_write(output_in_memory(), whole, list_new());
    assert_call_failed(WK_ERROR_VALUE, "unfolds to 33554431 values");
}

INTERNAL_TEST(many_rows_may_share_one_long_list)
{
    Output *pickle = output_in_memory();
    output_write(pickle, BYTES("(("));
    repeat(pickle, 5000, BYTES("N"));
    output_write(pickle, BYTES("tq\0"));
    repeat(pickle, 5000, BYTES("h\0"));
    output_write(pickle, BYTES("t."));
    assert_non_null(read_written(pickle, unpickle));
}

INTERNAL_TEST(long_arguments_cannot_be_used_again_and_again)
{
    Output *pickle = output_in_memory();
    output_write(pickle, BYTES("ctorch\nSize\nq\0("));
    repeat(pickle, 1000, BYTES("K\1"));
    output_write(pickle, BYTES("t\x85q\1"));
    repeat(pickle, 1000, BYTES("h\0h\1R"));
    output_write(pickle, BYTES("."));
    assert_refused(pickle, unpickle, "again and again");
}

INTERNAL_TEST(long_keys_cannot_be_used_again_and_again)
{
    static const char *const uses[] = {"}h\1Ns", "h\2h\3R"};
    for (int i = 0; i < COUNT_OF(uses); i++) {
        Output *pickle = output_in_memory();
        output_write(pickle, BYTES("ccollections\nOrderedDict\nq\2]](X\0\0\1\0"));
        repeat(pickle, 1 << 16, BYTES("k"));
        output_write(pickle, BYTES("q\1Nea\x85q\3"));
        repeat(pickle, 2000, uses[i], (int64_t)strlen(uses[i]));
        output_write(pickle, BYTES("."));
        assert_refused(pickle, unpickle, "again and again");
    }
}

static Value *storage_of_one(void *context UNUSED, const Value *id UNUSED)
{
    return value_tensor(WK_VALUE_TENSOR, real(1));
}

static Value *unpickle_tensor(Input *input)
{
    return pickle_read(input, storage_of_one, NULL);
}

static Output *expanded_to(int64_t rows)
{
    Output *pickle = output_in_memory();
    output_write(pickle, BYTES("ctorch._utils\n_rebuild_tensor\n()QK\0J"));
    output_write_number(pickle, (uint64_t)rows, 4);
    output_write(pickle, BYTES("J\0\0\1\0\x86K\0K\0\x86tR."));
    return pickle;
}

INTERNAL_TEST(a_view_may_repeat_its_storage_only_so_often)
{
    assert_refused(expanded_to(65537), unpickle_tensor, "[65537, 65536] on a storage of 8 bytes");
    const Value *loaded = read_written(expanded_to(65536), unpickle_tensor);
    assert_int_equal(loaded->tensor->numel, INT64_C(1) << 32);
    Tensor *larger = tensor_view(loaded->tensor, INTS(65537, 65536), loaded->tensor->strides, 0);
    pickle_write(output_in_memory(), value_tensor(WK_VALUE_TENSOR, larger), list_new());
    assert_call_failed(WK_ERROR_VALUE, "repeats its storage");
}

static Output *deflated_zip(const char *record, const Output *contents)
{
    enter_empty_folder();
    zipFile zip = zipOpen("made.zip", APPEND_STATUS_CREATE);
    assert_int_equal(zipOpenNewFileInZip(zip, record, NULL, NULL, 0, NULL, 0, NULL, Z_DEFLATED, 1),
                     ZIP_OK);
    assert_int_equal(zipWriteInFileInZip(zip, contents->buffer, (unsigned)contents->size), ZIP_OK);
    assert_int_equal(zipClose(zip, NULL), ZIP_OK);
    int64_t bytes;
    const char *packed = read_file("made.zip", &bytes);
    Output *file = output_in_memory();
    output_write(file, packed, bytes);
    return file;
}

INTERNAL_TEST(a_compressed_pickle_cannot_be_far_larger_than_its_file)
{
    Output *pickle = output_in_memory();
    output_write(pickle, BYTES("("));
    repeat(pickle, MANY / 2, BYTES("]]]]"));
    output_write(pickle, BYTES("t."));
    assert_refused(deflated_zip("a/data.pkl", pickle), any_read, "expands to 400003 bytes");
}

INTERNAL_TEST(a_compressed_array_may_be_all_zeros)
{
    static const char zeros[1000];
    Output *array = output_in_memory();
    output_write(
        array,
        BYTES("\x93NUMPY\1\0\x3a\0{'descr':'|u1','fortran_order':False,'shape':(3000,1000)}\n"));
    repeat(array, 3000, zeros, sizeof zeros);
    const Value *arrays = read_written(deflated_zip("a.npy", array), any_read);
    assert_false(failed());
    assert_memory_equal(tensor_data(value_get(arrays, "a")->tensor), array->buffer + 68, 3000000);
}

INTERNAL_TEST(a_zip_directory_cannot_be_longer_than_the_limit)
{
    Output *file = output_in_memory();
    int64_t bytes;
    const char *sample = read_file(TESTS_FOLDER "/io/samples/zip.pt", &bytes);
    output_write(file, sample, bytes);
    file->position = (const char *)memmem(sample, (size_t)bytes, "PK\6\6", 4) - sample + 24;
    output_write_number(file, MOST_RECORDS + 1, 8);
    output_write_number(file, MOST_RECORDS + 1, 8);
    assert_refused(file, any_read, "more than 10000000 records");
}

static Output *safetensors_header(int64_t times, const char *piece)
{
    Output *file = output_in_memory();
    output_write_number(file, 6 + (uint64_t)times * strlen(piece), 8);
    output_write(file, BYTES("{\"a\":["));
    repeat(file, times, piece, (int64_t)strlen(piece));
    return file;
}

INTERNAL_TEST(a_header_is_measured_before_it_is_parsed)
{
    static const char sixteen[] = "0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,";
    assert_refused(safetensors_header(15, "["), any_read, "more than 16 levels");
    assert_refused(safetensors_header(1 << 18, sixteen), any_read, "more than 4194304 values");
    assert_refused(safetensors_header(1 << 20, sixteen), any_read, "33554432 bytes of header");

    Output *array = output_in_memory();
    output_write(array, BYTES("\x93NUMPY\2\0\1\0\x10\0"));
    assert_refused(array, any_read, "more than 1048576 bytes of header");
}
