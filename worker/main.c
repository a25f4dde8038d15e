/* wick-worker: the process in which a GPU's driver runs, so that its crashes are not the host's. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "monitor.h"
#include "serve.h"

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

int main(int argc, char **argv)
{
    Shared *shared = MAP_FAILED;
    if (argc == 4)
        shared =
            mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, MEMORY_DESCRIPTOR, 0);
    if (shared == MAP_FAILED) {
        fprintf(stderr, "wick-worker (" PROTOCOL ") is started by the wick library, not by hand\n");
        return EXIT_FAILURE;
    }
    close(MEMORY_DESCRIPTOR);
    close_inherited_descriptors();
    monitor_fork_worker(shared, (pid_t)strtol(argv[3], NULL, 10));

    const Driver *driver = driver_find(argv[2]);
    if (strcmp(argv[1], PROTOCOL) != 0 || !driver) {
        fprintf(stderr, "this worker is " PROTOCOL ", but the library is %s; reinstall wick",
                argv[1]);
        _exit(EXIT_FAILURE);
    }
    signal(SIGXFSZ, SIG_IGN); /* a kernel too large for `ulimit -f` just goes uncached */
    serve(shared, driver);
}
