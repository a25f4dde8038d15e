/* Keeping launches, and submitting them again. */
#include "capture/recording.h"

#include <string.h>

#include "base/memory.h"

typedef struct Step {
    const char *name; /* of the call that made it, for its errors */
    Launch *launch;   /* only as long as its operands need */
} Step;

struct Recording {
    Object object;
    Recorder recorder;
    Step *steps;
    int64_t count, capacity;
};

static Recording *recording_of(Recorder *recorder)
{
    return (Recording *)((char *)recorder - offsetof(Recording, recorder));
}

static Storage *storage_of(const Operand *operand)
{
    return operand_is_buffer(operand) ? storage_from_id(operand->buffer) : NULL;
}

static void recording_clear(Object *object)
{
    Recording *recording = (Recording *)object;
    for (Step *step = recording->steps; step && step < recording->steps + recording->count;
         step++) {
        for (int i = 0; i < step->launch->operand_count; i++)
            object_release(storage_of(&step->launch->operands[i]));
        memory_free(step->launch);
    }
    memory_free(recording->steps);
}

static const ObjectType recording_type = {.name = "a recording", .clear = recording_clear};

static void record(Recorder *recorder, const Launch *launch)
{
    Recording *recording = recording_of(recorder);
    size_t bytes = offsetof(Launch, operands) + launch->operand_count * sizeof(Operand);
    if (!memory_grow(&recording->steps, &recording->capacity, recording->count + 1, sizeof(Step)))
        return;
    Launch *copy = memory_allocate((int64_t)bytes);
    if (!copy)
        return;
    recording->steps[recording->count++] = (Step){current_call->name, memcpy(copy, launch, bytes)};
    for (int i = 0; i < launch->operand_count; i++)
        object_retain(storage_of(&launch->operands[i]));
}

Recording *recording_begin(void)
{
    if (thread_modes()->recorder)
        fail(WK_ERROR_STATE, "this thread is already recording a step; recordings do not nest");
    Recording *recording = object_new(&recording_type, sizeof *recording);
    if (!recording)
        return NULL;
    recording->recorder.record = record;
    thread_modes()->recorder = &recording->recorder;
    return object_retain(recording);
}

void recording_end(void)
{
    Recorder *recorder = thread_modes()->recorder;
    thread_modes()->recorder = NULL;
    if (recorder)
        object_release(recording_of(recorder));
}

void recording_replay(const Recording *recording)
{
    const char *name = current_call->name;
    for (int64_t i = 0, count = recording->count; i < count && !failed(); i++) {
        current_call->name = recording->steps[i].name;
        launch_submit(recording->steps[i].launch);
    }
    current_call->name = name;
}
