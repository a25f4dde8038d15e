/* Deciding which passes go into which bundle. Each goes into the earliest that it can, which may be
 * ahead of other passes that it does not depend on. Dependence goes by whole buffers. */
#include "gpu/bundle.h"

#include "base/error.h"
#include "base/host.h"
#include "base/object.h"

enum {
    OPEN_BUNDLES = 8,       /* how far back a pass may move */
    MOST_SERIAL_GROUPS = 4, /* beyond which another kernel is quicker than one group doing it all */
    BUSY_GROUPS = 256,      /* with so many, the time to read its arguments is nothing to a pass */
    MOST_GENERATED_KERNELS = 1024 /* in a worker, which never unloads one */
};

typedef struct Bundler {
    Session *session;
    Sink sink;
    Bundle *open;
    int open_count;
} Bundler;

static bool has_strand(Strands strands, int strand)
{
    return strands >> strand & 1;
}

/* Buffer `i` of `a` is buffer `j` of `b`, and at least one of them writes it. */
static bool clash(const Task *a, int i, const Task *b, int j)
{
    bool a_writes = a->writes >> i & 1, b_writes = b->writes >> j & 1;
    return a->command.buffers[i] == b->command.buffers[j] &&
           (a->command.buffers[i] == FAULT_BUFFER ? a_writes && b_writes : a_writes || b_writes);
}

static int64_t element_count(const Task *task)
{
    const Arguments *arguments = task->payload;
    return arguments->rows * arguments->length;
}

/* The view, if its elements lie one after another in the order in which items take them. */
static const View *view_in_item_order(const Task *task, int index)
{
    bool is_by_element = task->program.source == SOURCE_MAP ? index < VIEW_COUNT : index == 0;
    if (task_span(task) == 0 || !is_by_element)
        return NULL;
    const Arguments *arguments = task->payload;
    const View *view = &arguments->views[index];
    int64_t stride = 1;
    for (int dim = arguments->ndim - 1; dim >= 0; stride *= arguments->shape[dim--]) {
        if (arguments->shape[dim] > 1 && view->strides[dim] != stride)
            return NULL;
    }
    return view;
}

typedef enum Dependence { INDEPENDENT, ITEM_BY_ITEM, ENTANGLED } Dependence;

static Dependence dependence_of(const Task *a, const Task *b)
{
    Dependence found = INDEPENDENT;
    for (int i = 0; i < a->command.buffer_count; i++) {
        for (int j = 0; j < b->command.buffer_count; j++) {
            if (!clash(a, i, b, j))
                continue;
            const View *first = view_in_item_order(a, i), *second = view_in_item_order(b, j);
            if (!first || !second || first->dtype != second->dtype ||
                first->offset != second->offset || element_count(a) != element_count(b))
                return ENTANGLED;
            found = ITEM_BY_ITEM;
        }
    }
    return found;
}

/* The strands that `task` must follow. */
static Strands strands_before(const Bundle *bundle, const Task *task)
{
    Strands strands = 0;
    for (const Stage *stage = bundle->stages; stage < bundle->stages + bundle->stage_count; stage++)
        strands |= (Strands)(dependence_of(stage->task, task) != INDEPENDENT) << stage->strand;
    return strands;
}

/* A product's span is not free, so a chain has only one. */
static bool can_chain(const Bundle *bundle, Strands strands, const Task *task)
{
    int products = 0;
    for (const Stage *stage = bundle->stages; stage < bundle->stages + bundle->stage_count;
         stage++) {
        if (!has_strand(strands, stage->strand))
            continue;
        if (stage->is_serial || dependence_of(stage->task, task) == ENTANGLED)
            return false;
        products += !task_is_elementwise(stage->task);
    }
    return task_is_elementwise(task) && products <= 1;
}

static bool can_serialize(const Bundle *bundle, Strands strands, const Task *task)
{
    for (int i = 0; i < bundle->stage_count; i++) {
        if (has_strand(strands, bundle->stages[i].strand) &&
            bundle->stages[i].task->command.count > MOST_SERIAL_GROUPS)
            return false;
    }
    return task->command.count <= MOST_SERIAL_GROUPS;
}

static bool has_room(const Bundle *bundle, const Task *task)
{
    return bundle->stage_count < MOST_STAGES &&
           bundle->buffer_count + task->command.buffer_count <= MOST_STAGE_BUFFERS;
}

/* PoCL does not finish compiling a kernel with the barriers of many stages, and gets some wrong
 * that are in branches. So under OpenCL a bundle is elementwise work, or one product with its
 * chain. */
static bool is_cautious(const Session *session)
{
    return !session->facts.has_sturdy_barriers;
}

