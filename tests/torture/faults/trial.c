/* Running one trial, and taking stock after it. */
#include "trial.h"

#include <dirent.h>
#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "folder.h"
#include "gpu/protocol.h"

enum { PATIENCE_SECONDS = 30, COMPILING_SECONDS = 600, STACK_BYTES = 1 << 20 };

typedef struct Trial {
    const Job *job;
    const Hazard *hazard;
    int64_t successes;
    Outcome outcome;
} Trial;

void object(const char *format, ...)
{
    plan->is_armed = false;
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    _exit(EXIT_FAILURE);
}

static void require(wk_status status, const char *stage)
{
    if (status != WK_OK)
        object("%s failed without a fault: %s", stage, wk_error_message());
}

static int64_t count_descriptors(void)
{
    DIR *listing = opendir("/proc/self/fd");
    int64_t count = 0;
    while (listing && readdir(listing))
        count++;
    if (!listing || closedir(listing) != 0)
        object("the descriptors cannot be counted");
    return count;
}

/* Returns the limit as it was. */
static struct rlimit lower_limit(int resource, int64_t successes)
{
    struct rlimit usual;
    getrlimit(resource, &usual);
    rlim_t lower = successes + (resource == RLIMIT_FSIZE ? (rlim_t)pow(1.2, (double)successes) : 0);
    if (setrlimit(resource, &(struct rlimit){lower, usual.rlim_max}) != 0)
        object("the limit cannot be lowered to %ju", (uintmax_t)lower);
    return usual;
}

static wk_status run_with_fault(Trial *trial, wk_scope *scope, wk_value *results)
{
    const Hazard *hazard = trial->hazard;
    bool is_real = hazard && !hazard->fault.traits;
    struct rlimit usual = {0};
    if (is_real)
        usual = lower_limit(hazard->resource, trial->successes);
    plan->is_armed = hazard != NULL;
    *scope = wk_scope_begin();
    *results = wk_failed(*scope) ? (wk_value){scope->bits} : wk_value_container(WK_VALUE_LIST);
    wk_status status = wk_failed(*results) ? wk_status_of(*results) : trial->job->run(*results);
    plan->is_armed = false;
    if (is_real)
        setrlimit(hazard->resource, &usual);
    trial->outcome.has_met_fault |= is_real ? status != WK_OK : plan->calls > trial->successes;
    return status;
}

/* Blaming a sound file, say, would be silently wrong. */
static void check_error(const Trial *trial, wk_status status)
{
    const Hazard *hazard = trial->hazard;
    if (!hazard || !trial->outcome.has_met_fault)
        require(status, "the job");
    bool is_of_device = status == WK_ERROR_DEVICE || status == WK_ERROR_DEVICE_LOST;
    bool is_of_memory = status == WK_ERROR_MEMORY || wk_error_number() == ENOMEM;
    bool fits = status == hazard->status ||
                (is_of_memory && hazard->fault.traits & (MEMORY | PROCESSES)) ||
                (is_of_device && trial->job->needs == STAMP_WORKER);
    if (hazard->status == WK_OK || !fits)
        object("the fault gave the wrong error, number %d: %s", (int)status, wk_error_message());
}

static bool attempt(Trial *trial)
{
    wk_scope scope;
    wk_value results;
    wk_status status = run_with_fault(trial, &scope, &results);
    if (status != WK_OK) {
        check_error(trial, status);
        wk_scope_end(scope);
        return false;
    }
    wk_value_info saved = {sizeof saved};
    require(wk_value_describe(wk_save_to_memory(results), &saved), "reading the results");
    trial->outcome.results = hash_bytes(0, saved.data, (size_t)saved.length);
    require(wk_scope_end(scope), "a call that nobody examined");
    return true;
}

/* Only a refusal to delete it, or to look for it, excuses a draft. */
static void check_drafts(int allowed)
{
    static const CallNumber excuses[] = {CALL_unlink, CALL_unlinkat, CALL_opendir, CALL_readdir64};
    for (int i = 0; i < COUNT_OF(excuses); i++) {
        if (plan->has_failed[excuses[i]])
            folder_drafts(true);
    }
    if (folder_drafts(false) > allowed)
        object("a draft was left behind");
}

