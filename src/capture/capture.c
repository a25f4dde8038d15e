/* The cache of a step's recordings, and the choice between replaying, recording and just calling.
 */
#include "capture/capture.h"

#include <string.h>

#include "autograd/leaf.h"
#include "base/handle.h"
#include "capture/passes.h"
#include "capture/record.h"
#include "capture/replay.h"

enum { MOST_RECORDINGS = 16, MISSES_BEFORE_WARNING = 10 };

/* What an input must be like. */
typedef struct Expected {
    Port layout;
    Device *device;
    Tensor *itself; /* of one that is not copied */
} Expected;

/* A recording, and the calls that it is for. */
typedef struct Entry {
    Recording *recording; /* NULL if the step met an obstacle */
    int64_t variant, autocast;
    bool no_grad;
    Expected *inputs;
    int64_t input_count;
} Entry;

struct Capture {
    Object object;
    StepFunction function;
    HostRef *owned;
    Entry entries[MOST_RECORDINGS]; /* the one that was last used is first */
    int count;
    List *pool; /* the scratch memory that the recordings share */
    bool is_running;
    int64_t replays;
    int64_t misses; /* calls in a row that ran the function for inputs like earlier ones */
    max_align_t context[];
};

static void entry_clear(const Entry *entry)
{
    object_release(entry->recording);
    for (int64_t i = 0; i < entry->input_count; i++)
        object_release(entry->inputs[i].itself);
    memory_free(entry->inputs);
}

static void capture_clear(Object *object)
{
    Capture *capture = (Capture *)object;
    for (int i = 0; i < capture->count; i++)
        entry_clear(&capture->entries[i]);
    object_release(capture->pool);
    host_ref_drop(capture->owned);
}

const ObjectType capture_type = {
    .name = "a captured step", .kind = HANDLE_CAPTURE, .clear = capture_clear};

Capture *capture_new(StepCall *call, const void *context, int64_t bytes, HostRef *owned)
{
    List *pool = list_new();
    Capture *capture = object_new(&capture_type, (int64_t)sizeof *capture + bytes);
    if (!capture) {
        host_ref_drop(owned);
        return NULL;
    }
    capture->function = (StepFunction){call, memcpy(capture->context, context, (size_t)bytes)};
    capture->owned = owned;
    capture->pool = object_retain(pool);
    return capture;
}

int64_t capture_replays(const Capture *capture)
{
    return capture->replays;
}

static bool is_expected(const Expected *expected, const Tensor *input)
{
    if (input_is_copied(input))
        return expected->device == device_of(input) && port_fits(&expected->layout, input);
    const Tensor *itself = expected->itself;
    if (input && itself && input->is_number && itself->is_number)
        return input->dtype == itself->dtype && memcmp(tensor_data(input), tensor_data(itself),
                                                       (size_t)dtype_size(input->dtype)) == 0;
    return input == itself && !expected->device;
}

static bool takes_inputs(const Entry *entry, Tensors inputs)
{
    for (int64_t i = 0; i < inputs.count && i < entry->input_count; i++) {
        if (!is_expected(&entry->inputs[i], inputs.at[i]))
            return false;
    }
    return inputs.count == entry->input_count;
}

static bool is_for_call(const Entry *entry, Tensors inputs, int64_t variant)
{
    return entry->variant == variant && entry->no_grad == thread_modes()->no_grad &&
           entry->autocast == thread_modes()->autocast && takes_inputs(entry, inputs);
}

static Entry entry_new(Tensors inputs, int64_t variant)
{
    Entry entry = {NULL, variant, thread_modes()->autocast, thread_modes()->no_grad,
                   memory_allocate_zeroed(inputs.count, sizeof(Expected))};
    for (; entry.inputs && entry.input_count < inputs.count; entry.input_count++) {
        Tensor *input = inputs.at[entry.input_count];
        entry.inputs[entry.input_count] = input_is_copied(input)
                                              ? (Expected){port_of(input, 0), device_of(input)}
                                              : (Expected){.itself = object_retain(input)};
    }
    return entry;
}

