/* Size classes with free lists, over the system's allocator. */
#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/platform.h"

#if defined(__SANITIZE_ADDRESS__)
#define HAS_ASAN 1
#elif defined(__has_feature)
#define HAS_ASAN __has_feature(address_sanitizer)
#endif
#if defined(HAS_ASAN) && HAS_ASAN
#include <sanitizer/asan_interface.h>
#define POISON ASAN_POISON_MEMORY_REGION
#define UNPOISON ASAN_UNPOISON_MEMORY_REGION
#else
#define POISON(address, bytes) ((void)(address), (void)(bytes))
#define UNPOISON POISON
#endif

/* Classes step by 64 bytes up to 512, then by an eighth of each power of two. */
enum { STEPS = 8 };
_Static_assert(MEMORY_CLASS_COUNT == STEPS * (LARGEST_POWER - 8) + 1, "one for each capacity");

#define MEBIBYTE (INT64_C(1) << 20)

/* A block this large is cached only once its size has come up again: most are data sets. */
#define HUGE_BLOCK (16 * MEBIBYTE)

/* The cache may always hold this much, and otherwise as much as was ever in use at once. */
#define CACHE_ALLOWANCE (32 * MEBIBYTE)

/* Stands just before each block. */
typedef struct Header {
    struct Header *next_free;
    int64_t capacity;
    int size_class;
} Header;

typedef struct SizeClass {
    Header *free;
    int64_t misses;
    int64_t last_used; /* by the clock `usage.system_allocations` */
} SizeClass;

static SizeClass classes[MEMORY_CLASS_COUNT];
static wk_memory_usage usage = {.size = sizeof usage};
static int64_t requests_until_failure = -1;

static Header *header_of(void *block)
{
    return (Header *)((char *)block - MEMORY_ALIGNMENT);
}

static void *block_of(Header *header)
{
    return (char *)header + MEMORY_ALIGNMENT;
}

int memory_size_class(int64_t bytes, int64_t *capacity)
{
    uint64_t last = (uint64_t)max_int(bytes, 1) - 1;
    int shift = last < 512 ? 6 : 60 - __builtin_clzll(last);
    int steps = (int)(last >> shift) + 1;
    *capacity = (int64_t)steps << shift;
    return (shift - 6) * STEPS + steps;
}

static void empty_class(SizeClass *size_class)
{
    while (size_class->free) {
        Header *header = size_class->free;
        size_class->free = header->next_free;
        usage.cached -= header->capacity;
        free(header);
    }
}

/* Empties the classes that were used longest ago until at most `bytes` are cached. */
static void shrink_cache(int64_t bytes)
{
    while (usage.cached > bytes) {
        SizeClass *oldest = NULL;
        for (SizeClass *candidate = classes; candidate < classes + MEMORY_CLASS_COUNT;
             candidate++) {
            if (candidate->free && (!oldest || candidate->last_used < oldest->last_used))
                oldest = candidate;
        }
        if (!oldest)
            return;
        empty_class(oldest);
    }
}

static int64_t limit(void)
{
    if (usage.limit == 0)
        usage.limit = platform_memory_size();
    return usage.limit;
}

static Header *allocate_from_system(int size_class, int64_t capacity)
{
    int64_t room = limit() - usage.in_use - capacity;
    if (room < 0)
        return NULL;
    shrink_cache(min_int(room, max_int(CACHE_ALLOWANCE, usage.peak)));
    Header *header = platform_allocate(MEMORY_ALIGNMENT + capacity, MEMORY_ALIGNMENT);
    if (!header) {
        memory_empty_cache();
        header = platform_allocate(MEMORY_ALIGNMENT + capacity, MEMORY_ALIGNMENT);
    }
    if (header) {
        *header = (Header){.capacity = capacity, .size_class = size_class};
        classes[size_class].misses++;
        usage.system_allocations++;
        POISON(block_of(header), (size_t)capacity);
    }
    return header;
}

static void *refuse(int64_t bytes)
{
    fail(WK_ERROR_MEMORY,
         "out of memory: %" PRId64 " bytes were requested, with %" PRId64 " in use and a limit of "
         "%" PRId64 "; use smaller tensors or batches, or release some",
         bytes, usage.in_use, limit());
    return NULL;
}

void *memory_allocate(int64_t bytes)
{
    if (bytes < 0 || bytes > LARGEST_REQUEST ||
        (requests_until_failure >= 0 && requests_until_failure-- == 0))
        return refuse(bytes);
    int64_t capacity;
    int index = memory_size_class(bytes, &capacity);
    SizeClass *size_class = &classes[index];
    Header *header = size_class->free;
    if (header) {
        size_class->free = header->next_free;
        usage.cached -= capacity;
    } else {
        header = allocate_from_system(index, capacity);
        if (!header)
            return refuse(bytes);
    }
    size_class->last_used = usage.system_allocations;
    usage.in_use += capacity;
    usage.peak = max_int(usage.peak, usage.in_use);
    UNPOISON(block_of(header), (size_t)bytes);
    return block_of(header);
}

void *memory_allocate_zeroed(int64_t count, int64_t item_size)
{
    int64_t bytes = saturating_mul(count, item_size);
    void *block = memory_allocate(bytes);
    return block ? memset(block, 0, (size_t)bytes) : NULL;
}

void memory_free(void *block)
{
    if (!block)
        return;
    Header *header = header_of(block);
    SizeClass *size_class = &classes[header->size_class];
    usage.in_use -= header->capacity;
    if ((header->capacity >= HUGE_BLOCK && size_class->misses < 2) || usage.in_use > usage.limit) {
        free(header);
        return;
    }
    POISON(block, (size_t)header->capacity);
    header->next_free = size_class->free;
    size_class->free = header;
    usage.cached += header->capacity;
}

bool memory_grow(void *array, int64_t *capacity, int64_t needed, int64_t item_size)
{
    if (needed <= *capacity)
        return true;
    int64_t larger = max_int(needed, max_int(16, saturating_mul(*capacity, 2)));
    void *items = memory_allocate_zeroed(larger, item_size);
    if (!items)
        return false;
    void *old;
    memcpy(&old, array, sizeof old);
    if (old)
        memcpy(items, old, (size_t)(*capacity * item_size));
    memory_free(old);
    memcpy(array, &items, sizeof items);
    *capacity = larger;
    return true;
}

void memory_set_limit(int64_t bytes)
{
    usage.limit = bytes;
    shrink_cache(max_int(0, limit() - usage.in_use));
}

wk_memory_usage memory_usage(void)
{
    limit();
    return usage;
}

void memory_empty_cache(void)
{
    shrink_cache(0);
}

int64_t memory_fail_after(int64_t count)
{
    int64_t left = requests_until_failure;
    requests_until_failure = count;
    return left;
}
