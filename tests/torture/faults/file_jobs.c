/* Jobs that save over an existing file, or load one, in each format. */
#include <unistd.h>

#include <zlib.h>

#include "jobs.h"

#define PATH "file"
#define SAMPLES TESTS_FOLDER "/io/samples/"

static wk_tensor large; /* it does not fit in an output's buffer */
static wk_value tensors, metadata;

static wk_status make_values(void)
{
    large = wk_rand(SIZES(97, 89), NULL);
    tensors = wk_value_container(WK_VALUE_ORDERED_DICT);
    metadata = wk_value_container(WK_VALUE_DICT);
    TRY(wk_value_set(metadata, "epoch", wk_value_text("7")));
    TRY(wk_value_set(tensors, "large", wk_value_tensor(large)));
    TRY(wk_value_set(tensors, "view", wk_value_tensor(wk_select(large, 1, 2))));
    return wk_value_set(tensors, "labels", wk_value_tensor(wk_randint(0, 9, SIZES(3), NULL)));
}

/* The path is a link, and must remain one. */
static wk_status make_old_file(void)
{
    TRY(wk_save(wk_value_text("old"), "target"));
    if (symlink("target", PATH) != 0)
        object("the old file cannot be made");
    return make_values();
}

static wk_status save_checkpoint(wk_value results UNUSED)
{
    return wk_save(tensors, PATH);
}

static wk_status save_safetensors(wk_value results UNUSED)
{
    return wk_save_safetensors(tensors, metadata, PATH);
}

static wk_status save_npy(wk_value results UNUSED)
{
    return wk_save_npy(wk_transpose(large, 0, 1), PATH);
}

static wk_status pass_through_memory(wk_value results)
{
    wk_value_info bytes = {sizeof bytes};
    TRY(wk_value_describe(wk_save_to_memory(tensors), &bytes));
    return wk_value_append(results, wk_load_from_memory(bytes.data, bytes.length, NULL));
}

static wk_status make_checkpoint(void)
{
    TRY(make_values());
    return save_checkpoint(WK_NO_VALUE);
}

static wk_status make_safetensors(void)
{
    TRY(make_values());
    return save_safetensors(WK_NO_VALUE);
}

static wk_status make_npy(void)
{
    TRY(make_values());
    return save_npy(WK_NO_VALUE);
}

static wk_status write_idx(const char *mode)
{
    static const char contents[] = "\0\0\x08\x02\0\0\0\x02\0\0\0\x03"
                                   "pixels";
    gzFile file = gzopen(PATH, mode);
    gzwrite(file, contents, sizeof contents - 1);
    return gzclose(file) == Z_OK ? WK_OK : WK_ERROR_FILE;
}

static wk_status make_idx(void)
{
    return write_idx("wbT");
}

static wk_status make_gzipped_idx(void)
{
    return write_idx("wb");
}

static wk_status load(wk_value results)
{
    return wk_value_append(results, wk_load_any(PATH));
}

static wk_status load_metadata(wk_value results)
{
    return wk_value_append(results, wk_load_safetensors_metadata(PATH));
}

static wk_status load_pytorch(wk_value results)
{
    return wk_value_append(results, wk_load(SAMPLES "zip64.pt", NULL));
}

static wk_status load_old_pytorch(wk_value results)
{
    return wk_value_append(results, wk_load(SAMPLES "old.pt", NULL));
}

static wk_status load_npz(wk_value results)
{
    return wk_value_append(results, wk_load_npz(SAMPLES "arrays.npz"));
}

const Job file_jobs[] = {{"save-checkpoint", make_old_file, save_checkpoint},
                         {"save-safetensors", make_old_file, save_safetensors},
                         {"save-npy", make_old_file, save_npy},
                         {"save-to-memory", make_values, pass_through_memory},
                         {"load-checkpoint", make_checkpoint, load},
                         {"load-safetensors", make_safetensors, load},
                         {"load-metadata", make_safetensors, load_metadata},
                         {"load-npy", make_npy, load},
                         {"load-idx", make_idx, load},
                         {"load-gzipped-idx", make_gzipped_idx, load},
                         {"load-pytorch", .run = load_pytorch},
                         {"load-old-pytorch", .run = load_old_pytorch},
                         {"load-npz", .run = load_npz},
                         {0}};
