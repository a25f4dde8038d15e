/* Convolutions by cuDNN, through the descriptors of its graph API. Only engines whose results
 * repeat are used, and none that cuDNN marks as losing precision. */
#include <stdio.h>

#include <wick/tensor.h>

#include "nvidia.h"

/* The library's numbers and functions. */
enum { MAJOR = 9, REAL_32 = 0, REAL_16 = 2, REAL_BRAIN_16 = 9, CROSS_CORRELATION = 1 };
enum { HEURISTIC_QUICK = 3 };
enum { A_HANDLE = 0, A_DTYPE, AN_INT64 = 3, A_FLOAT, A_POINTER = 6, A_CONVOLUTION_MODE };
enum { A_HEURISTIC_MODE = 8, A_NUMERICAL_NOTE = 11, A_DESCRIPTOR = 15, A_BEHAVIOR_NOTE = 19 };
enum { WINDOW = 1, ENGINE, CONFIGURATION, HEURISTIC, PLAN, GRAPH = 15, PACK, TENSOR };
enum { WINDOW_ARITHMETIC = 100, WINDOW_MODE, WINDOW_DILATION, WINDOW_STRIDE };
enum { WINDOW_PADDING_AFTER = 104, WINDOW_PADDING_BEFORE, WINDOW_AXES };
enum { HEURISTIC_MODE = 200, HEURISTIC_GRAPH, HEURISTIC_RESULTS, CONFIGURATION_ENGINE = 300 };
enum {
    PLAN_HANDLE = 400,
    PLAN_CONFIGURATION,
    PLAN_WORKSPACE,
    GRAPH_HANDLE = 800,
    GRAPH_OPERATIONS
};
enum { TENSOR_ALIGNMENT = 900, TENSOR_DTYPE, TENSOR_SHAPE, TENSOR_STRIDES, TENSOR_ID = 906 };
enum { PACK_IDS = 1000, PACK_ADDRESSES, PACK_WORKSPACE = 1003 };
enum { ENGINE_NUMERICAL_NOTES = 1303, ENGINE_BEHAVIOR_NOTES = 1305 };
enum { USES_TENSOR_CORES = 0, KEEPS_NANS = 9, COMPILES_AT_RUN_TIME = 0, MOST_NOTES = 32 };

/* An operation's attributes are numbered from its first: alpha, beta, the window, and so on. */
static const struct Operation {
    int kind, first_attribute, tensor_attributes[CONVOLVED_COUNT];
} operations[CONVOLVED_COUNT] = {
    [CONVOLVED_RESPONSES] = {10, 700, {705, 704, 703}},
    [CONVOLVED_IMAGES] = {12, 706, {711, 710, 709}},
    [CONVOLVED_WEIGHT] = {11, 712, {717, 716, 715}},
};

/* clang-format off */
#define FUNCTIONS(X) \
    X(size_t, cudnnGetVersion, (void)) \
    X(int, cudnnCreate, (void **)) \
    X(int, cudnnSetStream, (void *, void *)) \
    X(int, cudnnBackendCreateDescriptor, (int, void **)) \
    X(int, cudnnBackendDestroyDescriptor, (void *)) \
    X(int, cudnnBackendSetAttribute, (void *, int, int, int64_t, const void *)) \
    X(int, cudnnBackendGetAttribute, (void *, int, int, int64_t, int64_t *, void *)) \
    X(int, cudnnBackendFinalize, (void *)) \
    X(int, cudnnBackendExecute, (void *, void *, void *))
/* clang-format on */
FUNCTIONS(DECLARE_IMPORT)

static void *handle;

static bool succeeded(int status, const char *function)
{
    return status == 0 || complain("%s failed with cuDNN status %d", function, status);
}

#define CALL(function, ...) succeeded(function(__VA_ARGS__), #function)

void cudnn_start(DeviceFacts *facts)
{
    static const Import imports[] = {FUNCTIONS(LIST_IMPORT)};
    void *library = nvidia_open_version("cudnn", MAJOR);
    if (library && import_functions(library, imports, COUNT_OF(imports)))
        snprintf(facts->convolver, sizeof facts->convolver, "cuDNN %u",
                 (unsigned)cudnnGetVersion());
}

typedef struct Attribute {
    int name, type;
    int64_t count;
    const void *values;
} Attribute;

static void discard(void *descriptor)
{
    if (descriptor)
        cudnnBackendDestroyDescriptor(descriptor);
}

/* A finished descriptor, or NULL after complaining, as also if it is made of one that is NULL. */
static void *describe(int kind, const Attribute *attributes, int count)
{
    void *descriptor = NULL;
    bool is_sound = CALL(cudnnBackendCreateDescriptor, kind, &descriptor);
    for (const Attribute *at = attributes; at < attributes + count && is_sound; at++)
        is_sound =
            (at->type != A_DESCRIPTOR || *(void *const *)at->values) &&
            CALL(cudnnBackendSetAttribute, descriptor, at->name, at->type, at->count, at->values);
    if (is_sound && CALL(cudnnBackendFinalize, descriptor))
        return descriptor;
    discard(descriptor);
    return NULL;
}

