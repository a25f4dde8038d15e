/* KERNEL_RECUR_LAYER and its gradient go a span of steps at a time, whose gates stay in the cache.
 * recurrent.c prepares a layer and goes through its spans, and recurrent_steps.c does one. */
#ifndef WICK_CPU_RECURRENT_H
#define WICK_CPU_RECURRENT_H

#include "cpu/matrix.h"
#include "cpu/simd/cells.h"

/* Which products a task does for its own sequences. All threads share the others. Only the first
 * gives other bits than the rest, so sizes alone choose it, and then the tasks too. */
typedef enum Schedule {
    OWNS_GRADIENTS, /* of the parameters, as well as both products of a step */
    OWNS_BOTH,
    OWNS_STATE_PRODUCT,
    OWNS_NEITHER
} Schedule;

typedef struct LayerJob {
    void *const *data;
    Cells cells; /* of the first row and sequence */
    int64_t steps, batch, features, padded_size;
    int64_t gates, padded_gates; /* G * H, and that in whole vectors */
    bool is_backward, is_reversed;
    Schedule schedule;
    int64_t *starts;             /* the first row of each step, and then the end */
    Matrix weight_ih, weight_hh; /* packed */
    float *biases;               /* laid out as a row of shares */

    /* With OWNS_GRADIENTS, each task's part of the parameters' gradients, transposed and one below
     * another: [owners, features + H + 2, padded_gates]. */
    float *partials;
    int64_t owners;
} LayerJob;

/* Turns count the steps in the order that they are taken. */
typedef struct Span {
    int64_t first_turn, end_turn;
    int64_t first_row, rows;
} Span;

static inline int64_t step_at(const LayerJob *job, int64_t turn)
{
    return job->is_backward != job->is_reversed ? job->steps - 1 - turn : turn;
}

static inline int64_t batch_at(const LayerJob *job, int64_t turn)
{
    int64_t step = step_at(job, turn);
    return job->starts[step + 1] - job->starts[step];
}

/* Whether no step's shares are wanted after it, so that the next can take their place. */
static inline bool reuses_shares(const LayerJob *job)
{
    return job->schedule <= (job->is_backward ? OWNS_GRADIENTS : OWNS_BOTH);
}

/* Dense rows, from `row` on, or an absent matrix if `data` is NULL. */
static inline Matrix float_rows(float *data, int64_t row, int64_t stride)
{
    return matrix_dense(data ? data + row * stride : NULL, stride, WK_FLOAT32);
}

/* The parameters, in the order of their operands. */
enum { PARAMETER_COUNT = 4 };

static inline int64_t parameter_columns(const LayerJob *job, int parameter)
{
    return parameter == 0 ? job->features : parameter == 1 ? job->cells.size : 1;
}

static inline int64_t partial_floats(const LayerJob *job)
{
    return (job->features + job->cells.size + 2) * job->padded_gates;
}

/* Takes LAYER_STATE through the span, and backward adds to the gradients or to `partials`. */
void run_span(const LayerJob *job, Span span);

#endif
