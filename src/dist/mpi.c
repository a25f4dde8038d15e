/* Open MPI's binary interface, in which a constant handle is the address of a global. */
#include "dist/mpi.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/platform.h"

enum { THREAD_SERIALIZED = 2, ERROR_TEXT_SIZE = 256 };
#define IN_PLACE ((void *)1)

typedef struct Opaque *Handle;

/* Each returns 0 for success. */
#define FUNCTIONS(X)                                                            \
    X(Initialized, (int *))                                                     \
    X(Finalized, (int *))                                                       \
    X(Init_thread, (int *, char ***, int, int *))                               \
    X(Query_thread, (int *))                                                    \
    X(Is_thread_main, (int *))                                                  \
    X(Finalize, (void))                                                         \
    X(Error_string, (int, char *, int *))                                       \
    X(Comm_dup, (Handle, Handle *))                                             \
    X(Comm_set_errhandler, (Handle, Handle))                                    \
    X(Comm_rank, (Handle, int *))                                               \
    X(Comm_size, (Handle, int *))                                               \
    X(Isend, (const void *, int, Handle, int, int, Handle, Handle *))           \
    X(Irecv, (void *, int, Handle, int, int, Handle, Handle *))                 \
    X(Ibcast, (void *, int, Handle, int, Handle, Handle *))                     \
    X(Iallgather, (void *, int, Handle, void *, int, Handle, Handle, Handle *)) \
    X(Test, (Handle *, int *, void *))

#define DECLARE_FUNCTION(name, parameters) int(*name) parameters;
#define LIST_FUNCTION(name, parameters) {"MPI_" #name, &mpi.name},

static struct {
    FUNCTIONS(DECLARE_FUNCTION)
    Handle world, byte, errors_return;
    bool is_loaded;
} mpi;

static Handle communicator; /* a copy of the world, so that the host's own messages stay apart */
static int rank_count;

/* MPI and the libraries under it install handlers when they are loaded and when they start. */
static struct sigaction host_handlers[NSIG];

static void save_handlers(void)
{
    for (int number = 1; number < NSIG; number++)
        sigaction(number, NULL, &host_handlers[number]);
}

static void restore_handlers(void)
{
    for (int number = 1; number < NSIG; number++) {
        struct sigaction now;
        if (sigaction(number, NULL, &now) == 0 &&
            now.sa_handler != host_handlers[number].sa_handler)
            sigaction(number, &host_handlers[number], NULL);
    }
}

/* MPI's plug-ins find its symbols only if they are global. */
static void *open_library(void)
{
#ifdef __APPLE__
    static const char *const names[] = {"libmpi.40.dylib", "/opt/homebrew/lib/libmpi.40.dylib"};
#else
    static const char *const names[] = {"libmpi.so.40"};
#endif
    const char *chosen = getenv("WICK_MPI_LIBRARY");
    void *library = NULL;
    save_handlers();
    for (int i = 0; i < COUNT_OF(names) && !library; i++)
        library = dlopen(chosen && *chosen ? chosen : names[i], RTLD_LAZY | RTLD_GLOBAL);
    restore_handlers();
    return library;
}

bool mpi_load(void)
{
    const struct {
        const char *name;
        void *pointer;
    } symbols[] = {{"ompi_mpi_comm_world", &mpi.world},
                   {"ompi_mpi_byte", &mpi.byte},
                   {"ompi_mpi_errors_return", &mpi.errors_return},
                   FUNCTIONS(LIST_FUNCTION)};
    if (mpi.is_loaded)
        return true;
    /* A host that links MPI may hold the globals in its own program, so the search begins there. */
    mpi.is_loaded = open_library() != NULL;
    for (int i = 0; i < COUNT_OF(symbols) && mpi.is_loaded; i++) {
        void *address = dlsym(RTLD_DEFAULT, symbols[i].name);
        memcpy(symbols[i].pointer, &address, sizeof address);
        mpi.is_loaded = address != NULL;
    }
    return mpi.is_loaded ||
           fail(WK_ERROR_UNSUPPORTED,
                "training on several processes needs Open MPI; install it with `sudo apt-get "
                "install openmpi-bin` or `brew install open-mpi`, or name its library in "
                "WICK_MPI_LIBRARY (%s)",
                dlerror());
}

static bool check(int code)
{
    char text[ERROR_TEXT_SIZE] = "";
    int length;
    if (code == 0)
        return true;
    mpi.Error_string(code, text, &length);
    return fail(WK_ERROR_STATE, "MPI failed: %s (error %d)", text, code);
}

static int ask(int (*question)(int *))
{
    int answer = 0;
    return question(&answer) == 0 ? answer : 0;
}

bool mpi_is_running(void)
{
    return ask(mpi.Initialized);
}

/* MPI aborts if it is used after its end, and may on a thread that it was not started for. */
static bool check_alive(void)
{
    if (ask(mpi.Finalized))
        return fail(WK_ERROR_STATE, "the program has finalized MPI, which cannot be started again");
    return !mpi_is_running() || ask(mpi.Query_thread) >= THREAD_SERIALIZED ||
           ask(mpi.Is_thread_main) ||
           fail(WK_ERROR_STATE, "the program started MPI for one thread only; call wick from that "
                                "thread, or ask for MPI_THREAD_SERIALIZED");
}

