/* Fails the first call of a kind, then the second, and so on through each job.
 *
 *     torture_faults [--seed N] [--long] [--job NAME] [--hazard NAME] [--after N]
 *
 * The short form takes a sample of the calls, which the seed chooses. */
#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "folder.h"
#include "trial.h"

/* How many of a job's calls the short form fails for each hazard, and if they involve a worker. */
enum { SAMPLE = 24, WORKER_SAMPLE = 4, WORKER_LIMIT_STRIDE = 16 };

static const Hazard hazards[] = {
    {"memory", WK_ERROR_MEMORY, {MEMORY}},
    {"lasting-memory", WK_ERROR_MEMORY, {MEMORY, .lasts = true}},
    {"file", WK_ERROR_FILE, {FILES}},
    {"lasting-file", WK_ERROR_FILE, {FILES, .lasts = true}},
    {"thread", WK_OK, {THREADS}},
    {"lasting-thread", WK_OK, {THREADS, .lasts = true}},
    {"process", WK_ERROR_DEVICE, {PROCESSES}},
    {"lasting-process", WK_ERROR_DEVICE, {PROCESSES, .lasts = true}},
    {"signal", WK_OK, {WAITS, EINTR}},
    {"short-transfer", WK_OK, {TRANSFERS, SHORT_TRANSFER, .lasts = true}},
    {"full-disk", WK_ERROR_FILE, {NEEDS_SPACE, ENOSPC, .lasts = true}},
    {"size-limit", WK_ERROR_FILE, .resource = RLIMIT_FSIZE},
    {"descriptor-limit", WK_ERROR_FILE, .resource = RLIMIT_NOFILE},
    {"worker-memory", WK_ERROR_MEMORY, {MEMORY, .is_in_worker = true}},
    {"worker-lasting-memory", WK_ERROR_MEMORY, {MEMORY, .lasts = true, .is_in_worker = true}},
    {"worker-file", WK_OK, {FILES, .is_in_worker = true}},
    {"worker-lasting-file", WK_OK, {FILES, .lasts = true, .is_in_worker = true}},
    {"worker-process", WK_ERROR_DEVICE, {PROCESSES, .is_in_worker = true}},
    {"worker-lasting-process", WK_ERROR_DEVICE, {PROCESSES, .lasts = true, .is_in_worker = true}},
    {"worker-signal", WK_OK, {WAITS, EINTR, .is_in_worker = true}},
    {"worker-full-disk", WK_OK, {NEEDS_SPACE, ENOSPC, .lasts = true, .is_in_worker = true}}};

static struct {
    const char *program, *job, *hazard;
    int64_t seed, after;
    bool is_long;
} options = {.after = -1};

static char root[] = "/dev/shm/wick-faults-XXXXXX";

/* What children report. */
static struct {
    Outcome outcome;
    int64_t faults;
} * report;

/* Tracing each allocation would take most of the time. The trials count what leaks. */
__attribute__((visibility("default"))) const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
    return "malloc_context_size=0:quarantine_size_mb=16:detect_leaks=0";
}

/* Returns 0 in the child, which adopts the orphans of its own. */
static pid_t start_child(void)
{
    pid_t child = fork();
    if (child < 0 || (child == 0 && prctl(PR_SET_CHILD_SUBREAPER, 1) != 0))
        object("a child cannot be started");
    return child;
}

static bool has_succeeded(pid_t child)
{
    int status = -1;
    if (waitpid(child, &status, 0) == child && WIFSIGNALED(status))
        fprintf(stderr, "the host was killed: %s\n", strsignal(WTERMSIG(status)));
    return status == 0;
}

static Outcome run_trial(const Job *job, const Hazard *hazard, int64_t successes)
{
    if (job->needs != NEW_PROCESS && job->needs != STAMP_WORKER)
        return trial_outcome(job, hazard, successes);
    pid_t child = start_child();
    if (child == 0) {
        report->outcome = trial_outcome(job, hazard, successes);
        _exit(EXIT_SUCCESS);
    }
    if (!has_succeeded(child))
        _exit(EXIT_FAILURE);
    return report->outcome;
}

static void set_in_root(const char *variable, const char *name)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", root, name);
    setenv(variable, path, true);
}

/* A first trial, whose fault never comes, counts the calls. */
static int64_t choose_stride(const Job *job, const Hazard *hazard)
{
    if (options.is_long)
        return 1;
    if (!hazard->fault.traits)
        return has_worker(job) ? WORKER_LIMIT_STRIDE : 1;
    run_trial(job, hazard, INT64_MAX);
    return plan->calls / (has_worker(job) ? WORKER_SAMPLE : SAMPLE) + 1;
}

