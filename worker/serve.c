/* Replaying the ring's commands into a driver. */
#include "serve.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "ahead.h"
#include "base/platform.h"
#include "cache.h"
#include "graphs.h"

/* The driver's objects, by their numbers. */
typedef struct Table {
    void **at;
    int64_t count;
} Table;

static Shared *shared;
static const Driver *driver;
static Table buffers, kernels, graphs;
static uint64_t device_key;    /* tells this device and driver from others in the cache */
static uint64_t self_test_key; /* and this self-test of it, with these libraries */

/* Leaves without the driver's exit handlers, which may hang. */
static _Noreturn void give_up(const char *reason)
{
    fprintf(stderr, "%s\n", reason);
    _exit(EXIT_FAILURE);
}

static void **table_entry(Table *table, int64_t number)
{
    if (number >= table->count) {
        int64_t count = 2 * number + 1;
        void **larger = realloc(table->at, (size_t)count * sizeof *larger);
        if (!larger)
            give_up("the worker is out of memory");
        memset(larger + table->count, 0, (size_t)(count - table->count) * sizeof *larger);
        *table = (Table){larger, count};
    }
    return &table->at[number];
}

/* Some drivers' compilers install handlers that swallow these, after which a crash would hang. */
static void restore_fatal_signals(void)
{
    static const int numbers[] = {SIGABRT, SIGBUS,  SIGFPE,  SIGHUP,  SIGILL,
                                  SIGINT,  SIGQUIT, SIGSEGV, SIGTERM, SIGTRAP};
    for (int i = 0; i < COUNT_OF(numbers); i++)
        signal(numbers[i], SIG_DFL);
}

static bool describe(int64_t index, Reply *reply)
{
    static int count;
    count = count > 0 ? count : driver->start();
    reply->device_count = count;
    if (count > 0 && index >= count)
        return complain("the driver has no device %" PRId64 "; its last is %d", index, count - 1);
    return count > 0 && driver->describe((int)index, &reply->facts);
}

static uint64_t hash_text(uint64_t hash, const char *text)
{
    return hash_bytes(hash, text, strlen(text));
}

static bool open_device(const Command *command, const void *fingerprint, Reply *reply)
{
    DeviceFacts *facts = &reply->facts;
    if (!describe(command->subject, reply) || !driver->open((int)command->subject, facts))
        return false;
    if (driver->expect_reads)
        driver->expect_reads(shared->staging, sizeof shared->staging);
    device_key = hash_text(hash_text(hash_text(0, PROTOCOL), facts->name), facts->driver);
    self_test_key = hash_bytes(hash_text(hash_text(device_key, facts->library), facts->convolver),
                               fingerprint, (size_t)command->payload_bytes);
    Binary mark = cache_read(self_test_key);
    facts->is_trusted = mark.data != NULL;
    facts->compiles_ahead = driver->translate != NULL;
    free(mark.data);
    restore_fatal_signals();
    return true;
}

static bool release(int64_t number)
{
    void **buffer = table_entry(&buffers, number);
    if (*buffer && !driver->release(*buffer))
        return false;
    *buffer = NULL;
    return true;
}

static bool allocate(int64_t number, int64_t bytes)
{
    if (!release(number))
        give_up(last_complaint());
    buffers.at[number] = driver->allocate(bytes);
    return buffers.at[number] != NULL;
}

static bool compile(const char *source, Reply *reply)
{
    static int64_t count;
    reply->kernel = count++;
    void **kernel = table_entry(&kernels, reply->kernel);
    uint64_t key = hash_text(device_key, source);
    Binary cached = cache_read(key), fresh = {0};
    if (cached.data)
        *kernel = driver->load(cached);
    if (!*kernel)
        *kernel = driver->compile(source, &fresh);
    if (*kernel && fresh.data)
        cache_write(key, fresh);
    free(cached.data);
    free(fresh.data);
    restore_fatal_signals();
    return *kernel != NULL;
}

static Graph *graph_numbered(int64_t number)
{
    void **graph = table_entry(&graphs, number);
    *graph = *graph ? *graph : calloc(1, sizeof(Graph));
    if (!*graph)
        give_up("the worker is out of memory");
    return *graph;
}

static void note_operation(const Command *command)
{
    if (command->operation)
        atomic_store_explicit(&shared->operation, command->operation, memory_order_relaxed);
}

