/* Finding the wick-worker program, and spawning it. */
#include "gpu/process.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/platform.h"

#ifdef __APPLE__
#include <crt_externs.h>
#define environ (*_NSGetEnviron())
#else
#include <sys/auxv.h>
#endif

enum { OBITUARY_PATIENCE_MS = 3000 };

static char module_folder[PATH_MAX];

#ifdef __APPLE__
enum { SPAWN_FLAGS = POSIX_SPAWN_CLOEXEC_DEFAULT };

static const char *module_path(const Dl_info *module)
{
    return module->dli_fname;
}

static const char *dynamic_loader(void)
{
    return NULL;
}

/* Such an object can be sized only once, so nobody can truncate it. */
static int open_memory(void)
{
    char name[32];
    snprintf(name, sizeof name, "/wick%x.%" PRIx64, (unsigned)getpid(), platform_nanoseconds());
    int memory = shm_open(name, O_RDWR | O_CREAT | O_EXCL, 0600);
    if (memory < 0)
        return -1;
    shm_unlink(name);
    if (ftruncate(memory, sizeof(Shared)) == 0)
        return memory;
    close(memory);
    return -1;
}

static bool open_sockets(int *ends)
{
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
        return false;
    for (int i = 0; i < 2; i++)
        setsockopt(ends[i], SOL_SOCKET, SO_NOSIGPIPE, &(int){1}, sizeof(int));
    return true;
}
#else
enum { SPAWN_FLAGS = 0 };

static Dl_info module_at(unsigned long auxiliary_entry)
{
    Dl_info module = {0};
    dladdr((void *)getauxval(auxiliary_entry), &module);
    return module;
}

/* For the main program, dladdr knows only argv[0]. */
static const char *module_path(const Dl_info *module)
{
    return module->dli_fbase == module_at(AT_PHDR).dli_fbase ? "/proc/self/exe" : module->dli_fname;
}

static const char *dynamic_loader(void)
{
    return module_at(AT_BASE).dli_fname;
}

/* Touching a page that is truncated or has no backing would be a SIGBUS. */
static int open_memory(void)
{
    int memory = memfd_create("wick", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (memory < 0)
        return -1;
    do
        errno = posix_fallocate(memory, 0, sizeof(Shared));
    while (errno == EINTR);
    if (errno == 0 && fcntl(memory, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0)
        return memory;
    close(memory);
    return -1;
}

static bool open_sockets(int *ends)
{
    return socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0;
}
#endif

/* At once, since the name may be relative to a working folder that the host will leave. */
__attribute__((constructor)) static void note_module_folder(void)
{
    Dl_info module;
    if (dladdr(module_folder, &module) && realpath(module_path(&module), module_folder))
        *strrchr(module_folder, '/') = '\0';
}

static bool find_program(char *path, size_t size)
{
    const char *chosen = getenv("WICK_WORKER");
    if (chosen && chosen[0]) {
        snprintf(path, size, "%s", chosen);
        return true;
    }
    const char *const places[][2] = {
        {module_folder, "."}, {module_folder, WICK_LIBDIR_TO_WORKER}, {WICK_WORKER_DIR, "."}};
    for (int i = 0; i < COUNT_OF(places); i++) {
        snprintf(path, size, "%s/%s/wick-worker", places[i][0], places[i][1]);
        if (access(path, F_OK) == 0)
            return true;
    }
    return fail(WK_ERROR_DEVICE,
                "the program wick-worker is in neither %s nor " WICK_WORKER_DIR "; reinstall wick, "
                "or set WICK_WORKER to its path",
                module_folder);
}

static void close_descriptor(int *descriptor)
{
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
}

/* Moves it above the worker's numbers, and so off those of any closed standard stream. */
static bool lift(int *descriptor)
{
    int lifted = *descriptor < 0 ? -1 : fcntl(*descriptor, F_DUPFD_CLOEXEC, DESCRIPTOR_END);
    close_descriptor(descriptor);
    *descriptor = lifted;
    return lifted >= 0;
}

static bool connect_ends(int *ours, int *theirs)
{
    int ends[2];
    if (!open_sockets(ends))
        return false;
    *ours = ends[0];
    *theirs = ends[1];
    return lift(ours) && lift(theirs);
}

/* `theirs` is indexed by the numbers that the descriptors are to have in the worker. */
static bool open_resources(Process *process, int *theirs)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < sizeof(Shared))
        return fail(WK_ERROR_DEVICE,
                    "a device needs %zu bytes of shared memory, which counts as a file, and files "
                    "are limited to %ju; raise `ulimit -f`",
                    sizeof(Shared), (uintmax_t)limit.rlim_cur);
    int *memory = &theirs[MEMORY_DESCRIPTOR];
    void *shared = MAP_FAILED;
    *memory = open_memory();
    if (lift(memory) && connect_ends(&process->bell, &theirs[BELL_DESCRIPTOR]) &&
        connect_ends(&process->monitor, &theirs[MONITOR_DESCRIPTOR]))
        shared = mmap(NULL, sizeof(Shared), PROT_READ | PROT_WRITE, MAP_SHARED, *memory, 0);
    if (shared == MAP_FAILED)
        return fail_system(WK_ERROR_DEVICE, errno, "cannot set up a connection to a worker");
    process->shared = shared;
    return true;
}