#define DESCRIBE(kind, ...) \
    describe(kind, (Attribute[]){__VA_ARGS__}, COUNT_OF(((Attribute[]){__VA_ARGS__})))

static const int64_t ids[CONVOLVED_COUNT] = {1, 2, 3};

static void *describe_tensor(const ConvolutionForm *form, int which)
{
    const int64_t *shape = form->shapes[which];
    int64_t strides[] = {shape[1] * shape[2] * shape[3], shape[2] * shape[3], shape[3], 1};
    int dtype = form->dtype == WK_FLOAT32   ? REAL_32
                : form->dtype == WK_FLOAT16 ? REAL_16
                                            : REAL_BRAIN_16;
    return DESCRIBE(TENSOR, {TENSOR_DTYPE, A_DTYPE, 1, &dtype}, {TENSOR_SHAPE, AN_INT64, 4, shape},
                    {TENSOR_STRIDES, AN_INT64, 4, strides}, {TENSOR_ID, AN_INT64, 1, &ids[which]},
                    {TENSOR_ALIGNMENT, AN_INT64, 1, &form->alignment});
}

/* Making a plan takes milliseconds, so the latest ones are kept, with all that they are made of. */
enum { PLAN_SLOTS = 1024, MOST_CANDIDATES = 32 };
enum {
    THE_WINDOW = CONVOLVED_COUNT,
    THE_OPERATION,
    THE_GRAPH,
    THE_CONFIGURATION,
    THE_PLAN,
    PART_COUNT
};

typedef struct Plan {
    ConvolutionForm form;
    int64_t workspace_bytes;
    void *parts[PART_COUNT]; /* beginning with the tensors */
    bool is_in_graph;        /* which goes on using what the plan owns, so that is never freed */
} Plan;

static void describe_graph(Plan *plan)
{
    const ConvolutionForm *form = &plan->form;
    const struct Operation *operation = &operations[form->written];
    const int *tensors = operation->tensor_attributes, first = operation->first_attribute;
    void **parts = plan->parts;
    for (int i = 0; i < CONVOLVED_COUNT; i++)
        parts[i] = describe_tensor(form, i);
    parts[THE_WINDOW] = DESCRIBE(WINDOW, {WINDOW_ARITHMETIC, A_DTYPE, 1, &(int){REAL_32}},
                                 {WINDOW_MODE, A_CONVOLUTION_MODE, 1, &(int){CROSS_CORRELATION}},
                                 {WINDOW_AXES, AN_INT64, 1, &(int64_t){2}},
                                 {WINDOW_PADDING_BEFORE, AN_INT64, 2, form->padding},
                                 {WINDOW_PADDING_AFTER, AN_INT64, 2, form->padding},
                                 {WINDOW_DILATION, AN_INT64, 2, form->dilation},
                                 {WINDOW_STRIDE, AN_INT64, 2, form->stride});
    parts[THE_OPERATION] =
        DESCRIBE(operation->kind, {tensors[0], A_DESCRIPTOR, 1, &parts[0]},
                 {tensors[1], A_DESCRIPTOR, 1, &parts[1]}, {tensors[2], A_DESCRIPTOR, 1, &parts[2]},
                 {first + 2, A_DESCRIPTOR, 1, &parts[THE_WINDOW]}, {first, A_FLOAT, 1, &(float){1}},
                 {first + 1, A_FLOAT, 1, &(float){0}});
    parts[THE_GRAPH] = DESCRIBE(GRAPH, {GRAPH_OPERATIONS, A_DESCRIPTOR, 1, &parts[THE_OPERATION]},
                                {GRAPH_HANDLE, A_HANDLE, 1, &handle});
}

/* A bit for each of the engine's notes, or all bits if they cannot be read. */
static unsigned notes_of(void *engine, int name, int type)
{
    int notes[MOST_NOTES];
    int64_t count = 0;
    unsigned bits =
        cudnnBackendGetAttribute(engine, name, type, MOST_NOTES, &count, notes) ? ~0U : 0;
    for (int64_t i = 0; i < min_int(count, MOST_NOTES); i++)
        bits |= 1U << min_int(notes[i], MOST_NOTES - 1);
    return bits;
}

/* The other numerical notes tell of transforms, atomic sums and narrowed numbers. An engine that
 * compiles code is slow to plan. */
