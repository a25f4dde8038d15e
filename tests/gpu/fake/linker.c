/* A collective leaves its input in a file at once, and takes in the result only at the next merge,
 * which is as late as a real link may. Like one, it matches collectives by their order alone. */
#include "linker.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <wick/tensor.h>

enum { MOST_QUEUED = 64, MOST_BYTES = 1 << 16 };

typedef union Values {
    float singles[MOST_BYTES / sizeof(float)];
    double doubles[MOST_BYTES / sizeof(double)];
} Values;

static const Driver *real;
static bool is_idle;
static Invitation joined;
static int own_rank, rank_count, begun, merged;
static struct {
    void *buffer;
    Collective collective;
} queue[MOST_QUEUED];

static const char *path_of(int number, int rank)
{
    static char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s-%d-%d", getenv("FAKE_LINK"), joined.bytes, number, rank);
    return path;
}

static bool prepare(Invitation *invitation)
{
    if (invitation)
        snprintf(invitation->bytes, sizeof invitation->bytes, "%d", (int)getpid());
    return true;
}

static bool join(const Invitation *invitation, int rank, int size)
{
    joined = *invitation;
    own_rank = rank;
    rank_count = size;
    return true;
}

static bool collect(void *buffer, const Collective *collective)
{
    static Values values;
    int64_t bytes = collective->count * collective->element_size;
    if (bytes > MOST_BYTES || begun - merged == MOST_QUEUED)
        return complain("the fake link is too small");
    queue[begun % MOST_QUEUED].buffer = buffer;
    queue[begun % MOST_QUEUED].collective = *collective;
    FILE *file = fopen(path_of(begun++, own_rank), "wb");
    return file &&
           real->read(buffer, collective->offset * collective->element_size, &values, bytes) &&
           fwrite(&values, (size_t)bytes, 1, file) == 1 && fclose(file) == 0;
}

static void await_input(int number, int rank, Values *values, int64_t bytes)
{
    for (bool is_whole = false; !is_whole; usleep(1000)) {
        FILE *file = fopen(path_of(number, rank), "rb");
        is_whole = file && fread(values, (size_t)bytes, 1, file) == 1;
        if (file)
            fclose(file);
    }
}

/* Sums and averages are of float32 or float64. */
static bool complete(int number)
{
    static Values result, input;
    const Collective *collective = &queue[number % MOST_QUEUED].collective;
    int64_t bytes = collective->count * collective->element_size;
    double scale = collective->kind == COLLECTIVE_AVERAGE ? 1.0 / rank_count : 1;
    memset(&result, 0, sizeof result);
    if (collective->kind == COLLECTIVE_BROADCAST)
        await_input(number, collective->source, &result, bytes);
    for (int rank = 0; rank < rank_count && collective->kind != COLLECTIVE_BROADCAST; rank++) {
        await_input(number, rank, &input, bytes);
        for (int64_t i = 0; i < collective->count; i++) {
            if (collective->dtype == WK_FLOAT32)
                result.singles[i] += (float)scale * input.singles[i];
            else
                result.doubles[i] += scale * input.doubles[i];
        }
    }
    return real->write(queue[number % MOST_QUEUED].buffer,
                       collective->offset * collective->element_size, &result, bytes);
}

static bool merge(void)
{
    for (; merged < begun; merged++) {
        if (!is_idle && !complete(merged))
            return false;
    }
    return true;
}

const Linker *fake_linker(const Driver *driver, bool does_nothing)
{
    static const Linker linker = {prepare, join, collect, merge};
    real = driver;
    is_idle = does_nothing;
    return &linker;
}
