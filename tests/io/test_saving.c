/* What every save promises: the old file stays whole, and the host stays alive. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "files.h"

static wk_tensor large_tensor(void)
{
    return random_tensor(SIZES(200000), WK_UINT8);
}

static void assert_old_file_is_whole(void)
{
    int64_t size;
    assert_string_equal(read_file("file", &size), "old");
}

TEST(a_save_follows_links_and_keeps_permissions)
{
    enter_empty_folder();
    assert_int_equal(
        mkdir("runs", 0777) | symlink("runs/latest", "best") | symlink("epoch3", "runs/latest"), 0);
    assert_ok(wk_save_npy(wk_real(1), "best")); /* through a link to nothing yet */
    assert_int_equal(chmod("runs/epoch3", 0640), 0);
    assert_ok(wk_save_npy(wk_real(2), "best"));
    struct stat status;
    assert_int_equal(lstat("runs/epoch3", &status), 0);
    assert_int_equal(status.st_mode, S_IFREG | 0640);
    assert_identical(wk_load_npy("runs/epoch3"), wk_real(2));

    assert_int_equal(symlink("loop", "loop"), 0);
    assert_error(wk_save_npy(wk_real(1), "loop"), WK_ERROR_FILE, "cannot write \"loop\"");
    assert_int_equal(wk_error_number(), ELOOP);
}

TEST(a_bad_path_is_an_error_that_keeps_its_cause)
{
    enter_empty_folder();
    char long_path[5000] = {0};
    memset(long_path, 'x', sizeof long_path - 1);
    assert_error(wk_save_npy(wk_real(1), long_path), WK_ERROR_FILE, strerror(ENAMETOOLONG));
    assert_error(wk_save_npy(wk_real(1), "no/such/folder"), WK_ERROR_FILE, strerror(ENOENT));
    assert_error(wk_save_npy(wk_real(1), ""), WK_ERROR_FILE, strerror(ENOENT));
    assert_error(wk_save_npy(wk_real(1), "."), WK_ERROR_FILE, strerror(EISDIR));
    assert_error(wk_save_npy(wk_real(1), NULL), WK_ERROR_VALUE, "path is NULL");
    assert_int_equal(count_files(), 0);
}

TEST(a_file_size_limit_is_an_error_and_no_signal)
{
    enter_empty_folder();
    write_file("file", BYTES("old"));
    wk_tensor tensor = large_tensor();
    struct rlimit old_limit;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &old_limit), 0);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){100000, old_limit.rlim_max}), 0);
    wk_status status = wk_save_npy(tensor, "file");
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &old_limit), 0);
    assert_error(status, WK_ERROR_FILE, "ulimit -f");
    assert_old_file_is_whole();
    assert_int_equal(count_files(), 1);
}

#ifdef __linux__
TEST(a_full_device_is_an_error)
{
    assert_error(wk_save_npy(wk_real(1), "/dev/full"), WK_ERROR_FILE, strerror(ENOSPC));
}
#endif

/* Outlasts the interval between polls, so that the next step of the call asks the host. */
static void *begin_slowly(void *context)
{
    usleep(70000);
    return context;
}

static wk_bool die(void *context UNUSED)
{
    return raise(SIGKILL);
}

TEST(an_interrupted_load_stops)
{
    enter_empty_folder();
    assert_ok(wk_save_npy(large_tensor(), "file"));
    assert_ok(wk_set_host(&(wk_host){sizeof(wk_host), .begin_long_call = begin_slowly,
                                     .interrupted = interrupt_always}));
    wk_status status = wk_status_of(wk_load_npy("file"));
    assert_ok(wk_set_host(NULL));
    assert_error(status, WK_ERROR_INTERRUPTED, "interrupted");
}

TEST(an_interrupted_or_killed_save_leaves_the_old_file)
{
    enter_empty_folder();
    write_file("file", BYTES("old"));
    wk_tensor tensor = large_tensor();
    wk_host host = {sizeof host, .begin_long_call = begin_slowly, .interrupted = interrupt_always};
    assert_ok(wk_set_host(&host));
    wk_status status = wk_save_npy(tensor, "file");
    assert_ok(wk_set_host(NULL));
    assert_error(status, WK_ERROR_INTERRUPTED, "interrupted");
    assert_int_equal(count_files(), 1);

    host.interrupted = die;
    pid_t child = fork();
    if (child == 0)
        _exit(wk_set_host(&host) || wk_save_npy(tensor, "file"));
    int ending;
    assert_int_equal(waitpid(child, &ending, 0), child);
    assert_true(WIFSIGNALED(ending));
    assert_old_file_is_whole();
}

/* Closes the FIFO once the writer has begun. */
static void *read_a_little(void *descriptor)
{
    char byte;
    while (read(*(int *)descriptor, &byte, 1) != 1)
        usleep(1000);
    close(*(int *)descriptor);
    return NULL;
}

TEST(a_fifo_is_written_in_place_and_a_lost_reader_is_no_signal)
{
    enter_empty_folder();
    assert_int_equal(mkfifo("fifo", 0600), 0);
    assert_failed(wk_load_npy("fifo"), WK_ERROR_FILE, "is a pipe");
    int reader = open("fifo", O_RDONLY | O_NONBLOCK);
    assert_ok(wk_save_npy(wk_real(3), "fifo"));
    char received[256];
    ssize_t size = read(reader, received, sizeof received);
    assert_identical(wk_load_npy(write_file("copy", received, size)), wk_real(3));

    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, read_a_little, &reader), 0);
    assert_error(wk_save_npy(random_tensor(SIZES(1100000), WK_UINT8), "fifo"), WK_ERROR_FILE,
                 strerror(EPIPE));
    pthread_join(thread, NULL);
}
