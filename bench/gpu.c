/* bench_gpu [DEVICE]: what a launch costs, and how near each primitive comes to a plain copy. */
#include <stdio.h>
#include <stdlib.h>

#include "api/library.h"
#include "base/platform.h"
#include "gpu/gpu.h"
#include "tensor/primitives.h"
#include "tensor/transfer.h"

enum { SIDE = 4096 };

static Device *device;
static Tensor *tiny, *a, *b, *out, *row, *total, *positions, *labels, *host;

static Tensor *transposed(Tensor *matrix)
{
    return tensor_view(matrix, INTS(SIDE, SIDE), (int64_t[]){1, SIDE}, 0);
}

static Tensor *corner(Tensor *matrix)
{
    return tensor_view(matrix, INTS(64, 64), matrix->strides, 0);
}

static Tensor *uniform(Ints shape)
{
    Tensor *tensor = tensor_new(shape, WK_FLOAT32, device);
    run_random(DRAW_UNIFORM, tensor, NULL, real(-1), real(1));
    return tensor;
}

/* The name, how many matrices' worth of memory it must touch, and the work. A library takes no
 * product whose result is transposed. */
#define WORKLOADS(X)                                                                               \
    X(copy, 2, run_copy(out, a))                                                                   \
    X(tiny_add, 0, run_map(FORMULA_ADD, WK_FLOAT32, tiny, TENSORS(tiny, tiny)))                    \
    X(small_matmul, 0, run_matmul(corner(out), corner(a), corner(b), NULL))                        \
    X(item, 0, tensor_item(total))                                                                 \
    X(add, 3, run_map(FORMULA_ADD, WK_FLOAT32, out, TENSORS(a, b)))                                \
    X(add_row, 2, run_map(FORMULA_ADD, WK_FLOAT32, out, TENSORS(a, row)))                          \
    X(transpose, 2, run_copy(out, transposed(a)))                                                  \
    X(sum, 1, run_reduce(REDUCE_SUM, total, a, 3))                                                 \
    X(sum_columns, 1, run_reduce(REDUCE_SUM, row, a, 1))                                           \
    X(scan_rows, 2, run_scan(REDUCE_SUM, out, a, 1))                                               \
    X(sort_rows, 4, run_sort(SORT_ASCENDING, out, positions, a, 1))                                \
    X(gather_rows, 2, run_gather(out, transposed(a), TENSORS(labels), FAULT_INDEX))                \
    X(scatter_rows, 3, run_scatter(COMBINE_ADD, transposed(out), a, TENSORS(labels), FAULT_INDEX)) \
    X(normal, 1, run_random(DRAW_NORMAL, out, NULL, real(0), real(1)))                             \
    X(download, 1, tensor_to_data(a, tensor_data(host), WK_FLOAT32))                               \
    X(upload, 1, storage_write(out->storage, 0, tensor_data(host), out->storage->bytes))           \
    X(matmul, 0, run_matmul(out, a, b, NULL))                                                      \
    X(matmul_without_library, 0, run_matmul(transposed(out), a, b, NULL))

#define DEFINE(name, matrices, work) \
    static void time_##name(void)    \
    {                                \
        work;                        \
    }
WORKLOADS(DEFINE)

/* Prints the microseconds that one takes, and that the caller spends, and returns the first. */
static double measure(void (*work)(void))
{
    enum { LEAST_NANOSECONDS = 50 * 1000 * 1000, MOST_REPEATS = 2048 };
    int64_t repeats = 1, queued, elapsed, mark = temporaries_mark();
    work();
    do {
        repeats *= 2;
        device->backend->wait(device);
        int64_t start = platform_nanoseconds();
        for (int64_t i = 0; i < repeats; i++, temporaries_release(mark))
            work();
        queued = platform_nanoseconds() - start;
        device->backend->wait(device);
        elapsed = platform_nanoseconds() - start;
    } while (elapsed < LEAST_NANOSECONDS && repeats < MOST_REPEATS && !failed());
    double microseconds = 1e-3 * (double)elapsed / (double)repeats;
    printf("%10.1f %10.1f", microseconds, 1e-3 * (double)queued / (double)repeats);
    return microseconds;
}

static void run_workloads(void)
{
#define LIST(name, matrices, work) {#name, matrices, time_##name},
    static const struct {
        const char *name;
        int matrices;
        void (*work)(void);
    } workloads[] = {WORKLOADS(LIST)};
    tiny = uniform(INTS(64));
    total = uniform(EMPTY_INTS);
    row = uniform(INTS(SIDE));
    a = uniform(INTS(SIDE, SIDE));
    b = uniform(INTS(SIDE, SIDE));
    out = uniform(INTS(SIDE, SIDE));
    host = tensor_new(INTS(SIDE, SIDE), WK_FLOAT32, &cpu_device);
    positions = tensor_new(INTS(SIDE, SIDE), WK_INT64, device);
    labels = tensor_new(INTS(SIDE, 1), WK_INT64, device);
    run_random(DRAW_INTEGER, labels, NULL, integer(0), integer(SIDE));

    printf("%-24s%10s %10s %8s %8s\n", "float32, 4096 by 4096", "us", "caller us", "GB/s",
           "of copy");
    double copy_rate = 0;
    for (int i = 0; i < COUNT_OF(workloads) && !failed(); i++) {
        printf("%-24s", workloads[i].name);
        double rate = 4e-3 * SIDE * SIDE * workloads[i].matrices / measure(workloads[i].work);
        copy_rate = i == 0 ? rate : copy_rate;
        if (rate > 0)
            printf(" %8.0f %8.3f", rate, rate / copy_rate);
        printf("\n");
    }
}

int main(int argc, char **argv)
{
    Call call;
    library_enter(&call, "bench_gpu");
    int64_t start = platform_nanoseconds();
    device = device_open(argc > 1 ? device_parse(argv[1]) : gpu_best());
    if (device != &cpu_device) {
        wk_device_info info = gpu_describe(device->id);
        printf("%s (%s), ready in %.2f s\n", info.name, info.driver,
               1e-9 * (double)(platform_nanoseconds() - start));
        run_workloads();
    } else if (!failed()) {
        printf("There is no GPU to measure.\n");
    }
    if (call_end(&call) == WK_OK)
        return EXIT_SUCCESS;
    fprintf(stderr, "%s\n", wk_error_message());
    return EXIT_FAILURE;
}