/* Its own session keeps the terminal's Ctrl-C from it. Returns an errno value. */
static int spawn(pid_t *pid, char *const *arguments, const int *theirs)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t all, none;
    sigfillset(&all);
    sigemptyset(&none);
    int error = posix_spawn_file_actions_init(&actions);
    if (error)
        return error;
    for (int to = 0; to < DESCRIPTOR_END && !error; to++)
        error = to < BELL_DESCRIPTOR
                    ? posix_spawn_file_actions_addopen(&actions, to, "/dev/null", O_RDWR, 0)
                    : posix_spawn_file_actions_adddup2(&actions, theirs[to], to);
    if (!error)
        error = posix_spawnattr_init(&attributes);
    if (!error) {
        posix_spawnattr_setsigdefault(&attributes, &all);
        posix_spawnattr_setsigmask(&attributes, &none);
        posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF |
                                                  POSIX_SPAWN_SETSIGMASK | SPAWN_FLAGS);
        error = posix_spawn(pid, arguments[0], &actions, &attributes, arguments, environ);
        posix_spawnattr_destroy(&attributes);
    }
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

static void run_program(Process *process, const char *path, const char *driver, const int *theirs)
{
    char host[16];
    snprintf(host, sizeof host, "%d", (int)getpid());
    const char *arguments[] = {dynamic_loader(), path, (PROTOCOL), driver, host, NULL};
    pid_t pid;
    int error = spawn(&pid, (char *const *)arguments + 1, theirs);
    if (error == EACCES && arguments[0]) /* some installers drop the permission to run */
        error = spawn(&pid, (char *const *)arguments, theirs);
    if (error)
        fail_system(WK_ERROR_DEVICE, error, "cannot run the worker %s", path);
    else
        process->starter = pid;
}

bool process_start(Process *process, const char *driver)
{
    char path[PATH_MAX + 128];
    int theirs[DESCRIPTOR_END];
    memset(theirs, -1, sizeof theirs);
    *process = (Process){.bell = -1, .monitor = -1};
    if (find_program(path, sizeof path) && open_resources(process, theirs))
        run_program(process, path, driver, theirs);
    for (int i = 0; i < DESCRIPTOR_END; i++)
        close_descriptor(&theirs[i]);
    if (failed())
        process_abandon(process);
    return !failed();
}

/* Returns at once if `pid` is no child of ours, or the host has reaped it. */
static void reap(pid_t pid)
{
    while (waitpid(pid, NULL, 0) < 0 && errno == EINTR)
        continue;
}

void process_reap_starter(Process *process)
{
    if (process->starter && waitpid(process->starter, NULL, WNOHANG) == 0) {
        kill(process->starter, SIGKILL);
        reap(process->starter);
    }
    process->starter = 0;
}

static bool await_obituary(int monitor, Obituary *obituary)
{
    int64_t deadline = platform_nanoseconds() / 1000000 + OBITUARY_PATIENCE_MS;
    ssize_t count;
    while ((count = recv(monitor, obituary, sizeof *obituary, MSG_DONTWAIT)) < 0 &&
           errno == EAGAIN && platform_nanoseconds() / 1000000 < deadline)
        poll(&(struct pollfd){.fd = monitor, .events = POLLIN}, 1, 100);
    return count == sizeof *obituary;
}

/* The monitor stays until this shutdown, so its pid cannot have been reused. It is the host's child
 * only where the host adopts orphans, as PID 1 does. */
bool process_stop(Process *process, Obituary *obituary)
{
    shutdown(process->monitor, SHUT_WR);
    bool has_come = await_obituary(process->monitor, obituary);
    process_reap_starter(process);
    process_abandon(process);
    if (has_come)
        reap(obituary->monitor_pid);
    return has_come;
}

void process_abandon(Process *process)
{
    if (process->shared)
        munmap(process->shared, sizeof(Shared));
    process->shared = NULL;
    close_descriptor(&process->bell);
    close_descriptor(&process->monitor);
}
