/* Reading and writing safetensors files. */
#include "io/safetensors.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cjson/cJSON.h>

#include "base/memory.h"
#include "io/format.h"
#include "io/output.h"

/* Room for some 200,000 tensors, each of which takes about ten values on three levels. */
enum { LONGEST_HEADER = 32 << 20, MOST_JSON_VALUES = 4 << 20, MOST_JSON_LEVELS = 16 };

#define METADATA_KEY "__metadata__"

static const char *const dtype_names[DTYPE_END] = {
    [WK_BOOL] = "BOOL",   [WK_UINT8] = "U8",   [WK_INT8] = "I8",     [WK_INT16] = "I16",
    [WK_INT32] = "I32",   [WK_INT64] = "I64",  [WK_FLOAT16] = "F16", [WK_BFLOAT16] = "BF16",
    [WK_FLOAT32] = "F32", [WK_FLOAT64] = "F64"};

/* What cJSON has allocated, held by the call. */
typedef struct Header {
    Object object;
    cJSON *json;
    char *text;
} Header;

static void header_clear(Object *object)
{
    cJSON_Delete(((Header *)object)->json);
    cJSON_free(((Header *)object)->text);
}

static const ObjectType header_type = {.name = "a header", .clear = header_clear};

/* What cJSON would make of a header. It has no limit on memory, and cuts text at an escaped NUL. */
typedef struct Census {
    int64_t values, levels;
    bool has_nul;
} Census;

static Census take_census(const char *text)
{
    Census census = {0};
    int64_t level = 0;
    for (bool is_quoted = false; *text; text++) {
        if (*text == '\\' && text[1]) {
            census.has_nul |= strncmp(++text, "u0000", 5) == 0;
        } else if (*text == '"') {
            is_quoted = !is_quoted;
        } else if (!is_quoted) {
            bool opens = *text == '[' || *text == '{';
            level += opens - (*text == ']' || *text == '}');
            census.levels = max_int(census.levels, level);
            census.values += opens || *text == ',';
        }
    }
    return census;
}

/* Writing */

/* Passes on what cJSON made, and fails if that is NULL. cJSON accepts NULL as a parent. */
static void *allocated(void *made)
{
    if (!made)
        fail(WK_ERROR_MEMORY, "out of memory while making the file's header");
    return made;
}

/* cJSON's own numbers are doubles, which it may print with an exponent. */
static void add_integers(cJSON *object, const char *key, Ints numbers)
{
    char text[MAX_DIMS * 20 + 3] = "[", *end = text + 1;
    for (int64_t i = 0; i < numbers.count; i++)
        end += snprintf(end, 21, "%s%" PRId64, i ? "," : "", numbers.at[i]);
    *end = ']';
    allocated(cJSON_AddRawToObject(object, key, text));
}

static bool check_text(const Value *value, const char *role)
{
    if (value->kind != WK_VALUE_TEXT)
        return fail(WK_ERROR_TYPE,
                    "%s is %s, but safetensors needs text; save a checkpoint instead", role,
                    value_kind_name(value));
    return (int64_t)strlen(value->text) == value->length ||
           fail(WK_ERROR_VALUE, "%s has a NUL character after \"%.80s\"", role, value->text);
}

static void add_metadata(cJSON *json, const Value *metadata)
{
    cJSON *object = allocated(cJSON_AddObjectToObject(json, METADATA_KEY));
    for (int64_t i = 0; i < metadata->length && !failed(); i++) {
        const Value *key = value_key_at(metadata, i), *item = value_at(metadata, i);
        if (check_text(key, "a key of the metadata") && check_text(item, "an item of the metadata"))
            allocated(cJSON_AddStringToObject(object, key->text, item->text));
    }
}

/* The tensors of a dict, as views that no other thread can reshape. */
static Tensor **gather_tensors(const Value *dict)
{
    Tensor **tensors = temporary_array(dict->length, sizeof(Tensor *));
    for (int64_t i = 0; i < dict->length && !failed(); i++) {
        const Value *name = value_key_at(dict, i), *item = value_at(dict, i);
        if (check_text(name, "a tensor's name") && strcmp(name->text, METADATA_KEY) == 0)
            fail(WK_ERROR_VALUE, "safetensors reserves the name " METADATA_KEY);
        else if (value_is_tensor(item))
            tensors[i] = tensor_alias(item->tensor);
        else if (!failed())
            fail(WK_ERROR_TYPE,
                 "\"%.80s\" is %s, but safetensors holds only tensors; save a checkpoint instead",
                 name->text, value_kind_name(item));
    }
    return tensors;
}

