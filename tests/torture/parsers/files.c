/* The targets for files. Where a checksum or a length guards a part, the input is only that part,
 * and the file is put together around it. */
#include <stdio.h>
#include <string.h>

#include <zlib.h>

#include "api/library.h"
#include "io/zip.h"
#include "loaded.h"
#include "support/scratch.h"

#define SAMPLE(name) TESTS_FOLDER "/io/samples/" name

/* Some file systems wait for the disk when a file is replaced. */
static const char *vacant(const char *path)
{
    remove(path);
    return path;
}

static const char *file_of(Bytes contents)
{
    return write_file("input", contents.data, contents.size);
}

/* A file that begins with `start` and the length of the input's header, which ends at a NUL. */
static const char *file_with_header(const char *start, int length_bytes, Bytes input)
{
    int64_t length = (int64_t)strnlen((const char *)input.data, (size_t)input.size);
    Call call;
    library_enter(&call, "fuzz");
    Output *file = output_open(vacant("input"));
    output_write(file, start, (int64_t)strlen(start));
    output_write_number(file, 0, *start != '\0'); /* the minor version of .npy */
    output_write_number(file, (uint64_t)length, length_bytes);
    output_write(file, take_bytes(&input, length).data, length);
    take_bytes(&input, 1);
    output_write(file, input.data, input.size);
    output_commit(file);
    require(call_end(&call) == WK_OK);
    return "input";
}

/* The reverse, for a file whose header's length is at `length_at`. */
static void add_headed_seed(const char *path, int length_at, int length_bytes)
{
    Bytes file = {0};
    char *contents = read_file(path, &file.size);
    file.data = (uint8_t *)contents;
    take_bytes(&file, length_at);
    int64_t length = (int64_t)take_number(&file, length_bytes);
    char *seed = memmove(contents + length_at + length_bytes - 1, file.data, (size_t)length);
    seed[length] = '\0';
    add_seed(seed, file.size + 1);
}

/* A zip archive is added a second time with checksums of 0, which stand for none. */
static void add_file_seed(const char *path)
{
    enum { CHECKSUM_AT = 16 };
    int64_t size;
    char *contents = read_file(path, &size), *entry = contents;
    add_seed(contents, size);
    while ((entry = memmem(entry, (size_t)(contents + size - entry), "PK\1\2", 4)))
        entry = memset(entry + CHECKSUM_AT, 0, sizeof(uint32_t));
    if (contents[0] == 'P')
        add_seed(contents, size);
}

/* Checkpoints */

/* It reads the device's name, but opens no device. */
static wk_device choose_cpu(void *context UNUSED, const char *location)
{
    wk_device device;
    if (strcmp(location, "auto") != 0)
        is_accepted(wk_device_parse(location, &device));
    return WK_CPU;
}

static bool run_checkpoint(Bytes input)
{
    wk_load_options options = {sizeof options, .map_location = choose_cpu};
    return use_loaded(wk_load_from_memory(input.data, input.size, &options));
}

static void make_checkpoints(void)
{
    add_file_seed(SAMPLE("zip.pt"));
    add_file_seed(SAMPLE("zip64.pt"));
    add_file_seed(SAMPLE("deflated.pt"));
    add_file_seed(SAMPLE("old.pt"));
}

/* The storages are those of the samples. */
static bool run_pickle(Bytes input)
{
    static const char storage[24] = "any twenty-four bytes";
    Call call;
    library_enter(&call, "fuzz");
    Output *file = output_in_memory();
    ZipWriter zip = zip_begin(file);
    zip_add_bytes(&zip, "a/data.pkl", input.data, input.size);
    zip_add_bytes(&zip, "a/data/0", storage, sizeof storage);
    zip_add_bytes(&zip, "a/data/1", storage, 4);
    zip_add_bytes(&zip, "a/data/2", storage, 0);
    zip_end(&zip);
    require(!failed());
    static uint8_t archive[2 * MOST_INPUT_BYTES];
    Bytes whole = {memcpy(archive, file->buffer, (size_t)file->size), file->size};
    call_end(&call);
    return run_checkpoint(whole);
}

static void add_pickle_seed(const char *path, const char *name)
{
    Call call;
    library_enter(&call, "fuzz");
    Input *record = archive_record(archive_open(input_open(path)), name);
    const char *pickle = record ? input_read_text(record, record->size) : NULL;
    require(pickle);
    add_seed(pickle, record->size);
    call_end(&call);
}

