/* Calls that pass the caller's memory: data, text, index items, and files in memory. */
#include <string.h>

#include "checks.h"
#include "draw.h"
#include "journal.h"
#include "pool.h"
#include "tensor/tensor.h"

enum { MOST_BYTES = 1 << 14 };

static void *draw_bytes(int64_t count)
{
    uint8_t *bytes = count <= MOST_BYTES ? draw_place("data", max_int(count, 0)) : NULL;
    for (int64_t i = 0; bytes && i < count; i++)
        bytes[i] = (uint8_t)(random_bits() & (i % 4 == 0 ? 0x7F : 0xFF));
    return bytes;
}

/* How many bytes a caller would have for such a shape; INT64_MAX if it could not. */
static int64_t bytes_of(const int64_t *shape, const int64_t *strides, int64_t ndim, wk_dtype dtype)
{
    Ints sizes = {shape, shape ? ndim : 0};
    for (int64_t dim = 0; dim < sizes.count; dim++) {
        if (shape[dim] < 0 || (strides && strides[dim] < 0))
            return 0;
    }
    int64_t count = strides ? layout_end(sizes, strides, 0) : ints_product(sizes);
    return saturating_mul(count, wk_dtype_size(dtype));
}

CALL(from_data)
{
    int64_t ndim;
    const int64_t *shape = draw_sizes("shape", &ndim, NUMBERS(5, 7));
    wk_dtype dtype = draw_dtype("dtype", frame->dtype);
    wk_device device = draw_device("device");
    const void *data = draw_bytes(bytes_of(shape, NULL, ndim, dtype));
    HANDLE(wk_from_data(data, shape, ndim, dtype, device));
}

CALL(to_data)
{
    wk_tensor tensor = draw_tensor("tensor", one_in(2) ? RECENT : REAL(5, 7));
    wk_dtype dtype = draw_dtype("dtype", plain_dtype());
    wk_tensor_info info = {sizeof info};
    int64_t count = wk_describe(tensor, &info) == WK_OK ? info.numel : 1;
    int64_t bytes = draw_int("bytes", saturating_mul(count, wk_dtype_size(dtype)));
    void *data = draw_bytes(bytes);
    STATUS(wk_to_data(tensor, data, bytes, dtype));
}

static void end_loan(void *context)
{
    wk_handle_release((uint64_t)(uintptr_t)context);
    call_from_callback(THEME_ANY);
}

/* The memory is another tensor's, as after a round trip through NumPy. The pool never sees its
 * loan, so no call ends that early. */
CALL(from_memory)
{
    wk_tensor lender = draw_tensor("lender", REAL(9, 9));
    wk_tensor_info info = {sizeof info};
    void *data = NULL;
    wk_bool read_only = false;
    wk_tensor alias = HELD(wk_detach(lender));
    wk_loan loan = wk_lend_memory(alias, &data, &read_only);
    if (this_thread()->open_scopes > 0 && wk_retain(loan) != WK_OK)
        data = NULL;
    int64_t available = 0, ndim, stride_count;
    if (wk_describe(alias, &info) == WK_OK)
        available = info.storage_bytes - info.offset * wk_dtype_size(info.dtype);

    const int64_t *shape = draw_sizes("shape", &ndim, NUMBERS(5, 7));
    const int64_t *strides = draw_dims("strides", &stride_count, NUMBERS(below(9), below(3)));
    strides = stride_count >= ndim && one_in(2) ? strides : NULL;
    wk_dtype dtype = draw_dtype("dtype", frame->dtype);
    int64_t shift = data && strays() ? below(9) : 0, bytes = bytes_of(shape, strides, ndim, dtype);
    data = data && (bytes <= available - shift || bytes == INT64_MAX) ? (char *)data + shift : NULL;
    read_only = draw_int("read_only", one_in(4)) || read_only;
    HANDLE(wk_from_memory(data, shape, strides, ndim, dtype, read_only,
                          (void *)(uintptr_t)loan.bits, end_loan));
}

CALL(lend_memory)
{
    wk_tensor tensor = draw_tensor("tensor", RECENT);
    void **data = draw_place("data", sizeof *data);
    wk_bool *read_only = draw_place("read_only", sizeof *read_only);
    HANDLE(wk_lend_memory(tensor, data, read_only));
}

