/* Starting a round's callers, and counting what they leave. */
#include "round.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "cpu/isa.h"
#include "journal.h"
#include "pool.h"
#include "seams.h"

enum { STACK_BYTES = 256 << 10, CALLERS = 3, FORKS = 8, MEBIBYTE = 1 << 20 };

typedef struct Caller {
    RoundKind kind;
    uint64_t seed;
    int64_t round;
    int number;
    pthread_t thread;
} Caller;

static struct {
    char bytes[1 << 14];
    size_t length;
} npz;

static pthread_barrier_t barrier;

/* wick's tables of handles and storages never shrink, so they are grown before bytes are counted.
 */
static void grow_tables(void)
{
    wk_scope scope = wk_scope_begin();
    for (int i = 0; i < 1 << 15; i++)
        wk_real(0);
    wk_scope_end(scope);
    wk_empty_cache();
}

bool rounds_prepare(void)
{
    FILE *file = fopen(SAMPLE_NPZ, "rb");
    if (!file) {
        perror(SAMPLE_NPZ);
        return false;
    }
    npz.length = fread(npz.bytes, 1, sizeof npz.bytes, file);
    fclose(file);
    grow_tables();
    wk_release(wk_default_generator());
    wk_distributed_is_available();
    return true;
}

static void write_file(const char *path, const void *bytes, size_t length)
{
    FILE *file = fopen(path, "wb");
    if (!file || fwrite(bytes, 1, length, file) != length || fclose(file) != 0)
        found_fault("the test cannot write %s", path);
}

/* wick reads these two formats, and does not write them. */
static void write_samples(void)
{
    static const char idx[] = {0, 0, 8, 1, 0, 0, 0, 3, 7, 8, 9};
    write_file("a.idx", idx, sizeof idx);
    write_file("a.npz", npz.bytes, npz.length);
}

static void fork_and_call(void)
{
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        journal_begin(CALLERS);
        call_many(150);
        _exit(EXIT_SUCCESS);
    }
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) != child || status != 0)
        found_fault("a forked child, which is thread %d below, has failed", CALLERS);
}

/* The SIGABRT that ends a stuck round shows the stack of the thread that gets it. */
static void accept_abort(bool accepts)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGABRT);
    pthread_sigmask(accepts ? SIG_UNBLOCK : SIG_BLOCK, &signals, NULL);
}

/* While a thread starts or ends, it holds locks of the sanitizers that a fork would not release. */
static void *run_caller(void *argument)
{
    const Caller *caller = argument;
    caller_begin(caller->seed);
    pool_join(caller->kind == ROUND_APART ? caller->number : 0);
    pthread_barrier_wait(&barrier);
    if (caller->kind == ROUND_DEEP) {
        call_on_deep_object(caller->round);
    } else if (caller->kind == ROUND_FORK && caller->number == 0) {
        for (int i = 0; i < FORKS; i++) {
            call_many(20);
            fork_and_call();
        }
    } else {
        for (int i = 0; caller->round == 0 && i < function_count; i++)
            call_function(&functions[i]);
        call_many(caller->kind == ROUND_ALONE ? 10000 : 2000);
    }
    accept_abort(false);
    pthread_barrier_wait(&barrier);
    return NULL;
}

static void start_pool(void)
{
    wk_release(wk_zeros((const int64_t[]){1 << 18}, 1, NULL));
    usleep(2000);
}

static void run_callers(RoundKind kind, int64_t round)
{
    Caller callers[CALLERS];
    int count = setting.is_alone ? 1 : CALLERS;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_barrier_init(&barrier, NULL, count);
    for (int i = 0; i < count; i++) {
        callers[i] = (Caller){kind, random_bits(), round, i};
        if (pthread_create(&callers[i].thread, &attributes, run_caller, &callers[i]) != 0)
            found_fault("the test cannot start a thread");
    }
    accept_abort(false);
    for (int i = 0; i < count; i++)
        pthread_join(callers[i].thread, NULL);
    pthread_attr_destroy(&attributes);
}

static int first_free_descriptor(void)
{
    int descriptor = dup(STDOUT_FILENO);
    close(descriptor);
    return descriptor;
}

/* A round favours the functions of two headers, so that their objects meet each other often. */
static void choose_setting(RoundKind kind)
{
    setting = (Setting){.is_alone = kind <= ROUND_DEEP,
                        .has_files = kind != ROUND_FORK, /* they use malloc, as above */
                        .is_gentle = kind == ROUND_DEEP,
                        .threads = kind > ROUND_DEEP && one_in(2) ? 3 : 1,
                        .favourites = {(Theme)below(THEME_ANY), (Theme)below(THEME_ANY)}};
    setting.memory_limit = memory_usage().in_use + (kind == ROUND_DEEP ? 256 : 2) * MEBIBYTE;
    if (wk_set_memory_limit(setting.memory_limit) || wk_set_num_threads(setting.threads) ||
        wk_set_host(&caller_host) || wk_manual_seed((int64_t)random_bits()))
        found_fault("%s", wk_error_message());
}

void round_run(RoundKind kind, uint64_t seed, int64_t number)
{
    random_seed(seed << 32 ^ (uint64_t)number << 8 ^ kind);
    choose_setting(kind);
    do
        current_isa = (Isa)below(ISA_COUNT);
    while (!isa_is_available(current_isa));
    write_samples();
    if (setting.threads > 1)
        start_pool();
    if (kind == ROUND_SHARED)
        allow_races_on_elements();
    int64_t objects = object_count(), bytes = memory_usage().in_use;
    int descriptor = first_free_descriptor();

    run_callers(kind, number);
    pool_clear();

    if (object_count() != objects || memory_usage().in_use != bytes || contexts_alive() != 0)
        found_fault("%" PRId64 " objects, %" PRId64 " bytes and %" PRId64 " contexts are left",
                    object_count() - objects, memory_usage().in_use - bytes, contexts_alive());
    if (first_free_descriptor() != descriptor)
        found_fault("a file is left open");
}
