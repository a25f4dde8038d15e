/* Files that wick and others wrote, whole and damaged. samples/make.py says what they hold. */
#include "files.h"

#define SAMPLE(name) TESTS_FOLDER "/io/samples/" name

static const char *const checkpoints[] = {SAMPLE("zip.pt"),      SAMPLE("protocol5.pt"),
                                          SAMPLE("old.pt"),      SAMPLE("zip64.pt"),
                                          SAMPLE("deflated.pt"), SAMPLE("wick.pt")};

static void assert_string(wk_value value, wk_value_kind kind, const char *data, int64_t length)
{
    wk_value_info facts = facts_of(value);
    assert_int_equal(facts.kind, kind);
    assert_int_equal(facts.length, length);
    assert_memory_equal(facts.data, data, (size_t)length);
}

static void assert_model(wk_value model)
{
    wk_value weight = wk_value_get(model, "weight");
    wk_tensor transposed = wk_value_to_tensor(weight);
    wk_tensor tail = wk_value_to_tensor(wk_value_get(model, "tail"));
    assert_int_equal(facts_of(model).kind, WK_VALUE_ORDERED_DICT);
    assert_int_equal(facts_of(wk_value_get(wk_value_attributes(model), "_metadata")).length, 1);
    assert_int_equal(facts_of(weight).kind, WK_VALUE_PARAMETER);
    assert_tensor(transposed, SIZES(3, 2), (double[]){0, 3, 1, 4, 2, 5});
    assert_tensor(tail, SIZES(2), (double[]){4, 5});
    assert_int_equal(info_of(transposed).storage, info_of(tail).storage);
    assert_true(info_of(transposed).requires_grad && !info_of(tail).requires_grad);
}

static void assert_sample(wk_value root)
{
    assert_model(wk_value_get(root, "model"));
    assert_tensor(wk_value_to_tensor(wk_value_get(root, "counts")), SIZES(2), (double[]){3, -4});
    assert_int_equal(wk_value_target(wk_value_get(root, "self")).bits, root.bits);

    wk_value list = wk_value_at(root, 1);
    assert_int_equal(facts_of(wk_value_key_at(root, 1)).integer, 7);
    assert_int_equal(facts_of(wk_value_at(list, 0)).kind, WK_VALUE_SIZE);
    assert_int_equal(facts_of(wk_value_at(wk_value_at(list, 0), 1)).integer, 3);
    assert_int_equal(facts_of(wk_value_at(list, 1)).integer, WK_BFLOAT16);
    assert_string(wk_value_at(list, 2), WK_VALUE_DEVICE, BYTES("cuda:1"));
    assert_string(wk_value_at(list, 3), WK_VALUE_BIG_INT, BYTES("\0\0\0\0\0\0\0\0\xc0"));
    assert_string(wk_value_at(list, 4), WK_VALUE_BYTES, BYTES("\0\xff"));

    wk_value object = wk_value_get(root, "args");
    assert_string(wk_value_at(object, 0), WK_VALUE_GLOBAL, BYTES("copyreg:__newobj__"));
    assert_string(wk_value_at(wk_value_at(object, 1), 0), WK_VALUE_GLOBAL,
                  BYTES("argparse:Namespace"));
    assert_true(facts_of(wk_value_get(wk_value_at(object, 2), "lr")).real == 0.5);
}

TEST(checkpoints_load_and_survive_being_saved_again)
{
    enter_empty_folder();
    for (int i = 0; i < COUNT_OF(checkpoints); i++) {
        wk_value root = wk_load(checkpoints[i], NULL);
        assert_sample(root);
        assert_ok(wk_save(root, "file"));
        assert_sample(wk_load("file", NULL));

        int64_t size;
        const char *contents = read_file("file", &size);
        assert_string(wk_save_to_memory(root), WK_VALUE_BYTES, contents, size);
        assert_sample(wk_load_from_memory(contents, size, NULL));
    }
}

TEST(a_checkpoint_cut_anywhere_is_refused)
{
    for (int i = 0; i < COUNT_OF(checkpoints); i += 2) {
        int64_t size;
        const char *whole = read_file(checkpoints[i], &size);
        for (int64_t kept = 1; kept < size; kept++)
            assert_failed(wk_load_from_memory(whole, kept, NULL), WK_ERROR_FORMAT, "truncated");
    }
}

