/* What a round has done, in memory that outlives its process: the last calls, and totals. */
#ifndef WICK_TESTS_CALLS_JOURNAL_H
#define WICK_TESTS_CALLS_JOURNAL_H

#include "caller.h"

/* For the supervisor */

bool journal_open(void);
void journal_clear(void);

/* Grows whenever a call begins or polls the interrupt hook. */
int64_t journal_activity(void);

void journal_print(void);

typedef struct Tally {
    _Atomic int64_t calls, successes;
} Tally;

/* Over all rounds so far. */
const Tally *journal_tally(int function);

/* For callers */

/* Gives this thread its own page. */
void journal_begin(int number);

void journal_progress(void);

/* The arguments of the current frame. A name is a string literal. */
void journal_ints(const char *name, const int64_t *values, int64_t count);
void journal_reals(const char *name, const double *values, int64_t count);
void journal_text(const char *name, const char *text);
void journal_handle(const char *name, uint64_t bits);
void journal_tensor(const char *name, uint64_t bits, const wk_tensor_info *info);

void journal_call(void);
void journal_return(void);

/* Prints a broken promise, and ends the round's process. */
PRINTF_LIKE(1, 2) _Noreturn void found_fault(const char *format, ...);

#endif