static int start(void)
{
    int provided;
    save_handlers();
    int code = mpi.Init_thread(NULL, NULL, THREAD_SERIALIZED, &provided);
    restore_handlers();
    return code ? code : mpi.Comm_set_errhandler(mpi.world, mpi.errors_return);
}

bool mpi_join(int *rank, int *size)
{
    if (!check_alive())
        return false;
    Call *call = call_detach();
    int code = mpi_is_running() ? 0 : start();
    code = code ? code : mpi.Comm_dup(mpi.world, &communicator);
    code = code ? code : mpi.Comm_set_errhandler(communicator, mpi.errors_return);
    code = code ? code : mpi.Comm_rank(communicator, rank);
    code = code ? code : mpi.Comm_size(communicator, &rank_count);
    call_attach(call);
    *size = rank_count;
    return check(code);
}

enum { SPIN_NS = 2 * 1000 * 1000, LONGEST_NAP_NS = 1000 * 1000, INTERRUPTED = -1 };

/* MPI_Testall would not say why a request has failed. */
static int test_each(Handle *requests, int count, int *is_done)
{
    int code = 0;
    *is_done = true;
    for (int i = 0; i < count && *is_done && !code; i++)
        code = mpi.Test(&requests[i], is_done, NULL);
    return code;
}

/* MPI works only while it is asked, so a short wait spins. A long one naps for a small part of the
 * time so far. It runs without the lock, for the detached `call` or, at exit, for none. */
static int await(Handle *requests, int count, Call *call)
{
    for (int64_t began = platform_nanoseconds();;) {
        int is_done, code = test_each(requests, count, &is_done);
        if (code || is_done)
            return code;
        if (call && call_poll_detached(call))
            return INTERRUPTED;
        int64_t waited = platform_nanoseconds() - began;
        if (waited > SPIN_NS)
            nanosleep(&(struct timespec){.tv_nsec = min_int(waited / 64, LONGEST_NAP_NS)}, NULL);
    }
}

static bool check_wait(int code)
{
    return code == INTERRUPTED
               ? fail(WK_ERROR_INTERRUPTED, "interrupted while waiting for the other ranks")
               : check(code);
}

static int share(void *all, int bytes, Call *call)
{
    Handle request;
    int code = mpi.Iallgather(IN_PLACE, 0, mpi.byte, all, bytes, mpi.byte, communicator, &request);
    return code ? code : await(&request, 1, call);
}

bool mpi_share(void *all, int bytes)
{
    if (!check_alive())
        return false;
    Call *call = call_detach();
    int code = share(all, bytes, call);
    call_attach(call);
    return check_wait(code);
}

bool mpi_share_at_exit(void *all, int bytes)
{
    return !ask(mpi.Finalized) && share(all, bytes, NULL) == 0;
}

void mpi_finalize(void)
{
    mpi.Finalize();
}

/* While it has requests, it owns a reference to itself. */
struct Mail {
    Object object;
    Storage *storages[2];
    int count;
    Handle requests[];
};

static void mail_clear(Object *object)
{
    Mail *mail = (Mail *)object;
    for (int i = 0; i < COUNT_OF(mail->storages); i++)
        object_release(mail->storages[i]);
}

Mail *mail_new(const Tensor *a, const Tensor *b)
{
    static const ObjectType type = {.name = "mail", .clear = mail_clear};
    int64_t bytes = (int64_t)(sizeof(Mail) + 2 * sizeof(Handle) * rank_count);
    Mail *mail = check_alive() ? object_new(&type, bytes) : NULL;
    if (mail) {
        mail->storages[0] = object_retain(a->storage);
        mail->storages[1] = b ? object_retain(b->storage) : NULL;
    }
    return mail;
}

static Handle *next_request(Mail *mail)
{
    if (mail->count == 0)
        object_retain(mail);
    return &mail->requests[mail->count++];
}

void mail_send(Mail *mail, const void *data, int64_t bytes, int rank, int tag)
{
    if (bytes > 0 && !failed())
        check(mpi.Isend(data, (int)bytes, mpi.byte, rank, tag, communicator, next_request(mail)));
}

void mail_receive(Mail *mail, void *data, int64_t bytes, int rank, int tag)
{
    if (bytes > 0 && !failed())
        check(mpi.Irecv(data, (int)bytes, mpi.byte, rank, tag, communicator, next_request(mail)));
}

void mail_broadcast(Mail *mail, void *data, int64_t bytes, int root)
{
    if (bytes > 0 && !failed())
        check(mpi.Ibcast(data, (int)bytes, mpi.byte, root, communicator, next_request(mail)));
}

bool mail_deliver(Mail *mail, bool waits)
{
    if (failed() || mail->count == 0)
        return !failed();
    int is_done = waits;
    Call *call = call_detach();
    int code = waits ? await(mail->requests, mail->count, call)
                     : test_each(mail->requests, mail->count, &is_done);
    call_attach(call);
    if (!check_wait(code) || !is_done)
        return false;
    mail->count = 0;
    object_release(mail);
    return true;
}
