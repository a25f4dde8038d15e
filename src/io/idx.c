/* Reading IDX files, plain or gzipped. */
#include "io/idx.h"

#include "io/format.h"
#include "io/inflate.h"

/* Gives the dtype, or 0 after failing. */
static DType read_header(Input *input, Shape *shape)
{
    static const DType dtypes[] = {[0x08] = WK_UINT8, [0x09] = WK_INT8,    [0x0B] = WK_INT16,
                                   [0x0C] = WK_INT32, [0x0D] = WK_FLOAT32, [0x0E] = WK_FLOAT64};
    uint8_t word[4];
    if (!input_read(input, word, sizeof word))
        return 0;
    uint64_t code = big_endian(word, 3);
    int ndim = word[3];
    if (code >= COUNT_OF(dtypes) || !dtypes[code] || ndim > MAX_DIMS)
        fail_input(input, "does not hold IDX data: it begins with %08" PRIx64, big_endian(word, 4));
    while (shape->ndim < ndim && input_read(input, word, sizeof word))
        shape_append(shape, (int64_t)big_endian(word, 4));
    return failed() ? 0 : dtypes[code];
}

Tensor *idx_read(Input *input)
{
    Format format = format_of(input);
    if (format == FORMAT_GZIP)
        input = inflate_open(input, input->size, PACKING_GZIP, input->name);
    else if (format != FORMAT_IDX)
        fail_format(input, "an IDX file");
    Shape shape = {0};
    DType dtype = read_header(input, &shape);
    if (!dtype)
        return tensor_failed();

    int64_t bytes = bytes_for(shape_ints(&shape), dtype);
    if (format == FORMAT_IDX)
        input_has_exactly(input, bytes);
    else if (bytes > input_left(input))
        fail_input(input, "is truncated or damaged: it is too small to unpack to the shape %s",
                   INTS_TEXT(shape_ints(&shape)));
    Tensor *tensor = input_read_tensor(input, shape_ints(&shape), dtype, &cpu_device, true);
    if (format == FORMAT_GZIP)
        inflate_finish(input);
    return tensor;
}
