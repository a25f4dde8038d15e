/* torture_calls [--seed N] [--long] [--keep-going] [--table] [--round KIND NUMBER]
 *
 * Runs each round in a child, which it ends if that stops making progress. What it runs depends on
 * how it was built: see `plans`. --table lists how often each function was called and succeeded. */
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "journal.h"
#include "round.h"

/* A call that neither returns nor polls the interrupt hook for so long is a fault. The first is
 * processor time, in which sanitized code does a tenth of a second of real work; the second is for
 * deadlocks. */
enum { BUSY_SECONDS = 5, IDLE_SECONDS = 120, TICKS_PER_SECOND = 10 };

static const char *const kind_names[ROUND_KINDS] = {"alone", "deep", "apart", "shared", "fork"};

typedef struct Plan {
    int64_t rounds[ROUND_KINDS];
    bool is_thorough; /* every function must succeed at least once */
} Plan;

/* The short form and the long one. TSan cannot follow a fork that has threads. */
#if defined(HAS_TSAN)
#define WHAT "API calls from several threads under TSan"
static const Plan plans[] = {{{0, 0, 1, 3}}, {{0, 0, 10, 30}}};
#elif defined(HAS_ASAN)
#define WHAT "API calls under ASan"
static const Plan plans[] = {{{30, 6, 2, 4, 2}}, {{1000, 6, 5, 30, 10}, true}};
#else
#define WHAT "API calls without sanitizers"
static const Plan plans[] = {{{30, 6, 2, 4, 2}}, {{100, 6, 5, 30, 30}}};
#endif

typedef struct Request {
    const char *program;
    uint64_t seed;
    bool is_long, keeps_going, wants_table;
    int kind; /* of the one round to run, or ROUND_KINDS */
    int64_t number;
} Request;

const char *__asan_default_options(void);
const char *__ubsan_default_options(void);
const char *__tsan_default_options(void);
#define SETTINGS __attribute__((visibility("default"))) const char *

/* They show where a round was when it got SIGABRT. */
SETTINGS __asan_default_options(void)
{
    return "handle_abort=1:quarantine_size_mb=16:malloc_context_size=8";
}

SETTINGS __ubsan_default_options(void)
{
    return "print_stacktrace=1";
}

SETTINGS __tsan_default_options(void)
{
    return "halt_on_error=1:handle_abort=1:atexit_sleep_ms=0";
}

static double processor_seconds(pid_t process)
{
    clockid_t clock;
    struct timespec time = {0};
    if (clock_getcpuclockid(process, &clock) == 0)
        clock_gettime(clock, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* Returns whether it ended well. SIGCHLD is blocked. */
static bool supervise(pid_t child, const sigset_t *ended)
{
    int status = 0, idle_ticks = 0, signal = SIGABRT;
    int64_t activity = -1;
    double since = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        sigtimedwait(ended, NULL, &(struct timespec){.tv_nsec = 1000000000 / TICKS_PER_SECOND});
        double now = processor_seconds(child);
        bool is_stuck =
            now - since > BUSY_SECONDS || ++idle_ticks > IDLE_SECONDS * TICKS_PER_SECOND;
        if (activity == journal_activity() && !is_stuck)
            continue;
        if (activity == journal_activity()) {
            printf("FAULT: a call neither returns nor polls the interrupt hook\n");
            fflush(stdout);
            kill(child, signal);
            signal = SIGKILL;
        }
        activity = journal_activity();
        since = now;
        idle_ticks = 0;
    }
    return status == 0;
}

static int remove_entry(const char *path, const struct stat *facts UNUSED, int type UNUSED,
                        struct FTW *walk UNUSED)
{
    return remove(path);
}

/* LeakSanitizer, which sees what the system's libraries allocate, is too slow for every round. */
static bool run_round(const Request *request, RoundKind kind, int64_t number)
{
    char folder[] = "/tmp/wick-calls-XXXXXX";
    sigset_t ended;
    sigemptyset(&ended);
    sigaddset(&ended, SIGCHLD);
    sigprocmask(SIG_BLOCK, &ended, NULL);
    journal_clear();
    fflush(stdout);
    pid_t child = mkdtemp(folder) ? fork() : -1;
    if (child == 0) {
        if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || chdir(folder) != 0)
            found_fault("the test cannot enter %s", folder);
        round_run(kind, request->seed, number);
        (number % 16 == 0 ? exit : _exit)(EXIT_SUCCESS);
    }
    if (child < 0)
        perror(folder);
    bool is_clean = child > 0 && supervise(child, &ended);
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    if (!is_clean) {
        journal_print();
        printf("To repeat it: %s --seed %" PRIu64 " --round %s %" PRId64 "\n", request->program,
               request->seed, kind_names[kind], number);
    }
    return is_clean;
}