CALL(format)
{
    wk_tensor tensor = draw_tensor("tensor", one_in(2) ? RECENT : REAL(2, 3));
    WK_OPTIONS(wk_format, options);
    options.precision = draw_int("precision", options.precision);
    options.threshold = draw_int("threshold", below(50));
    options.edge_items = draw_int("edge_items", below(3));
    options.line_width = draw_int("line_width", options.line_width);
    options.notation = draw_int("notation", below(3));
    options.name = draw_text("name", "tensor");
    options.dtype_prefix = draw_text("dtype_prefix", "wick.");
    const wk_format_options *passed = draw_struct("options", &options);
    int64_t capacity = draw_int("capacity", below(200));
    char *text = draw_bytes(capacity);
    int64_t *length = draw_place("length", sizeof *length);
    if (STATUS(wk_format(tensor, text, capacity, length, passed)) == WK_OK && capacity > 0 &&
        !memchr(text, 0, (size_t)capacity))
        found_fault("the text has no end");
}

static const wk_index_item *draw_items(int64_t *count)
{
    *count = draw_length(below(4));
    wk_index_item *items = scratch(*count * (int64_t)sizeof *items);
    for (wk_index_item *item = items; item < items + *count; item++) {
        item->kind = draw_int("kind", below(WK_INDEX_TENSOR + 1));
        if (item->kind <= WK_INDEX_SLICE)
            item->start = draw_int("start", plain_position());
        if (item->kind == WK_INDEX_SLICE) {
            item->stop = draw_int("stop", one_in(2) ? INT64_MAX : plain_int());
            item->step = draw_int("step", 1 + below(3));
        }
        if (item->kind == WK_INDEX_TENSOR)
            item->tensor = draw_tensor("tensor", one_in(2) ? BELOW(5, 3) : FLAGS(5));
    }
    return draw_array(items, count);
}

CALL(index)
{
    wk_tensor input = draw_tensor("input", REAL(5, 5, 7));
    int64_t count;
    const wk_index_item *items = draw_items(&count);
    HANDLE(wk_index(input, items, count));
}

CALL(index_assign)
{
    wk_tensor input = draw_tensor("input", written(REAL(5, 5, 7)));
    int64_t count;
    const wk_index_item *items = draw_items(&count);
    wk_tensor value = draw_tensor("value", one_in(2) ? REAL(7) : REAL_NUMBER(2));
    STATUS(wk_index_assign(input, items, count, value));
}

static wk_device map_location(void *context UNUSED, const char *location)
{
    journal_text("location", location);
    call_from_callback(THEME_IO);
    return draw_device("device");
}

static const wk_load_options *draw_load_options(void)
{
    WK_OPTIONS(wk_load, options);
    options.device = draw_device("device");
    options.map_location = one_in(2) ? map_location : NULL;
    return draw_struct("options", &options);
}

CALL(load)
{
    const char *path = draw_path("path", "a.pt");
    const wk_load_options *options = draw_load_options();
    HANDLE(wk_load(path, options));
}

CALL(load_from_memory)
{
    wk_value file = HELD(wk_save_to_memory(draw_value("value")));
    wk_value_info info = {sizeof info};
    bool has_file = wk_value_describe(file, &info) == WK_OK;
    int64_t bytes = draw_int("bytes", info.length);
    const void *data = has_file && bytes <= info.length ? info.data : draw_bytes(bytes);
    const wk_load_options *options = draw_load_options();
    HANDLE(wk_load_from_memory(data, bytes, options));
}

CALL(value_string)
{
    wk_value_kind kind = draw_int("kind", WK_VALUE_TEXT + below(WK_VALUE_LIST - WK_VALUE_TEXT));
    const char *text = draw_text("data", "a|cpu|collections:OrderedDict|torch:Size|\xc3\xa9");
    int64_t known = text ? (int64_t)strlen(text) : 0, length = draw_int("length", known);
    const void *data = length <= known ? text : draw_bytes(length);
    HANDLE(wk_value_string(kind, data, length));
}
