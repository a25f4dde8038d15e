/* Buffered, atomic writing: to a draft beside the file, which is then renamed over it. */
#include "io/output.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/platform.h"
#include "io/stream.h"
#include "tensor/transfer.h"

enum { BUFFER_BYTES = 32 << 10, MOST_LINKS = 40 };

/* A draft's name has the number of its process between these. */
#define DRAFT_PREFIX ".wick-"
#define DRAFT_SUFFIX ".part"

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

/* Replaces the last part of `path`, which has room for PATH_MAX, or all of it if `name` is
 * absolute. */
static bool replace_last_part(char *path, const char *name)
{
    const char *slash = name[0] == '/' ? NULL : strrchr(path, '/');
    size_t kept = slash ? (size_t)(slash + 1 - path) : 0;
    errno = ENAMETOOLONG;
    return (size_t)snprintf(path + kept, PATH_MAX - kept, "%s", name) < PATH_MAX - kept;
}

/* Renaming over a symbolic link would replace the link, so the file behind it is looked for. That
 * file need not exist yet. */
static bool follow_links(char *path)
{
    char target[PATH_MAX];
    for (int links = 0; links < MOST_LINKS; links++) {
        ssize_t length = readlink(path, target, sizeof target - 1);
        if (length < 0)
            return true;
        target[length] = '\0';
        if (!replace_last_part(path, target))
            return false;
    }
    errno = ELOOP;
    return false;
}

/* Creates the draft, with the owner and permissions of `old` if there is such a file. Needs no
 * lock. Returns the descriptor, or -1 with errno set. */
static int create_draft(char *path, char *draft, const struct stat *old)
{
    if (!follow_links(path) || (old && faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) != 0))
        return -1;
    int descriptor;
    do {
        char name[64];
        snprintf(name, sizeof name, DRAFT_PREFIX "%d-%" PRIx64 DRAFT_SUFFIX, (int)getpid(),
                 platform_nanoseconds());
        if (!replace_last_part(memcpy(draft, path, PATH_MAX), name))
            return -1;
        descriptor = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, old ? 0600 : 0666);
    } while (descriptor < 0 && errno == EEXIST);

    /* Only root may give a file away, and some file systems have no permissions. Where the group
     * cannot be kept, the new one gains nothing that others lack. */
    if (descriptor >= 0 && old) {
        bool keeps_group = fchown(descriptor, old->st_uid, old->st_gid) == 0 ||
                           fchown(descriptor, (uid_t)-1, old->st_gid) == 0;
        unsigned allowed = keeps_group ? 0777 : 0707 | (old->st_mode & 07) << 3;
        fchmod(descriptor, (mode_t)(old->st_mode & allowed));
    }
    return descriptor;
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
    else if ((exists || (errno == ENOENT && *path)) && replace_last_part(output->path, path))
        output->descriptor = create_draft(output->path, draft, exists ? &old : NULL);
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
    output->descriptor =
        open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, 0666);
    end_slow_work(detached);
    return output->descriptor >= 0 || fail_output(output, errno) ? output : NULL;
}

static bool is_orphan(const char *name)
{
    if (strncmp(name, DRAFT_PREFIX, strlen(DRAFT_PREFIX)) != 0 ||
        strcmp(strrchr(name, '.'), DRAFT_SUFFIX) != 0)
        return false;
    long process = strtol(name + strlen(DRAFT_PREFIX), NULL, 10);
    return process > 0 && process <= INT_MAX && kill((pid_t)process, 0) != 0 && errno == ESRCH;
}

void output_remove_orphans(const char *folder)
{
    Call *detached = begin_slow_work();
    DIR *listing = opendir(folder);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        if (is_orphan(entry->d_name))
            unlinkat(dirfd(listing), entry->d_name, 0);
    }
    if (listing)
        closedir(listing);
    end_slow_work(detached);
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

/* The draft reaches the disk before its name does, or a power cut could leave an empty file. Some
 * file systems report a full disk only at these steps. */
static void publish_draft(Output *output)
{
    flush(output);
    if (failed())
        return;
    Call *detached = begin_slow_work();
    bool is_written = fsync(output->descriptor) == 0 || errno == EINVAL;
    is_written &= close(output->descriptor) == 0;
    bool is_published = is_written && rename(output->draft, output->path) == 0;
    end_slow_work(detached);
    output->descriptor = -1;
    if (!is_published) {
        fail_output(output, errno);
        return;
    }
    memory_free(output->draft);
    output->draft = NULL;
}

void output_commit(Output *output)
{
    if (failed())
        return;
    if (output->draft) {
        publish_draft(output);
        return;
    }
    struct stat status;
    if (fstat(output->descriptor, &status) == 0 && S_ISREG(status.st_mode))
        check_size_limit(output, status.st_size + output->size);
    int error_number = stream_write(output->descriptor, output->buffer, output->size);
    if (error_number)
        fail_output(output, error_number);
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
