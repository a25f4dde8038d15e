/* Buffered writing, to a draft, a stream or memory. */
#include "io/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "io/replace.h"
#include "io/stream.h"
#include "tensor/transfer.h"

enum { BUFFER_BYTES = 32 << 10 };

static void output_clear(Object *object)
{
    Output *output = (Output *)object;
    if (output->descriptor >= 0)
        close(output->descriptor);
    if (output->draft)
        unlink(output->draft);
    memory_free(output->draft);
    memory_free(output->path);
    memory_free(output->buffer);
}

Output *output_in_memory(void)
{
    static const ObjectType type = {.name = "an output", .clear = output_clear};
    Output *output = object_new(&type, sizeof *output);
    if (output)
        output->descriptor = -1;
    return output;
}

static bool fail_output(const Output *output, int error_number)
{
    return fail_system(WK_ERROR_FILE, error_number, "cannot write %s", output->name.text);
}

Output *output_open(const char *path)
{
    Output *output = output_in_memory();
    char *draft = call_interrupted() ? NULL : memory_allocate(PATH_MAX);
    if (!draft || !(output->path = memory_allocate_zeroed(PATH_MAX, 1))) {
        memory_free(draft);
        return NULL;
    }
    output->name = file_name(path);

    struct stat old;
    Call *detached = begin_slow_work();
    bool exists = stat(path, &old) == 0;
    bool is_stream = exists && (!S_ISREG(old.st_mode) || old.st_nlink == 0);
    if (is_stream)
        output->descriptor = stream_open(path);
    else if (exists || (errno == ENOENT && *path))
        output->descriptor = replace_begin(path, exists ? &old : NULL, output->path, draft);
    end_slow_work(detached);

    if (output->descriptor < 0)
        fail_output(output, errno);
    if (failed() || is_stream)
        memory_free(draft);
    else
        output->draft = draft;
    return failed() ? NULL : output;
}

Output *output_open_end(const char *path)
{
    Output *output = output_in_memory();
    if (!output)
        return NULL;
    output->name = file_name(path);
    Call *detached = begin_slow_work();
    output->descriptor = open_descriptor(path, O_WRONLY | O_APPEND | O_CREAT | O_NONBLOCK, 0666);
    end_slow_work(detached);
    return output->descriptor >= 0 || fail_output(output, errno) ? output : NULL;
}

/* A write past this limit would raise SIGXFSZ, which kills. */
static bool check_size_limit(const Output *output, int64_t size)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) != 0 || (rlim_t)size <= limit.rlim_cur ||
           fail_system(WK_ERROR_FILE, EFBIG,
                       "cannot write %s, as `ulimit -f` allows only %" PRIu64 " bytes",
                       output->name.text, (uint64_t)limit.rlim_cur);
}

static void write_at(Output *output, int64_t offset, const char *data, int64_t bytes)
{
    check_size_limit(output, offset + bytes);
    for (int64_t done = 0; done < bytes && !call_interrupted();) {
        Call *detached = begin_slow_work();
        ssize_t count = pwrite(output->descriptor, data + done,
                               (size_t)min_int(bytes - done, CHUNK_BYTES), offset + done);
        end_slow_work(detached);
        if (count < 0 && errno != EINTR)
            fail_output(output, errno);
        done += max_int(count, 0);
    }
}

static void flush(Output *output)
{
    write_at(output, output->flushed, output->buffer, output->size - output->flushed);
}

void output_expect(Output *output, int64_t bytes)
{
    if (!failed() && !output->draft)
        memory_grow(&output->buffer, &output->capacity, bytes, 1);
}

void output_write(Output *output, const void *data, int64_t bytes)
{
    if (failed() || bytes == 0)
        return;
    int64_t start = output->position - output->flushed, end = output->position + bytes;
    if (output->draft && (start < 0 || start + bytes > BUFFER_BYTES)) {
        flush(output);
        write_at(output, output->position, data, bytes);
        output->flushed = max_int(output->size, end);
    } else if (memory_grow(&output->buffer, &output->capacity, start + bytes, 1)) {
        memcpy(output->buffer + start, data, (size_t)bytes);
    }
    output->position = end;
    output->size = max_int(output->size, end);
}

void output_write_number(Output *output, uint64_t number, int size)
{
    output_write(output, &number, size);
}

void write_storage(Storage *storage, int64_t offset, int64_t bytes, ChunkWriter *write,
                   void *context)
{
    char *chunk = failed() ? NULL : memory_allocate(min_int(bytes, CHUNK_BYTES));
    for (int64_t done = 0; done < bytes && !call_interrupted(); done += CHUNK_BYTES) {
        int64_t count = min_int(bytes - done, CHUNK_BYTES);
        storage_read(storage, offset + done, chunk, count);
        if (!failed())
            write(context, chunk, count);
    }
    memory_free(chunk);
}

static void write_chunk(void *output, const void *data, int64_t bytes)
{
    output_write(output, data, bytes);
}

void output_write_tensor(Output *output, Tensor *tensor)
{
    int64_t mark = temporaries_mark(), size = dtype_size(tensor->dtype);
    Tensor *packed = tensor_contiguous(tensor, tensor->dtype, device_of(tensor));
    write_storage(packed->storage, packed->offset * size, packed->numel * size, write_chunk,
                  output);
    temporaries_release(mark);
}

static void publish_draft(Output *output)
{
    flush(output);
    if (failed())
        return;
    Call *detached = begin_slow_work();
    bool is_published =
        replace_finish(output->descriptor, output->path, output->draft, output->backup);
    end_slow_work(detached);
    output->descriptor = -1;
    if (!is_published) {
        fail_output(output, errno);
        return;
    }
    memory_free(output->draft);
    output->draft = NULL;
}

/* What a file has taken of a write that fails is cut off again: half a row of a log would read as
 * other numbers. Some file systems report a full disk only when the file is closed. */
static void append_buffer(Output *output)
{
    struct stat before;
    if (fstat(output->descriptor, &before) != 0) {
        fail_output(output, errno);
        return;
    }
    bool is_file = S_ISREG(before.st_mode);
    if (is_file && !check_size_limit(output, before.st_size + output->size))
        return;
    int error_number = stream_write(output->descriptor, output->buffer, output->size);
    if (error_number)
        fail_output(output, error_number);
    while (is_file && failed() && ftruncate(output->descriptor, before.st_size) != 0 &&
           errno == EINTR)
        continue;
    if (close(output->descriptor) != 0)
        fail_output(output, errno);
    output->descriptor = -1;
}

void output_commit(Output *output)
{
    if (failed())
        return;
    if (output->draft)
        publish_draft(output);
    else
        append_buffer(output);
}

Value *output_take_bytes(Output *output)
{
    output_write(output, "", 1);
    Value *bytes = value_new(WK_VALUE_BYTES);
    if (bytes) {
        bytes->text = output->buffer;
        bytes->length = output->size - 1;
        output->buffer = NULL;
    }
    return bytes;
}