/* The header keeps the dict's order. The data goes from the widest dtype to the narrowest, which
 * aligns every tensor for readers that map the file. */
static void add_tensors(cJSON *json, const Value *dict, Tensor *const *tensors)
{
    int64_t offset_by_width[sizeof(double) + 1] = {0};
    for (int64_t i = 0; i < dict->length; i++) {
        int64_t width = dtype_size(tensors[i]->dtype);
        for (int64_t narrower = 1; narrower < width; narrower *= 2)
            offset_by_width[narrower] =
                saturating_add(offset_by_width[narrower], tensors[i]->numel * width);
    }
    for (int64_t i = 0; i < dict->length && !failed(); i++) {
        const Tensor *tensor = tensors[i];
        int64_t width = dtype_size(tensor->dtype), begin = offset_by_width[width];
        offset_by_width[width] = saturating_add(begin, tensor->numel * width);
        cJSON *entry = allocated(cJSON_AddObjectToObject(json, value_key_at(dict, i)->text));
        allocated(cJSON_AddStringToObject(entry, "dtype", dtype_names[tensor->dtype]));
        add_integers(entry, "shape", shape_of(tensor));
        add_integers(entry, "data_offsets", INTS(begin, offset_by_width[width]));
    }
}

void safetensors_save(const Value *tensors, const Value *metadata, const char *path)
{
    int64_t count = tensors->length;
    Tensor **gathered = gather_tensors(tensors);
    Header *header = object_new(&header_type, sizeof *header);
    if (!header)
        return;
    header->json = allocated(cJSON_CreateObject());
    if (metadata)
        add_metadata(header->json, metadata);
    add_tensors(header->json, tensors, gathered);
    if (failed() || !(header->text = allocated(cJSON_PrintUnformatted(header->json))))
        return;
    int64_t length = (int64_t)strlen(header->text), padded = round_up(length, 8);
    if (padded > LONGEST_HEADER || take_census(header->text).values > MOST_JSON_VALUES)
        fail(WK_ERROR_VALUE,
             "the header of %" PRId64 " tensors would have more than the limit of %d bytes or %d "
             "values; split them over several files",
             count, LONGEST_HEADER, MOST_JSON_VALUES);

    Output *output = output_open(path);
    output_write_number(output, (uint64_t)padded, 8);
    output_write(output, header->text, length);
    output_write(output, "        ", padded - length);
    for (int64_t width = sizeof(double); width > 0; width /= 2) {
        for (int64_t i = 0; i < count; i++) {
            if (dtype_size(gathered[i]->dtype) == width)
                output_write_tensor(output, gathered[i]);
        }
    }
    output_commit(output);
}

/* Reading */

typedef struct Entry {
    const char *name;
    DType dtype;
    Shape shape;
    int64_t begin, end;
} Entry;

static void check_census(const Input *input, Census census)
{
    if (census.levels > MOST_JSON_LEVELS)
        fail_limit(input, "levels of nesting", MOST_JSON_LEVELS);
    else if (census.values > MOST_JSON_VALUES)
        fail_limit(input, "values in its header", MOST_JSON_VALUES);
    else if (census.has_nul)
        fail_unsupported(input, "has a NUL character in a name or in its metadata");
}

/* The header's JSON object, or NULL after failing. Leaves the input at the data. */
static const cJSON *read_header(Input *input)
{
    if (format_of(input) != FORMAT_SAFETENSORS)
        fail_format(input, "a safetensors file");
    int64_t length = (int64_t)input_read_number(input, 8);
    if (input_has(input, length) && length > LONGEST_HEADER)
        fail_limit(input, "bytes of header", LONGEST_HEADER);
    const char *text = input_read_text(input, length), *end = text;
    if (text)
        check_census(input, take_census(text));
    Header *header = object_new(&header_type, sizeof *header);
    if (!header)
        return NULL;
    errno = 0;
    header->json = cJSON_ParseWithOpts(text, &end, true);
    if (header->json ? end != text + length : input_check_memory(input))
        fail_input(input, "is damaged: its header is not valid JSON, from byte %td",
                   8 + end - text);
    return failed() ? NULL : header->json;
}

