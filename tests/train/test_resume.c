/* Checkpoints: exact resumption, damage, refusal, and failing allocations. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/platform.h"
#include "fixture.h"

/* A job with every kind of state. */
static void full_job(Job *job, const char *folder)
{
    job_init(job, WITH_STATE);
    job->options.valid_fraction = 0.2;
    job->options.checkpoint = folder;
    job->options.epochs = 4;
    WK_OPTIONS(wk_follow_schedule, following);
    following.every = WK_PERIOD_UPDATE;
    WK_OPTIONS(wk_early_stopping, stopping);
    stopping.patience = 10;
    job_add(job, wk_metric("accuracy", NULL));
    job_add(job, wk_metric("auroc", NULL));
    job_add(job, wk_follow_schedule(wk_exponential_lr(0.95), &following));
    job_add(job, wk_early_stopping(&stopping));
    job_add(job, wk_keep_best_model(NULL));
}

static void assert_resumes_exactly(const char *folder)
{
    Job unbroken, resumed;
    full_job(&unbroken, NULL);
    wk_value expected = job_fit(&unbroken);
    full_job(&resumed, folder);
    assert_ok(wk_manual_seed(99));
    assert_same_history(job_fit(&resumed), expected);
    assert_same_weights(resumed.learner.module, unbroken.learner.module, 0);
}

static void train_for(int64_t epochs)
{
    Job job;
    full_job(&job, "a b/π");
    job.options.epochs = epochs;
    assert_ok(wk_status_of(job_fit(&job)));
}

#define SAMPLE(name) TESTS_FOLDER "/train/samples/" name
#define NEWEST "a b/π/checkpoint.pt"
#define PREVIOUS "a b/π/previous.pt"

TEST(an_interrupt_saves_within_an_epoch_and_the_run_resumes_exactly)
{
    for (int64_t batch = 2; batch <= 5; batch += 3) {
        enter_empty_folder();
        collect_warnings();
        Job job;
        full_job(&job, "run");
        job_add(&job, trigger_new(WK_EVENT_BATCH_END, &(Trigger){2, batch, wk_trainer_interrupt}));
        wk_value result = job_fit(&job);
        assert_near(real_in(result, "ending"), WK_ENDING_INTERRUPTED, 0);
        assert_near(real_in(result, "epochs"), 1, 0);
        assert_non_null(strstr(warnings(), "interrupted after 1 of 4 epochs"));
        wk_value position = wk_value_get(wk_load("run/checkpoint.pt", NULL), "position");
        assert_near(real_in(position, "batches"), (double)batch, 0);
        assert_resumes_exactly("run");
    }
}

static wk_bool has_signal;

static wk_bool take_signal(UNUSED void *context)
{
    wk_bool had_signal = has_signal;
    has_signal = false;
    return had_signal;
}

static wk_status send_signal(UNUSED wk_trainer trainer)
{
    has_signal = true;
    usleep(70000); /* the hook is asked every 50 ms */
    return WK_OK;
}

TEST(the_interrupt_hook_is_asked_between_steps)
{
    enter_empty_folder();
    assert_ok(wk_set_host(&(wk_host){sizeof(wk_host), .interrupted = take_signal}));
    Job job;
    full_job(&job, "run");
    job_add(&job, trigger_new(WK_EVENT_BATCH_BEGIN, &(Trigger){2, 3, send_signal}));
    assert_near(real_in(job_fit(&job), "ending"), WK_ENDING_INTERRUPTED, 0);
    assert_near(real_in(wk_value_get(wk_load("run/checkpoint.pt", NULL), "position"), "updates"), 8,
                0);
    assert_resumes_exactly("run");
}

static void run_and_kill(int64_t microseconds)
{
    Job job;
    full_job(&job, "run");
    job.options.checkpoint_seconds = 0;
    pid_t child = fork();
    if (child == 0)
        _exit(wk_failed(job_fit(&job)));
    if (microseconds >= 0) {
        usleep((useconds_t)microseconds);
        kill(child, SIGKILL);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFSIGNALED(status) ? WTERMSIG(status) == SIGKILL : WEXITSTATUS(status) == 0);
}

/* It saves after every update, so most kills come in the middle of a save. */
TEST(a_run_that_is_killed_at_random_moments_resumes_exactly)
{
    enter_empty_folder();
    int64_t start = platform_nanoseconds();
    run_and_kill(-1);
    int64_t microseconds = (platform_nanoseconds() - start) / 1000;
    for (int round = 0; round < 3; round++) {
        enter_empty_folder();
        for (int kills = 0; kills < 4; kills++)
            run_and_kill(random_int(0, microseconds / 2));
        collect_warnings();
        if (access("run/checkpoint.pt", F_OK) != 0 && access("run/previous.pt", F_OK) != 0)
            run_and_kill(-1);
        assert_resumes_exactly("run");
        assert_string_equal(warnings(), "");
        assert_int_equal(remove("run/checkpoint.pt") | remove("run/previous.pt") | rmdir("run"), 0);
    }
}

