/* wick-worker: the process in which a GPU's driver runs, so that its crashes are not the host's. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#ifndef __APPLE__
#include <sys/syscall.h>
#endif

#include "monitor.h"
#include "serve.h"

enum { PROTOCOL_ARGUMENT = 1, DRIVER_ARGUMENT, HOST_ARGUMENT };

/* Whatever else the host left open: its pipes would not end, nor its ports be free. */
static void close_inherited_descriptors(void)
{
#ifdef SYS_close_range
    if (syscall(SYS_close_range, DESCRIPTOR_END, ~0U, 0) == 0)
        return;
#endif
#ifndef __APPLE__ /* where the host's posix_spawn has done it */
    int end = (int)min_int(sysconf(_SC_OPEN_MAX), 1 << 20);
    for (int descriptor = DESCRIPTOR_END; descriptor < end; descriptor++)
        close(descriptor);
#endif
}

/* Leaves the monitor behind, and runs this program again without its last argument: macOS's
 * frameworks do not work in a process that has only forked. Returns in the worker if that fails, as
 * it does for a program that had to be started through the dynamic loader. */
static void start_monitor(Shared *shared, char **argv)
{
    close_inherited_descriptors();
    monitor_fork_worker(shared, (pid_t)strtol(argv[HOST_ARGUMENT], NULL, 10));
    argv[HOST_ARGUMENT] = NULL;
    execv(argv[0], argv);
}

int main(int argc, char **argv)
{
    Shared *shared = MAP_FAILED;
    if (argc > DRIVER_ARGUMENT)
        shared =
            mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, MEMORY_DESCRIPTOR, 0);
    if (shared == MAP_FAILED) {
        fprintf(stderr, "wick-worker (" PROTOCOL ") is started by the wick library, not by hand\n");
        return EXIT_FAILURE;
    }
    if (argc > HOST_ARGUMENT)
        start_monitor(shared, argv);
    close(MEMORY_DESCRIPTOR);
    fcntl(BELL_DESCRIPTOR, F_SETFD, FD_CLOEXEC);

    const Driver *driver = driver_find(argv[DRIVER_ARGUMENT]);
    if (strcmp(argv[PROTOCOL_ARGUMENT], PROTOCOL) != 0 || !driver) {
        fprintf(stderr, "this worker is " PROTOCOL ", but the library is %s; reinstall wick",
                argv[PROTOCOL_ARGUMENT]);
        return EXIT_FAILURE;
    }
    signal(SIGXFSZ, SIG_IGN); /* a kernel too large for `ulimit -f` just goes uncached */
    serve(shared, driver);
}
