/* Writes that can be interrupted, and that raise no SIGPIPE when the reader has gone. */
#include "io/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "io/file.h"

enum { WAIT_MILLISECONDS = 50 };

int stream_open(const char *path)
{
    return open_descriptor(path, O_WRONLY | O_TRUNC | O_NONBLOCK, 0);
}

#ifdef F_SETNOSIGPIPE
static ssize_t write_without_signal(int descriptor, const char *data, size_t bytes)
{
    fcntl(descriptor, F_SETNOSIGPIPE, 1);
    return write(descriptor, data, bytes);
}
#else
/* The signal is blocked in this thread, and taken back unless the host had one pending. It can come
 * with a write that partly succeeds, too. */
static ssize_t write_without_signal(int descriptor, const char *data, size_t bytes)
{
    sigset_t pipe_signal, old_mask, pending;
    sigemptyset(&pipe_signal);
    sigaddset(&pipe_signal, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &pipe_signal, &old_mask);
    sigpending(&pending);
    ssize_t count = write(descriptor, data, bytes);
    int error_number = errno;
    if (count != (ssize_t)bytes && !sigismember(&pending, SIGPIPE))
        sigtimedwait(&pipe_signal, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &old_mask, NULL);
    errno = error_number;
    return count;
}
#endif

/* The reader may be another of the host's threads, so the lock is always given up. */
int stream_write(int descriptor, const char *data, int64_t bytes)
{
    for (int64_t done = 0; done < bytes && !call_interrupted();) {
        Call *call = call_detach();
        poll(&(struct pollfd){descriptor, POLLOUT, 0}, 1, WAIT_MILLISECONDS);
        ssize_t count = write_without_signal(descriptor, data + done,
                                             (size_t)min_int(bytes - done, CHUNK_BYTES));
        end_slow_work(call);
        if (count < 0 && errno != EAGAIN && errno != EINTR)
            return errno;
        done += max_int(count, 0);
    }
    return 0;
}
