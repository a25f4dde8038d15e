/* wick's float32 matrix product beside the processor's peak and OpenBLAS.
 *
 *     bench_matmul [M N K]...
 *
 * Each figure is the best of many short timings. The libraries take turns at the whole list, with a
 * pause in which the other's threads stop spinning. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include <cblas.h>

#include "api/library.h"
#include "base/platform.h"
#include "base/pool.h"
#include "cpu/isa.h"
#include "machine.h"
#include "tensor/primitives.h"

enum {
    MAX_SHAPES = 32,
    TRANSPOSES = 4,
    TIMING_NS = 50000,  /* the least that is timed at once */
    BURST_NS = 2000000, /* the least for one case in one turn */
    PAUSE_NS = 150000000,
    TABLE_SECONDS = 15,
    MOST_ROUNDS = 20,
};

typedef struct Sizes {
    int m, n, k;
} Sizes;

static const Sizes usual_shapes[] = {
    {51, 5, 2},      {32, 512, 12},    {32, 4, 512},    {48, 12, 1950},  {77, 77, 77},
    {128, 10, 256},  {128, 128, 32},   {1, 1024, 1024}, {64, 1024, 256}, {64, 196, 288},
    {128, 512, 784}, {2048, 512, 128}, {256, 256, 256}, {32, 9, 50176},  {1024, 1024, 1024}};

typedef enum Library { WICK, OPENBLAS, LIBRARY_COUNT } Library;

typedef struct Case {
    Sizes sizes;
    bool a_is_transposed, b_is_transposed;
    Tensor *a, *b, *out[LIBRARY_COUNT];
    double best[LIBRARY_COUNT]; /* GFLOP/s */
} Case;

static Tensor *random_matrix(int rows, int columns, bool is_transposed)
{
    Tensor *matrix = tensor_new(INTS(rows, columns), WK_FLOAT32, &cpu_device);
    for (int64_t i = 0; i < matrix->numel && !failed(); i++)
        ((float *)tensor_data(matrix))[i] = (float)(2 * drand48() - 1);
    return is_transposed ? tensor_view(matrix, shape_of(matrix), INTS(1, rows).at, 0) : matrix;
}

static Case new_case(Sizes sizes, int transposes)
{
    bool a_is_transposed = transposes & 2, b_is_transposed = transposes & 1;
    return (Case){sizes,
                  a_is_transposed,
                  b_is_transposed,
                  random_matrix(sizes.m, sizes.k, a_is_transposed),
                  random_matrix(sizes.k, sizes.n, b_is_transposed),
                  {random_matrix(sizes.m, sizes.n, false), random_matrix(sizes.m, sizes.n, false)}};
}

static void multiply(const Case *test, Library library)
{
    int m = test->sizes.m, n = test->sizes.n, k = test->sizes.k;
    if (library == WICK)
        run_matmul(test->out[WICK], test->a, test->b, NULL);
    else
        cblas_sgemm(CblasRowMajor, test->a_is_transposed ? CblasTrans : CblasNoTrans,
                    test->b_is_transposed ? CblasTrans : CblasNoTrans, m, n, k, 1,
                    tensor_data(test->a), test->a_is_transposed ? m : k, tensor_data(test->b),
                    test->b_is_transposed ? k : n, 0, tensor_data(test->out[OPENBLAS]), n);
}

static void time_burst(Case *test, Library library)
{
    double operations = 2.0 * test->sizes.m * test->sizes.n * test->sizes.k;
    int64_t end = platform_nanoseconds() + BURST_NS, now = 0;
    for (int timings = 0, repeats = 1; timings < 2 || now < end; timings++) {
        int64_t start = platform_nanoseconds();
        for (int i = 0; i < repeats; i++)
            multiply(test, library);
        now = platform_nanoseconds();
        test->best[library] =
            fmax(test->best[library], repeats * operations / (double)(now - start));
        repeats *= now - start < TIMING_NS ? 2 : 1;
    }
}

