/* What a thread tells the recorder of a step: its launches, and all else that decides whether
 * running those again would be the same as running the step again. src/capture listens. */
#ifndef WICK_TENSOR_RECORDER_H
#define WICK_TENSOR_RECORDER_H

#include "tensor/generator.h"
#include "tensor/launch.h"

typedef struct Recorder Recorder;

/* A launch as a recording keeps it. */
typedef struct Step {
    const char *name; /* of the call that made it, for its errors */
    Device *device;   /* NULL for an upload */
    Launch *launch;   /* in a recording, only as long as its operands need */
} Step;

struct Recorder {
    /* A step that is about to run. */
    void (*step)(Recorder *recorder, Step step);

    /* The next step, a KERNEL_RANDOM on `device`, takes `counters` from the stream of `generator`.
     */
    void (*draw)(Recorder *recorder, Generator *generator, uint64_t counters, Device *device);

    /* The gradient in `accumulator` is about to be read, or else only replaced. */
    void (*gradient)(Recorder *recorder, struct Node *accumulator, bool is_read);

    /* The stamp of `storage` is about to change. */
    void (*restamp)(Recorder *recorder, Storage *storage);

    /* See recorder_depend. */
    void (*depend)(Recorder *recorder, void *owner, const void *field, size_t bytes);

    /* The storages that the step has made, each of which clears its entry when it dies. */
    struct Birth {
        Storage *storage;
        int64_t buffer; /* for the listener; -1 at first */
    } * births;
    int64_t birth_count, birth_capacity;

    bool has_freed_graph; /* the step has run a backward pass that cannot be run again */
    const char *obstacle; /* see recorder_object */
};

static inline Recorder *current_recorder(void)
{
    return thread_modes()->recorder;
}

/* What is done between these is no part of a step, and what is made counts as made before it. */
static inline Recorder *recorder_pause(void)
{
    Recorder *recorder = current_recorder();
    thread_modes()->recorder = NULL;
    return recorder;
}

static inline void recorder_resume(Recorder *recorder)
{
    thread_modes()->recorder = recorder;
}

/* A step that is being recorded may be replayed only while `field`, of at most 8 bytes, has the
 * value that it has now. The field is in the object `owner`. Call this before changing it, too. */
#define recorder_depend(owner, field) recorder_depend_on(owner, &(field), sizeof(field))

static inline void recorder_depend_on(void *owner, const void *field, size_t bytes)
{
    Recorder *recorder = current_recorder();
    if (recorder)
        recorder->depend(recorder, owner, field, bytes);
}

/* Tells that a step that is being recorded does something that a replay would not. `reason` is a
 * string literal that goes on from "the step ". */
static inline void recorder_object(const char *reason)
{
    Recorder *recorder = current_recorder();
    if (recorder && !recorder->obstacle)
        recorder->obstacle = reason;
}

/* No recording outlives a change to this count. */
extern uint64_t recording_era;

/* For a change that any recording may depend on, such as to a process-wide switch. */
static inline void recordings_expire(void)
{
    recording_era++;
}

#endif