/* The first run of a process also sets wick up, so the second says what to expect. */
static void sweep(const Job *job, const Hazard *hazard)
{
    bool is_stamp = job->needs == STAMP_WORKER;
    setenv("WICK_WORKER", is_stamp ? STAMP_WORKER_PATH : WORKER_PATH, true);
    set_in_root("WICK_CACHE_DIR", is_stamp ? "trial/" VARYING_FOLDER : "kernels");
    run_trial(job, NULL, 0);
    Outcome expected = run_trial(job, NULL, 0);

    bool is_chosen = options.after >= 0;
    int64_t stride = choose_stride(job, hazard);
    for (int64_t after = is_chosen ? options.after : options.seed % stride;; after += stride) {
        Outcome outcome = run_trial(job, hazard, after);
        if (job->needs == OPENCL_WORKER && outcome.blocks > expected.blocks) {
            /* A session keeps a record for as many buffers as it ever had. A leak would go on. */
            expected.blocks = outcome.blocks;
            outcome = run_trial(job, hazard, after);
        }
        check_outcome(&outcome, &expected);
        report->faults += outcome.has_met_fault;
        if (!outcome.has_met_fault || is_chosen)
            return;
    }
}

/* Starting a real driver is slow, and its job has no other calls than the stamp worker's has. */
static bool applies(const Job *job, const Hazard *hazard)
{
    return (!options.job || strcmp(options.job, job->name) == 0) &&
           (!options.hazard || strcmp(options.hazard, hazard->name) == 0) &&
           (job->needs == STAMP_WORKER || !hazard->fault.is_in_worker) &&
           (job->needs != OPENCL_WORKER || hazard->fault.traits == MEMORY);
}

static bool is_clean(const Job *job, const Hazard *hazard)
{
    pid_t child = start_child();
    if (child == 0) {
        sweep(job, hazard);
        _exit(EXIT_SUCCESS);
    }
    if (has_succeeded(child))
        return true;
    plan->is_armed = false;
    bool is_known = plan->calls > plan->fault.successes;
    fprintf(stderr, "  after a failure of %s: %s --job %s --hazard %s --after %" PRId64 "\n",
            is_known ? call_names[plan->first_failure] : "nothing", options.program, job->name,
            hazard->name, plan->fault.successes);
    return false;
}

static bool are_all_clean(void)
{
    const Job *const lists[] = {file_jobs, training_jobs, trainer_jobs, process_jobs};
    bool are_clean = true;
    for (int i = 0; i < COUNT_OF(lists); i++) {
        for (const Job *job = lists[i]; job->name; job++) {
            for (const Hazard *hazard = hazards; hazard < hazards + COUNT_OF(hazards); hazard++)
                are_clean &= !applies(job, hazard) || is_clean(job, hazard);
        }
    }
    return are_clean;
}

static bool has_every_call_failed(void)
{
    bool has_all = true;
    for (CallNumber call = 0; call < CALL_COUNT; call++) {
        if (!plan->has_ever_failed[call] && call != CALL_munmap) {
            fprintf(stderr, "no job has met a failure of %s\n", call_names[call]);
            has_all = false;
        }
    }
    return has_all;
}

static void read_options(int argc, char **argv)
{
    static const struct option known[] = {
        {"seed", required_argument, NULL, 's'},  {"long", no_argument, NULL, 'l'},
        {"job", required_argument, NULL, 'j'},   {"hazard", required_argument, NULL, 'h'},
        {"after", required_argument, NULL, 'a'}, {0}};
    options.program = argv[0];
    for (int letter; (letter = getopt_long(argc, argv, "", known, NULL)) != -1;) {
        if (letter == 's')
            options.seed = llabs(strtoll(optarg, NULL, 10));
        else if (letter == 'l')
            options.is_long = true;
        else if (letter == 'j')
            options.job = optarg;
        else if (letter == 'h')
            options.hazard = optarg;
        else if (letter == 'a')
            options.after = strtoll(optarg, NULL, 10);
        else
            exit(EXIT_FAILURE);
    }
}

int main(int argc, char **argv)
{
    read_options(argc, argv);
    report = mmap(NULL, sizeof *report, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (report == MAP_FAILED || !mkdtemp(root) || chdir(root) != 0 || mkdir("trial", 0700) != 0 ||
        chdir("trial") != 0) {
        perror(root);
        return EXIT_FAILURE;
    }
    set_in_root(PLAN_VARIABLE, "plan");
    plan_open(false);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){256, 256}); /* a worker may close every one */
    unsetenv("WICK_NUM_THREADS");
    setenv("ASAN_OPTIONS", __asan_default_options(), true); /* for the real worker */

    bool is_whole = options.is_long && !options.job && !options.hazard && options.after < 0;
    bool is_sound = are_all_clean() && (!is_whole || has_every_call_failed());
    if (chdir(root) == 0)
        folder_empty();
    rmdir(root);
    printf("%" PRId64 " injected faults\n", report->faults);
    return is_sound && report->faults > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
