/* Runs each target in a process of its own, and keeps the input that ends one:
 *
 *     parsers [--seed N] [--long] [--only TARGET [--input FILE]] */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "api/library.h"
#include "base/object.h"
#include "explore.h"
#include "support/scratch.h"

enum { MOST_SEEDS = 32, MEMORY_LIMIT = 100 * 1000 * 1000, SECONDS_FOR_INPUT = 20 };

static const Target *const targets[] = {&pickle_target,  &checkpoint_target, &safetensors_target,
                                        &npy_target,     &any_target,        &idx_target,
                                        &trainer_target, &einsum_target,     &device_target,
                                        &reply_target,   &cache_target};

/* In memory that the processes share. */
typedef struct Progress {
    int64_t tried, accepted;
    int64_t size; /* of the input that is being tried */
    uint8_t input[MOST_INPUT_BYTES];
} Progress;

typedef struct Options {
    uint32_t seed;
    bool is_long;
    const char *only;
    Bytes input;
} Options;

static Progress *progress;
static const Target *target;
static Bytes seeds[MOST_SEEDS];
static int seed_count;

void give_up(const char *condition, const char *file, int line)
{
    fprintf(stderr, "%s:%d: %s is false; the last error was: %s\n", file, line, condition,
            wk_error_message());
    _exit(EXIT_FAILURE);
}

bool is_accepted(wk_status status)
{
    require(status != WK_ERROR_MEMORY);
    require(status == WK_OK || strstr(wk_error_message(), ": "));
    return status == WK_OK;
}

Bytes take_bytes(Bytes *input, int64_t size)
{
    Bytes front = {input->data, min_int(size, input->size)};
    *input = (Bytes){input->data + front.size, input->size - front.size};
    return front;
}

uint64_t take_number(Bytes *input, int size)
{
    uint64_t number = 0;
    Bytes front = take_bytes(input, size);
    memcpy(&number, front.data, (size_t)front.size);
    return number;
}

void add_seed(const void *data, int64_t size)
{
    uint8_t *copy = malloc((size_t)size + 1);
    require(copy && seed_count < MOST_SEEDS && size <= MOST_INPUT_BYTES);
    seeds[seed_count++] = (Bytes){memcpy(copy, data, (size_t)size), size};
}

/* The linker calls this for fsync, since waiting for the disk would take most of the time. */
int __wrap_fsync(int descriptor);
int __wrap_fsync(int descriptor UNUSED)
{
    return 0;
}

static int64_t count_objects(void)
{
    Call call;
    library_enter(&call, "count");
    int64_t count = object_count();
    call_end(&call);
    return count;
}

void try_input(Bytes input)
{
    memcpy(progress->input, input.data, (size_t)input.size);
    progress->size = input.size;
    progress->tried++;
    alarm(SECONDS_FOR_INPUT);
    int64_t objects = count_objects();
    wk_scope scope = wk_scope_begin();
    progress->accepted += target->run(input);
    require(wk_scope_end(scope) == WK_OK);
    require(count_objects() == objects);
}

static void run_target(const Options *options)
{
    require(wk_set_memory_limit(MEMORY_LIMIT) == WK_OK);
    wk_scope scope = wk_scope_begin();
    target->make_seeds();
    require(wk_scope_end(scope) == WK_OK);
    for (int i = 0; i < seed_count; i++) {
        try_input(seeds[i]);
        require(progress->accepted == progress->tried);
    }
    if (options->input.data)
        try_input(options->input);
    else
        explore(&(Search){seeds, seed_count, options->seed,
                          options->is_long ? 0 : target->short_runs,
                          options->is_long ? target->long_seconds : 0});
}

static bool is_clean(const Options *options, const char *program)
{
    *progress = (Progress){0};
    enter_empty_folder();
    fflush(stdout);
    pid_t child = fork();
    if (child == 0) {
        run_target(options);
        exit(EXIT_SUCCESS); /* which looks for leaks */
    }
    int status = 0;
    require(child > 0 && waitpid(child, &status, 0) == child);
    printf("%s: %" PRId64 " inputs, of which %" PRId64 " were accepted\n", target->name,
           progress->tried, progress->accepted);
    if (status == 0)
        return true;
    char path[] = "/tmp/wick-input-XXXXXX";
    int file = mkstemp(path);
    require(write(file, progress->input, (size_t)progress->size) == progress->size);
    close(file);
    printf("FAILED%s; to repeat it: %s --only %s --input %s\n",
           WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM ? " by taking too long" : "", program,
           target->name, path);
    return false;
}

static Bytes input_from(const char *path)
{
    static uint8_t input[MOST_INPUT_BYTES];
    int64_t size;
    const char *contents = read_file(path, &size);
    require(size <= MOST_INPUT_BYTES);
    return (Bytes){memcpy(input, contents, (size_t)size), size};
}

static Options read_options(int argc, char **argv)
{
    static const struct option known[] = {{"seed", required_argument, NULL, 's'},
                                          {"long", no_argument, NULL, 'l'},
                                          {"only", required_argument, NULL, 'o'},
                                          {"input", required_argument, NULL, 'i'},
                                          {0}};
    Options options = {.seed = 1};
    for (int letter; (letter = getopt_long(argc, argv, "", known, NULL)) != -1;) {
        if (letter == 's')
            options.seed = (uint32_t)strtoul(optarg, NULL, 10);
        else if (letter == 'l')
            options.is_long = true;
        else if (letter == 'o')
            options.only = optarg;
        else if (letter == 'i')
            options.input = input_from(optarg);
        else
            exit(EXIT_FAILURE);
    }
    return options;
}

int main(int argc, char **argv)
{
    Options options = read_options(argc, argv);
    progress = mmap(NULL, sizeof *progress, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANON, -1, 0);
    require(progress != MAP_FAILED);
    int64_t total = 0, failures = 0;
    for (int i = 0; i < COUNT_OF(targets); i++) {
        target = targets[i];
        if (options.only && strcmp(options.only, target->name) != 0)
            continue;
        failures += !is_clean(&options, argv[0]);
        total += progress->tried;
    }
    printf("%" PRId64 " inputs to parsers\n", total);
    return failures > 0 || total == 0;
}
