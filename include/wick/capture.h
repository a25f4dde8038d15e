/* Capture: recording what a step launches, and replaying that in place of calling it.
 *
 *     static wk_status train(void *context, const wk_tensor *batch, int64_t count, wk_list outputs)
 *     {
 *         Job *job = context;
 *         wk_scope scope = wk_scope_begin();
 *         wk_tensor loss = wk_cross_entropy(wk_forward(job->model, batch[0]), batch[1], NULL);
 *         wk_status status = wk_optimizer_zero_grad(job->adam);
 *         status = status ? status : wk_backward(loss);
 *         status = status ? status : wk_optimizer_step(job->adam);
 *         status = status ? status : wk_list_append(outputs, loss);
 *         wk_scope_end(scope);
 *         return status;
 *     }
 *
 *     wk_capture step = wk_capture_new(train, &job, NULL);
 *     wk_list outputs = wk_capture_call(step, (wk_tensor[]){x, y}, 2, 0);
 *
 * docs/capture.md says what a replay follows, and what it cannot. */
#ifndef WICK_CAPTURE_H
#define WICK_CAPTURE_H

#include <wick/tensor.h>

typedef struct wk_capture {
    uint64_t bits;
} wk_capture;

/* Does one step, and appends its results to `outputs`. It borrows its arguments, and must release
 * every tensor that it makes. Any status but WK_OK becomes that of the call. */
typedef wk_status (*wk_step_function)(void *context, const wk_tensor *inputs, int64_t input_count,
                                      wk_list outputs);

WK_API wk_capture wk_capture_new(wk_step_function function, void *context, wk_destructor destroy);

/* Does exactly one step, by calling the function or by replaying an earlier call, and returns its
 * outputs as new tensors. Inputs may be absent. A replay stands only for a call with the same
 * `variant`, which is for whatever else of the caller's the step depends on. */
WK_API wk_list wk_capture_call(wk_capture capture, const wk_tensor *inputs, int64_t input_count,
                               int64_t variant);

/* How many of its calls have been replays. */
WK_API WK_CHECKED wk_status wk_capture_replays(wk_capture capture, int64_t *count);

#endif
