/* The search that needs no special build: a few random changes to a seed, again and again. */
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "explore.h"

typedef struct Mutant {
    uint8_t data[MOST_INPUT_BYTES];
    int64_t size;
} Mutant;

static unsigned short random_state[3];

static int64_t below(int64_t bound)
{
    return nrand48(random_state) % bound;
}

/* Replaces `removed` bytes at `at` by `added`, as far as there is room. */
static void splice(Mutant *mutant, int64_t at, int64_t removed, Bytes added)
{
    int64_t tail = max_int(mutant->size - at - removed, 0);
    added.size = min_int(added.size, MOST_INPUT_BYTES - at - tail);
    memmove(mutant->data + at + added.size, mutant->data + mutant->size - tail, (size_t)tail);
    memcpy(mutant->data + at, added.data, (size_t)added.size);
    mutant->size = at + added.size + tail;
}

static void mutate(Mutant *mutant, Bytes other)
{
    static const int64_t edges[] = {0, 1, -1, 127, 128, INT32_MAX, INT32_MIN, INT64_MAX, INT64_MIN};
    int64_t at = below(mutant->size + 1), width = INT64_C(1) << below(4);
    uint8_t byte = (uint8_t)below(256);
    take_bytes(&other, below(other.size + 1));
    Bytes piece = take_bytes(&other, 1 + below(4 * width));
    switch (below(6)) {
    case 0:
        splice(mutant, at, 1, (Bytes){&byte, 1});
        break;
    case 1:
        byte = (uint8_t)(at < mutant->size ? mutant->data[at] + below(5) - 2 : 0);
        splice(mutant, at, 1, (Bytes){&byte, 1});
        break;
    case 2:
        splice(mutant, at, width, (Bytes){(const uint8_t *)&edges[below(COUNT_OF(edges))], width});
        break;
    case 3:
        splice(mutant, at, piece.size, piece);
        break;
    case 4:
        splice(mutant, at, 0, piece);
        break;
    default:
        splice(mutant, at, width, (Bytes){&byte, 0});
    }
}

void explore(const Search *search)
{
    static Mutant mutant;
    memcpy(&random_state[1], &search->random_seed, sizeof search->random_seed);
    time_t end = time(NULL) + search->seconds;
    for (int64_t run = 0; run < search->runs || time(NULL) < end; run++) {
        splice(&mutant, 0, mutant.size, search->seeds[below(search->seed_count)]);
        for (int64_t changes = INT64_C(1) << below(3); changes > 0; changes--)
            mutate(&mutant, search->seeds[below(search->seed_count)]);
        try_input((Bytes){mutant.data, mutant.size});
    }
}