static void damage(const char *path, bool truncates)
{
    int64_t bytes;
    char *contents = read_file(path, &bytes);
    contents[200] ^= 1;
    write_file(path, contents, truncates ? bytes / 2 : bytes);
}

TEST(a_damaged_checkpoint_falls_back_to_the_one_before)
{
    for (int truncates = 0; truncates <= 1; truncates++) {
        enter_empty_folder();
        train_for(2);
        damage(NEWEST, truncates);
        collect_warnings();
        train_for(2);
        assert_non_null(strstr(warnings(), "damaged, so the run goes on from \"" PREVIOUS));
        assert_near(real_in(wk_value_get(wk_load(PREVIOUS, NULL), "position"), "epochs"), 1, 0);
        assert_resumes_exactly("a b/π");
    }
    damage(NEWEST, true);
    damage(PREVIOUS, false);
    Job job;
    full_job(&job, "a b/π");
    assert_failed(job_fit(&job), WK_ERROR_FORMAT, "there is no sound one before it");
}

TEST(a_checkpoint_of_another_run_is_refused_and_left_alone)
{
    enter_empty_folder();
    train_for(1);
    static char before[65536];
    int64_t bytes;
    memcpy(before, read_file(NEWEST, &bytes), sizeof before);

    Job job, untouched;
    job_init(&untouched, PLAIN);
    job_init(&job, PLAIN);
    job.options.checkpoint = "a b/π";
    assert_failed(job_fit(&job), WK_ERROR_VALUE,
                  "another model or optimizer (it lacks \"2.weight\")");
    assert_same_weights(job.learner.module, untouched.learner.module, 0);
    full_job(&job, "a b/π");
    job.learner.optimizer = optimizer_for(job.learner.module, false);
    assert_failed(job_fit(&job), WK_ERROR_VALUE, "it has \"Adam\" where this run has \"SGD\"");
    full_job(&job, "a b/π");
    job.options.batch_size = 9;
    assert_failed(job_fit(&job), WK_ERROR_VALUE, "batch_size: 8 there and 9 here");
    assert_memory_equal(read_file(NEWEST, NULL), before, (size_t)bytes);

    collect_warnings();
    full_job(&job, "a b/π");
    job.inputs = wk_neg(job.inputs);
    assert_ok(wk_status_of(job_fit(&job)));
    assert_non_null(strstr(warnings(), "was trained on other values"));

    wk_value future = wk_load(NEWEST, NULL);
    assert_ok(wk_value_set(future, "version", wk_value_int(2)));
    assert_ok(wk_save(future, NEWEST));
    assert_failed(job_fit(&job), WK_ERROR_UNSUPPORTED, "version 2 of the checkpoint format");
    assert_ok(wk_save(wk_module_state(job.learner.module), NEWEST));
    assert_failed(job_fit(&job), WK_ERROR_FORMAT, "is not a checkpoint of wick's trainer");
    job.options.checkpoint = NEWEST;
    assert_failed(job_fit(&job), WK_ERROR_FILE, "cannot make the folder");
}

static void assert_edit_is_refused(const char *part, const char *key, wk_value item,
                                   const char *cause)
{
    enter_empty_folder();
    wk_value tree = wk_load(SAMPLE("version1_interrupted.pt"), NULL);
    assert_ok(wk_value_set(wk_value_get(tree, part), key, item));
    assert_ok(wk_save(tree, "checkpoint.pt"));
    Job job;
    full_job(&job, ".");
    assert_failed(job_fit(&job), WK_ERROR_FORMAT, cause);
}

TEST(a_checkpoint_that_contradicts_itself_is_refused)
{
    assert_edit_is_refused("position", "epochs", wk_value_int(INT64_C(1) << 40),
                           "1099511627776 epochs, but has the history of 1");
    assert_edit_is_refused("position", "batches", wk_value_int(6), "6 batches in an epoch of 5");
    wk_tensor repeated = wk_expand(wk_ones(SIZES(1), NULL), SIZES(1 << 28, 2, CLASSES));
    assert_edit_is_refused("callbacks", "auroc", wk_value_tensor(repeated), "state for auroc");
}

