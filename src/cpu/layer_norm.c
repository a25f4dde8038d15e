/* KERNEL_LAYER_NORM: sharing rows among tasks, each of which sums its own parameter gradients. */
#include "cpu/simd/layer_norm.h"

#include "base/memory.h"
#include "base/pool.h"
#include "cpu/kernels.h"
#include "tensor/fused_rows.h"

enum {
    TASK_ELEMENTS = 16384,
    LEAST_SUMMED_ROWS = 16,  /* so that the tasks' sums are small beside the input */
    MOST_SUMMED_ROWS = 2048, /* so that they keep their precision */
    ELEMENTS_PER_NS = 4
};

typedef struct Job {
    NormRows rows;
    int64_t count, share;
    float *sums; /* [tasks, 2, length], or NULL */
} Job;

static void run_task(void *context, int64_t task, int lane UNUSED)
{
    const Job *job = context;
    int64_t begin = task * job->share, end = min_int(begin + job->share, job->count);
    if (job->rows.grad)
        ISA_TABLE(layer_norm_loops)
            ->backward(&job->rows, begin, end,
                       job->sums ? job->sums + task * 2 * job->rows.length : NULL);
    else
        ISA_TABLE(layer_norm_loops)->forward(&job->rows, begin, end);
}

static void add_up(float *out, const float *sums, int64_t tasks, int64_t length)
{
    for (int64_t i = 0; out && i < length; i++) {
        double total = 0;
        for (int64_t task = 0; task < tasks; task++)
            total += sums[task * 2 * length + i];
        out[i] = (float)total;
    }
}

void cpu_layer_norm(const Launch *launch, void *const *data)
{
    bool is_forward = launch->variant == ROWS_FORWARD;
    bool has_sums = !is_forward && (data[NORM_WEIGHT_GRAD] || data[NORM_BIAS_GRAD]);
    int64_t length = launch->ints[ROWS_LENGTH];
    Job job = {{.out = data[NORM_OUT],
                .statistics = data[NORM_STATISTICS],
                .in = data[NORM_IN],
                .weight = data[NORM_WEIGHT],
                .bias = is_forward ? data[NORM_BIAS] : NULL,
                .grad = is_forward ? NULL : data[NORM_GRAD],
                .length = length,
                .eps = (float)launch->reals[0],
                .is_centered = launch->ints[ROWS_MODE]},
               launch->ints[ROWS_OUTER],
               ceil_div(TASK_ELEMENTS, length)};
    if (has_sums)
        job.share = min_int(max_int(job.share, LEAST_SUMMED_ROWS), MOST_SUMMED_ROWS);
    int64_t tasks = ceil_div(job.count, job.share);
    job.sums = has_sums ? memory_allocate_zeroed(tasks * 2 * length, sizeof(float)) : NULL;
    pool_run(&(Work){run_task, &job, tasks, job.count * length / ELEMENTS_PER_NS});
    if (job.sums) {
        add_up(data[NORM_WEIGHT_GRAD], job.sums, tasks, length);
        add_up(data[NORM_BIAS_GRAD], job.sums + length, tasks, length);
    }
    memory_free(job.sums);
}