static void inspect_after_failure(const Job *job, uint64_t files_before)
{
    if (!job->inspect && folder_digest() != files_before)
        object("a job that failed has changed its files");
    if (job->inspect) {
        wk_scope scope = wk_scope_begin();
        job->inspect();
        wk_scope_end(scope);
    }
}

static void *run_on_thread(void *argument)
{
    Trial *trial = argument;
    const Job *job = trial->job;
    become_subject();
    wk_scope prepared = {WK_ABSENT};
    if (job->prepare) {
        prepared = wk_scope_begin();
        require(wk_manual_seed(0), "seeding");
        require(job->prepare(), "preparing");
    }
    uint64_t files_before = folder_digest();
    int drafts_before = folder_drafts(false);
    if (!attempt(trial)) {
        check_drafts(drafts_before);
        inspect_after_failure(job, files_before);
        trial->hazard = NULL;
        attempt(trial);
    }
    check_drafts(0);
    if (job->prepare)
        require(wk_scope_end(prepared), "preparing");
    sigset_t blocked;
    if (pthread_sigmask(SIG_BLOCK, NULL, &blocked) != 0 || !sigisemptyset(&blocked))
        object("signals were left blocked");
    return NULL;
}

/* This process adopts the monitors, as init does, and waits for ever for one that stays. A starter,
 * which leads its session, is wick's to reap. */
static void await_children(void)
{
    for (siginfo_t child; waitid(P_ALL, 0, &child, WEXITED | WNOWAIT) == 0;) {
        if (getsid(child.si_pid) == child.si_pid)
            object("a child process was never reaped");
        waitpid(child.si_pid, NULL, 0);
    }
}

/* With wick's cache empty, each object that is alive is a block of the system's. */
static void take_stock(const Job *job, Outcome *outcome)
{
    if (job->needs != OPENCL_WORKER)
        await_children();
    wk_empty_cache();
    outcome->files = folder_digest();
    outcome->descriptors = count_descriptors();
    outcome->blocks = tally.blocks;
    outcome->threads = tally.threads;
    outcome->mappings = tally.mappings;
    outcome->fork_guards = tally.fork_guards;
}

Outcome trial_outcome(const Job *job, const Hazard *hazard, int64_t successes)
{
    alarm(job->needs == OPENCL_WORKER ? COMPILING_SECONDS : PATIENCE_SECONDS);
    folder_empty();
    plan->fault = hazard ? hazard->fault : (Injection){0};
    plan->fault.successes = successes;
    plan->calls = 0;
    memset(plan->has_failed, 0, sizeof plan->has_failed);

    Trial trial = {job, hazard, successes};
    pthread_attr_t attributes;
    pthread_t thread;
    if (pthread_attr_init(&attributes) || pthread_attr_setstacksize(&attributes, STACK_BYTES) ||
        pthread_create(&thread, &attributes, run_on_thread, &trial) || pthread_join(thread, NULL))
        object("the trial's thread cannot be started");
    pthread_attr_destroy(&attributes);
    take_stock(job, &trial.outcome);
    return trial.outcome;
}

static void check_leak(int64_t count, int64_t expected, const char *things)
{
    if (count > expected)
        object("%s leaked: %" PRId64, things, count - expected);
}

void check_outcome(const Outcome *outcome, const Outcome *expected)
{
    if (outcome->results != expected->results)
        object("the job succeeded with other numbers");
    if (outcome->files != expected->files)
        object("the job succeeded with other files");
    if (outcome->fork_guards != expected->fork_guards)
        object("a fork is no longer guarded once");
    check_leak(outcome->blocks, expected->blocks, "blocks of memory");
    check_leak(outcome->descriptors, expected->descriptors, "descriptors");
    check_leak(outcome->threads, expected->threads, "threads");
    check_leak(outcome->mappings, expected->mappings, "mappings");
}
