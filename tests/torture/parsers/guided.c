/* The search that coverage guides, by libFuzzer. */
#include <stdio.h>
#include <sys/stat.h>

#include "explore.h"
#include "support/scratch.h"

int LLVMFuzzerRunDriver(int *argc, char ***argv, int (*run)(const uint8_t *data, size_t size));

static int run(const uint8_t *data, size_t size)
{
    try_input((Bytes){data, (int64_t)size});
    return 0;
}

void explore(const Search *search)
{
    require(mkdir("corpus", 0700) == 0);
    for (int i = 0; i < search->seed_count; i++) {
        char path[32];
        snprintf(path, sizeof path, "corpus/%d", i);
        write_file(path, search->seeds[i].data, search->seeds[i].size);
    }
    char seed[32], length[32], budget[48];
    snprintf(seed, sizeof seed, "-seed=%" PRIu32, search->random_seed | !search->random_seed);
    snprintf(length, sizeof length, "-max_len=%d", MOST_INPUT_BYTES);
    snprintf(budget, sizeof budget, "-%s=%" PRId64, search->runs ? "runs" : "max_total_time",
             search->runs + search->seconds);

    /* try_input has its own alarm, and its own check for leaks. */
    char *arguments[] = {
        "fuzzer",       seed,        length,           budget,   "-timeout=0", "-detect_leaks=0",
        "-verbosity=0", "-reload=0", "-print_funcs=0", "corpus", NULL};
    LLVMFuzzerRunDriver(&(int){COUNT_OF(arguments) - 1}, &(char **){arguments}, run);
}
