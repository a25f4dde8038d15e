/* The cache of kernels on disk, and that every kernel compiles as CUDA. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cache.h"
#include "fixture.h"
#include "gpu/bundle.h"
#include "gpu/roster.h"
#include "nvidia.h"
#include "ops/op.h"
#include "tensor/fused_recurrent.h"
#include "tensor/fused_rows.h"

/* Has a new worker compile one kernel, with no self-test first. */
static void compile_one(void)
{
    Gpu *gpu = roster_find(test_device_id());
    Session *session = gpu ? roster_session(gpu) : NULL;
    if (session) {
        session_kernel(session, &(Program){SOURCE_GATHER, WK_INT64});
        channel_close(&session->channel);
    }
    assert_ok(take_call_status());
}

static void start_with_empty_cache(void)
{
    use_fake_driver("none");
    setenv("WICK_CACHE_DIR", TEST_FOLDER "/scratch/kernels/not/yet/made", true);
    setenv("FAKE_LOG", TEST_FOLDER "/scratch/kernels/log", true);
    fresh_folder("kernels");
}

static void assert_compilations(int count)
{
    shell("[ $(wc -l <\"$FAKE_LOG\") = %d ]", count);
}

ISOLATED_TEST(a_rehearsal_foresees_every_kernel_of_the_self_test)
{
    start_with_empty_cache();
    use_fake_driver("ahead");
    shell(": >\"$FAKE_LOG\"");
    assert_string_equal(gpu_describe(test_device_id()).self_test, "passed");
    assert_compilations(0);
}

ISOLATED_TEST(a_kernel_is_compiled_once_and_again_only_if_its_file_is_damaged)
{
    const char *damages[] = {"truncate -s 999 \"$1\"",
                             "printf wick | dd of=\"$1\" bs=1 seek=500 conv=notrunc status=none"};
    start_with_empty_cache();
    compile_one();
    for (int i = 0; i < COUNT_OF(damages); i++) {
        shell("set -- \"$WICK_CACHE_DIR\"/* && %s", damages[i]);
        compile_one();
    }
    compile_one();
    assert_compilations(1 + COUNT_OF(damages));
}

/* Permissions would not stop root, but a file in place of the home folder does. */
ISOLATED_TEST(a_home_that_cannot_be_written_costs_only_time)
{
    start_with_empty_cache();
    unsetenv("WICK_CACHE_DIR");
    unsetenv("XDG_CACHE_HOME");
    setenv("HOME", "/dev/null", true);
    compile_one();
    assert_compilations(1);
}

ISOLATED_TEST(many_processes_may_fill_the_cache_at_once)
{
    pid_t children[4];
    start_with_empty_cache();
    roster_find(test_device_id());
    for (int i = 0; i < COUNT_OF(children); i++) {
        children[i] = fork_in_call();
        if (children[i] == 0) {
            compile_one();
            _exit(EXIT_SUCCESS);
        }
    }
    for (int i = 0; i < COUNT_OF(children); i++)
        wait_for_child(children[i]);
    shell("[ $(ls \"$WICK_CACHE_DIR\" | wc -l) = 1 ] && : >\"$FAKE_LOG\"");
    compile_one();
    assert_compilations(0);
}

enum { OLDEST = 75 }; /* of the compute capabilities that every supported NVRTC knows */

/* The cache remembers the texts that this version of NVRTC has compiled. */
static void assert_text_compiles(const char *source, int version, int capability, const char *name)
{
    uint64_t key = hash_bytes((uint64_t)version * 1000 + capability, source, strlen(source));
    Binary binary = cache_read(key);
    if (!binary.data)
        binary = nvrtc_compile(source, capability);
    if (!binary.data)
        fail_test("%s: %s", name, last_complaint());
    cache_write(key, binary);
    free(binary.data);
}

static void assert_compiles(Program program, int version, int capability)
{
    char name[64];
    snprintf(name, sizeof name, "source %d in %s", program.source, dtype_name(program.arithmetic));
    assert_text_compiles(program_source(&program), version, capability, name);
}

