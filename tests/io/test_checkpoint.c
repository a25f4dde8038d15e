/* Checkpoints that wick writes, and pickles that no sound writer would. */
#include <string.h>

#include "files.h"
#include "io/pickle.h"

static wk_value round_trip(wk_value value)
{
    wk_value_info file = facts_of(wk_save_to_memory(value));
    return wk_load_from_memory(file.data, file.length, NULL);
}

TEST(a_checkpoint_keeps_every_dtype_and_aligns_its_data)
{
    enter_empty_folder();
    wk_value list = wk_value_container(WK_VALUE_LIST);
    for (wk_dtype dtype = WK_BOOL; dtype <= WK_FLOAT64; dtype++)
        assert_ok(wk_value_append(
            list, wk_value_tensor(random_tensor((int64_t[]){3, 5, 0}, dtype % 4, dtype))));
    assert_ok(wk_value_append(list, wk_value_tensor(random_tensor(SIZES(270001), WK_INT32))));
    assert_ok(
        wk_value_append(list, wk_value_tensor(wk_from_data("marker", SIZES(6), WK_UINT8, WK_CPU))));
    assert_ok(wk_save(list, "file"));
    wk_value loaded = wk_load("file", NULL);
    for (int64_t i = 0; i < facts_of(list).length; i++)
        assert_identical(wk_value_to_tensor(wk_value_at(loaded, i)),
                         wk_value_to_tensor(wk_value_at(list, i)));

    wk_value_info file = facts_of(wk_save_to_memory(list));
    char *marker = memmem(file.data, (size_t)file.length, "marker", 6);
    assert_int_equal((marker - file.data) % 64, 0);
    marker[0] = 'M';
    assert_failed(wk_load(write_file("file", file.data, file.length), NULL), WK_ERROR_FORMAT,
                  "\"file\" (record archive/data/11) is damaged: it fails its checksum");
}

TEST(ints_keep_their_values_at_every_width)
{
    static const int64_t numbers[] = {
        0, 255, 256, -1, INT32_MIN, INT32_MAX, INT64_C(1) << 31, INT64_MIN, INT64_MAX};
    for (int i = 0; i < COUNT_OF(numbers); i++)
        assert_int_equal(facts_of(round_trip(wk_value_int(numbers[i]))).integer, numbers[i]);
}

TEST(a_tuple_may_contain_itself_only_through_something_mutable)
{
    wk_value tuple = wk_value_container(WK_VALUE_TUPLE), list = wk_value_container(WK_VALUE_LIST);
    assert_ok(wk_value_append(list, wk_value_reference(tuple)));
    assert_ok(wk_value_append(tuple, list));
    wk_value loaded = round_trip(tuple);
    assert_int_equal(wk_value_target(wk_value_at(wk_value_at(loaded, 0), 0)).bits, loaded.bits);
    assert_ok(wk_value_append(tuple, wk_value_reference(tuple)));
    assert_failed(wk_save_to_memory(tuple), WK_ERROR_VALUE, "could never be loaded");
}

TEST(what_could_not_be_loaded_is_not_saved)
{
    wk_value tree = wk_value_none();
    for (int level = 1; level <= MOST_LEVELS; level++) {
        if (level == MOST_LEVELS)
            assert_ok(wk_status_of(round_trip(tree)));
        wk_value outer = wk_value_container(WK_VALUE_LIST);
        assert_ok(wk_value_append(outer, tree));
        tree = outer;
    }
    enter_empty_folder();
    assert_error(wk_save(tree, "file"), WK_ERROR_VALUE, "1001 levels");
    assert_error(wk_save(wk_value_container(WK_VALUE_OBJECT), "file"), WK_ERROR_TYPE, "callable");
    assert_error(wk_save(wk_value_string(WK_VALUE_GLOBAL, BYTES("os:a\nb")), "file"),
                 WK_ERROR_VALUE, "module:name");
    assert_int_equal(count_files(), 0);
}

static wk_device answer(void *device, const char *location)
{
    assert_string_equal(location, "xla");
    return *(wk_device *)device;
}

TEST(map_location_brings_tensors_from_a_missing_device)
{
    int64_t size;
    char *contents = read_file(TESTS_FOLDER "/io/samples/old.pt", &size);
    char *location = memmem(contents, (size_t)size, "cpu", 3);
    memcpy(location, (char[]){'x', 'l', 'a'}, 3);
    assert_failed(wk_load_from_memory(contents, size, NULL), WK_ERROR_DEVICE,
                  "\"xla\"; load it with map_location");
    WK_OPTIONS(wk_load, options);
    options.device = WK_CPU;
    assert_ok(wk_status_of(wk_load_from_memory(contents, size, &options)));

    wk_device device = WK_CPU;
    options = (wk_load_options){sizeof options, .map_location = answer, .context = &device};
    assert_ok(wk_status_of(wk_load_from_memory(contents, size, &options)));
    device = -1;
    assert_failed(wk_load_from_memory(contents, size, &options), WK_ERROR_CALLBACK, "xla");
}

static Value *unpickle(const void *data, int64_t bytes)
{
    return pickle_read(input_over(data, bytes, (FileName){"it"}), NULL, NULL);
}

INTERNAL_TEST(a_call_in_a_pickle_stays_inert)
{
    const Value *object = unpickle(BYTES("cposix\nsystem\nU\4true\x85R."));
    assert_true(value_is(object, WK_VALUE_OBJECT));
    assert_true(value_equals(value_at(object, PART_CALLABLE), WK_VALUE_GLOBAL, "posix:system"));
}

INTERNAL_TEST(a_bad_pickle_is_refused_and_leaks_no_cycle)
{
    static const struct {
        const char *data;
        int64_t bytes;
        const char *cause;
    } cases[] = {
        {BYTES("."), "not there"},
        {BYTES("N(\x86."), "not there"},
        {BYTES("NN."), "stops before"},
        {BYTES("h\5."), "never had"},
        {BYTES("Nr\xff\xff\xff\xff."), "memo"},
        {BYTES("X\xff\xff\xff\xff."), "truncated"},
        {BYTES("\x8d\xff\xff\xff\xff\xff\xff\xff\xff."), "truncated"},
        {BYTES(")Na."), "not a list"},
        {BYTES("}(Nu."), "without their items"},
        {BYTES("]q\0h\0a?"), "opcode"},
        {BYTES("ctorch._utils\n_rebuild_tensor_v2\n)R."), "cannot use"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        assert_null(unpickle(cases[i].data, cases[i].bytes));
        assert_call_failed(WK_ERROR_FORMAT, cases[i].cause);
    }
    assert_true(value_is(unpickle(BYTES("]q\0h\0a0N.")), WK_VALUE_NONE));
}
