/* Names for messages, the lock around system calls, and byte order. */
#include "io/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

enum { LONGEST_SHOWN_PATH = 160 };

FileName file_name(const char *path)
{
    const char *shown = path + max_int(0, (int64_t)strlen(path) - LONGEST_SHOWN_PATH);
    while (shown > path && (*shown & 0xC0) == 0x80) /* inside a UTF-8 character */
        shown++;
    FileName name;
    snprintf(name.text, sizeof name.text, "\"%s%s\"", shown > path ? "..." : "", shown);
    return name;
}

Call *begin_slow_work(void)
{
    return call_may_detach() ? call_detach() : NULL;
}

void end_slow_work(Call *detached)
{
    int error_number = errno;
    if (detached)
        call_attach(detached);
    errno = error_number;
}

int open_descriptor(const char *path, int flags, int permissions)
{
    int descriptor;
    do
        descriptor = open(path, flags | O_CLOEXEC | O_NOCTTY, permissions);
    while (descriptor < 0 && errno == EINTR);
    return descriptor;
}

bool make_folder(const char *path)
{
    size_t length = strlen(path);
    char *part = temporary_array((int64_t)length + 1, 1);
    if (!part)
        return false;
    int error_number = ENOENT;
    struct stat status;
    Call *detached = begin_slow_work();
    for (size_t end = 1; end <= length; end++) {
        part[end - 1] = path[end - 1];
        if (path[end] == '/' || end == length)
            error_number = mkdir(part, 0777) == 0 ? 0 : errno;
    }
    bool is_there = stat(path, &status) == 0 && S_ISDIR(status.st_mode);
    end_slow_work(detached);
    return is_there || fail_system(WK_ERROR_FILE, error_number, "cannot make the folder %s",
                                   file_name(path).text);
}

const char *take_cause(void)
{
    const char *message = error_text(error_take()), *colon = strstr(message, ": ");
    return colon ? colon + 2 : message;
}

uint64_t little_endian(const void *bytes, int size)
{
    uint64_t number = 0;
    memcpy(&number, bytes, (size_t)size);
    return number;
}

uint64_t big_endian(const void *bytes, int size)
{
    return __builtin_bswap64(little_endian(bytes, size)) >> (64 - 8 * size);
}

DType dtype_named(const char *const *names, const char *name)
{
    for (DType dtype = WK_BOOL; dtype < DTYPE_END; dtype++) {
        if (names[dtype] && strcmp(names[dtype], name) == 0)
            return dtype;
    }
    return 0;
}
