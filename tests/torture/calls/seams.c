/* These make the rare common: a long kernel, a poll, and another thread's turn in mid-call. */
#include "seams.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/platform.h"
#include "base/pool.h"
#include "checks.h"
#include "journal.h"
#include "tensor/storage.h"

#define SEAM(name) __typeof__(name) __real_##name, __wrap_##name

SEAM(call_attach);
SEAM(memory_allocate);
SEAM(memory_free);
SEAM(platform_coarse_nanoseconds);
SEAM(pool_run);
SEAM(storage_new);

/* Time passes only when wick looks at it, so a seed decides where a call is interrupted. Between a
 * kernel's tasks, far more has passed than between the turns of a loop. */
int64_t __wrap_platform_coarse_nanoseconds(void)
{
    static _Thread_local int64_t now;
    if (!frame || !frame->is_running)
        return ++now;
    return now +=
           this_thread()->detached ? max_int(frame->clock_step, POLL_NS / 3) : frame->clock_step;
}

/* A kernel that claims to be long gives up the lock, polls, and wakes the pool. */
void __wrap_pool_run(const Work *work)
{
    enum { LONG_NS = 50000 };
    Work slower = *work;
    if (frame && frame->is_running && frame->has_slow_kernels)
        slower.nanoseconds = max_int(work->nanoseconds, LONG_NS);
    __real_pool_run(&slower);
}

void __wrap_call_attach(Call *call)
{
    if (!setting.is_alone && frame && one_in(2))
        usleep(one_in(8) ? 500 : 1);
    __real_call_attach(call);
}

void *__wrap_memory_allocate(int64_t bytes)
{
    void *block = __real_memory_allocate(bytes);
    return block && setting.is_alone ? memset(block, UNSET_BYTE, (size_t)bytes) : block;
}

/* The region is never reused. Before each tensor's elements stands the memory that wick gave it. */
#define REGION_BYTES (INT64_C(1) << 32)
static char *region;
static int64_t region_used;

void AnnotateBenignRaceSized(const char *file, int line, const void *memory, size_t bytes,
                             const char *description);

void allow_races_on_elements(void)
{
#ifdef HAS_TSAN
    region = mmap(NULL, REGION_BYTES, PROT_READ | PROT_WRITE,
                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (region == MAP_FAILED)
        found_fault("the test cannot map its region");
    AnnotateBenignRaceSized(__FILE__, __LINE__, region, REGION_BYTES, "elements");
#endif
}

Storage *__wrap_storage_new(Device *device, int64_t bytes)
{
    Storage *storage = __real_storage_new(device, bytes);
    if (!storage || !region)
        return storage;
    char *place = region + region_used;
    region_used += MEMORY_ALIGNMENT + round_up(bytes + 1, MEMORY_ALIGNMENT);
    if (region_used > REGION_BYTES)
        found_fault("the test has used up its region");
    memcpy(place, &storage->data, sizeof storage->data);
    storage->data = place + MEMORY_ALIGNMENT;
    return storage;
}

void __wrap_memory_free(void *block)
{
    if (region && (uintptr_t)block - (uintptr_t)region < REGION_BYTES)
        memcpy(&block, (char *)block - MEMORY_ALIGNMENT, sizeof block);
    __real_memory_free(block);
}
