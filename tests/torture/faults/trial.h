/* A trial: a job is run with one fault and, if that made it fail, again without. */
#ifndef WICK_TESTS_FAULTS_TRIAL_H
#define WICK_TESTS_FAULTS_TRIAL_H

#include "injection.h"
#include "jobs.h"

/* A kind of fault. */
typedef struct Hazard {
    const char *name;
    wk_status status; /* with which a job may fail, beside a device's errors; or it must not */
    Injection fault;

    /* If the fault has no traits, the system refuses for real: this limit is lowered. */
    int resource;
} Hazard;

/* What a trial ends with, which must not depend on its fault. */
typedef struct Outcome {
    uint64_t results, files;
    int64_t blocks, descriptors, threads, mappings, fork_guards;
    bool has_met_fault;
} Outcome;

/* The fault comes after so many `successes`, or at a limit that grows with them; `hazard` may be
 * NULL. Objects unless the job fails with the right error and harms no file, or succeeds. */
Outcome trial_outcome(const Job *job, const Hazard *hazard, int64_t successes);

/* Objects to other numbers or files, and to leaks. */
void check_outcome(const Outcome *outcome, const Outcome *expected);

#endif