static bool can_go_beside(const Bundler *bundler, const Bundle *bundle, const Task *task)
{
    return has_room(bundle, task) &&
           (!is_cautious(bundler->session) ||
            (task_is_elementwise(task) && task_is_elementwise(bundle->stages->task)));
}

static bool can_be_stage(const Bundler *bundler, const Task *task)
{
    return task_can_be_stage(task) && (!is_cautious(bundler->session) || task_span(task) > 0);
}

void bundle_add(Bundle *bundle, const Task *task, Strands strands, bool is_serial)
{
    int strand = strands ? __builtin_ctz(strands) : bundle->stage_count;
    for (Stage *stage = bundle->stages; stage < bundle->stages + bundle->stage_count; stage++) {
        if (has_strand(strands, stage->strand))
            *stage = (Stage){stage->task, strand, is_serial};
    }
    bundle->stages[bundle->stage_count++] = (Stage){task, strand, is_serial};
    for (int i = 0; i < task->command.buffer_count; i++) {
        int at = 0;
        while (at < bundle->buffer_count && bundle->buffers[at] != task->command.buffers[i])
            at++;
        bundle->buffers[at] = task->command.buffers[i];
        bundle->buffer_count += at == bundle->buffer_count;
    }
}

static void send_task(const Bundler *bundler, const Task *task)
{
    bundler->sink.take(bundler->sink.context, &task->command, task->payload);
}

/* The worker's number for the bundle's kernel, or -1 if the passes had better stay as they are. */
static int64_t compile_bundle(Session *session, const Bundle *bundle, int64_t *groups)
{
    const Task *first = bundle->stages->task;
    bool is_quick_enough = bundle->stage_count == 1 &&
                           (is_cautious(session) ||
                            (first->program.is_special && first->command.count >= BUSY_GROUPS));
    if (is_quick_enough || session->generated_count >= MOST_GENERATED_KERNELS)
        return -1;
    int64_t kernel = session_generated_kernel(session, bundle_source(bundle, groups));
    if (current_call->failure.status == WK_ERROR_DEVICE)
        host_warn("a captured step will run some kernels one by one: %s", error_text(error_take()));
    return kernel;
}

static void close_oldest(Bundler *bundler)
{
    const Bundle *bundle = bundler->open;
    int64_t mark = temporaries_mark();
    Command command = {COMMAND_LAUNCH, bundle->stages->task->command.operation,
                       .buffer_count = bundle->buffer_count};
    command.subject = compile_bundle(bundler->session, bundle, &command.count);
    BundleArguments arguments = {0};
    for (int i = 0; i < bundle->stage_count; i++) {
        arguments.operations[i] = bundle->stages[i].task->command.operation;
        if (command.subject < 0)
            send_task(bundler, bundle->stages[i].task);
    }
    LaunchPayload room;
    if (command.subject >= 0)
        bundler->sink.take(
            bundler->sink.context, &command,
            command_fill(&command, bundle->buffers, &arguments, sizeof arguments, &room));
    temporaries_release(mark);
    memmove(bundler->open, bundler->open + 1, (size_t)--bundler->open_count * sizeof(Bundle));
}

/* Beside other strands a stage costs next to nothing, so a serial strand is the last choice. */
static void place(Bundler *bundler, const Task *task)
{
    int next = bundler->open_count;
    Strands strands = 0;
    while (next > 0 && !(strands = strands_before(&bundler->open[next - 1], task)))
        next--;
    Bundle *last =
        strands && has_room(&bundler->open[next - 1], task) ? &bundler->open[next - 1] : NULL;
    while (next < bundler->open_count && !can_go_beside(bundler, &bundler->open[next], task))
        next++;
    if (last && can_chain(last, strands, task)) {
        bundle_add(last, task, strands, false);
    } else if (next < bundler->open_count) {
        bundle_add(&bundler->open[next], task, 0, false);
    } else if (last && !is_cautious(bundler->session) && can_serialize(last, strands, task)) {
        bundle_add(last, task, strands, true);
    } else {
        if (bundler->open_count == OPEN_BUNDLES)
            close_oldest(bundler);
        Bundle *bundle = &bundler->open[bundler->open_count++];
        bundle->stage_count = bundle->buffer_count = 0;
        bundle_add(bundle, task, 0, false);
    }
}

/* Nothing moves past a command that cannot be a stage. */
void bundle_tasks(Session *session, const Task *tasks, int64_t count, Sink sink)
{
    Bundler bundler = {session, sink, temporary_array(OPEN_BUNDLES, sizeof(Bundle))};
    for (int64_t i = 0; i <= count && !failed(); i++) {
        if (i < count && can_be_stage(&bundler, &tasks[i])) {
            place(&bundler, &tasks[i]);
            continue;
        }
        while (bundler.open_count > 0 && !failed())
            close_oldest(&bundler);
        if (i < count)
            send_task(&bundler, &tasks[i]);
    }
}