/* What the samples lack, such as what Python 2 wrote, and what Python 3 does for large strings. */
static const char rare_pickle[] =
    "\x80\2(ccollections\nOrderedDict\n]](U\1aT\1\0\0\0bea\x85R\x8b\1\0\0\0\xff"
    "\x8d\1\0\0\0\0\0\0\0c\x8e\1\0\0\0\0\0\0\0dB\1\0\0\0e(N1c__builtin__\nbytes\n)R"
    "U\6moduleca\nB\n\x86QK\1\x85\x81"
    "(U\7storagectorch.storage\nUntypedStorage\nU\0011U\3cpuK\4tQ"
    "ctorch._utils\n_rebuild_tensor\n((U\7storagectorch\nFloatStorage\nU\0010U\3cpuK\6tQK\1K\2\x85"
    "K\2\x85tRt.";

static void make_pickles(void)
{
    add_pickle_seed(SAMPLE("zip.pt"), "zip/data.pkl");
    add_pickle_seed(SAMPLE("protocol5.pt"), "protocol5/data.pkl");
    add_pickle_seed(SAMPLE("objects.pt"), "objects/data.pkl");
    require(wk_save(wk_load(SAMPLE("objects.pt"), NULL), "saved") == WK_OK);
    add_pickle_seed("saved", "archive/data.pkl");
    add_seed(rare_pickle, sizeof rare_pickle - 1);
}

/* Formats of plain tensors */

static bool run_safetensors(Bytes input)
{
    const char *path = file_with_header("", 8, input);
    wk_value tensors = wk_load_safetensors(path, 0), metadata = wk_load_safetensors_metadata(path);
    bool has_metadata = use_loaded(metadata);
    if (!use_loaded(tensors) || !has_metadata)
        return false;
    require(wk_save_safetensors(tensors, metadata, vacant("saved")) == WK_OK);
    require_equal(wk_load_any("saved"), tensors);
    require_equal(wk_load_safetensors_metadata("saved"), metadata);
    return true;
}

static void make_safetensors(void)
{
    add_headed_seed(SAMPLE("tensors.safetensors"), 0, 8);
    add_headed_seed(SAMPLE("wick.safetensors"), 0, 8);
}

static bool use_array(wk_tensor array)
{
    if (!use_loaded(wk_value_tensor(array)))
        return false;
    require(wk_save_npy(array, vacant("saved")) == WK_OK);
    wk_tensor packed = wk_clone(wk_flatten(array, NULL));
    require_equal(wk_value_tensor(wk_flatten(wk_load_npy("saved"), NULL)), wk_value_tensor(packed));
    return true;
}

static bool run_npy(Bytes input)
{
    bool is_wide = input.size % 2;
    return use_array(wk_load_npy(
        file_with_header(is_wide ? "\x93NUMPY\2" : "\x93NUMPY\1", is_wide ? 4 : 2, input)));
}

static void make_npys(void)
{
    add_headed_seed(SAMPLE("columns.npy"), 8, 2);
    add_headed_seed(SAMPLE("wick.npy"), 8, 2);
}

/* Whole files, whose format is told from their contents. */
static bool run_any(Bytes input)
{
    return use_loaded(wk_load_any(file_of(input)));
}

static void make_any_files(void)
{
    add_file_seed(SAMPLE("arrays.npz"));
    add_file_seed(SAMPLE("stored.npz"));
    add_file_seed(SAMPLE("columns.npy"));
    add_file_seed(SAMPLE("tensors.safetensors"));
    add_file_seed(SAMPLE("images.idx.gz"));
    add_file_seed(SAMPLE("old.pt"));
}

static bool run_idx(Bytes input)
{
    gzFile packed = gzopen(vacant("packed"), "wb1");
    require(gzwrite(packed, input.data, (unsigned)input.size) == input.size);
    require(gzclose(packed) == Z_OK);
    wk_tensor unpacked = wk_load_idx("packed");
    if (!use_array(unpacked))
        return false;
    /* An empty array's header can also be the beginning of a safetensors file, and is taken for
     * that. */
    if (input.size < 9 || memcmp((const char *)input.data + 4, "\0\0\0\0{", 5) != 0)
        require_equal(wk_value_tensor(wk_load_idx(file_of(input))), wk_value_tensor(unpacked));
    return true;
}

static void make_idx_files(void)
{
    static const char labels[] = "\0\0\x08\1\0\0\0\3xyz",
                      reals[] = "\0\0\x0d\2\0\0\0\1\0\0\0\2abcdefgh";
    add_seed(labels, sizeof labels - 1);
    add_seed(reals, sizeof reals - 1);
}

const Target pickle_target = {"pickle", make_pickles, run_pickle, 3000, 60};
const Target checkpoint_target = {"checkpoint", make_checkpoints, run_checkpoint, 2000, 30};
const Target safetensors_target = {"safetensors", make_safetensors, run_safetensors, 1000, 20};
const Target npy_target = {"npy", make_npys, run_npy, 1000, 10};
const Target any_target = {"any", make_any_files, run_any, 2000, 20};
const Target idx_target = {"idx", make_idx_files, run_idx, 500, 5};
