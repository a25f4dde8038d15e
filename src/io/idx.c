/* Reading IDX files, through zlib if they are gzipped. */
#include "io/idx.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include <zlib.h>

#include "io/format.h"

typedef struct GzipInput {
    Input input;
    gzFile file;
} GzipInput;

/* Returns how many bytes there were. */
static int64_t unpack(GzipInput *gzip, char *data, int64_t bytes)
{
    Call *detached = begin_slow_work();
    int count = gzread(gzip->file, data, (unsigned)bytes), status;
    end_slow_work(detached);
    gzerror(gzip->file, &status);
    if (status == Z_ERRNO)
        fail_system(WK_ERROR_FILE, errno, "cannot read %s", gzip->input.name.text);
    else if (status == Z_MEM_ERROR)
        fail(WK_ERROR_MEMORY, "out of memory while unpacking %s", gzip->input.name.text);
    else if (status == Z_BUF_ERROR)
        fail_input(&gzip->input, "is truncated: its gzip stream has no end");
    else if (status != Z_OK)
        fail_input(&gzip->input, "is damaged: its gzip stream is invalid or fails its checksum");
    return count;
}

static void fetch_from_gzip(Input *input, char *data, int64_t bytes)
{
    if (unpack((GzipInput *)input, data, bytes) != bytes)
        fail_input(input, "is truncated: it unpacks to less than its header describes");
}

static void close_gzip(Object *object)
{
    gzclose(((GzipInput *)object)->file);
}

/* Its size is only a bound. */
static Input *gzip_open(const Input *file)
{
    static const ObjectType type = {.name = "a gzip stream", .clear = close_gzip};
    GzipInput *gzip = object_new(&type, sizeof *gzip);
    if (!gzip)
        return NULL;
    gzip->input =
        (Input){gzip->input.object, file->name, saturating_mul(file->size, LARGEST_DEFLATE_RATIO),
                .fetch = fetch_from_gzip};
    int descriptor = fcntl(input_descriptor(file), F_DUPFD_CLOEXEC, 0);
    gzip->file = descriptor >= 0 ? gzdopen(descriptor, "rb") : NULL;
    if (gzip->file)
        return &gzip->input;
    fail_system(WK_ERROR_FILE, errno, "cannot open %s", file->name.text);
    if (descriptor >= 0)
        close(descriptor);
    return NULL;
}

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

Tensor *idx_load(const char *path)
{
    Input *input = input_open(path);
    Format format = format_of(input);
    if (format == FORMAT_GZIP)
        input = gzip_open(input);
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

    /* Reading on is what makes zlib verify the checksum. */
    char extra;
    if (format == FORMAT_GZIP && !failed() && unpack((GzipInput *)input, &extra, 1) > 0)
        fail_input(input, "unpacks to more bytes than its header accounts for");
    return tensor;
}
