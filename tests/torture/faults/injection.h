/* Making the calls of one thread fail, whether wick makes them or a library under it. */
#ifndef WICK_TESTS_FAULTS_INJECTION_H
#define WICK_TESTS_FAULTS_INJECTION_H

#include "base/common.h"

/* What can go wrong with a call. */
enum {
    MEMORY = 1 << 0,
    FILES = 1 << 1,
    THREADS = 1 << 2,
    PROCESSES = 1 << 3,
    WAITS = 1 << 4,      /* a signal can interrupt it */
    TRANSFERS = 1 << 5,  /* it may move fewer bytes than it was asked to */
    NEEDS_SPACE = 1 << 6 /* a full disk refuses it */
};

typedef enum CallNumber {
    CALL_memory_allocate, /* wick's own */
#define CALL(name, ...) CALL_##name,
#include "calls.def"
#undef CALL
    CALL_COUNT
} CallNumber;

extern const char *const call_names[CALL_COUNT];

/* In place of an errno value: the call's usual error, or a transfer of half the bytes. */
enum { USUAL_ERROR, SHORT_TRANSFER = -1 };

typedef struct Injection {
    int traits; /* of the calls that count */
    int error;
    bool lasts; /* every later one fails too */
    bool is_in_worker;
    int64_t successes; /* how many go through first */
} Injection;

/* What the program shares with its children and their workers, through the file that this variable
 * names. */
#define PLAN_VARIABLE "FAULTS_PLAN"
typedef struct Plan {
    Injection fault;
    _Atomic bool is_armed;
    _Atomic int64_t calls; /* that have counted */
    CallNumber first_failure;
    bool has_failed[CALL_COUNT]; /* since it was armed */
    bool has_ever_failed[CALL_COUNT];
} Plan;

extern Plan *plan;

/* Maps the plan, whose file it makes if need be. */
void plan_open(bool is_worker);

/* Makes the calling thread the one whose calls fail while the plan is armed. */
void become_subject(void);

/* Counts a call, and returns the error with which it must fail, or 0. */
int refusal_of(CallNumber call, int traits, int usual_error);

/* What the subjects hold now. The blocks include the main thread's. */
typedef struct Tally {
    _Atomic int64_t blocks;
    int64_t threads, mappings, fork_guards;
} Tally;

extern Tally tally;

#endif
