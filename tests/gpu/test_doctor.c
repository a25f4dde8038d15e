/* `wick doctor` against faulty drivers. The Python tests have it examine sound ones. */
#include <stdlib.h>

#include "fixture.h"

#define REPORT TEST_FOLDER "/scratch/doctor/report"

static void examine_faulty_device(const char *options)
{
    fresh_folder("doctor");
    shell("'" TEST_FOLDER "/../wick' doctor %s \"${WICK_TEST_DEVICE:-opencl}\" >'" REPORT "'; "
          "[ $? = 1 ]",
          options);
}

static void assert_reported(const char *pattern)
{
    shell("grep -Eq '%s' '" REPORT "' || { cat '" REPORT "'; exit 1; }", pattern);
}

/* The self-test's pass is remembered, so only the doctor can notice. */
static void go_bad_after_passing(const char *fault)
{
    use_fake_driver("none");
    test_device();
    use_fake_driver(fault);
}

ISOLATED_TEST(the_doctor_names_the_operations_that_a_driver_gets_wrong)
{
    go_bad_after_passing("wrong");
    examine_faulty_device("");
    assert_reported(": FAULTY");
    assert_reported("self-test +passed$");
    assert_reported("^ +mv of float32: result 0 has .* where the cpu has");
    shell("! grep -E ' (add|sort) of|not tried' '" REPORT "'");
}

ISOLATED_TEST(the_doctor_goes_on_after_a_loss_but_not_after_five)
{
    go_bad_after_passing("abort");
    examine_faulty_device("--json");
    assert_reported("SIGABRT.*shapes do not match");
    assert_reported("\"untried\":.[1-9]");
    shell("[ $(grep -c '\"kind\":.\"lost\"' '" REPORT "') = 5 ]");
}

ISOLATED_TEST(the_doctor_says_why_a_device_is_refused)
{
    use_untested_cache();
    use_fake_driver("uncompilable");
    examine_faulty_device("");
    assert_reported("self-test +failed: .*cannot compile a kernel");
    assert_reported(" 0 of [0-9]+ match the cpu");
}
