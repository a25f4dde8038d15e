/* The two layouts of a checkpoint, and the storages in them. */
#include "io/checkpoint.h"

#include <stdio.h>
#include <string.h>

#include "io/format.h"
#include "io/pickle.h"
#include "io/pickle_globals.h"
#include "io/zip.h"

/* Writing */

/* More than the headers of one record take. */
enum { RECORD_OVERHEAD = 256 };

void checkpoint_write(Output *output, Value *root)
{
    Output *pickle = output_in_memory();
    List *storages = list_new();
    pickle_write(pickle, root, storages);
    if (failed())
        return;
    int64_t bytes = pickle->size + 4 * RECORD_OVERHEAD;
    for (int64_t key = 0; key < storages->count; key++)
        bytes += storages->at[key]->storage->bytes + RECORD_OVERHEAD;
    output_expect(output, bytes);

    ZipWriter zip = zip_begin(output);
    zip_add_bytes(&zip, "archive/data.pkl", pickle->buffer, pickle->size);
    zip_add_bytes(&zip, "archive/byteorder", "little", 6);
    for (int64_t key = 0; key < storages->count && !failed(); key++) {
        char name[40];
        snprintf(name, sizeof name, "archive/data/%" PRId64, key);
        zip_add_storage(&zip, name, storages->at[key]->storage);
    }
    zip_add_bytes(&zip, "archive/version", "3\n", 2);
    zip_end(&zip);
}

/* Reading */

/* A compressed pickle may unpack to so many times the file's size, and some bytes more. Each of its
 * bytes can become a value, so deflate's own bound would not do. */
enum { PICKLE_BYTES_PER_FILE_BYTE = 16, PICKLE_ALLOWANCE = 256 << 10 };

/* Of a storage's key, or the name of its device. */
enum { LONGEST_ID_TEXT = 255 };

typedef struct Loader {
    Input *file;
    const wk_load_options *options;
    Value *storages; /* from a key to a tensor over all of its storage */

    /* The zip format */
    Archive *archive;
    char folder[512]; /* with its slash */
    bool is_big_endian;

    /* The older format, whose storages follow the pickle */
    int64_t awaited_bytes;
} Loader;

static wk_device ask_host_for_device(const wk_load_options *options, const char *location)
{
    Suspension suspension = call_suspend();
    wk_device device = options->map_location(options->context, location);
    call_resume(suspension);
    if (device < 0)
        fail(WK_ERROR_CALLBACK, "map_location failed for \"%.40s\"", location);
    return device;
}

static Device *choose_device(const Loader *loader, const char *location)
{
    const wk_load_options *options = loader->options;
    wk_device chosen = options->map_location ? ask_host_for_device(options, location) : 0;
    if (failed())
        return &cpu_device;
    if (chosen || options->device)
        return device_open(chosen ? chosen : options->device);

    Device *device = device_open(device_parse(location));
    if (failed() && current_call->failure.status != WK_ERROR_MEMORY) {
        const char *cause = take_cause();
        fail(WK_ERROR_DEVICE,
             "%s has tensors for the device \"%.40s\"; load it with map_location set to the CPU, "
             "because %s",
             loader->file->name.text, location, cause);
    }
    return device;
}

static DType dtype_of_storage(const Loader *loader, const Value *class)
{
    if (value_equals(class, WK_VALUE_GLOBAL, "torch.storage:UntypedStorage"))
        return WK_UINT8;
    DType dtype = dtype_named(storage_classes, class->text);
    if (!dtype)
        fail_unsupported(loader->file, "has a %.60s, whose dtype wick lacks; convert its tensors",
                         class->text);
    return dtype;
}

typedef struct RecordName {
    char text[1024];
} RecordName;

static RecordName record_name(const Loader *loader, const char *prefix, const char *name)
{
    RecordName full;
    snprintf(full.text, sizeof full.text, "%s%.10s%.*s", loader->folder, prefix, LONGEST_ID_TEXT,
             name);
    return full;
}

static bool has_record(const Loader *loader, const char *name)
{
    return value_get(archive_directory(loader->archive), record_name(loader, "", name).text);
}

/* In the older format it is left to be filled later. */
static Tensor *new_storage(Loader *loader, const char *key, int64_t count, DType dtype,
                           Device *device)
{
    int64_t bytes = bytes_for(INTS(count), dtype);
    if (!loader->archive) {
        loader->awaited_bytes = saturating_add(loader->awaited_bytes, bytes);
        input_has(loader->file, loader->awaited_bytes);
        return tensor_new(INTS(count), dtype, device);
    }
    Input *record = archive_record(loader->archive, record_name(loader, "data/", key).text);
    if (record && record->size != bytes)
        fail_input(record,
                   "is inconsistent: it has %" PRId64 " bytes for %" PRId64 " elements of %s",
                   record->size, count, dtype_name(dtype));
    return input_read_tensor(record, INTS(count), dtype, device, loader->is_big_endian);
}

/* The id is ("storage", class, key, location, count). The older format adds a none, and also has
 * ("module", class, ...) for a class. */