static void check_agreement(const Case *test)
{
    const float *ours = tensor_data(test->out[WICK]), *theirs = tensor_data(test->out[OPENBLAS]);
    for (int64_t i = 0; i < test->out[WICK]->numel; i++) {
        if (!(fabsf(ours[i] - theirs[i]) <= 1e-5 * sqrt(test->sizes.k)))
            fail(WK_ERROR_STATE, "%dx%dx%d: element %" PRId64 " is %g, but %g by OpenBLAS",
                 test->sizes.m, test->sizes.n, test->sizes.k, i, ours[i], theirs[i]);
    }
}

static void print_table(const Case *cases, int count, int threads, double peak)
{
    printf("\n%d thread%s, peak %.1f GFLOP/s. Cells: GFLOP/s, share of the peak, ratio to OpenBLAS"
           "\n%-16s%22s%22s%22s%22s\n",
           threads, threads > 1 ? "s" : "", peak, "m x n x k", "A B", "A B^T", "A^T B", "A^T B^T");
    for (const Case *row = cases; row < cases + count; row += TRANSPOSES) {
        int width = printf("%dx%dx%d", row->sizes.m, row->sizes.n, row->sizes.k);
        printf("%*s", (int)max_int(16 - width, 0), "");
        for (const Case *test = row; test < row + TRANSPOSES; test++)
            printf("%10.1f%4.0f%%%6.2fx", test->best[WICK], 100 * test->best[WICK] / peak,
                   test->best[WICK] / test->best[OPENBLAS]);
        printf("\n");
    }
}

static void compare(const Sizes *shapes, int shape_count, int threads)
{
    pool_set_thread_count(threads);
    openblas_set_num_threads(threads);
    int64_t mark = temporaries_mark();
    Case cases[MAX_SHAPES * TRANSPOSES];
    int count = shape_count * TRANSPOSES;
    for (int i = 0; i < count; i++)
        cases[i] = new_case(shapes[i / TRANSPOSES], i % TRANSPOSES);
    double peak = 0;
    int64_t end = platform_nanoseconds() + TABLE_SECONDS * INT64_C(1000000000);
    for (int round = 0; round < MOST_ROUNDS && platform_nanoseconds() < end && !failed(); round++) {
        peak = fmax(peak, machine_peak());
        for (Library library = 0; library < LIBRARY_COUNT; library++) {
            for (int i = 0; i < count; i++)
                time_burst(&cases[i], library);
            nanosleep(&(struct timespec){.tv_nsec = threads > 1 ? PAUSE_NS : 0}, NULL);
        }
    }
    for (int i = 0; i < count && !failed(); i++)
        check_agreement(&cases[i]);
    if (!failed())
        print_table(cases, count, threads, peak);
    temporaries_release(mark);
}

static int parse_size(const char *text)
{
    char *end;
    long size = strtol(text, &end, 10);
    if (*end != '\0' || size < 1 || size > INT32_MAX)
        fail(WK_ERROR_VALUE, "\"%s\" is not a size; give positive whole numbers", text);
    return (int)size;
}

int main(int argc, char **argv)
{
    Call call;
    library_enter(&call, "bench_matmul");
    Sizes named[MAX_SHAPES];
    int named_count = (argc - 1) / 3;
    if (argc % 3 != 1 || named_count > MAX_SHAPES)
        fail(WK_ERROR_VALUE, "give m, n and k for each of at most %d shapes", MAX_SHAPES);
    for (int i = 0; i < named_count && !failed(); i++)
        named[i] = (Sizes){parse_size(argv[3 * i + 1]), parse_size(argv[3 * i + 2]),
                           parse_size(argv[3 * i + 3])};
    const Sizes *shapes = named_count ? named : usual_shapes;
    int count = named_count ? named_count : COUNT_OF(usual_shapes), threads = pool_thread_count();

    if (!failed() && isa_choose()) {
        printf("%s; wick on %s; %s, core %s\n", machine_name(), isa_name(current_isa),
               openblas_get_config(), openblas_get_corename());
        compare(shapes, count, 1);
        if (threads > 1)
            compare(shapes, count, threads);
    }
    if (call_end(&call) == WK_OK)
        return EXIT_SUCCESS;
    fprintf(stderr, "%s\n", wk_error_message());
    return EXIT_FAILURE;
}