static void move_to_front(Capture *capture, int index)
{
    Entry entry = capture->entries[index];
    memmove(&capture->entries[1], &capture->entries[0], (size_t)index * sizeof entry);
    capture->entries[0] = entry;
}

/* Makes room for one more entry, and frees the scratch memory that no recording needs. */
static void prune(Capture *capture)
{
    int kept = 0;
    for (int i = 0; i < capture->count; i++) {
        const Recording *recording = capture->entries[i].recording;
        if (recording && recording_has_future(recording) && kept < MOST_RECORDINGS - 1)
            capture->entries[kept++] = capture->entries[i];
        else
            entry_clear(&capture->entries[i]);
    }
    capture->count = kept;
    List *pool = capture->pool;
    for (int64_t i = pool->count - 1; i >= 0; i--) {
        if (pool->at[i]->storage->recordings == 0) {
            object_release(pool->at[i]);
            pool->at[i] = pool->at[--pool->count];
        }
    }
}

/* Lets a new recording put its gradients where an earlier one of the same step does. */
static void share_gradients(Recording *recording, const Recording *earlier)
{
    for (int64_t i = 0; i < min_int(recording->gradients.count, earlier->gradients.count); i++) {
        Buffer *own = gradient_buffer(recording, &recording->gradients.at[i]);
        const Buffer *other = gradient_buffer(earlier, &earlier->gradients.at[i]);
        if (own && other && own->device == other->device && own->bytes == other->bytes &&
            recording->gradients.at[i].accumulator == earlier->gradients.at[i].accumulator &&
            storage_users(other->storage) == 0)
            buffer_assign(own, BUFFER_GRADIENT, other->storage);
    }
}

static void count_miss(Capture *capture, const char *obstacle)
{
    if (++capture->misses == MISSES_BEFORE_WARNING)
        host_warn(
            "capture: the last %d calls could not be replayed, and so gained nothing, because "
            "the step %s",
            MISSES_BEFORE_WARNING,
            obstacle ? obstacle
                     : "depends on a tensor, gradient, mode or setting that is replaced "
                       "between calls, or its last gradients are still held elsewhere");
}

static List *record(Capture *capture, Tensors inputs, int64_t variant)
{
    bool is_familiar = false;
    for (int i = 0; i < capture->count; i++)
        is_familiar |= takes_inputs(&capture->entries[i], inputs);
    prune(capture);
    Entry entry = entry_new(inputs, variant);
    Recorded recorded = record_step(capture->function, inputs);
    if (failed()) {
        entry_clear(&entry);
        return NULL;
    }
    if (is_familiar)
        count_miss(capture, recorded.obstacle);
    entry.recording = object_retain(recorded.recording);
    for (int i = 0; entry.recording && i < capture->count; i++)
        share_gradients(entry.recording, capture->entries[i].recording);
    capture->entries[capture->count] = entry;
    move_to_front(capture, capture->count++);
    return recorded.outputs;
}

/* Planning waits for this, since many recordings are never replayed. */
static List *replay(Capture *capture, Tensors inputs)
{
    Recording *recording = capture->entries[0].recording;
    if (!recording->is_planned)
        recording_plan(recording, capture->pool);
    if (!recording->is_planned) {
        object_assign(&capture->entries[0].recording, NULL);
        return NULL;
    }
    capture->replays++;
    capture->misses = 0;
    return recording_replay(recording, inputs);
}

static bool find_recording(Capture *capture, Tensors inputs, int64_t variant)
{
    for (int i = 0; i < capture->count; i++) {
        const Entry *entry = &capture->entries[i];
        if (entry->recording && is_for_call(entry, inputs, variant) &&
            recording_applies(entry->recording)) {
            move_to_front(capture, i);
            return true;
        }
    }
    return false;
}

List *capture_call(Capture *capture, Tensors inputs, int64_t variant)
{
    if (failed())
        return NULL;
    if (capture->is_running || current_recorder() || thread_modes()->detect_anomaly)
        return capture->function.call(capture->function.context, inputs);
    capture->is_running = true;
    List *outputs = find_recording(capture, inputs, variant) ? replay(capture, inputs)
                                                             : record(capture, inputs, variant);
    capture->is_running = false;
    return outputs;
}