static Value *resolve(void *context, const Value *id)
{
    static const ValueKind kinds[] = {WK_VALUE_TEXT, WK_VALUE_GLOBAL, WK_VALUE_TEXT,
                                      WK_VALUE_TEXT, WK_VALUE_INT,    WK_VALUE_NONE};
    Loader *loader = context;
    if (id->length >= 2 && value_equals(value_at(id, 0), WK_VALUE_TEXT, "module"))
        return value_at(id, 1);
    bool is_storage = id->length == COUNT_OF(kinds) - (loader->archive != NULL);
    for (int64_t i = 0; is_storage && i < id->length; i++)
        is_storage =
            value_is(value_at(id, i), kinds[i]) && value_at(id, i)->length <= LONGEST_ID_TEXT;
    if (!is_storage || value_at(id, 4)->integer < 0) {
        fail_input(loader->file,
                   "is damaged, or from before PyTorch 0.4: it names a storage wrongly");
        return NULL;
    }

    Value *key = value_at(id, 2), *storage = value_find(loader->storages, key);
    DType dtype = dtype_of_storage(loader, value_at(id, 1));
    if (failed())
        return NULL;
    if (storage) /* an empty storage may be named with several dtypes */
        return storage->tensor->dtype == dtype
                   ? storage
                   : value_tensor(WK_VALUE_TENSOR, tensor_over(storage->tensor->storage, dtype,
                                                               INTS(0), (int64_t[]){1}, 0));
    Device *device = choose_device(loader, value_at(id, 3)->text);
    Tensor *whole = new_storage(loader, key->text, value_at(id, 4)->integer, dtype, device);
    storage = value_tensor(WK_VALUE_TENSOR, whole);
    value_put(loader->storages, key, storage);
    return storage;
}

/* The records are in one folder, named after the file as it was first saved. */
static bool find_folder(Loader *loader)
{
    static const char pickle[] = "/data.pkl";
    const Value *directory = archive_directory(loader->archive);
    for (int64_t i = 0; directory && i < directory->length; i++) {
        const char *name = value_key_at(directory, i)->text, *slash = strchr(name, '/');
        if (slash && strcmp(slash, pickle) == 0) {
            snprintf(loader->folder, sizeof loader->folder, "%.*s", (int)(slash + 1 - name), name);
            return true;
        }
    }
    return fail_input(loader->file, "is a zip archive, but not a PyTorch checkpoint: it has no "
                                    "data.pkl; if it is a .npz file, load it as one");
}

/* A whole record, whose checksum has been verified before anything is made of it. */
static Input *read_record(const Loader *loader, const char *name, const char **contents)
{
    Input *record = archive_record(loader->archive, record_name(loader, "", name).text);
    int64_t most = PICKLE_ALLOWANCE + PICKLE_BYTES_PER_FILE_BYTE * loader->file->size;
    if (record && record->size > most)
        fail_input(record,
                   "expands to %" PRId64 " bytes, and the limit for a file of this size is %" PRId64
                   "; store it without compression",
                   record->size, most);
    *contents = record ? input_read_text(record, record->size) : NULL;
    return *contents ? input_over(*contents, record->size, record->name) : NULL;
}

static Value *read_zip(Loader *loader)
{
    const char *contents;
    loader->archive = archive_open(loader->file);
    if (!find_folder(loader))
        return NULL;
    if (has_record(loader, "constants.pkl"))
        fail_unsupported(loader->file, "is a TorchScript program; save its state_dict instead");
    if (has_record(loader, "byteorder") && read_record(loader, "byteorder", &contents))
        loader->is_big_endian = strcmp(contents, "big") == 0;
    return pickle_read(read_record(loader, "data.pkl", &contents), resolve, loader);
}

/* Three pickles about the format, the value's, and one that lists the storages' keys. Then come the
 * storages, each after its count of elements, and always little-endian. */
static Value *read_old_format(Loader *loader)
{
    Input *file = loader->file;
    for (int i = 0; i < 3; i++)
        pickle_read(file, NULL, NULL);
    Value *root = pickle_read(file, resolve, loader);
    const Value *keys = pickle_read(file, NULL, NULL);
    if (!failed() && (keys->kind != WK_VALUE_LIST || keys->length != loader->storages->length))
        fail_input(file, "is damaged: it does not list the storages that it uses");
    for (int64_t i = 0; !failed() && i < keys->length; i++) {
        Value *key = value_at(keys, i);
        const Value *storage = value_find(loader->storages, key);
        int64_t count = (int64_t)input_read_number(file, 8);
        if (value_is_tensor(storage) && count == storage->tensor->numel)
            input_read_storage(file, storage->tensor->storage, 1);
        else
            fail_input(file, "is damaged: a storage is not the one that it describes");
        value_put(loader->storages, key, key); /* so that it cannot be listed twice */
    }
    return root;
}

Value *checkpoint_read(Input *input, const wk_load_options *options)
{
    Loader loader = {input, options, value_new(WK_VALUE_DICT)};
    Format format = format_of(input);
    if (format == FORMAT_ZIP)
        return read_zip(&loader);
    if (format == FORMAT_OLD_CHECKPOINT)
        return read_old_format(&loader);
    fail_format(input, "a PyTorch checkpoint");
    return NULL;
}