/* The commands that cannot be refused. */
static bool obey(const Command *command)
{
    note_operation(command);
    int64_t skipped = listed_bytes(command);
    const int32_t *numbers = skipped ? (const int32_t *)(command + 1) : command->buffers;
    const void *payload = (const char *)(command + 1) + skipped;
    void *named[MOST_KERNEL_BUFFERS];
    for (int i = 0; i < command->buffer_count; i++)
        named[i] = buffers.at[numbers[i]];
    Command unlisted = *command;
    unlisted.payload_bytes -= skipped;
    switch (command->kind) {
    case COMMAND_RELEASE:
        return release(command->subject);
    case COMMAND_WRITE:
        return driver->write(buffers.at[command->subject], command->offset, payload,
                             command->payload_bytes);
    case COMMAND_LAUNCH:
        return driver->launch(kernels.at[command->subject], &unlisted, named, payload);
    case COMMAND_MULTIPLY:
        return driver->multiply(payload, named);
    case COMMAND_COLLECT:
        return driver->linker->collect(buffers.at[command->subject], payload);
    case COMMAND_MERGE:
        return driver->linker->merge();
    case COMMAND_CONVOLVE:
        return driver->convolve(payload, named);
    case COMMAND_KEEP:
        return graph_keep(graph_numbered(command->subject), driver, command);
    case COMMAND_REPLAY:
        return graph_replay(graph_numbered(command->subject), driver, obey);
    case COMMAND_FORESEE:
        ahead_add(hash_text(device_key, payload), payload);
        return true;
    case COMMAND_COMPILE_AHEAD:
        ahead_compile(driver->translate);
        return true;
    case COMMAND_TRUST:
        cache_write(self_test_key, (Binary){"passed", sizeof "passed"});
        return true;
    case COMMAND_READ:
        return driver->read(buffers.at[command->subject], command->offset, shared->staging,
                            command->count);
    case COMMAND_WAIT:
        return driver->wait();
    default:
        return true;
    }
}

/* The commands that can. */
static bool grant(const Command *command, Reply *reply)
{
    note_operation(command);
    reply->worker_pid = getpid();
    switch (command->kind) {
    case COMMAND_DESCRIBE:
        return describe(command->subject, reply);
    case COMMAND_OPEN:
        return open_device(command, command + 1, reply);
    case COMMAND_PREPARE_LINK:
        return driver->linker
                   ? driver->linker->prepare(command->count ? (Invitation *)shared->staging : NULL)
                   : complain("the driver cannot link devices");
    case COMMAND_JOIN_LINK:
        return driver->linker->join((const Invitation *)(command + 1), (int)command->subject,
                                    (int)command->count);
    case COMMAND_ALLOCATE:
        return allocate(command->subject, command->count);
    case COMMAND_PLAN:
        return driver->plan((const ConvolutionForm *)(command + 1), &reply->workspace_bytes);
    default:
        return compile((const char *)(command + 1), reply);
    }
}

/* A driver may report the failure of earlier work from any function, so an open device's refusal
 * stands only if that work has gone well. */
static void refuse(const Command *command, Reply *reply)
{
    snprintf(reply->refusal, sizeof reply->refusal, "%s", last_complaint());
    if (command->kind > COMMAND_OPEN && !driver->wait())
        give_up(last_complaint());
}

/* `end` is the position after the command. */
static void run(const Command *command, int64_t end)
{
    if (command->kind < COMMAND_DESCRIBE && !obey(command))
        give_up(last_complaint());
    if (!command_has_reply(command->kind))
        return;
    Reply *reply = memset(&shared->reply, 0, sizeof *reply);
    reply->position = end;
    if (command->kind >= COMMAND_DESCRIBE && !grant(command, reply))
        refuse(command, reply);
    reply->checksum = reply_checksum(reply);
}

static void wait_for_command(int64_t position)
{
    int64_t start = platform_nanoseconds();
    while (shared->written == position && platform_nanoseconds() - start < SPIN_NANOSECONDS)
        platform_relax();
    if (shared->written == position && driver->flush)
        driver->flush();
    while (shared->written == position) {
        char rings[64];
        shared->worker_sleeps = true;
        ssize_t count =
            shared->written == position ? read(BELL_DESCRIPTOR, rings, sizeof rings) : 1;
        if (count == 0 || (count < 0 && errno != EINTR))
            _exit(EXIT_SUCCESS);
        shared->worker_sleeps = false;
    }
}

void serve(Shared *memory, const Driver *chosen)
{
    shared = memory;
    driver = chosen;
    shared->worker_has_begun = true;
    for (int64_t position = 0;;) {
        if (shared->written == position)
            wait_for_command(position);
        const Command *command = (const Command *)(shared->ring + position % RING_BYTES);
        position += command_bytes(command);
        run(command, position);
        shared->finished = position;
        int64_t wanted = shared->wake_host;
        if (wanted > 0 && wanted <= position && atomic_exchange(&shared->wake_host, 0))
            socket_post(BELL_DESCRIPTOR, "", 1);
    }
}
