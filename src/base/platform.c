/* Linux's and macOS's answers about memory, processors and time. */
#include "base/platform.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#ifdef __linux__
#include <sched.h>

enum { HUGE_PAGE = 2 << 20, PAGE = 4096 };

static bool read_text(const char *path, char *text, size_t size)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    ssize_t length = read(file, text, size - 1);
    close(file);
    text[length > 0 ? length : 0] = '\0';
    return length > 0;
}

/* Reads "LIMIT" or "QUOTA PERIOD" as one number. Anything else, such as "max", is no limit. */
static int64_t read_limit(const char *path)
{
    char text[64], *rest;
    if (!read_text(path, text, sizeof text))
        return INT64_MAX;
    int64_t amount = strtoll(text, &rest, 10);
    int64_t period = strtoll(rest, NULL, 10);
    return amount > 0 ? ceil_div(amount, max_int(period, 1)) : INT64_MAX;
}

/* The tightest value of `setting` from this process's control group (version 2) up to the root. */
static int64_t control_group_limit(const char *setting)
{
    char groups[1024], path[sizeof groups + 64];
    char *group =
        read_text("/proc/self/cgroup", groups, sizeof groups) ? strstr(groups, "0::/") : 0;
    if (!group)
        return INT64_MAX;
    group += strlen("0::");
    int64_t tightest = INT64_MAX;
    for (char *end = group + strcspn(group, "\n"); end; end = strrchr(group, '/')) {
        *end = '\0';
        snprintf(path, sizeof path, "/sys/fs/cgroup%s/%s", group, setting);
        tightest = min_int(tightest, read_limit(path));
    }
    return tightest;
}
#endif

int64_t platform_memory_size(void)
{
    int64_t pages = sysconf(_SC_PHYS_PAGES);
    int64_t bytes = pages > 0 ? saturating_mul(pages, sysconf(_SC_PAGESIZE)) : INT64_MAX;
#ifdef __linux__
    bytes = min_int(bytes, control_group_limit("memory.max"));
    bytes = min_int(bytes, read_limit("/sys/fs/cgroup/memory/memory.limit_in_bytes"));
#endif
    return bytes;
}

int platform_processor_count(void)
{
    int64_t count = sysconf(_SC_NPROCESSORS_ONLN);
#ifdef __linux__
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        count = CPU_COUNT(&allowed);
    count = min_int(count, control_group_limit("cpu.max"));
#endif
    return (int)max_int(count, 1);
}

void *platform_allocate(int64_t bytes, int64_t alignment)
{
    void *block;
    if (posix_memalign(&block, (size_t)alignment, (size_t)bytes) != 0)
        return NULL;
#ifdef __linux__
    /* Huge pages spare a large tensor most of its page faults and TLB misses. Only advice. */
    if (bytes >= 2 * HUGE_PAGE) {
        int64_t skip = (int64_t)(-(uintptr_t)block % PAGE);
        madvise((char *)block + skip, (size_t)((bytes - skip) / PAGE * PAGE), MADV_HUGEPAGE);
    }
#endif
    return block;
}

static int64_t read_clock(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

int64_t platform_nanoseconds(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

int64_t platform_coarse_nanoseconds(void)
{
#ifdef CLOCK_MONOTONIC_COARSE
    return read_clock(CLOCK_MONOTONIC_COARSE);
#else
    return read_clock(CLOCK_MONOTONIC);
#endif
}
