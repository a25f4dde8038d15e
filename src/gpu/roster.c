/* Listing each kind's devices, and giving each a worker.
 *
 * Other threads run while a worker starts, and may start one for the same purpose. So each works on
 * its own, and keeps the result only if it is the first. */
#include "gpu/roster.h"
#include "tensor/recorder.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "gpu/gpu.h"

enum { MOST_DEVICES = 32 };

/* What a Mac's GPU allows. Its other limits bind the kernels on every device. */
#define MAC_LARGEST_BUFFER (INT64_C(2) << 30)

typedef struct Roster {
    bool is_complete;
    int count;
    char absence[MESSAGE_SIZE]; /* why there are none */
    Session *spare;             /* the worker that listed them, until a device needs one */
    Gpu gpus[MOST_DEVICES];
} Roster;

/* Which of a driver's devices make up a kind. */
typedef struct Selection {
    const char *driver;
    int first, end;
    bool needs_gpu;
} Selection;

static Roster *roster_of(wk_device kind)
{
    static Roster cuda, opencl, mps;
    return kind == WK_CUDA ? &cuda : kind == WK_OPENCL ? &opencl : &mps;
}

bool take_device_failure(char *reason)
{
    wk_status status = current_call->failure.status;
    if (status != WK_ERROR_DEVICE && status != WK_ERROR_DEVICE_LOST)
        return false;
    const char *message = error_text(error_take()), *colon = strstr(message, ": ");
    snprintf(reason, MESSAGE_SIZE, "%s", colon ? colon + 2 : message);
    char *advice = strstr(reason, LOSS_ADVICE);
    if (advice)
        *advice = '\0';
    return true;
}

static Selection select_for_mps(void)
{
    const char *name = getenv("WICK_MPS");
    if (!name || !name[0]) {
#ifndef __APPLE__
        fail(WK_ERROR_DEVICE, "this is not a Mac, and WICK_MPS names no device to stand in");
#endif
        return (Selection){"opencl", 0, MOST_DEVICES, .needs_gpu = true};
    }
    wk_device id = device_parse(name);
    if (device_kind(id) != WK_OPENCL) {
        error_take();
        fail(WK_ERROR_VALUE, "WICK_MPS is \"%s\"; name an OpenCL device, as in opencl:0", name);
    }
    return (Selection){"opencl", (int)(id - WK_OPENCL), (int)(id - WK_OPENCL) + 1};
}

static void list_devices(Roster *roster, wk_device kind, Selection selection)
{
    Reply reply = {.device_count = MOST_DEVICES};
    for (int i = selection.first; i < min_int(selection.end, reply.device_count); i++) {
        Command command = {COMMAND_DESCRIBE, .subject = i};
        if (!channel_ask(&roster->spare->channel, &command, NULL, &reply, NULL))
            return;
        if (reply.refusal[0]) {
            snprintf(roster->absence, MESSAGE_SIZE, "%s", reply.refusal);
        } else if (reply.facts.is_gpu || !selection.needs_gpu) {
            Gpu *gpu = &roster->gpus[roster->count];
            *gpu = (Gpu){.driver = selection.driver, .index = i, .facts = reply.facts};
            device_init(&gpu->device, &gpu_backend, kind + roster->count++);
            if (kind == WK_MPS) {
                gpu->facts.has_float64 = false;
                gpu->facts.largest_buffer = min_int(gpu->facts.largest_buffer, MAC_LARGEST_BUFFER);
            }
            gpu->device.lacks_float64 = !gpu->facts.has_float64;
        }
    }
}

/* A worker that cannot be started is tried again next time; a driver's answer, or crash, stands. */
static void survey(Roster *roster, wk_device kind)
{
    Selection selection =
        kind == WK_MPS ? select_for_mps() : (Selection){device_kind_name(kind), 0, MOST_DEVICES};
    snprintf(roster->absence, MESSAGE_SIZE, "the driver lists no GPU");
    roster->spare = failed() ? NULL : session_new(selection.driver, device_kind_name(kind));
    if (roster->spare)
        list_devices(roster, kind, selection);
    bool has_crashed = take_device_failure(roster->absence);
    roster->is_complete = roster->spare && !roster->spare->channel.has_never_begun;
    if (failed() || has_crashed || !roster->gpus[0].facts.is_gpu) { /* a GPU's is slow to start */
        session_release(roster->spare);
        roster->spare = NULL;
    }
}

int roster_count(wk_device kind)
{
    Roster *roster = roster_of(kind);
    Roster *fresh = roster->is_complete ? NULL : temporary_array(1, sizeof *fresh);
    if (fresh) {
        survey(fresh, kind);
        if (failed() || roster->is_complete)
            session_release(fresh->spare);
        else
            *roster = *fresh;
    }
    return roster->count;
}

Gpu *roster_find(wk_device id)
{
    wk_device kind = device_kind(id);
    int count = roster_count(kind);
    const char *name = device_kind_name(kind);
    if (count == 0)
        fail(WK_ERROR_DEVICE, "there is no %s device: %s; use the cpu", name,
             roster_of(kind)->absence);
    else if (id - kind >= count)
        fail(WK_ERROR_DEVICE, "there is no %s:%" PRId64 "; the last is %s:%d", name, id - kind,
             name, count - 1);
    return failed() ? NULL : &roster_of(kind)->gpus[id - kind];
}

static bool is_live(const Session *session)
{
    return session && channel_is_open(&session->channel);
}

Session *roster_session(Gpu *gpu)
{
    if (is_live(gpu->session))
        return gpu->session;
    Roster *roster = roster_of(device_kind(gpu->device.id));
    Session *session = roster->spare;
    roster->spare = NULL;
    if (is_live(session)) {
        session->channel.name = gpu->device.name;
    } else {
        session_release(session);
        session = session_new(gpu->driver, gpu->device.name);
    }
    if (session && session_open(session, gpu->index, &gpu->facts) && !is_live(gpu->session)) {
        if (gpu->session)
            recordings_expire(); /* their memory went with the last worker */
        session_release(gpu->session);
        gpu->session = session;
    } else {
        session_release(session);
    }
    return failed() ? NULL : gpu->session;
}
