/* The back end's table, and what the public API asks about its devices. */
#include "gpu/gpu.h"

#include "gpu/allocator.h"
#include "gpu/fused.h"
#include "gpu/graph.h"
#include "gpu/trust.h"
#include "tensor/recorder.h"

static SelfTest self_test;

static GpuKernel *const kernels[KERNEL_COUNT] = {
    [KERNEL_COPY] = gpu_copy,
    [KERNEL_MAP] = gpu_map,
    [KERNEL_REDUCE] = gpu_reduce,
    [KERNEL_SCAN] = gpu_scan,
    [KERNEL_SORT] = gpu_sort,
    [KERNEL_GATHER] = gpu_gather,
    [KERNEL_SCATTER] = gpu_scatter,
    [KERNEL_MATMUL] = gpu_matmul,
    [KERNEL_WINDOW] = gpu_window,
    [KERNEL_RANDOM] = gpu_random,
    [KERNEL_OPTIMIZER] = gpu_optimizer,
    [KERNEL_CONVOLVE] = gpu_convolve,
    [KERNEL_AVG_POOL] = gpu_planes,
    [KERNEL_MAX_POOL] = gpu_planes,
    [KERNEL_BATCH_NORM] = gpu_batch_norm,
    [KERNEL_RECUR] = gpu_recur,
    [KERNEL_RECUR_BACKWARD] = gpu_recur,
    [KERNEL_RECUR_STACK] = gpu_recur_stack,
    [KERNEL_RECUR_STACK_BACKWARD] = gpu_recur_stack,
    [KERNEL_RECUR_TABLE] = gpu_recur_table,
    [KERNEL_SOFTMAX] = gpu_softmax,
    [KERNEL_CROSS_ENTROPY] = gpu_cross_entropy,
    [KERNEL_LAYER_NORM] = gpu_layer_norm,
    [KERNEL_ATTENTION] = gpu_attention,
};

/* The device `id` with its verdict, or NULL after failing. */
static Gpu *find_and_test(wk_device id)
{
    Gpu *gpu = roster_find(id);
    if (gpu)
        trust_decide(gpu, &self_test);
    return failed() ? NULL : gpu;
}

static Device *gpu_open(wk_device id)
{
    Gpu *gpu = find_and_test(id);
    if (gpu && gpu->verdict == VERDICT_REFUSED)
        fail(WK_ERROR_DEVICE, "%s is refused, so use another device; its self-test %s",
             gpu->device.name, gpu->self_test);
    return failed() ? NULL : &gpu->device;
}

/* With a library for products alone, a convolution in half precision reaches the tensor cores only
 * if it is composed of those. */
static bool gpu_supports(Device *device, const Launch *launch)
{
    const Gpu *gpu = gpu_of(device);
    if (launch->kernel == KERNEL_CONVOLVE && launch->operands[1].dtype != WK_FLOAT32 &&
        gpu->uses_library && !gpu->uses_convolver)
        return false;
    return kernels[launch->kernel] && !gpu->is_distrusted[launch->kernel];
}

static void gpu_run(Device *device UNUSED, const Launch *launch)
{
    int64_t mark = temporaries_mark();
    kernels[launch->kernel](launch);
    temporaries_release(mark);
}

/* Runs the first launch, and any that can share its pass. Returns how many it ran. */
static int64_t run_some(Device *device, const Launch *const *launches, int64_t count)
{
    if (launches[0]->kernel == KERNEL_OPTIMIZER)
        return gpu_optimizers(launches, count);
    if (launches[0]->kernel == KERNEL_COPY)
        return gpu_copies(launches, count);
    gpu_run(device, launches[0]);
    return 1;
}

static void gpu_run_all(Device *device, const Launch *const *launches, int64_t count)
{
    for (int64_t done = 0; done < count && !failed();)
        done += run_some(device, launches + done, count - done);
}