/* A serial strand with every kind of stage, beside a second strand. */
static const char *source_of_a_bundle(void)
{
    Tensor *in = filled(test_device(), 1), *mask = filled(test_device(), 0);
    Tensor *labels = tensor_full(INTS(2), WK_INT64, test_device(), integer(1));
    Draft draft = {0};
    draft_begin(&draft);
    run_random(DRAW_BERNOULLI, mask, NULL, real(0.5), real(1));
    op_cross_entropy(op_softmax(op_tanh(in), 1, 0), labels, NULL, INT64_MIN, WK_REDUCTION_MEAN, 0);
    sum_by_product(in);
    draft_end(&draft);
    Bundle bundle = {0};
    for (const Task *task = draft.tasks; task < draft.tasks + draft.count; task++) {
        if (task_can_be_stage(task))
            bundle_add(&bundle, task, bundle.stage_count > 1 ? 1U << 1 : 0, bundle.stage_count > 0);
    }
    assert_int_equal(bundle.stage_count, draft.count);
    int64_t groups;
    const char *source = bundle_source(&bundle, &groups);
    assert_int_equal(groups, 2);
    draft_clear(&draft);
    return source;
}

static Program tailored(Source source)
{
    Program program = {source, WK_FLOAT32, .is_tailored = true, .fixed.is_narrow = true};
    for (int i = 0; i < FUSED_VIEW_COUNT; i++)
        program.fixed.dtypes[i] = WK_FLOAT32;
    for (int i = 0; i < SETTING_COUNT; i++)
        program.fixed.shape[i] = program.fixed.settings[i] = NOT_FIXED;
    return program;
}

/* Each direction, for the oldest GPU that gets it and for one with clusters. */
static void compile_cuda_forms(Source source, int version)
{
    for (int form = 0; form < 4; form++) {
        Program program = tailored(source);
        int32_t *settings = program.fixed.settings, is_backward = form % 2, is_new = form / 2;
        if (source == SOURCE_RESIDENT_RECUR) {
            program.fixed.variant = is_new ? CELL_LSTM : CELL_GRU;
            program.fixed.shape[2] = is_new ? 30 : 15;
            settings[RECUR_IS_BACKWARD] = is_backward;
            settings[RECUR_KEPT_SLOTS] = 0;
            settings[RECUR_UNITS] = 15;
            settings[RECUR_SEQUENCES] = 2;
            settings[RECUR_LANES] = 8;
        } else {
            program.fixed.variant = is_backward;
            program.fixed.shape[4] = program.fixed.shape[5] = 12;
            settings[ATTENTION_WAS_HALF] = settings[ATTENTION_IS_ALIGNED] = is_new;
        }
        assert_compiles(program, version,
                        is_new                            ? 90
                        : source == SOURCE_RESIDENT_RECUR ? OLDEST
                                                          : 80);
    }
}

INTERNAL_TEST(a_driver_that_is_too_old_for_any_nvrtc_is_named)
{
    assert_int_equal(nvrtc_start(11), 0);
    assert_non_null(strstr(last_complaint(), "driver runs CUDA 11, but wick needs 12 or later"));
}

INTERNAL_TEST(every_kernel_compiles_as_cuda)
{
    enum { NEWEST_MAJOR = 20 };
    int version = nvrtc_start(NEWEST_MAJOR);
    if (version == 0) {
        print_message("%s\n", last_complaint());
        skip();
    }
    const DType types[] = {WK_INT64, WK_FLOAT32, WK_FLOAT64};
    const struct Form form = {1, 2, 3, {WK_FLOAT16, WK_INT64, WK_INT64, WK_INT64}, true};
    for (Source source = 0; source < SOURCE_COUNT; source++) {
        if ((int)source >= FIRST_CUDA_SOURCE) {
            compile_cuda_forms(source, version);
            continue;
        }
        if ((int)source >= FIRST_FUSED_SOURCE) {
            assert_compiles((Program){source, WK_FLOAT32}, version, OLDEST);
            assert_compiles(tailored(source), version, OLDEST);
            continue;
        }
        int count = source == SOURCE_GATHER || source == SOURCE_COPIES ? 1 : COUNT_OF(types);
        for (int i = 0; i < count; i++)
            assert_compiles((Program){source, types[i]}, version, OLDEST);
        assert_compiles((Program){source, types[count / 2], false, true, form}, version, OLDEST);
    }
    assert_text_compiles(source_of_a_bundle(), version, OLDEST, "a bundle");
}
