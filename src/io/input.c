/* Reading files and memory. Files are never mapped: one that shrank would be a SIGBUS. */
#include "io/input.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"

/* Smaller reads from a file are served from a window of this size. */
enum { WINDOW_BYTES = 4096 };

typedef struct FileInput {
    Input input;
    int descriptor;
    int64_t window_start, window_end;
    char window[WINDOW_BYTES];
} FileInput;

typedef struct MemoryInput {
    Input input;
    const char *data;
} MemoryInput;

static void read_at_position(FileInput *file, char *data, int64_t bytes)
{
    const Input *input = &file->input;
    for (int64_t done = 0; done < bytes && !failed();) {
        Call *detached = begin_slow_work();
        ssize_t count =
            pread(file->descriptor, data + done, (size_t)(bytes - done), input->position + done);
        end_slow_work(detached);
        if (count == 0)
            fail_input(input, "shrank while it was being read");
        else if (count < 0 && errno != EINTR)
            fail_system(WK_ERROR_FILE, errno, "cannot read %s", input->name.text);
        done += max_int(count, 0);
    }
}

static void fetch_from_file(Input *input, char *data, int64_t bytes)
{
    FileInput *file = (FileInput *)input;
    if (bytes >= WINDOW_BYTES) {
        read_at_position(file, data, bytes);
        return;
    }
    if (input->position < file->window_start || input->position + bytes > file->window_end) {
        file->window_start = input->position;
        file->window_end = min_int(input->position + WINDOW_BYTES, input->size);
        read_at_position(file, file->window, file->window_end - file->window_start);
    }
    memcpy(data, file->window + (input->position - file->window_start), (size_t)bytes);
}

static void close_file(Object *object)
{
    FileInput *file = (FileInput *)object;
    if (file->input.fetch)
        close(file->descriptor);
}

Input *input_open(const char *path)
{
    static const ObjectType type = {.name = "a file", .clear = close_file};
    FileInput *file = object_new(&type, sizeof *file);
    if (call_interrupted())
        return NULL;
    Input *input = &file->input;
    input->name = file_name(path);

    /* Without O_NONBLOCK, opening a FIFO would wait for a writer. */
    struct stat status;
    Call *detached = begin_slow_work();
    file->descriptor = open_descriptor(path, O_RDONLY | O_NONBLOCK, 0);
    bool is_known = file->descriptor >= 0 && fstat(file->descriptor, &status) == 0;
    end_slow_work(detached);

    input->fetch = file->descriptor >= 0 ? fetch_from_file : NULL;
    if (!is_known || S_ISDIR(status.st_mode))
        fail_system(WK_ERROR_FILE, is_known ? EISDIR : errno, "cannot open %s", input->name.text);
    else if (!S_ISREG(status.st_mode))
        fail(WK_ERROR_FILE, "%s is a pipe or a device, whose size is unknown; copy it to a file",
             input->name.text);
    else
        input->size = status.st_size;
    return failed() ? NULL : input;
}

static void fetch_from_memory(Input *input, char *data, int64_t bytes)
{
    Call *detached = bytes == CHUNK_BYTES ? begin_slow_work() : NULL;
    memcpy(data, ((MemoryInput *)input)->data + input->position, (size_t)bytes);
    end_slow_work(detached);
}

Input *input_over(const void *data, int64_t size, FileName name)
{
    static const ObjectType type = {.name = "memory"};
    MemoryInput *memory = object_new(&type, sizeof *memory);
    if (!memory)
        return NULL;
    memory->input = (Input){memory->input.object, name, size, .fetch = fetch_from_memory};
    memory->data = data;
    return &memory->input;
}

bool input_has(const Input *input, int64_t bytes)
{
    if (!failed() && (bytes < 0 || bytes > input_left(input)))
        fail_input(input,
                   "is truncated or damaged: %" PRIu64 " bytes should follow byte %" PRId64
                   ", but it ends at %" PRId64,
                   (uint64_t)bytes, input->position, input->size);
    return !failed();
}

bool input_has_exactly(const Input *input, int64_t bytes)
{
    return input_has(input, bytes) &&
           (bytes == input_left(input) ||
            fail_input(input, "has %" PRId64 " more bytes than its header accounts for",
                       input_left(input) - bytes));
}

bool input_read(Input *input, void *data, int64_t bytes)
{
    input_has(input, bytes);
    for (int64_t done = 0; done < bytes && !call_interrupted(); done += CHUNK_BYTES) {
        int64_t count = min_int(bytes - done, CHUNK_BYTES);
        input->fetch(input, (char *)data + done, count);
        input->position += count;
    }
    return !failed();
}

uint64_t input_read_number(Input *input, int size)
{
    uint64_t number = 0;
    return input_read(input, &number, size) ? number : 0;
}

char *input_read_text(Input *input, int64_t bytes)
{
    char *text = input_has(input, bytes) ? temporary_array(bytes + 1, 1) : NULL;
    return text && input_read(input, text, bytes) ? text : NULL;
}

static void swap_bytes(char *data, int64_t bytes, int64_t size)
{
    for (char *element = data; size > 1 && element < data + bytes; element += size) {
        uint64_t swapped = big_endian(element, (int)size);
        memcpy(element, &swapped, (size_t)size);
    }
}

void input_read_storage(Input *input, Storage *storage, int64_t swapped_size)
{
    if (failed())
        return;
    bool is_direct = storage->device == &cpu_device;
    storage->version++;
    char *staging = is_direct ? NULL : memory_allocate(min_int(storage->bytes, CHUNK_BYTES));
    for (int64_t done = 0; done < storage->bytes && !failed(); done += CHUNK_BYTES) {
        int64_t count = min_int(storage->bytes - done, CHUNK_BYTES);
        char *chunk = is_direct ? storage->data + done : staging;
        if (input_read(input, chunk, count))
            swap_bytes(chunk, count, swapped_size);
        if (!is_direct)
            storage_write(storage, done, chunk, count);
    }
    memory_free(staging);
}

Tensor *input_read_tensor(Input *input, Ints shape, DType dtype, Device *device, bool is_big_endian)
{
    if (!input_has(input, bytes_for(shape, dtype)))
        return tensor_failed();
    Tensor *tensor = tensor_new(shape, dtype, device);
    input_take_blame(input);
    input_read_storage(input, tensor->storage, is_big_endian ? dtype_size(dtype) : 1);
    return tensor;
}

bool input_check_memory(const Input *input)
{
    if (errno == ENOMEM)
        fail(WK_ERROR_MEMORY, "out of memory while reading %s", input->name.text);
    return !failed();
}

void input_take_blame(const Input *input)
{
    if (current_call->failure.status != WK_ERROR_SHAPE)
        return;
    const char *cause = take_cause();
    fail_input(input, "describes an impossible tensor: %s", cause);
}
