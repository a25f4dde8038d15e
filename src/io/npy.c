/* Reading and writing NumPy's files. */
#include "io/npy.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "io/format.h"
#include "io/output.h"
#include "io/zip.h"

#define MAGIC "\x93NUMPY"

enum { MAGIC_BYTES = sizeof MAGIC - 1, HEADER_ALIGNMENT = 64, LONGEST_HEADER = 1 << 20 };

static const char *const dtype_names[DTYPE_END] = {
    [WK_BOOL] = "b1",    [WK_UINT8] = "u1",   [WK_INT8] = "i1",
    [WK_INT16] = "i2",   [WK_INT32] = "i4",   [WK_INT64] = "i8",
    [WK_FLOAT16] = "f2", [WK_FLOAT32] = "f4", [WK_FLOAT64] = "f8"};

void npy_save(Tensor *tensor, const char *path)
{
    if (!dtype_names[tensor->dtype]) {
        fail(WK_ERROR_TYPE, "NumPy has no %s; convert the tensor to float32", DTYPE_TEXT(tensor));
        return;
    }
    tensor = tensor_alias(tensor); /* which no other thread can reshape */
    char sizes[MAX_DIMS * 21 + 1] = "", *end = sizes;
    for (int dim = 0; dim < tensor->ndim; dim++)
        end += snprintf(end, 22, "%" PRId64 ", ", tensor->shape[dim]);
    char header[sizeof sizes + 2 * HEADER_ALIGNMENT];
    int length = snprintf(
        header, sizeof header, "{'descr': '%c%s', 'fortran_order': False, 'shape': (%s), }",
        dtype_size(tensor->dtype) == 1 ? '|' : '<', dtype_names[tensor->dtype], sizes);
    int64_t start = MAGIC_BYTES + 4,
            padded = round_up(start + length + 1, HEADER_ALIGNMENT) - start;
    memset(header + length, ' ', (size_t)(padded - length));
    header[padded - 1] = '\n';

    Output *output = output_open(path);
    output_write(output, MAGIC "\1\0", MAGIC_BYTES + 2);
    output_write_number(output, (uint64_t)padded, 2);
    output_write(output, header, padded);
    output_write_tensor(output, tensor);
    output_commit(output);
}

static const char *skip_spaces(const char *text)
{
    return text + strspn(text, " \t\n");
}

/* The text from the value of `key` on, or "". Either kind of quote may stand around the key. */
static const char *find_value(const char *header, const char *key)
{
    const char *found = strstr(header, key);
    found = found ? strchr(found, ':') : NULL;
    return found ? skip_spaces(found + 1) : "";
}

/* Reads "(2, 3)", or Python 2's "(2L, 3L)". */
static bool parse_shape(const char *text, Shape *shape)
{
    if (*text != '(')
        return false;
    for (text = skip_spaces(text + 1); *text >= '0' && *text <= '9' && shape->ndim < MAX_DIMS;) {
        char *end;
        shape_append(shape, strtoll(text, &end, 10));
        text = skip_spaces(end + (*end == 'L'));
        if (*text != ',')
            break;
        text = skip_spaces(text + 1);
    }
    return *text == ')';
}

/* Reads "'<f4'", or fails and gives 0. */
static DType parse_dtype(const Input *input, const char *text)
{
    char name[16];
    bool is_plain = sscanf(text, "%*1['\"]%*1[<>|=]%15[^'\"]", name) == 1;
    DType dtype = is_plain ? dtype_named(dtype_names, name) : 0;
    if (*text == '[')
        fail_unsupported(input, "holds records; save each field as an array of its own");
    else if (!is_plain)
        fail_input(input, "is damaged: its header has no dtype");
    else if (!dtype)
        fail_unsupported(input, "has NumPy's dtype %s%s, which wick lacks; convert it with astype",
                         name, name[0] == 'O' ? " (Python objects)" : "");
    return dtype;
}

/* The header's text, or NULL after failing. */
static const char *read_header(Input *input)
{
    uint8_t start[MAGIC_BYTES + 2];
    if (!input_read(input, start, sizeof start))
        return NULL;
    int version = start[MAGIC_BYTES];
    if (memcmp(start, MAGIC, MAGIC_BYTES) != 0)
        fail_input(input, "is not a NumPy array");
    else if (version < 1 || version > 3)
        fail_unsupported(input, "has version %d of the .npy format; wick reads 1 to 3", version);
    int64_t length = (int64_t)input_read_number(input, version == 1 ? 2 : 4);
    if (length > LONGEST_HEADER)
        fail_limit(input, "bytes of header", LONGEST_HEADER);
    return input_read_text(input, length);
}

static Tensor *read_array(Input *input)
{
    const char *header = read_header(input);
    if (!header)
        return tensor_failed();
    const char *description = find_value(header, "descr");
    const char *order = find_value(header, "fortran_order");
    DType dtype = parse_dtype(input, description);
    bool is_fortran = strncmp(order, "True", 4) == 0;
    Shape shape = {0};
    if (!parse_shape(find_value(header, "shape"), &shape) ||
        !(is_fortran || strncmp(order, "False", 5) == 0))
        fail_input(input, "is damaged: its header needs an order and a shape of up to %d sizes",
                   MAX_DIMS);
    Ints sizes = shape_ints(&shape);
    if (failed() || !input_has_exactly(input, bytes_for(sizes, dtype)))
        return tensor_failed();

    Tensor *tensor = input_read_tensor(input, sizes, dtype, &cpu_device, description[1] == '>');
    if (!is_fortran || failed())
        return tensor;
    int64_t strides[MAX_DIMS];
    for (int dim = 0; dim < shape.ndim; dim++)
        strides[dim] = ints_product(ints_slice(sizes, 0, dim));
    return tensor_view(tensor, sizes, strides, 0);
}

Tensor *npy_read(Input *input)
{
    if (format_of(input) != FORMAT_NPY)
        fail_format(input, "a NumPy .npy file");
    return read_array(input);
}

Value *npz_read(Input *input)
{
    if (format_of(input) != FORMAT_ZIP)
        fail_format(input, "a NumPy .npz file");
    Archive *archive = archive_open(input);
    const Value *directory = archive_directory(archive);
    Value *arrays = value_new(WK_VALUE_DICT);
    for (int64_t i = 0; !failed() && i < directory->length; i++) {
        int64_t mark = temporaries_mark();
        const Value *name = value_key_at(directory, i);
        int64_t stem = name->length - (int64_t)strlen(".npy");
        if (stem < 0 || strcmp(name->text + stem, ".npy") != 0)
            fail_input(input, "is a zip archive, but not a .npz file: it holds \"%.80s\"",
                       name->text);
        Tensor *array = read_array(archive_record(archive, name->text));
        value_put(arrays, value_string(WK_VALUE_TEXT, name->text, stem),
                  value_tensor(WK_VALUE_TENSOR, array));
        temporaries_release(mark);
    }
    return arrays;
}
