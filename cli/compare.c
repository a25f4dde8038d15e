/* Running a sample on two devices, and finding the first difference. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "sample.h"

enum { MOST_ELEMENTS = 4096, SEED = 1 };

static wk_tensor_info describe(Run *run, wk_tensor tensor)
{
    wk_tensor_info info = {sizeof info};
    note_status(run, wk_describe(tensor, &info));
    return info;
}

/* Each element of each result counts with a weight of its own. */
static void go_backward(Run *run)
{
    wk_tensor outputs[MOST_TENSORS], weights[MOST_TENSORS];
    int count = 0;
    for (int i = 0; i < run->result_count; i++) {
        wk_tensor_info info = describe(run, run->results[i]);
        if (!info.requires_grad)
            continue;
        weights[count] = wk_view(draw(run, -1, 1, info.numel, info.dtype), info.shape, info.ndim);
        outputs[count++] = run->results[i];
    }
    wk_grad_options options = {sizeof options, weights};
    if (count > 0)
        note_status(run, wk_backward_from(outputs, count, NULL, 0, &options));
}

static bool perform(Run *run, const Sample *sample)
{
    note_status(run, wk_set_default_dtype(run->form.dtype));
    note_status(run, wk_manual_seed(SEED));
    sample->call(run);
    if (run->status == WK_OK)
        go_backward(run);
    return note_status(run, wk_synchronize(run->device));
}

/* About a thousand roundings of the form's dtype. Inputs are of the order of 1. */
static bool is_near(double got, double expected, wk_dtype dtype)
{
    double tolerance = dtype == WK_FLOAT64 ? 2e-13 : 1e-4;
    return got == expected || (isnan(got) && isnan(expected)) ||
           (isfinite(expected) && fabs(got - expected) <= tolerance * (1 + fabs(expected)));
}

static bool read_values(Run *run, wk_tensor tensor, int64_t count, double *values)
{
    int64_t bytes = (count < MOST_ELEMENTS ? count : MOST_ELEMENTS) * (int64_t)sizeof *values;
    return note_status(run, wk_to_data(on_cpu(wk_detach(tensor)), values, bytes, WK_FLOAT64));
}

/* The tensor that is being compared, and where to say how it differs. */
typedef struct Subject {
    const char *role;
    int number;
    char *finding;
} Subject;

static bool tensors_differ(Run *run, wk_tensor got, wk_tensor expected, Subject subject)
{
    static double ours[MOST_ELEMENTS], theirs[MOST_ELEMENTS];
    int length = snprintf(subject.finding, FINDING_SIZE, "%s %d", subject.role, subject.number);
    char *rest = subject.finding + length;
    size_t room = FINDING_SIZE - (size_t)length;
    if (got.bits == WK_ABSENT || expected.bits == WK_ABSENT) {
        snprintf(rest, room, " exists on one device alone");
        return got.bits != expected.bits;
    }
    wk_tensor_info a = describe(run, got), b = describe(run, expected);
    if (a.dtype != b.dtype || a.ndim != b.ndim ||
        memcmp(a.shape, b.shape, (size_t)a.ndim * sizeof *a.shape) != 0) {
        snprintf(rest, room, " has another dtype or shape than on the cpu");
        return true;
    }
    if (!read_values(run, got, a.numel, ours) || !read_values(run, expected, b.numel, theirs))
        return true;
    for (int64_t i = 0; i < a.numel; i++) {
        if (a.dtype < WK_FLOAT16 ? ours[i] != theirs[i] : !is_near(ours[i], theirs[i], a.dtype)) {
            snprintf(rest, room, " has %.*g at element %" PRId64 " where the cpu has %.*g",
                     a.dtype == WK_FLOAT64 ? 17 : 9, ours[i], i, a.dtype == WK_FLOAT64 ? 17 : 9,
                     theirs[i]);
            return true;
        }
    }
    return false;
}

static bool runs_differ(Run *got, const Run *expected, char *finding)
{
    snprintf(finding, FINDING_SIZE, "%d results where the cpu has %d", got->result_count,
             expected->result_count);
    bool differ = got->result_count != expected->result_count;
    for (int i = 0; i < got->result_count && !differ; i++)
        differ = tensors_differ(got, got->results[i], expected->results[i],
                                (Subject){"result", i, finding});
    for (int i = 0; i < got->input_count && !differ; i++) {
        wk_tensor ours = got->inputs[i], theirs = expected->inputs[i];
        differ = tensors_differ(got, ours, theirs, (Subject){"input", i, finding}) ||
                 tensors_differ(got, wk_get_grad(ours), wk_get_grad(theirs),
                                (Subject){"the gradient of input", i, finding});
    }
    return differ;
}

Outcome sample_compare(const Sample *sample, wk_device device, Form form, char *finding)
{
    Run expected = {WK_CPU, form}, got = {device, form};
    wk_scope scope = wk_scope_begin();
    bool differ = perform(&expected, sample) && perform(&got, sample) &&
                  runs_differ(&got, &expected, finding);
    note_status(&got, wk_scope_end(scope));
    const Run *culprit = expected.status != WK_OK ? &expected : &got;
    if (culprit->status == WK_OK)
        return differ ? OUTCOME_DIFFERED : OUTCOME_MATCHED;
    snprintf(finding, FINDING_SIZE, "%s", culprit->message);
    return culprit->status == WK_ERROR_DEVICE_LOST ? OUTCOME_LOST : OUTCOME_FAILED;
}
