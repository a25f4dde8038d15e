/* Jobs: pieces of a user's program, written against the public API. Each trial of one runs on a
 * new thread, in an empty folder. */
#ifndef WICK_TESTS_FAULTS_JOBS_H
#define WICK_TESTS_FAULTS_JOBS_H

#include <wick/wick.h>

#include "base/common.h"

typedef struct Job {
    const char *name;

    /* Makes the files and objects that the job starts from, while nothing fails. May be NULL. */
    wk_status (*prepare)(void);

    /* Appends what it has computed to `results`. After a failure it is called again, with whatever
     * that has left of the prepared files and objects. */
    wk_status (*run)(wk_value results);

    /* Checks the folder after a failure. If it is NULL, nothing there may have changed. */
    void (*inspect)(void);

    enum {
        ANY_PROCESS,
        NEW_PROCESS,  /* for what wick does once; no process may be left afterwards */
        STAMP_WORKER, /* the same, with the worker of worker.c */
        OPENCL_WORKER /* which lasts from one trial to the next */
    } needs;
} Job;

static inline bool has_worker(const Job *job)
{
    return job->needs == STAMP_WORKER || job->needs == OPENCL_WORKER;
}

/* Each list ends with a job that has no name. */
extern const Job training_jobs[], trainer_jobs[], file_jobs[], process_jobs[];

/* What is in this subfolder differs between runs, so it is only searched for drafts. */
#define VARYING_FOLDER "varying"

#define TRY(call)               \
    do {                        \
        wk_status tried = call; \
        if (tried != WK_OK)     \
            return tried;       \
    } while (0)

/* A literal array and its length, as two arguments. */
#define ARRAY(Type, ...) (const Type[]){__VA_ARGS__}, COUNT_OF(((const Type[]){__VA_ARGS__}))
#define SIZES(...) ARRAY(int64_t, __VA_ARGS__)
#define SEQUENCE(...) wk_nn_sequential(ARRAY(wk_module, __VA_ARGS__), NULL)

static inline wk_status report_tensor(wk_value results, wk_tensor tensor)
{
    return wk_value_append(results, wk_value_tensor(tensor));
}

/* Ends the trial, and its process, with a description of what is wrong. */
PRINTF_LIKE(1, 2) _Noreturn void object(const char *format, ...);

#endif
