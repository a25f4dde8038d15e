/* A driver with faults: a real one, doing what FAKE_DRIVER says. It calls itself a GPU.
 *
 *   wrong, abort, hang, fail             what it does in place of a launch
 *   uncompilable, crash_at_start, small  it has no compiler, cannot start, or has little memory
 *   wrong_library                        it has a library of products, which does nothing
 *   wrong_convolver, planless            it has one of convolutions, which does nothing or refuses
 *   wrong_fused                          its fused kernels do nothing
 *   wrong_special                        nor do its special programs for maps
 *   wrong_bundle, uncompilable_bundle    nor its bundles; or it cannot compile those
 *   stray                                its softmax goes on for a row past the end
 *   cut_short, narrow                    OpenCL ends its kernels early, or allows only small groups
 *   old                                  it has only OpenCL 1.1
 *   ahead                                it compiles ahead
 *   link, wrong_link                     it can link devices, or its link does nothing
 *
 * A launch goes wrong if it is a matrix product, once the file FAKE_TRIGGER exists if that is set.
 * Each compilation adds a line to the file FAKE_LOG. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <wick/tensor.h>

#include "driver.h"
#include "gpu/kernels/arguments.h"
#include "linker.h"

enum { SMALL_MEMORY = 8 << 20, MOST_BUFFERS_ALIVE = 4096 };

static const Driver *real;

static bool is(const char *fault)
{
    const char *chosen = getenv("FAKE_DRIVER");
    return chosen && strcmp(chosen, fault) == 0;
}

static void note_compilation(void)
{
    const char *path = getenv("FAKE_LOG");
    FILE *log = path ? fopen(path, "a") : NULL;
    if (log) {
        fputs("\n", log);
        fclose(log);
    }
}

static _Noreturn void crash(void)
{
    fprintf(stderr, "assertion failed:\n\tshapes  do not match\n");
    abort();
}

static int (*real_group_info)(void *, void *, unsigned, size_t, void *, size_t *);

static int tell_of_small_groups(void *kernel, void *device, unsigned name, size_t bytes,
                                void *answer, size_t *written)
{
    enum { CL_KERNEL_WORK_GROUP_SIZE = 0x11B0 };
    int status = real_group_info(kernel, device, name, bytes, answer, written);
    if (name == CL_KERNEL_WORK_GROUP_SIZE)
        *(size_t *)answer = 64;
    return status;
}

static int (*real_device_info)(void *, unsigned, size_t, void *, size_t *);

static int tell_of_old_version(void *device, unsigned name, size_t bytes, void *answer,
                               size_t *written)
{
    enum { CL_DEVICE_VERSION = 0x102F };
    int status = real_device_info(device, name, bytes, answer, written);
    if (name == CL_DEVICE_VERSION)
        snprintf(answer, bytes, "OpenCL 1.1 Fake");
    return status;
}

static int tell_of_early_end(void *event UNUSED, unsigned name UNUSED, size_t bytes UNUSED,
                             void *answer, size_t *written UNUSED)
{
    enum { CL_OUT_OF_RESOURCES = -5 };
    *(int *)answer = CL_OUT_OF_RESOURCES;
    return 0;
}

/* The linker puts the second in place of import_functions, which is then the first.
 * NOLINTBEGIN(bugprone-reserved-identifier) */
bool __real_import_functions(void *library, const Import *imports, int count);
bool __wrap_import_functions(void *library, const Import *imports, int count);

bool __wrap_import_functions(void *library, const Import *imports, int count)
{
    bool are_found = __real_import_functions(library, imports, count);
    for (const Import *at = imports; at < imports + count; at++) {
        if (is("cut_short") && strcmp(at->name, "clGetEventInfo") == 0)
            *(void **)at->pointer = tell_of_early_end;
        if (is("narrow") && strcmp(at->name, "clGetKernelWorkGroupInfo") == 0) {
            real_group_info = *(void **)at->pointer;
            *(void **)at->pointer = tell_of_small_groups;
        }
        if (is("old") && strcmp(at->name, "clGetDeviceInfo") == 0) {
            real_device_info = *(void **)at->pointer;
            *(void **)at->pointer = tell_of_old_version;
        }
    }
    return are_found;
}
/* NOLINTEND(bugprone-reserved-identifier) */

static int start(void)
{
    if (is("crash_at_start"))
        crash();
    return real->start();
}

static bool describe(int index, DeviceFacts *facts)
{
    bool is_described = real->describe(index, facts);
    facts->is_gpu = true;
    return is_described;
}

static bool open_device(int index, DeviceFacts *facts)
{
    bool is_open = real->open(index, facts);
    snprintf(facts->library, sizeof facts->library, "%s", is("wrong_library") ? "fakeBLAS" : "");
    snprintf(facts->convolver, sizeof facts->convolver, "%s",
             is("wrong_convolver") || is("planless") ? "fakeDNN" : "");
    return is_open;
}

/* As if other programs held all but SMALL_MEMORY. */
static struct {
    void *buffer;
    int64_t bytes;
} alive[MOST_BUFFERS_ALIVE];

