/* Writing commands, waiting for the worker, and noticing that it is gone. */
#include "gpu/channel.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "base/error.h"
#include "base/platform.h"
#include "gpu/draft.h"

enum {
    SECOND = 1000 * 1000 * 1000,
    NAP_MILLISECONDS = 10,
    LONGEST_COUNTED_NAP = SECOND / 10, /* any longer, and the machine itself was asleep */
    DEFAULT_PATIENCE_SECONDS = 300,
    OPERATION_SLOTS = 2048
};

/* It lives on the asker's stack, but whichever thread first sees the reply delivers it. So nobody
 * ever waits for a thread that is itself held up, in the interrupt hook or for the lock. */
typedef struct Request {
    int64_t position;
    Reply *reply;
    void *data;
    size_t data_bytes;
} Request;

static Channel *open_channels;
static const char *operation_names[OPERATION_SLOTS];

int32_t operation_number(void)
{
    const char *name = current_call->name;
    for (uintptr_t probe = 0; probe < OPERATION_SLOTS; probe++) {
        int32_t number = (int32_t)(((uintptr_t)name + probe) % (OPERATION_SLOTS - 1)) + 1;
        if (!operation_names[number])
            operation_names[number] = name;
        if (operation_names[number] == name)
            return number;
    }
    return 0;
}

const char *operation_name(int64_t number)
{
    bool is_known = number > 0 && number < OPERATION_SLOTS && operation_names[number];
    return is_known ? operation_names[number] : "none";
}

static void forget_channels_after_fork(void)
{
    for (; open_channels; open_channels = open_channels->next_open) {
        process_abandon(&open_channels->process);
        snprintf(open_channels->loss, MESSAGE_SIZE,
                 "this tensor on %s belongs to the process that this one was forked from; move it "
                 "to the cpu before forking, or make it again here",
                 open_channels->name);
    }
}

/* Not in a call: a forking thread may hold the C library's lock while it waits for wick's. */
__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, forget_channels_after_fork);
}

/* How many seconds a worker may make no progress. */
static int64_t patience(void)
{
    const char *text = getenv("WICK_DEVICE_TIMEOUT");
    char *end = "";
    int64_t seconds = text && text[0] ? strtoll(text, &end, 10) : DEFAULT_PATIENCE_SECONDS;
    if (seconds < 0 || *end)
        fail(WK_ERROR_VALUE,
             "WICK_DEVICE_TIMEOUT is \"%s\"; use a whole number of seconds, or 0 for none", text);
    return seconds == 0 || failed() ? INT64_MAX : seconds;
}

bool channel_open(Channel *channel, const char *driver, const char *name)
{
    *channel = (Channel){.name = name, .next_open = open_channels};
    patience(); /* a bad setting is better found now than in a long wait */
    if (failed() || !process_start(&channel->process, driver))
        return false;
    open_channels = channel;
    return true;
}

static bool stop_worker(Channel *channel, Obituary *obituary)
{
    Channel **link = &open_channels;
    while (*link != channel)
        link = &(*link)->next_open;
    *link = channel->next_open;
    return process_stop(&channel->process, obituary);
}

static const char *signal_name(int number)
{
#define NAMED(signal) [signal] = " (" #signal ")"
    static const char *const names[] = {NAMED(SIGABRT), NAMED(SIGBUS),  NAMED(SIGFPE),
                                        NAMED(SIGILL),  NAMED(SIGKILL), NAMED(SIGSEGV),
                                        NAMED(SIGTERM), NAMED(SIGTRAP)};
    return number < COUNT_OF(names) && names[number] ? names[number] : "";
}

/* `cause` says why wick gives up on the worker, or is NULL if it ended by itself. */
static void lose(Channel *channel, const char *cause)
{
    const char *operation = operation_name(channel->process.shared->operation);
    channel->has_never_begun = !channel->process.shared->worker_has_begun;
    Obituary obituary = {0};
    char ending[64] = "vanished, and its monitor with it";
    bool is_known = stop_worker(channel, &obituary);
    int status = obituary.wait_status;
    if (is_known && WIFSIGNALED(status))
        snprintf(ending, sizeof ending, "was killed by signal %d%s", WTERMSIG(status),
                 signal_name(WTERMSIG(status)));
    else if (is_known)
        snprintf(ending, sizeof ending, "exited with status %d", WEXITSTATUS(status));
    snprintf(channel->loss, MESSAGE_SIZE,
             "%s was lost: its worker %s (last operation: %s; the driver's last words: "
             "\"%.*s\")" LOSS_ADVICE,
             channel->name, cause ? cause : ending, operation, (int)sizeof obituary.last_words,
             obituary.last_words);
}