static Object *gpu_new_graph(Device *device, const Step *steps, int64_t count)
{
    static const int64_t plain_runs[] = {[SPECIALIZE_LARGE] = RUNS_BEFORE_BUNDLING,
                                         [SPECIALIZE_ALL] = 0,
                                         [SPECIALIZE_NONE] = INT64_MAX};
    const Launch **launches = temporary_array(count, sizeof(Launch *));
    Graph *graph = graph_new(operand_block(steps->launch->operands)->session,
                             plain_runs[gpu_of(device)->specializing]);
    if (!graph)
        return NULL;
    for (int64_t i = 0; i < count; i++)
        launches[i] = steps[i].launch;
    const char *name = current_call->name;
    draft_begin(&graph->draft);
    for (int64_t done = 0; done < count && !failed();) {
        current_call->name = steps[done].name;
        done += run_some(device, launches + done, count - done);
    }
    draft_end(&graph->draft);
    current_call->name = name;
    return failed() ? NULL : &graph->object;
}

/* The device's live session with a reference, which keeps it through a wait in which it is lost and
 * replaced. NULL after failing. */
static Session *retain_session(Device *device)
{
    Session *session = roster_session(gpu_of(device));
    if (session)
        session->references++;
    return session;
}

static bool gpu_allocate(Storage *storage)
{
    Draft *draft = current_draft();
    Block *block = draft ? draft_take_scratch(draft, storage->bytes) : NULL;
    Session *session = block ? NULL : retain_session(storage->device);
    storage->token = (uintptr_t)(session ? allocator_take(session, storage->bytes) : block);
    session_release(session);
    return !failed();
}

static void gpu_free(Storage *storage)
{
    Draft *draft = current_draft();
    if (draft)
        draft_keep_scratch(draft, block_of(storage));
    else
        allocator_give_back(block_of(storage));
}

static void gpu_wait(Device *device)
{
    Session *session = retain_session(device);
    if (session)
        session_wait(session);
    session_release(session);
}

const Backend gpu_backend = {.open = gpu_open,
                             .supports = gpu_supports,
                             .run = gpu_run,
                             .run_all = gpu_run_all,
                             .allocate = gpu_allocate,
                             .free = gpu_free,
                             .write = session_write,
                             .read = session_read,
                             .wait = gpu_wait,
                             .new_graph = gpu_new_graph,
                             .run_graph = graph_run};

static const wk_device kinds_by_merit[] = {WK_CUDA, WK_MPS, WK_OPENCL};

void gpu_register(SelfTest test)
{
    self_test = test;
    for (int i = 0; i < COUNT_OF(kinds_by_merit); i++)
        device_register(kinds_by_merit[i], &gpu_backend);
}

bool gpu_is_rehearsing(Device *device)
{
    const Session *session = gpu_of(device)->session;
    return session && session->channel.is_rehearsing;
}

int gpu_count(wk_device kind)
{
    return roster_count(kind);
}

/* Whatever WICK_MPS names counts as a GPU. */
wk_device gpu_best(void)
{
    char reason[MESSAGE_SIZE];
    for (int i = 0; i < COUNT_OF(kinds_by_merit); i++) {
        wk_device kind = kinds_by_merit[i];
        for (int index = 0, count = roster_count(kind); index < count && !failed(); index++) {
            if ((kind == WK_MPS || roster_find(kind + index)->facts.is_gpu) &&
                gpu_open(kind + index))
                return kind + index;
            if (take_device_failure(reason))
                host_warn("%s", reason);
        }
    }
    return WK_CPU;
}

wk_device_info gpu_describe(wk_device id)
{
    Gpu *gpu = find_and_test(id);
    if (!gpu)
        return (wk_device_info){0};
    wk_device_info info = {.name = gpu->facts.name,
                           .driver = gpu->facts.driver,
                           .self_test = gpu->self_test,
                           .libraries = gpu->libraries,
                           .is_usable = gpu->verdict == VERDICT_TRUSTED,
                           .has_float64 = gpu->facts.has_float64,
                           .memory = gpu->facts.memory};
    const Session *session = info.is_usable ? roster_session(gpu) : NULL;
    if (session) {
        info.worker_pid = session->worker_pid;
        info.memory_in_use = session->bytes_in_use;
        info.memory_peak = session->peak_bytes;
        info.memory_cached = session->bytes_cached;
    }
    return info;
}

void gpu_empty_cache(Device *device)
{
    Session *session = retain_session(device);
    if (session)
        allocator_shrink(session, 0);
    session_release(session);
}
