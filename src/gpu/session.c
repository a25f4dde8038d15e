/* Opening a device in a worker, compiling for it, and moving bytes to and from it. */
#include "gpu/session.h"

#include "gpu/allocator.h"
#include "tensor/launch.h"

Session *session_new(const char *driver, const char *name)
{
    Session *session = memory_allocate_zeroed(1, sizeof *session);
    if (!session || !channel_open(&session->channel, driver, name)) {
        memory_free(session);
        return NULL;
    }
    session->references = 1;
    return session;
}

void session_release(Session *session)
{
    if (!session || --session->references > 0)
        return;
    channel_close(&session->channel);
    allocator_forget(session);
    memory_free(session->kernels);
    memory_free(session->generated);
    memory_free(session->is_graph_alive);
    memory_free(session);
}

/* Asks for something that may be refused, and fails if it is, saying what could not be done. */
static bool demand(Session *session, const Command *command, const void *payload, Reply *reply,
                   const char *deed)
{
    if (channel_ask(&session->channel, command, payload, reply, NULL) && reply->refusal[0])
        fail(WK_ERROR_DEVICE, "%s cannot %s: %s", session->channel.name, deed, reply->refusal);
    return !failed();
}

static void write_buffer(Session *session, int32_t buffer, int64_t offset, const char *data,
                         int64_t bytes)
{
    for (int64_t done = 0; done < bytes && !failed(); done += MOST_PAYLOAD_BYTES) {
        Command command = {COMMAND_WRITE, .subject = buffer, .offset = offset + done,
                           .payload_bytes = min_int(bytes - done, MOST_PAYLOAD_BYTES)};
        channel_send(&session->channel, &command, data + done);
    }
}

static void read_buffer(Session *session, int32_t buffer, int64_t offset, char *data, int64_t bytes)
{
    Reply reply;
    for (int64_t done = 0; done < bytes && !failed(); done += MOST_PAYLOAD_BYTES) {
        Command command = {COMMAND_READ, .subject = buffer, .offset = offset + done,
                           .count = min_int(bytes - done, MOST_PAYLOAD_BYTES)};
        channel_ask(&session->channel, &command, NULL, &reply, data + done);
    }
}

static void clear_fault(Session *session)
{
    static const FaultWord none;
    write_buffer(session, FAULT_BUFFER, 0, (const char *)&none, sizeof none);
}

bool session_open(Session *session, int index, const DeviceFacts *facts)
{
    uint64_t fingerprint = programs_fingerprint() + facts->has_float64;
    Command open = {COMMAND_OPEN, .subject = index, .payload_bytes = sizeof fingerprint};
    Reply reply;
    if (!demand(session, &open, &fingerprint, &reply, "be opened"))
        return false;
    session->worker_pid = reply.worker_pid;
    session->facts = *facts;
    session->facts.is_trusted = reply.facts.is_trusted;
    session->facts.compiles_ahead = reply.facts.compiles_ahead;
    memcpy(session->facts.library, reply.facts.library, sizeof reply.facts.library);
    memcpy(session->facts.convolver, reply.facts.convolver, sizeof reply.facts.convolver);
    Command allocate = {COMMAND_ALLOCATE, .subject = FAULT_BUFFER, .count = sizeof(FaultWord)};
    demand(session, &allocate, NULL, &reply, "allocate memory");
    clear_fault(session);
    return !failed();
}

/* The worker chooses the number, since two threads may be waiting for a kernel each. */
static int64_t compile(Session *session, const char *source)
{
    Command command = {COMMAND_COMPILE, operation_number(),
                       .payload_bytes = source ? (int64_t)strlen(source) + 1 : 0};
    if (session->channel.is_rehearsing) {
        command.kind = COMMAND_FORESEE;
        return channel_send(&session->channel, &command, source) ? 0 : -1;
    }
    Reply reply;
    return demand(session, &command, source, &reply, "compile a kernel") ? reply.kernel : -1;
}

/* The list is short, and each use moves a program toward its front. */
int64_t session_kernel(Session *session, const Program *program)
{
    for (int64_t i = 0; i < session->kernel_count; i++) {
        if (memcmp(&session->kernels[i].program, program, sizeof *program) != 0)
            continue;
        struct CompiledKernel found = session->kernels[i];
        session->kernels[i] = session->kernels[i / 2];
        session->kernels[i / 2] = found;
        return found.number;
    }
    int64_t number = compile(session, program_source(program));
    if (failed() || !memory_grow(&session->kernels, &session->kernel_capacity,
                                 session->kernel_count + 1, sizeof *session->kernels))
        return -1;
    session->kernels[session->kernel_count++] = (struct CompiledKernel){*program, number};
    return number;
}

int64_t session_generated_kernel(Session *session, const char *source)
{
    uint64_t hash = source ? hash_bytes(0, source, strlen(source)) : 0;
    for (int64_t i = 0; source && i < session->generated_count; i++) {
        if (session->generated[i].hash == hash)
            return session->generated[i].number;
    }
    int64_t number = compile(session, source);
    if (failed() || !memory_grow(&session->generated, &session->generated_capacity,
                                 session->generated_count + 1, sizeof *session->generated))
        return -1;
    session->generated[session->generated_count++] = (struct GeneratedKernel){hash, number};
    return number;
}

void session_begin_rehearsal(Session *session)
{
    session->channel.is_rehearsing = true;
}

void session_end_rehearsal(Session *session)
{
    session->channel.is_rehearsing = false;
    session->kernel_count = session->generated_count = 0;
    channel_send(&session->channel, &(Command){COMMAND_COMPILE_AHEAD}, NULL);
    session_wait(session);
}

static void report_fault(Session *session)
{
    int64_t launches = session->risky_launches;
    FaultWord word = {0};
    if (launches != session->checked_launches)
        read_buffer(session, FAULT_BUFFER, 0, (char *)&word, sizeof word);
    if (word.kind != FAULT_NONE)
        clear_fault(session);
    if (failed())
        return;
    session->checked_launches = launches;
    if (word.kind == FAULT_NONE)
        return;
    const char *reader = current_call->name;
    current_call->name = operation_name(word.operation);
    fault_raise((Fault){(FaultKind)word.kind, word.value, max_int(word.size, 0)});
    current_call->name = reader;
}

void session_wait(Session *session)
{
    Reply reply;
    channel_ask(&session->channel, &(Command){COMMAND_WAIT}, NULL, &reply, NULL);
    report_fault(session);
}

void session_write(Storage *storage, int64_t offset, const void *data, int64_t bytes)
{
    const Block *block = block_of(storage);
    write_buffer(block->session, block->buffer, offset, data, bytes);
}

void session_read(Storage *storage, int64_t offset, void *data, int64_t bytes)
{
    const Block *block = block_of(storage);
    read_buffer(block->session, block->buffer, offset, data, bytes);
    report_fault(block->session);
}