/* Reads an array of at most MAX_DIMS numbers, which must be whole, not negative, and exact. */
static bool read_integers(const cJSON *array, Shape *numbers)
{
    if (!cJSON_IsArray(array))
        return false;
    for (const cJSON *item = array->child; item; item = item->next) {
        double number = item->valuedouble;
        if (!cJSON_IsNumber(item) || number < 0 || number >= 0x1p53 || number != floor(number) ||
            numbers->ndim == MAX_DIMS)
            return false;
        shape_append(numbers, (int64_t)number);
    }
    return true;
}

static Entry read_entry(const Input *input, const cJSON *json)
{
    Entry entry = {.name = json->string};
    Shape offsets = {0};
    const char *dtype = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(json, "dtype"));
    if (!dtype || !read_integers(cJSON_GetObjectItemCaseSensitive(json, "shape"), &entry.shape) ||
        !read_integers(cJSON_GetObjectItemCaseSensitive(json, "data_offsets"), &offsets) ||
        offsets.ndim != 2)
        fail_input(input,
                   "is damaged: \"%.80s\" needs a dtype, a shape of up to %d sizes and two offsets",
                   entry.name, MAX_DIMS);
    else if (!(entry.dtype = dtype_named(dtype_names, dtype)))
        fail_unsupported(input, "has \"%.80s\" in the dtype %.20s, which wick lacks; convert it",
                         entry.name, dtype);
    else if (offsets.at[1] - offsets.at[0] != bytes_for(shape_ints(&entry.shape), entry.dtype))
        fail_input(input, "is inconsistent: \"%.80s\" is %s of shape %s, but has the bytes %s",
                   entry.name, dtype, INTS_TEXT(shape_ints(&entry.shape)),
                   INTS_TEXT(shape_ints(&offsets)));
    entry.begin = offsets.at[0];
    entry.end = offsets.at[1];
    return entry;
}

static int compare_places(const void *first, const void *second)
{
    const Entry *a = first, *b = second;
    int64_t difference = a->begin != b->begin ? a->begin - b->begin : a->end - b->end;
    return (difference > 0) - (difference < 0);
}

/* Sorts the entries by their place, and checks that they cover the rest of the file just once. */
static void check_coverage(const Input *input, Entry *entries, int64_t count)
{
    if (count > 0)
        qsort(entries, (size_t)count, sizeof *entries, compare_places);
    int64_t end = 0;
    for (int64_t i = 0; i < count; end = entries[i++].end) {
        if (entries[i].begin != end)
            fail_input(input, "is inconsistent: \"%.80s\" %s", entries[i].name,
                       entries[i].begin < end ? "overlaps another tensor" : "follows a gap");
    }
    input_has_exactly(input, end);
}

Value *safetensors_read(Input *input, Device *device)
{
    const cJSON *header = read_header(input);
    Value *tensors = value_new(WK_VALUE_DICT), *none = value_new(WK_VALUE_NONE);
    if (failed())
        return NULL;
    Entry *entries = NULL;
    int64_t count = 0, capacity = 0;
    for (const cJSON *item = header->child; item && !failed(); item = item->next) {
        if (strcmp(item->string, METADATA_KEY) == 0)
            continue;
        if (value_get(tensors, item->string))
            fail_input(input, "is inconsistent: it has two tensors named \"%.80s\"", item->string);
        value_set(tensors, item->string, none); /* which keeps the header's order */
        if (memory_grow(&entries, &capacity, count + 1, sizeof *entries))
            entries[count++] = read_entry(input, item);
    }
    check_coverage(input, entries, count);
    for (int64_t i = 0; i < count && !failed(); i++) {
        const Entry *entry = &entries[i];
        Tensor *tensor =
            input_read_tensor(input, shape_ints(&entry->shape), entry->dtype, device, false);
        value_set(tensors, entry->name, value_tensor(WK_VALUE_TENSOR, tensor));
    }
    memory_free(entries);
    return tensors;
}

Value *safetensors_read_metadata(Input *input)
{
    const cJSON *json = cJSON_GetObjectItemCaseSensitive(read_header(input), METADATA_KEY);
    Value *metadata = value_new(WK_VALUE_DICT);
    if (json && !cJSON_IsObject(json) && !cJSON_IsNull(json))
        fail_input(input, "is damaged: its metadata is not a JSON object");
    for (const cJSON *item = json ? json->child : NULL; item && !failed(); item = item->next) {
        if (cJSON_IsString(item))
            value_set(metadata, item->string, value_text(item->valuestring));
        else
            fail_input(input, "is damaged: \"%.80s\" in its metadata is not text", item->string);
    }
    return metadata;
}
