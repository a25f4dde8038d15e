/* safetensors files. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "files.h"

/* A file with this header, in which ' stands for ", and so many bytes of data. */
static const char *file_with(const char *header, int64_t data_bytes)
{
    static char contents[8192];
    int64_t length = (int64_t)strlen(header);
    memset(contents, 0, sizeof contents);
    memcpy(contents, &length, 8);
    for (int64_t i = 0; i < length; i++)
        contents[8 + i] = header[i] == '\'' ? '"' : header[i];
    return write_file("made.safetensors", contents, 8 + length + data_bytes);
}

TEST(safetensors_keep_every_dtype_the_order_and_the_metadata)
{
    enter_empty_folder();
    wk_value saved = wk_value_container(WK_VALUE_DICT), notes = wk_value_container(WK_VALUE_DICT);
    for (wk_dtype dtype = WK_BOOL; dtype <= WK_FLOAT64; dtype++)
        assert_ok(wk_value_set(saved, wk_dtype_name(dtype),
                               wk_value_tensor(random_tensor(SIZES(3, 5), dtype))));
    wk_tensor large = random_tensor(SIZES(3, 100001), WK_FLOAT32);
    assert_ok(wk_value_set(saved, "größe \"1\"\n", wk_value_tensor(large)));
    assert_ok(wk_value_set(saved, "empty", wk_value_tensor(random_tensor(SIZES(2, 0), WK_INT16))));
    assert_ok(wk_value_set(saved, "", wk_value_parameter(wk_real(2.5))));
    assert_ok(wk_value_set(notes, "note", wk_value_text("a\\b\t重み")));
    assert_ok(wk_save_safetensors(saved, notes, "модель 1.safetensors"));

    wk_value loaded = wk_load_safetensors("модель 1.safetensors", 0);
    assert_int_equal(facts_of(loaded).length, facts_of(saved).length);
    for (int64_t i = 0; i < facts_of(saved).length; i++) {
        assert_string_equal(facts_of(wk_value_key_at(loaded, i)).data,
                            facts_of(wk_value_key_at(saved, i)).data);
        assert_identical(wk_value_to_tensor(wk_value_at(loaded, i)),
                         wk_value_to_tensor(wk_value_at(saved, i)));
    }
    notes = wk_load_safetensors_metadata("модель 1.safetensors");
    assert_string_equal(facts_of(wk_value_get(notes, "note")).data, "a\\b\t重み");
}

TEST(safetensors_are_laid_out_as_the_format_says)
{
    enter_empty_folder();
    int16_t data[] = {1, 2, 3, 4};
    wk_tensor transposed =
        wk_from_memory(data, (int64_t[]){2, 2}, (int64_t[]){1, 2}, 2, WK_INT16, 1, NULL, NULL);
    wk_value dict = wk_value_container(WK_VALUE_DICT);
    assert_ok(wk_value_set(dict, "b", wk_value_tensor(wk_boolean(1))));
    assert_ok(wk_value_set(dict, "t", wk_value_tensor(transposed)));
    assert_ok(wk_save_safetensors(dict, WK_NO_VALUE, "file"));
    static const char expected[] =
        "\x70\0\0\0\0\0\0\0"
        "{\"b\":{\"dtype\":\"BOOL\",\"shape\":[],\"data_offsets\":[8,9]},"
        "\"t\":{\"dtype\":\"I16\",\"shape\":[2,2],\"data_offsets\":[0,8]}}   "
        "\1\0\3\0\2\0\4\0\1";
    int64_t size;
    assert_memory_equal(read_file("file", &size), expected, sizeof expected - 1);
    assert_int_equal(size, sizeof expected - 1);
    assert_int_equal(facts_of(wk_load_safetensors_metadata("file")).length, 0);
}

TEST(safetensors_refuse_what_they_cannot_hold)
{
    enter_empty_folder();
    wk_value dict = wk_value_container(WK_VALUE_DICT), one = wk_value_tensor(wk_real(1));
    assert_ok(wk_value_set(dict, "epoch", wk_value_int(3)));
    assert_error(wk_save_safetensors(dict, WK_NO_VALUE, "file"), WK_ERROR_TYPE,
                 "\"epoch\" is an int");
    assert_error(wk_save_safetensors(wk_value_container(WK_VALUE_DICT), dict, "file"),
                 WK_ERROR_TYPE, "metadata is an int");
    assert_ok(wk_value_set(dict, "epoch", one));
    assert_ok(wk_value_put(dict, wk_value_string(WK_VALUE_TEXT, BYTES("a\0b")), one));
    assert_error(wk_save_safetensors(dict, WK_NO_VALUE, "file"), WK_ERROR_VALUE, "NUL");
    assert_int_equal(count_files(), 0);
}

