/* The functions of wick's own that the linker sends here. */
#include <errno.h>
#include <string.h>

#include "base/memory.h"
#include "gpu/gpu.h"
#include "gpu/programs.h"
#include "injection.h"

#define WRAP(name) __typeof__(name) __real_##name, __wrap_##name
WRAP(memory_allocate);
WRAP(memory_allocate_zeroed);
WRAP(memory_grow);
WRAP(gpu_register);
WRAP(programs_fingerprint);

/* Most requests are served from wick's cache, and never reach the system. */
static void count_request(void)
{
    if (refusal_of(CALL_memory_allocate, MEMORY, ENOMEM))
        memory_fail_after(0);
}

/* A block from the cache may still hold the very numbers that the job should put there. */
void *__wrap_memory_allocate(int64_t bytes)
{
    count_request();
    void *block = __real_memory_allocate(bytes);
    return block ? memset(block, 0xA5, (size_t)bytes) : NULL;
}

void *__wrap_memory_allocate_zeroed(int64_t count, int64_t item_size)
{
    count_request();
    return __real_memory_allocate_zeroed(count, item_size);
}

bool __wrap_memory_grow(void *array, int64_t *capacity, int64_t needed, int64_t item_size)
{
    if (needed > *capacity)
        count_request();
    return __real_memory_grow(array, capacity, needed, item_size);
}

static void pass(Device *device UNUSED, bool has_float64 UNUSED)
{
}

static void pass_fused(Device *device UNUSED, Kernel kernel UNUSED)
{
}

/* The self-test takes seconds, and each of hundreds of trials meets its device for the first time.
 */
void __wrap_gpu_register(SelfTest test UNUSED)
{
    __real_gpu_register((SelfTest){pass, pass, pass, pass, pass_fused});
}

/* It tells self-tests apart, by writing out the text of every kernel. */
uint64_t __wrap_programs_fingerprint(void)
{
    return 0;
}