TEST(a_stopped_run_stays_stopped_while_its_callback_is_there)
{
    enter_empty_folder();
    for (int run = 0; run < 2; run++) {
        Job job;
        full_job(&job, "run");
        job_add(&job, trigger_new(WK_EVENT_EPOCH_END, &(Trigger){2, 0, wk_trainer_stop}));
        assert_near(real_in(job_fit(&job), "epochs"), 2, 0);
    }
    assert_resumes_exactly("run");
}

/* The samples are `full_job` when it had finished, and when it was interrupted after batch 2 of
 * epoch 2. They must never be made again. */
TEST(checkpoints_of_version_1_resume)
{
    static const char *const samples[] = {SAMPLE("version1.pt"), SAMPLE("version1_interrupted.pt")};
    static const char *const metrics[] = {"train_loss", "train_accuracy", "train_auroc"};
    Job unbroken;
    full_job(&unbroken, NULL);
    wk_value expected = job_fit(&unbroken);
    for (int i = 0; i < COUNT_OF(samples); i++) {
        int64_t bytes;
        const char *contents = read_file(samples[i], &bytes);
        wk_value tree = wk_load(samples[i], NULL), history = wk_value_get(tree, "history");
        assert_near(real_in(wk_value_get(tree, "position"), "updates"), i == 0 ? 20 : 7, 0);
        enter_empty_folder();
        write_file("checkpoint.pt", contents, bytes);
        Job job;
        full_job(&job, ".");
        assert_ok(wk_manual_seed(99));
        wk_value result = job_fit(&job);
        assert_near(recorded(result, "valid_loss", 1),
                    facts_of(wk_value_at(wk_value_get(history, "valid_loss"), 0)).real, 0);
        for (int64_t epoch = 1; epoch <= 4; epoch++) {
            for (int j = 0; j < COUNT_OF(metrics); j++)
                assert_near(recorded(result, metrics[j], epoch),
                            recorded(expected, metrics[j], epoch), 1e-4);
        }
    }
}

TEST(a_checkpoint_that_does_not_fit_leaves_the_last_two_in_place)
{
    enter_empty_folder();
    Job job;
    job_init(&job, WITH_STATE);
    job.options.checkpoint = "run";
    assert_ok(wk_status_of(job_fit(&job)));
    job.options.epochs++;
    struct rlimit usual;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &usual), 0);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, usual.rlim_max}), 0);
    wk_value result = job_fit(&job);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &usual), 0);
    assert_failed(result, WK_ERROR_FILE, "ulimit -f");
    wk_value newest = wk_load("run/checkpoint.pt", NULL),
             previous = wk_load("run/previous.pt", NULL);
    assert_near(real_in(wk_value_get(newest, "position"), "epochs"), 3, 0);
    assert_near(real_in(wk_value_get(previous, "position"), "epochs"), 2, 0);
}

static wk_status ignore_text(UNUSED void *context, UNUSED const char *text)
{
    return WK_OK;
}

static wk_status resume_and_finish(const Job *job)
{
    int64_t bytes;
    const char *saved = read_file("start.pt", &bytes);
    write_file("run/checkpoint.pt", saved, bytes);
    return wk_status_of(job_fit(job));
}

/* There are thousands, so it takes a sample. WICK_TEST_STRIDE=1 fails every one. */
TEST(an_allocation_of_a_resumed_run_may_fail)
{
    enter_empty_folder();
    assert_ok(wk_set_host(NULL));
    Job job;
    full_job(&job, "run");
    job.options.batch_size = 20;
    job.options.epochs = 1;
    job.options.print = ignore_text;
    job_add(&job, wk_csv_log("run/log.csv"));
    job_add(&job, wk_tensorboard_log("run"));
    assert_ok(wk_status_of(job_fit(&job)));
    assert_int_equal(rename("run/checkpoint.pt", "start.pt"), 0);
    job.options.epochs = 2;
    assert_ok(resume_and_finish(&job));
    wk_value expected = job_fit(&job);
    const char *chosen = getenv("WICK_TEST_STRIDE");
    int64_t stride = chosen ? strtoll(chosen, NULL, 10) : 37;
    bool has_failed = true;
    for (int64_t successes = random_int(0, stride - 1); has_failed; successes += stride) {
        wk_scope scope = wk_scope_begin();
        memory_fail_after(successes);
        wk_status status = resume_and_finish(&job);
        has_failed = memory_fail_after(-1) < 0;
        assert_error(status, has_failed ? WK_ERROR_MEMORY : WK_OK, "");
        assert_ok(wk_scope_end(scope));
    }
    assert_same_history(job_fit(&job), expected);
}
