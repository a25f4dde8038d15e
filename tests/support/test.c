/* The main function of every test program, and the assertions that all share. */
#include "support/test.h"

#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "api/library.h"
#include "base/error.h"
#include "base/object.h"
#include "cpu/isa.h"

enum { MAX_TESTS = 1024 };

typedef struct Test {
    const char *name;
    void (*body)(void);
    bool is_internal;
} Test;

static Test tests[MAX_TESTS];
static int test_count;
static uint64_t random_state;

/* Static, because a failed assertion leaves the test's frame by longjmp. */
static Call call;
static wk_scope scope;

void test_register(const char *name, void (*body)(void), bool is_internal)
{
    if (test_count == MAX_TESTS)
        abort();
    tests[test_count++] = (Test){name, body, is_internal};
}

void check_status(wk_status status, wk_status expected, const char *text, const char *file,
                  int line)
{
    if (status == expected && (status == WK_OK || strstr(wk_error_message(), text)))
        return;
    print_error("expected status %d with \"%s\", but got %d: %s\n", (int)expected, text,
                (int)status, status == WK_OK ? "success" : wk_error_message());
    _fail(file, line);
}

wk_status take_call_status(void)
{
    Failure failure = error_take();
    if (failure.status != WK_OK)
        error_publish(failure);
    return failure.status;
}

void check_near(double actual, double expected, double tolerance, const char *file, int line)
{
    if (actual == expected || (isnan(actual) && isnan(expected)) ||
        (isfinite(expected) && fabs(actual - expected) <= tolerance))
        return;
    print_error("%s: %.17g is not within %g of %.17g\n", isa_name(current_isa), actual, tolerance,
                expected);
    _fail(file, line);
}

void check_between(int64_t value, int64_t low, int64_t high, const char *file, int line)
{
    if (value >= low && value <= high)
        return;
    print_error("%" PRId64 " is not from %" PRId64 " to %" PRId64 "\n", value, low, high);
    _fail(file, line);
}

bool use_next_isa(int *turn)
{
    while (*turn < ISA_COUNT && !isa_is_available((Isa)*turn))
        ++*turn;
    current_isa = (Isa)(*turn)++;
    if (current_isa != ISA_COUNT)
        return true;
    isa_choose();
    return false;
}

wk_bool interrupt_always(void *context UNUSED)
{
    return true;
}

/* SplitMix64. */
static uint64_t random_bits(void)
{
    uint64_t bits = random_state += UINT64_C(0x9E3779B97F4A7C15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94D049BB133111EB);
    return bits ^ bits >> 31;
}

int64_t random_int(int64_t low, int64_t high)
{
    return low + (int64_t)(random_bits() % (uint64_t)(high - low + 1));
}

double random_real(double low, double high)
{
    return low + (high - low) * (double)(random_bits() >> 11) * 0x1p-53;
}

static int64_t count_objects(void)
{
    Call counting;
    library_enter(&counting, "test");
    int64_t count = object_count();
    call_end(&counting);
    return count;
}

static void run_one(void **state)
{
    const Test *test = *state;
    const char *seed = getenv("WICK_TEST_SEED");
    random_state = seed ? strtoull(seed, NULL, 10) : 0;
    for (const char *letter = test->name; *letter; letter++)
        random_state = random_state * 131 + (uint64_t)*letter;

    int64_t objects_before = count_objects();
    if (test->is_internal) {
        library_enter(&call, "test");
        test->body();
        assert_ok(call_end(&call));
    } else {
        scope = wk_scope_begin();
        test->body();
        assert_ok(wk_scope_end(scope));
    }
    assert_int_equal(count_objects(), objects_before);
}

/* Puts back what a failed test left, so that the next one can run. */
static int clean_up(void **state UNUSED)
{
    if (current_call == &call)
        call_end(&call);
    wk_scope_end(scope);
    Call resetting;
    library_enter(&resetting, "test");
    *thread_modes() = (Modes){0};
    call_end(&resetting);
    return 0;
}

/* A pattern that matches no test is a failure, or renaming a test would switch off a job that runs
 * it by name. */
int main(int argc, char **argv)
{
    static struct CMUnitTest cases[MAX_TESTS];
    const char *pattern = argc > 1 ? argv[1] : "*";
    size_t count = 0;
    for (Test *test = tests; test < tests + test_count; test++) {
        if (fnmatch(pattern, test->name, 0) == 0)
            cases[count++] = (struct CMUnitTest){test->name, run_one, NULL, clean_up, test};
    }
    if (count == 0) {
        print_error("no test matches %s\n", pattern);
        return EXIT_FAILURE;
    }
    return _cmocka_run_group_tests(argv[0], cases, count, NULL, NULL) != 0;
}