static bool has_each_succeeded(void)
{
    bool has_each = true;
    for (int i = 0; i < function_count; i++) {
        if (journal_tally(i)->successes == 0) {
            printf("FAULT: wk_%s has never succeeded; give it a sample\n", functions[i].name);
            has_each = false;
        }
    }
    return has_each;
}

static void print_totals(const Request *request)
{
    int64_t calls = 0, successes = 0;
    for (int i = 0; i < function_count; i++) {
        const Tally *tally = journal_tally(i);
        calls += tally->calls;
        successes += tally->successes;
        if (request->wants_table)
            printf("%-48s %9" PRId64 " %9" PRId64 "\n", functions[i].name, tally->calls,
                   tally->successes);
    }
    printf("%d functions; %" PRId64 " calls succeeded\n", function_count, successes);
    printf("%" PRId64 " " WHAT "\n", calls);
}

static bool read_request(Request *request, int count, char **words)
{
    *request = (Request){.program = words[0], .seed = 1, .kind = ROUND_KINDS};
    for (int i = 1; i < count; i++) {
        if (strcmp(words[i], "--seed") == 0 && i + 1 < count) {
            request->seed = strtoull(words[++i], NULL, 10);
        } else if (strcmp(words[i], "--round") == 0 && i + 2 < count) {
            for (request->kind = 0; strcmp(kind_names[request->kind], words[i + 1]) != 0;) {
                if (++request->kind == ROUND_KINDS)
                    return false;
            }
            request->number = strtoll(words[i += 2], NULL, 10);
        } else if (strcmp(words[i], "--long") == 0) {
            request->is_long = true;
        } else if (strcmp(words[i], "--keep-going") == 0) {
            request->keeps_going = true;
        } else if (strcmp(words[i], "--table") == 0) {
            request->wants_table = true;
        } else {
            return false;
        }
    }
    return true;
}

static bool run_plan(const Request *request, const Plan *plan)
{
    bool is_clean = true;
    for (int kind = 0; kind < ROUND_KINDS; kind++) {
        for (int64_t number = 0; number < plan->rounds[kind]; number++) {
            is_clean &= run_round(request, (RoundKind)kind, number);
            if (!is_clean && !request->keeps_going)
                return false;
        }
    }
    return (!plan->is_thorough || has_each_succeeded()) && is_clean;
}

int main(int count, char **words)
{
    Request request;
    if (!read_request(&request, count, words)) {
        fprintf(stderr,
                "usage: %s [--seed N] [--long] [--keep-going] [--table] "
                "[--round alone|deep|apart|shared|fork NUMBER]\n",
                words[0]);
        return EXIT_FAILURE;
    }
    if (!journal_open() || !rounds_prepare())
        return EXIT_FAILURE;
    const Plan *plan = &plans[request.is_long];
    bool is_clean = request.kind < ROUND_KINDS
                        ? run_round(&request, (RoundKind)request.kind, request.number)
                        : run_plan(&request, plan);
    print_totals(&request);
    return is_clean ? EXIT_SUCCESS : EXIT_FAILURE;
}
