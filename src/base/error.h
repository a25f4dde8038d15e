/* Failures and their messages.
 *
 * A call's first failure sticks. From then on launches do nothing and new tensors are one inert
 * stand-in, so a formula runs harmlessly to its end and needs no check between its steps. Code
 * looks at failed() only before it changes something lasting or trusts a result's shape. */
#ifndef WICK_BASE_ERROR_H
#define WICK_BASE_ERROR_H

#include "base/call.h"

static inline bool failed(void)
{
    return __builtin_expect(current_call->failure.status != WK_OK, 0);
}

/* Fails the current call, unless it has failed already. The message follows the call's name, and
 * gives the offending values and the remedy. Allocates nothing. */
PRINTF_LIKE(3, 4)
__attribute__((cold)) void error_raise(wk_status status, int error_number, const char *format, ...);

/* The same as expressions that are false, for `return fail(...)`. The second appends the system's
 * text for an errno value. */
#define fail(status, ...) (error_raise(status, 0, __VA_ARGS__), error_false())
#define fail_system(status, number, ...) (error_raise(status, number, __VA_ARGS__), error_false())

static inline bool error_false(void)
{
    return false;
}

/* Makes an earlier call's failure that of the current one, unless it has failed already. */
void error_adopt(Failure failure);

/* Whether this process has ever issued `failure`. */
bool error_is_known(Failure failure);

/* Forgets the current call's failure, which it returns, so that the call can try another way. */
Failure error_take(void);

/* The message of a failure, valid until the lock is next given up. */
const char *error_text(Failure failure);

/* Makes `failure` the one that wk_error_message describes on this thread. */
void error_publish(Failure failure);

#endif