TEST(an_inconsistent_safetensors_file_is_named_with_its_cause)
{
    static const struct {
        const char *header;
        int data_bytes;
        const char *cause;
    } cases[] = {
        {"{'a':{'dtype':'F32','shape':[2],'data_offsets':[0,8]}}", 7, "is truncated"},
        {"{'a':{'dtype':'F32','shape':[2],'data_offsets':[0,8]}}", 9, "has 1 more bytes"},
        {"{'a':{'dtype':'F32','shape':[3],'data_offsets':[0,8]}}", 8,
         "is inconsistent: \"a\" is F32"},
        {"{'a':{'dtype':'F32','shape':[2],'data_offsets':[4,12]}}", 12,
         "is inconsistent: \"a\" follows"},
        {"{'a':{'dtype':'F32','shape':[-2],'data_offsets':[0,8]}}", 8, "is damaged: \"a\" needs"},
        {"{'a':{'dtype':'F32','shape':[1.5],'data_offsets':[0,4]}}", 4, "is damaged: \"a\" needs"},
        {"{'a':{'dtype':'U8','shape':[1e15],'data_offsets':[0,1e15]}}", 0, "is truncated"},
        {"{'a':{'dtype':'U8','shape':[0,1e15,1e15],'data_offsets':[0,0]}}", 0,
         "describes an impossible"},
        {"{'a':3}", 0, "is damaged: \"a\" needs"},
        {"{'a':{}} x", 0, "is damaged: its header is not valid JSON"},
        {"{'a':{'dtype':'U8','shape':[2],'data_offsets':[0,2]},"
         "'b':{'dtype':'U8','shape':[2],'data_offsets':[1,3]}}",
         3, "is inconsistent: \"b\" overlaps"},
        {"{'a':{'dtype':'U8','shape':[1],'data_offsets':[0,1]},"
         "'a':{'dtype':'U8','shape':[1],'data_offsets':[1,2]}}",
         2, "is inconsistent: it has two"},
    };
    enter_empty_folder();
    for (int i = 0; i < COUNT_OF(cases); i++) {
        char message[128];
        snprintf(message, sizeof message, "\"made.safetensors\" %s", cases[i].cause);
        assert_failed(wk_load_safetensors(file_with(cases[i].header, cases[i].data_bytes), 0),
                      WK_ERROR_FORMAT, message);
    }
    const char *path = file_with("{'a':{'dtype':'F8_E4M3','shape':[],'data_offsets':[0,1]}}", 1);
    assert_failed(wk_load_safetensors(path, 0), WK_ERROR_UNSUPPORTED, "F8_E4M3");
    path = file_with("{'a\\u0000b':{'dtype':'U8','shape':[],'data_offsets':[0,1]}}", 1);
    assert_failed(wk_load_safetensors(path, 0), WK_ERROR_UNSUPPORTED, "NUL character");
    path = file_with(
        "{'\\\\u0000\\'[[[[[[[[[[[[[[[[':{'dtype':'U8','shape':[],'data_offsets':[0,1]}}", 1);
    assert_ok(
        wk_status_of(wk_value_get(wk_load_safetensors(path, 0), "\\u0000\"[[[[[[[[[[[[[[[[")));
}

TEST(a_foreign_file_is_named_as_what_it_is)
{
    static const struct {
        const char *contents;
        int64_t size;
        const char *message;
    } cases[] = {
        {BYTES("version https://git-lfs.github.com/spec/v1\noid sha256:4d\n"), "git lfs pull"},
        {BYTES("\xEF\xBB\xBFversion https://git-lfs.github.com/spec/v1\r\n"), "Git LFS pointer"},
        {BYTES("\r\n<html>\r\n<head><title>502 Bad Gateway</title>"), "is an HTML or XML page"},
        {BYTES("\xEF\xBB\xBF\n<!DOCTYPE html><title>404</title>"), "is an HTML or XML page"},
        {BYTES("{\"weight_map\": {}}"), "is JSON text"},
        {BYTES("PK\3\4\0\0\x08\x08\0\0"), "is a zip archive"},
        {BYTES("\x93NUMPY\1\0"), "is a NumPy .npy file, not a safetensors file"},
        {BYTES("\x1f\x8b\x08\0"), "unpack it first"},
        {BYTES(""), "is empty"},
        {BYTES("abc"), "is not a safetensors file"},
    };
    enter_empty_folder();
    for (int i = 0; i < COUNT_OF(cases); i++)
        assert_failed(wk_load_safetensors(write_file("file", cases[i].contents, cases[i].size), 0),
                      WK_ERROR_FORMAT, cases[i].message);
    char tar[1024] = "sys_info";
    memcpy(tar + 257, "ustar", sizeof "ustar");
    assert_failed(wk_load(write_file("file", tar, sizeof tar), NULL), WK_ERROR_FORMAT,
                  "tar archive");
    assert_failed(wk_load_npy(file_with("{}", 0)), WK_ERROR_FORMAT, "is a safetensors file");
    assert_failed(wk_load_safetensors(".", 0), WK_ERROR_FILE, "directory");
    assert_failed(wk_load_safetensors("missing", 0), WK_ERROR_FILE, "cannot open \"missing\"");
    assert_int_equal(wk_error_number(), ENOENT);
}

static wk_status save_and_load(void *context UNUSED)
{
    wk_value dict = wk_value_container(WK_VALUE_DICT);
    wk_status status =
        wk_value_set(dict, "a", wk_value_tensor(random_tensor(SIZES(700), WK_INT32)));
    status = status ? status : wk_save_safetensors(dict, WK_NO_VALUE, "file");
    return status ? status : wk_status_of(wk_load_safetensors("file", 0));
}

TEST(safetensors_survive_each_failed_allocation)
{
    enter_empty_folder();
    fail_each_allocation(save_and_load, NULL);
    assert_int_equal(count_files(), 1);
}