/* The old format has no checksums, so there the test is only that nothing breaks or leaks. */
TEST(a_changed_byte_is_noticed_or_does_not_matter)
{
    for (int i = 0; i < COUNT_OF(checkpoints); i += 2) {
        int64_t size, noticed = 0;
        char *contents = read_file(checkpoints[i], &size);
        for (int64_t at = 0; at < size; at++) {
            char original = contents[at];
            contents[at] = (char)(original ^ random_int(1, 255));
            wk_scope scope = wk_scope_begin();
            wk_value root = wk_load_from_memory(contents, size, NULL);
            wk_status status = wk_status_of(root);
            if (status == WK_OK && contents[0] == 'P')
                assert_sample(root);
            assert_true(status == WK_OK || status == WK_ERROR_FORMAT ||
                        status == WK_ERROR_UNSUPPORTED || status == WK_ERROR_DEVICE);
            noticed += status != WK_OK;
            assert_ok(wk_scope_end(scope));
            contents[at] = original;
        }
        assert_true(noticed > size / 3);
    }
}

static void assert_counts_to_five(wk_tensor tensor, wk_dtype dtype)
{
    assert_int_equal(info_of(tensor).dtype, dtype);
    assert_tensor(tensor, SIZES(2, 3),
                  dtype == WK_BOOL ? (double[]){0, 1, 1, 1, 1, 1} : (double[]){0, 1, 2, 3, 4, 5});
}

TEST(safetensors_files_load)
{
    wk_value theirs = wk_load_safetensors(SAMPLE("tensors.safetensors"), 0);
    assert_int_equal(facts_of(theirs).length, 2);
    assert_counts_to_five(wk_value_to_tensor(wk_value_get(theirs, "rows")), WK_BFLOAT16);
    assert_tensor(wk_value_to_tensor(wk_value_get(theirs, "counts")), SIZES(2), (double[]){3, -4});

    wk_value ours = wk_load_safetensors(SAMPLE("wick.safetensors"), 0);
    assert_int_equal(facts_of(ours).length, 10);
    for (wk_dtype dtype = WK_BOOL; dtype <= WK_FLOAT64; dtype++)
        assert_counts_to_five(wk_value_to_tensor(wk_value_get(ours, wk_dtype_name(dtype))), dtype);
    wk_value metadata = wk_load_safetensors_metadata(SAMPLE("wick.safetensors"));
    assert_string(wk_value_get(metadata, "größe"), WK_VALUE_TEXT, BYTES("a \"b\""));
}

TEST(arrays_load_from_any_path)
{
    static const char *const arrays[] = {SAMPLE("columns.npy"), SAMPLE("wick.npy"),
                                         SAMPLE("images.idx.gz")};
    enter_empty_folder();
    for (int i = 0; i < COUNT_OF(arrays); i++) {
        int64_t size;
        const char *contents = read_file(arrays[i], &size);
        wk_value array = wk_load_any(write_file(" 重み (نسخة) 1", contents, size));
        assert_counts_to_five(wk_value_to_tensor(array), i < 2 ? WK_FLOAT32 : WK_UINT8);
    }
}

TEST(npz_files_load)
{
    wk_value both[] = {wk_load_npz(SAMPLE("arrays.npz")), wk_load_any(SAMPLE("stored.npz"))};
    for (int i = 0; i < COUNT_OF(both); i++) {
        assert_int_equal(facts_of(both[i]).length, 2);
        assert_counts_to_five(wk_value_to_tensor(wk_value_get(both[i], "columns")), WK_FLOAT32);
        assert_identical(wk_value_to_tensor(wk_value_get(both[i], "flag")), wk_boolean(1));
    }
    assert_failed(wk_load(SAMPLE("arrays.npz"), NULL), WK_ERROR_FORMAT, "not a PyTorch checkpoint");
    assert_failed(wk_load_npz(SAMPLE("zip.pt")), WK_ERROR_FORMAT, "not a .npz file");
}

static wk_status load_and_save_samples(void *context UNUSED)
{
    wk_status status = wk_save(wk_load(SAMPLE("zip.pt"), NULL), "file");
    status = status ? status : wk_status_of(wk_save_to_memory(wk_load(SAMPLE("old.pt"), NULL)));
    return status ? status : wk_status_of(wk_load_npz(SAMPLE("arrays.npz")));
}

TEST(checkpoints_survive_each_failed_allocation)
{
    enter_empty_folder();
    fail_each_allocation(load_and_save_samples, NULL);
    assert_int_equal(count_files(), 1);
}