void channel_close(Channel *channel)
{
    if (channel_is_open(channel))
        lose(channel, "was stopped");
}

bool channel_check(Channel *channel)
{
    if (channel_is_open(channel) && channel->process.shared->worker_has_ended)
        lose(channel, NULL);
    if (!channel_is_open(channel))
        fail(WK_ERROR_DEVICE_LOST, "%s", channel->loss);
    return !failed();
}

#define IS_ENDED(text) (memchr(text, '\0', sizeof(text)) != NULL)

/* Each is read as a byte, since loading a bool that is neither 0 nor 1 is undefined. */
static bool has_valid_flags(const DeviceFacts *facts)
{
    const bool *const flags[] = {&facts->is_gpu,
                                 &facts->has_float64,
                                 &facts->has_long_arguments,
                                 &facts->has_sturdy_barriers,
                                 &facts->is_trusted,
                                 &facts->compiles_ahead};
    _Static_assert(COUNT_OF(flags) * sizeof(bool) ==
                       offsetof(DeviceFacts, library) - offsetof(DeviceFacts, is_gpu),
                   "every flag is listed");
    for (int i = 0; i < COUNT_OF(flags); i++) {
        if (*(const unsigned char *)flags[i] > true)
            return false;
    }
    return true;
}

/* The driver writes the facts, and may do harm before their checksum is taken. */
static bool is_well_formed(const Reply *reply)
{
    const DeviceFacts *facts = &reply->facts;
    return has_valid_flags(facts) && IS_ENDED(reply->refusal) && IS_ENDED(facts->name) &&
           IS_ENDED(facts->driver) && IS_ENDED(facts->library) && IS_ENDED(facts->convolver) &&
           facts->memory >= 0 && facts->multiprocessors == (uint16_t)facts->multiprocessors;
}

/* Checks a private copy, which cannot change afterwards. */
static bool deliver(Channel *channel)
{
    Request *request = channel->pending;
    Reply *reply = memcpy(request->reply, &channel->process.shared->reply, sizeof *reply);
    channel->pending = NULL;
    if (reply->position != request->position || reply->checksum != reply_checksum(reply) ||
        !is_well_formed(reply))
        return false;
    if (request->data)
        memcpy(request->data, channel->process.shared->staging, request->data_bytes);
    return true;
}

/* Takes in the worker's progress. Returns whether the call is sound. */
static bool observe(Channel *channel)
{
    if (!channel_check(channel))
        return false;
    int64_t finished = channel->process.shared->finished;
    bool is_sane = finished >= channel->finished && finished <= channel->written;
    if (is_sane && channel->pending && finished >= channel->pending->position)
        is_sane = deliver(channel);
    if (is_sane)
        channel->finished = finished;
    else
        lose(channel, "corrupted the memory that it shares, and was stopped");
    return channel_check(channel);
}

/* Returns false if the system has no memory to ring the bell with, which must then be tried again.
 * Otherwise a ring is refused only if the worker has more to hear, or is gone. */
static bool wake_worker(const Channel *channel)
{
    Shared *shared = channel->process.shared;
    if (!shared->worker_sleeps || !atomic_exchange(&shared->worker_sleeps, 0) ||
        socket_post(channel->process.bell, "", 1) > 0 || (errno != ENOBUFS && errno != ENOMEM))
        return true;
    shared->worker_sleeps = true;
    return false;
}

/* Sleeps until the worker reaches `position` or ends, or for a short while: another thread may take
 * the ring of the bell that was meant for this one. */
static void nap(Channel *channel, int64_t position)
{
    Shared *shared = channel->process.shared;
    int64_t wanted = shared->wake_host;
    if (wanted <= 0 || position < wanted)
        shared->wake_host = position;
    if (shared->finished >= position)
        return;
    if (!wake_worker(channel)) {
        fail_system(WK_ERROR_MEMORY, errno, "cannot wake the worker of %s", channel->name);
        return;
    }
    struct pollfd watched[] = {{.fd = channel->process.bell, .events = POLLIN},
                               {.fd = channel->process.monitor, .events = POLLIN}};
    Call *call = call_may_detach() ? call_detach() : NULL;
    poll(watched, 2, NAP_MILLISECONDS);
    if (call)
        call_attach(call);
    char rings[64];
    if (channel_is_open(channel) && watched[0].revents)
        recv(channel->process.bell, rings, sizeof rings, MSG_DONTWAIT);
    if (channel_is_open(channel) && watched[1].revents)
        lose(channel, NULL);
}