static bool is_acceptable(void *configuration, const ConvolutionForm *form)
{
    bool may_round = form->allows_tf32 || form->dtype != WK_FLOAT32;
    unsigned harmless = 1U << KEEPS_NANS | (unsigned)may_round << USES_TENSOR_CORES;
    void *engine = NULL;
    int64_t count;
    bool is_so =
        CALL(cudnnBackendCreateDescriptor, ENGINE, &engine) &&
        CALL(cudnnBackendGetAttribute, configuration, CONFIGURATION_ENGINE, A_DESCRIPTOR, 1, &count,
             &engine) &&
        !(notes_of(engine, ENGINE_NUMERICAL_NOTES, A_NUMERICAL_NOTE) & ~harmless) &&
        !(notes_of(engine, ENGINE_BEHAVIOR_NOTES, A_BEHAVIOR_NOTE) & 1U << COMPILES_AT_RUN_TIME);
    discard(engine);
    return is_so;
}

/* Takes the configuration, if the plan can be finished with it. */
static bool adopt(Plan *plan, void *configuration)
{
    void *made = is_acceptable(configuration, &plan->form)
                     ? DESCRIBE(PLAN, {PLAN_HANDLE, A_HANDLE, 1, &handle},
                                {PLAN_CONFIGURATION, A_DESCRIPTOR, 1, &configuration})
                     : NULL;
    int64_t count;
    if (made &&
        CALL(cudnnBackendGetAttribute, made, PLAN_WORKSPACE, AN_INT64, 1, &count,
             &plan->workspace_bytes) &&
        plan->workspace_bytes <= plan->form.most_workspace_bytes) {
        plan->parts[THE_CONFIGURATION] = configuration;
        plan->parts[THE_PLAN] = made;
        return true;
    }
    discard(made);
    return false;
}

/* Nothing is timed, so the choice is the same in every run. */
static void choose_engine(Plan *plan)
{
    void *heuristic =
        DESCRIBE(HEURISTIC, {HEURISTIC_GRAPH, A_DESCRIPTOR, 1, &plan->parts[THE_GRAPH]},
                 {HEURISTIC_MODE, A_HEURISTIC_MODE, 1, &(int){HEURISTIC_QUICK}});
    void *candidates[MOST_CANDIDATES] = {0};
    int64_t count = 0;
    bool is_sound = heuristic;
    for (int i = 0; i < MOST_CANDIDATES && is_sound; i++)
        is_sound = CALL(cudnnBackendCreateDescriptor, CONFIGURATION, &candidates[i]);
    is_sound = is_sound && CALL(cudnnBackendGetAttribute, heuristic, HEURISTIC_RESULTS,
                                A_DESCRIPTOR, MOST_CANDIDATES, &count, candidates);
    for (int i = 0; i < MOST_CANDIDATES; i++) {
        if (!is_sound || i >= count || plan->parts[THE_PLAN] || !adopt(plan, candidates[i]))
            discard(candidates[i]);
    }
    discard(heuristic);
    if (is_sound && !plan->parts[THE_PLAN])
        complain("cuDNN has no suitable engine for this convolution");
}

/* NULL after complaining. The handle is slow to make, so only those who convolve wait for it. */
static Plan *find_plan(const ConvolutionForm *form, void *stream)
{
    static Plan plans[PLAN_SLOTS];
    static int64_t made;
    if (!handle && !(CALL(cudnnCreate, &handle) && CALL(cudnnSetStream, handle, stream))) {
        handle = NULL;
        return NULL;
    }
    for (Plan *kept = plans; kept < plans + min_int(made, PLAN_SLOTS); kept++) {
        if (kept->parts[THE_PLAN] && memcmp(&kept->form, form, sizeof *form) == 0)
            return kept;
    }
    Plan *plan = &plans[made++ % PLAN_SLOTS];
    for (int part = PART_COUNT - 1; part >= 0 && !plan->is_in_graph; part--)
        discard(plan->parts[part]);
    *plan = (Plan){*form};
    describe_graph(plan);
    choose_engine(plan);
    return plan->parts[THE_PLAN] ? plan : NULL;
}

bool cudnn_plan(const ConvolutionForm *form, int64_t *workspace_bytes, void *stream)
{
    const Plan *plan = find_plan(form, stream);
    *workspace_bytes = plan ? plan->workspace_bytes : 0;
    return plan;
}

bool cudnn_convolve(const LibraryConvolution *convolution, void *const *buffers, void *stream,
                    bool is_for_graph)
{
    Plan *plan = find_plan(&convolution->form, stream);
    if (!plan)
        return false;
    plan->is_in_graph |= is_for_graph;
    void *addresses[CONVOLVED_COUNT];
    for (int i = 0; i < CONVOLVED_COUNT; i++)
        addresses[i] = (char *)buffers[i] + convolution->byte_offsets[i];
    void *pack = DESCRIBE(PACK, {PACK_IDS, AN_INT64, CONVOLVED_COUNT, ids},
                          {PACK_ADDRESSES, A_POINTER, CONVOLVED_COUNT, addresses},
                          {PACK_WORKSPACE, A_POINTER, 1, &buffers[CONVOLVED_COUNT]});
    bool is_queued = pack && CALL(cudnnBackendExecute, handle, plan->parts[THE_PLAN], pack);
    discard(pack);
    return is_queued;
}
