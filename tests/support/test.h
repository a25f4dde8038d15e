/* Declaring tests. Each registers itself, and fails if it leaves an object alive. */
#ifndef WICK_TESTS_TEST_H
#define WICK_TESTS_TEST_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail /* wick has its own, so tests use fail_test */
#undef fail_msg
#define fail_test(...) (print_error(__VA_ARGS__), print_error("\n"), _fail(__FILE__, __LINE__))

#include "base/common.h"

/* A test of the public API. It runs inside a scope, and fails if a call failed unnoticed. */
#define TEST(name) REGISTER_TEST(name, false)

/* A test of internal functions. It runs inside a call, which must not be failed at the end, and so
 * cannot use the public API. */
#define INTERNAL_TEST(name) REGISTER_TEST(name, true)

#define REGISTER_TEST(name, is_internal)                           \
    static void name(void);                                        \
    __attribute__((constructor)) static void register_##name(void) \
    {                                                              \
        test_register(#name, name, is_internal);                   \
    }                                                              \
    static void name(void)

void test_register(const char *name, void (*body)(void), bool is_internal);

/* `status` is WK_OK. */
#define assert_ok(status) check_status(status, WK_OK, "", __FILE__, __LINE__)

/* `status` is `expected`, and the message contains `text`. */
#define assert_error(status, expected, text) \
    check_status(status, expected, text, __FILE__, __LINE__)

/* The same for a handle. */
#define assert_failed(handle, expected, text) assert_error(wk_status_of(handle), expected, text)

/* In an INTERNAL_TEST: the call has failed in this way. Clears the failure. */
#define assert_call_failed(expected, text) assert_error(take_call_status(), expected, text)

void check_status(wk_status status, wk_status expected, const char *text, const char *file,
                  int line);
wk_status take_call_status(void);

/* They are equal, both NaN, or at most `tolerance` apart. */
#define assert_near(actual, expected, tolerance) \
    check_near(actual, expected, tolerance, __FILE__, __LINE__)
void check_near(double actual, double expected, double tolerance, const char *file, int line);

/* An integer lies within inclusive bounds. cmocka's own has another name in each major version. */
#define assert_between(value, low, high) check_between(value, low, high, __FILE__, __LINE__)

void check_between(int64_t value, int64_t low, int64_t high, const char *file, int line);

/* Runs the next statement with each instruction set that the processor has. */
#define FOR_EACH_ISA for (int isa_turn = 0; use_next_isa(&isa_turn);)

/* Selects the next available one. After the last, restores the default and returns false. */
bool use_next_isa(int *turn);

/* A host's hook that asks every call to stop. */
wk_bool interrupt_always(void *context);

/* Random numbers for property tests, seeded by the test's name and WICK_TEST_SEED. Bounds are
 * inclusive. */
int64_t random_int(int64_t low, int64_t high);
double random_real(double low, double high);

#endif