static bool wait_until(Channel *channel, int64_t position)
{
    int64_t start = platform_nanoseconds(), stalled = 0;
    while (observe(channel) && channel->finished < position) {
        int64_t now = platform_nanoseconds(), before = channel->finished;
        if (now - start < SPIN_NANOSECONDS) {
            platform_relax();
            continue;
        }
        nap(channel, position);
        int64_t slept = min_int(platform_nanoseconds() - now, LONGEST_COUNTED_NAP);
        if (call_interrupted() || !observe(channel))
            break;
        stalled = channel->finished == before ? stalled + slept : 0;
        if (stalled >= SECOND && stalled / SECOND >= patience()) {
            char cause[96];
            snprintf(cause, sizeof cause,
                     "hung for %" PRId64 " s, the limit in WICK_DEVICE_TIMEOUT, and was stopped",
                     stalled / SECOND);
            lose(channel, cause);
        }
    }
    return !failed();
}

/* What must be skipped so that a command of `bytes` does not wrap round the ring. */
static int64_t gap_before(const Channel *channel, int64_t bytes)
{
    int64_t rest = RING_BYTES - channel->written % RING_BYTES;
    return rest < bytes ? rest : 0;
}

/* Returns once `command` can be written. A full ring is left to drain a little further than
 * needed, so that the two processes do not wake each other for every command. */
static bool wait_for_turn(Channel *channel, const Command *command)
{
    int64_t bytes = command_bytes(command);
    while (channel_check(channel)) {
        int64_t needed = channel->written + gap_before(channel, bytes) + bytes - RING_BYTES;
        if (needed > channel->finished)
            wait_until(channel, needed + RING_BYTES / 8);
        else if (channel->pending && command_has_reply(command->kind))
            wait_until(channel, channel->pending->position);
        else
            return true;
    }
    return false;
}

static char *append(Channel *channel, const Command *command)
{
    char *place = channel->process.shared->ring + channel->written % RING_BYTES;
    memcpy(place, command, sizeof *command);
    channel->written += command_bytes(command);
    return place + sizeof *command;
}

bool channel_send(Channel *channel, const Command *command, const void *payload)
{
    Draft *draft = command_is_work(command->kind) ? current_draft() : NULL;
    if (draft)
        return channel_check(channel) && draft_add(draft, command, payload);
    if (channel->is_rehearsing &&
        (command_is_work(command->kind) || command->kind == COMMAND_REPLAY))
        return channel_check(channel);
    if (!wait_for_turn(channel, command))
        return false;
    int64_t gap = gap_before(channel, command_bytes(command));
    if (gap > 0)
        append(channel, &(Command){COMMAND_SKIP, .payload_bytes = gap - (int64_t)sizeof *command});
    char *place = append(channel, command);
    if (payload)
        memcpy(place, payload, (size_t)command->payload_bytes);
    channel->process.shared->written = channel->written;
    wake_worker(channel);
    return true;
}

const void *command_fill(Command *command, const int32_t *buffers, const void *arguments,
                         int64_t bytes, LaunchPayload *room)
{
    int64_t listed = listed_bytes(command);
    command->payload_bytes = listed + bytes;
    memcpy(listed ? room->bytes : (char *)command->buffers, buffers,
           command->buffer_count * sizeof *buffers);
    if (!listed)
        return arguments;
    memcpy(room->bytes + listed, arguments, (size_t)bytes);
    return room;
}

/* The reply to a request that was given up is simply overwritten by the next. */
bool channel_ask(Channel *channel, const Command *command, const void *payload, Reply *reply,
                 void *data)
{
    if (!channel_send(channel, command, payload))
        return false;
    Request request = {channel->written, reply, data, (size_t)command->count};
    channel->pending = &request;
    if (wait_until(channel, request.position))
        process_reap_starter(&channel->process);
    if (channel->pending == &request)
        channel->pending = NULL;
    return !failed();
}
