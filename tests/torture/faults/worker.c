/* The driver of a worker that starts at once and whose own calls can fail. Its memory is the
 * host's kind, and a kernel only stamps its output with a hash of its binary, which is its text. */
#include <stdlib.h>

#include "driver.h"
#include "injection.h"

__attribute__((constructor)) static void follow_plan(void)
{
    plan_open(true);
    become_subject();
}

static int start(void)
{
    return 1;
}

static bool describe(int index UNUSED, DeviceFacts *facts)
{
    *facts = (DeviceFacts){
        .name = "stamp", .memory = 1 << 20, .largest_buffer = 1 << 20, .most_groups = INT32_MAX};
    return true;
}

static void *allocate(int64_t bytes)
{
    void *buffer = calloc((size_t)bytes, 1);
    if (!buffer)
        complain("out of memory");
    return buffer;
}

static bool release(void *buffer)
{
    free(buffer);
    return true;
}

static bool write_buffer(void *buffer, int64_t offset, const void *data, int64_t bytes)
{
    memcpy((char *)buffer + offset, data, (size_t)bytes);
    return true;
}

static bool read_buffer(void *buffer, int64_t offset, void *data, int64_t bytes)
{
    memcpy(data, (char *)buffer + offset, (size_t)bytes);
    return true;
}

static void *load(Binary binary)
{
    uint64_t *kernel = allocate(sizeof *kernel);
    if (kernel)
        *kernel = hash_bytes(0, binary.data, binary.bytes);
    return kernel;
}

static void *compile(const char *source, Binary *binary)
{
    size_t bytes = strlen(source);
    void *copy = allocate((int64_t)bytes);
    if (copy)
        *binary = (Binary){memcpy(copy, source, bytes), bytes};
    return load((Binary){(void *)source, bytes});
}

static bool launch(void *kernel, const Command *command UNUSED, void *const *buffers,
                   const void *arguments UNUSED)
{
    return write_buffer(buffers[0], 0, kernel, sizeof(uint64_t));
}

static bool wait_until_idle(void)
{
    return true;
}

const Driver *driver_find(const char *name UNUSED)
{
    static const Driver driver = {.start = start,
                                  .describe = describe,
                                  .open = describe,
                                  .allocate = allocate,
                                  .release = release,
                                  .write = write_buffer,
                                  .read = read_buffer,
                                  .compile = compile,
                                  .load = load,
                                  .launch = launch,
                                  .wait = wait_until_idle};
    return &driver;
}
