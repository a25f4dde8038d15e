/* Watching the host and the worker, and keeping the end of what the worker prints. */
#include "monitor.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __APPLE__
#include <sys/event.h>
#else
#include <sys/prctl.h>
#include <sys/syscall.h>
#endif

/* The order in which descriptors are watched. Any event on the first three is the worker's end. */
enum { HOST_SOCKET, HOST_PROCESS, CHILD_SIGNAL, WORKER_OUTPUT, WATCHED_COUNT };

static int signal_pipe[2];

static void on_child_signal(int number UNUSED)
{
    ssize_t written UNUSED = write(signal_pipe[1], "", 1);
}

/* A descriptor that becomes readable when `pid` ends, or -1. It matters only if a process that was
 * forked from the host behind the C library's back still holds the host's socket. */
static int watch_process(pid_t pid UNUSED)
{
#if defined(__APPLE__)
    struct kevent event;
    EV_SET(&event, pid, EVFILT_PROC, EV_ADD, NOTE_EXIT, 0, NULL);
    int queue = kqueue();
    return kevent(queue, &event, 1, NULL, 0, NULL) == 0 ? queue : -1;
#elif defined(SYS_pidfd_open)
    return (int)syscall(SYS_pidfd_open, pid, 0);
#else
    return -1;
#endif
}

/* Appends what can be read now to `words`, of which the oldest fall off. Returns read's result. */
static ssize_t collect_words(int output, char *words, size_t size)
{
    char fresh[4096];
    ssize_t count = read(output, fresh, sizeof fresh);
    size_t length = strlen(words);
    for (ssize_t i = 0; i < count; i++) {
        bool is_visible = fresh[i] > ' ' && fresh[i] <= '~';
        if (!is_visible && (length == 0 || words[length - 1] == ' '))
            continue;
        if (length == size - 1)
            memmove(words, words + 1, --length);
        words[length++] = is_visible ? fresh[i] : ' ';
    }
    words[length] = '\0';
    return count;
}

static bool wait_for_any(struct pollfd *watched, nfds_t count)
{
    while (poll(watched, count, -1) < 0) {
        if (errno != EINTR)
            return false;
    }
    return true;
}

static _Noreturn void monitor(Shared *shared, pid_t host, pid_t worker, int output)
{
    enum { MOST_LAST_READS = 64 }; /* more than a pipe holds */
    struct pollfd watched[WATCHED_COUNT] = {[HOST_SOCKET] = {MONITOR_DESCRIPTOR, POLLIN},
                                            [HOST_PROCESS] = {watch_process(host), POLLIN},
                                            [CHILD_SIGNAL] = {signal_pipe[0], POLLIN},
                                            [WORKER_OUTPUT] = {output, POLLIN}};
    Obituary obituary = {.monitor_pid = getpid()};
    char *words = obituary.last_words;
    fcntl(output, F_SETFL, O_NONBLOCK);
    while (wait_for_any(watched, WATCHED_COUNT) && !watched[HOST_SOCKET].revents &&
           !watched[HOST_PROCESS].revents && !watched[CHILD_SIGNAL].revents) {
        if (collect_words(output, words, sizeof obituary.last_words) == 0)
            watched[WORKER_OUTPUT].fd = -1;
    }

    kill(-worker, SIGKILL); /* with any compiler that its driver was running */
    while (waitpid(worker, &obituary.wait_status, 0) < 0 && errno == EINTR)
        continue;
    for (int i = 0; i < MOST_LAST_READS; i++)
        collect_words(output, words, sizeof obituary.last_words);
    if (words[0] && words[strlen(words) - 1] == ' ')
        words[strlen(words) - 1] = '\0';
    socket_post(MONITOR_DESCRIPTOR, &obituary, sizeof obituary);
    shared->worker_has_ended = true;
    wait_for_any(watched, HOST_PROCESS + 1);
    _exit(EXIT_SUCCESS);
}

static void become_worker(pid_t monitor_pid, const int *output)
{
#ifndef __APPLE__
    prctl(PR_SET_PDEATHSIG, SIGKILL); /* safe, unlike with the host: the monitor has one thread */
#endif
    if (getppid() != monitor_pid)
        _exit(EXIT_FAILURE);
    signal(SIGCHLD, SIG_DFL);
    dup2(output[1], STDOUT_FILENO);
    dup2(output[1], STDERR_FILENO);
    const int unwanted[] = {output[0], output[1], signal_pipe[0], signal_pipe[1],
                            MONITOR_DESCRIPTOR};
    for (int i = 0; i < COUNT_OF(unwanted); i++)
        close(unwanted[i]);
}

void monitor_fork_worker(Shared *shared, pid_t host)
{
    int output[2];
    if (fork() != 0 || pipe(output) != 0 || pipe(signal_pipe) != 0)
        _exit(EXIT_SUCCESS); /* if anything has failed, the host sees its socket close */
    struct sigaction action = {.sa_handler = on_child_signal, .sa_flags = SA_NOCLDSTOP};
    sigaction(SIGCHLD, &action, NULL);
    pid_t monitor_pid = getpid(), worker = fork();
    if (worker < 0)
        _exit(EXIT_FAILURE);
    setpgid(worker, worker); /* in both, since either may run first */
    if (worker == 0) {
        become_worker(monitor_pid, output);
        return;
    }
    close(output[1]);
    monitor(shared, host, worker, output[0]);
}