static void *allocate(int64_t bytes)
{
    int64_t total = bytes;
    int vacant = 0;
    for (int i = 0; i < MOST_BUFFERS_ALIVE; i++) {
        total += alive[i].bytes;
        vacant = alive[i].buffer ? vacant : i;
    }
    if (is("small") && total > SMALL_MEMORY) {
        complain("out of memory");
        return NULL;
    }
    alive[vacant].bytes = bytes;
    return alive[vacant].buffer = real->allocate(bytes);
}

static bool release(void *buffer)
{
    for (int i = 0; i < MOST_BUFFERS_ALIVE; i++) {
        if (alive[i].buffer == buffer)
            memset(&alive[i], 0, sizeof alive[i]);
    }
    return real->release(buffer);
}

static void *compile(const char *source, Binary *binary)
{
    note_compilation();
    bool refuses =
        is("uncompilable") || (is("uncompilable_bundle") && strstr(source, "Stage stage"));
    return real->compile(refuses ? "no such type;" : source, binary);
}

static bool keeps_text(void)
{
    return is("ahead") && !real->translate;
}

/* For a driver that has no such function. Its binary is the text itself. */
static Binary translate(const char *source)
{
    return (Binary){strdup(source), strlen(source) + 1};
}

static void *load(Binary binary)
{
    if (!keeps_text())
        return is("uncompilable") ? NULL : real->load(binary);
    Binary unwanted = {0};
    void *kernel = real->compile(binary.data, &unwanted);
    free(unwanted.data);
    return kernel;
}

/* No other kernel with four views has floating point in its third, and two inner dimensions. */
static bool is_product(const Command *command, const Arguments *arguments)
{
    return command->payload_bytes == sizeof *arguments && command->buffer_count == 5 &&
           arguments->ndim == arguments->outer_dims + 2 &&
           arguments->views[0].dtype == WK_FLOAT32 && arguments->views[2].dtype == WK_FLOAT32;
}

/* Only there does an item take several rows. */
static bool is_special_map(const Command *command, const Arguments *arguments)
{
    return command->payload_bytes == sizeof *arguments &&
           arguments->ndim == arguments->outer_dims &&
           command->count * GROUP_SIZE < arguments->rows;
}

/* A scatter's ranking takes a fused kernel's arguments too, but writes integers. */
static bool is_fused(const Command *command, const FusedArguments *arguments)
{
    int table_buffers = command->buffer_count - 3;
    return command->payload_bytes == sizeof *arguments
               ? arguments->views[0].dtype != WK_INT64
               : table_buffers == UPDATE_COLUMNS * SHORT_TABLE_ROWS ||
                     table_buffers == UPDATE_COLUMNS * LONG_TABLE_ROWS;
}

static bool is_softmax(const Command *command, const FusedArguments *arguments)
{
    return is_fused(command, arguments) && command->buffer_count == 4;
}

static bool launch(void *kernel, const Command *command, void *const *buffers,
                   const void *arguments)
{
    const char *trigger = getenv("FAKE_TRIGGER");
    if (is_product(command, arguments) && (!trigger || access(trigger, F_OK) == 0)) {
        if (is("wrong"))
            return true;
        if (is("fail"))
            return complain("the launch was refused");
        if (is("abort"))
            crash();
        while (is("hang"))
            pause();
    }
    if (is_fused(command, arguments) && is("wrong_fused"))
        return true;
    if (is("wrong_special") && is_special_map(command, arguments))
        return true;
    if (is("wrong_bundle") && command->payload_bytes == sizeof(BundleArguments))
        return true;
    if (is("stray") && is_softmax(command, arguments)) {
        FusedArguments longer = *(const FusedArguments *)arguments;
        longer.shape[0]++;
        return real->launch(kernel, command, buffers, &longer);
    }
    return real->launch(kernel, command, buffers, arguments);
}

static bool multiply(const Product *product UNUSED, void *const *buffers UNUSED)
{
    return true;
}

static bool plan(const ConvolutionForm *form UNUSED, int64_t *workspace_bytes)
{
    *workspace_bytes = 100;
    return !is("planless") || complain("there is no plan");
}

static bool convolve(const LibraryConvolution *convolution UNUSED, void *const *buffers UNUSED)
{
    return true;
}

const Driver *driver_find(const char *name)
{
    static Driver fake;
    real = strcmp(name, "cuda") == 0 ? &cuda_driver : &opencl_driver;
    fake = *real;
    fake.start = start;
    fake.describe = describe;
    fake.open = open_device;
    fake.allocate = allocate;
    fake.release = release;
    fake.compile = compile;
    fake.load = load;
    fake.translate = keeps_text() ? translate : real->translate;
    fake.launch = launch;
    fake.multiply = multiply;
    fake.linker = is("link") || is("wrong_link") ? fake_linker(real, is("wrong_link")) : NULL;
    fake.plan = plan;
    fake.convolve = convolve;
    return &fake;
}
