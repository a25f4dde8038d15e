/* The targets for what comes from a worker: its replies, and its cache of kernels and self-tests.
 *
 * The linker puts the functions named __wrap_ between the library and its worker, so that no
 * process starts, and each answer is in the shared memory as soon as it is asked for. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "api/library.h"
#include "base/error.h"
#include "cache.h"
#include "gpu/allocator.h"
#include "gpu/kernels/arguments.h"
#include "support/scratch.h"
#include "target.h"

bool __wrap_process_start(Process *process, const char *driver);
uint64_t __wrap_programs_fingerprint(void);
__typeof__(channel_ask) __wrap_channel_ask, __real_channel_ask;

/* An answer is a byte of these flags, the bytes of a Reply, and the start of the staging area. */
enum { KEEPS_POSITION = 1, KEEPS_CHECKSUM = 2, OVERSHOOTS = 4, DIES = 8 };
enum { STAGED_BYTES = offsetof(FaultWord, arrivals), ANSWER_COUNT = 6 };

static Bytes script;
static int monitor;

static void fill(void *place, int64_t size)
{
    Bytes part = take_bytes(&script, size);
    memcpy(memset(place, 0, (size_t)size), part.data, (size_t)part.size);
}

bool __wrap_process_start(Process *process, const char *driver UNUSED)
{
    int ends[2];
    void *shared =
        mmap(NULL, sizeof(Shared), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
    require(shared != MAP_FAILED && socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    *process = (Process){shared, .bell = -1, .monitor = ends[0]};
    monitor = ends[1];
    Obituary obituary;
    fill(&obituary, sizeof obituary);
    process->shared->operation = obituary.monitor_pid;
    obituary.monitor_pid = getpid(); /* the monitor has no driver in it, and is believed */
    socket_post(monitor, &obituary, sizeof obituary);
    return true;
}

/* The real one takes far longer than all else. */
uint64_t __wrap_programs_fingerprint(void)
{
    return 0;
}

bool __wrap_channel_ask(Channel *channel, const Command *command, const void *payload, Reply *reply,
                        void *data)
{
    Shared *shared = channel->process.shared;
    uint64_t flags = take_number(&script, 1);
    if (shared) {
        int64_t end = channel->written + command_bytes(command);
        fill(&shared->reply, sizeof shared->reply);
        fill(shared->staging, STAGED_BYTES);
        if (!(flags & KEEPS_POSITION))
            shared->reply.position = end;
        if (!(flags & KEEPS_CHECKSUM))
            shared->reply.checksum = reply_checksum(&shared->reply);
        shared->finished = end + (flags & OVERSHOOTS);
        shared->worker_has_ended = flags & DIES;
    }
    return __real_channel_ask(channel, command, payload, reply, data);
}

#define require_ended(text) require(strnlen(text, sizeof(text)) < sizeof(text))

static void use_session(Session *session)
{
    Reply reply;
    if (!channel_ask(&session->channel, &(Command){COMMAND_DESCRIBE}, NULL, &reply, NULL) ||
        !session_open(session, 0, &reply.facts))
        return;
    const DeviceFacts *facts = &session->facts;
    require_ended(reply.refusal);
    require_ended(facts->name);
    require_ended(facts->driver);
    require_ended(facts->library);
    require_ended(facts->convolver);
    require(facts->is_gpu + facts->has_long_arguments + facts->has_sturdy_barriers <= 3);
    require(facts->multiprocessors * 8 >= 0);
    session_generated_kernel(session, "a kernel's text");
    Block *block = allocator_take(session, 100);
    if (block)
        allocator_give_back(block);
    session->risky_launches++;
    session_wait(session);
}

/* A device may say that its memory is full. */
static bool run_replies(Bytes input)
{
    script = input;
    Call call;
    library_enter(&call, "fuzz");
    Session *session = session_new("opencl", "the device");
    use_session(session);
    session_release(session);
    close(monitor);
    wk_status status = call_end(&call);
    return status != WK_ERROR_MEMORY && is_accepted(status);
}

static void make_replies(void)
{
    static const Reply reply = {
        .device_count = 1,
        .facts = {"a name", "a driver", 1 << 30, 1 << 20, 90, 132, true, .library = "a library"}};
    enum { ANSWER_BYTES = 1 + sizeof reply + STAGED_BYTES };
    static uint8_t seed[sizeof(Obituary) + (ANSWER_COUNT + 1) * ANSWER_BYTES];
    for (int i = 0; i <= ANSWER_COUNT; i++)
        memcpy(seed + sizeof(Obituary) + i * ANSWER_BYTES + 1, &reply, sizeof reply);
    add_seed(seed, sizeof seed);
}

enum { KEY = 0xabc };
#define ENTRY "0000000000000abc"

/* The input is an entry's file. It is found only if it has its checksum, and then is whole. */
static bool run_cache(Bytes input)
{
    write_file(ENTRY, input.data, input.size);
    Binary found = cache_read(KEY);
    Bytes rest = input, content = take_bytes(&rest, max_int(input.size - 8, 0));
    bool is_sound = content.size > 0 &&
                    take_number(&rest, 8) == hash_bytes(KEY, content.data, (size_t)content.size);
    require((found.data != NULL) == is_sound);
    free(found.data);

    remove(ENTRY);
    cache_write(KEY, (Binary){(void *)input.data, (size_t)input.size});
    found = cache_read(KEY);
    require((int64_t)found.bytes == input.size);
    require(input.size == 0 || memcmp(found.data, input.data, found.bytes) == 0);
    free(found.data);
    return is_sound;
}

static void make_entries(void)
{
    require(setenv("WICK_CACHE_DIR", ".", true) == 0);
    cache_write(KEY, (Binary){"passed", sizeof "passed"});
    int64_t size;
    const char *entry = read_file(ENTRY, &size);
    add_seed(entry, size);
}

const Target reply_target = {"reply", make_replies, run_replies, 3000, 10};
const Target cache_target = {"cache", make_entries, run_cache, 500, 2};
