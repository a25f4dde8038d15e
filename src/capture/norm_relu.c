/* Fusing a batch norm with the ReLU after it, and with a max pooling after that. Backward works the
 * ReLU's result out again, so with pooling no tensor of that size is written but the gradient. */
#include <string.h>

#include "capture/passes.h"
#include "tensor/fused_image.h"

/* A batch norm and the ReLU that is next to name its result, as indices of steps. */
typedef struct Chain {
    Recording *recording;
    int64_t norm, relu;
} Chain;

static const Launch *launch_at(const Recording *recording, int64_t step)
{
    return step >= 0 && step < recording->steps.count ? recording->steps.at[step].launch : NULL;
}

static bool is_step(const Recording *recording, int64_t step, Kernel kernel, int variant)
{
    const Launch *launch = launch_at(recording, step);
    return launch && launch->kernel == kernel && launch->variant == variant;
}

/* The nearest step beyond `step`, in the direction `by`, that has at least this access to the
 * buffer of `operand`. If there is none, the index just outside the steps. */
static int64_t find_access(const Recording *recording, int64_t step, int by, const Operand *operand,
                           Access access)
{
    for (step += by; step >= 0 && step < recording->steps.count; step += by) {
        const Launch *launch = recording->steps.at[step].launch;
        if (launch && launch_accesses(launch, operand->buffer, access))
            return step;
    }
    return step;
}

static int64_t next_use(const Recording *recording, int64_t step, const Operand *operand)
{
    return find_access(recording, step, 1, operand, ACCESS_READ);
}

static int64_t previous_use(const Recording *recording, int64_t step, const Operand *operand)
{
    return find_access(recording, step, -1, operand, ACCESS_READ);
}

/* Whether `operand` has at step `to` the values that it had after step `from`. Foreign memory may
 * be written as another buffer. */
static bool lasts(const Recording *recording, const Operand *operand, int64_t from, int64_t to)
{
    if (!operand_is_buffer(operand))
        return true;
    const Storage *storage = recording->buffers.at[operand->buffer].storage;
    return !(storage && storage->foreign_writers > 0) &&
           find_access(recording, from, 1, operand, ACCESS_WRITE) > to;
}

/* Whether nothing can see `operand` before this step. */
static bool begins_at(const Recording *recording, const Operand *operand, int64_t step)
{
    const Buffer *buffer = &recording->buffers.at[operand->buffer];
    return buffer->kind == BUFFER_SCRATCH && !buffer->is_input &&
           previous_use(recording, step, operand) < 0;
}

/* Whether nothing can see `operand` after this step. */
static bool ends_at(const Recording *recording, const Operand *operand, int64_t step)
{
    return buffer_is_internal(&recording->buffers.at[operand->buffer]) &&
           next_use(recording, step, operand) == recording->steps.count;
}

static bool are_same_elements(const Operand *a, const Operand *b)
{
    return a->buffer == b->buffer && a->offset == b->offset && a->dtype == b->dtype &&
           ints_product(operand_shape(a)) == ints_product(operand_shape(b));
}

static bool are_same_planes(const Operand *a, const Operand *b)
{
    return are_same_elements(a, b) && a->shape[0] == b->shape[0] && a->shape[1] == b->shape[1];
}

/* Whether the step applies this formula to runs of float32, of which one is `operand`. */
static bool is_dense_map(const Recording *recording, int64_t step, Formula formula, int at,
                         const Operand *operand)
{
    if (!is_step(recording, step, KERNEL_MAP, (int)formula))
        return false;
    const Launch *map = launch_at(recording, step);
    for (int i = 0; i < map->operand_count; i++) {
        const Operand *each = &map->operands[i];
        if (!operand_is_buffer(each) || each->dtype != WK_FLOAT32 || each->ndim != 1 ||
            each->strides[0] != 1)
            return false;
    }
    return are_same_elements(&map->operands[at], operand);
}

static void move_operand(Operand *operand, const Operand *to)
{
    operand->buffer = to->buffer;
    operand->offset = to->offset;
}

/* The step as a KERNEL_NORM_RELU with so many operands, of which the new ones are absent. */
static Launch extended(const Launch *norm, int operand_count)
{
    Launch launch;
    launch_init(&launch, KERNEL_NORM_RELU, norm->variant, WK_FLOAT32);
    launch.ints[0] = norm->ints[0];
    launch.reals[0] = norm->reals[0];
    launch.operand_count = operand_count;
    for (int i = 0; i < operand_count; i++)
        launch.operands[i] = i < norm->operand_count ? norm->operands[i] : (Operand){0};
    return launch;
}

/* If the device has `fused`, puts it in the place of step `at` and drops the steps `relu` and
 * `pool`, of which the second may be -1. */
static void substitute(Recording *recording, int64_t at, const Launch *fused, int64_t relu,
                       int64_t pool)
{
    Step *steps = recording->steps.at;
    Device *device = steps[at].device;
    Launch *copy = device->backend->supports(device, fused) ? launch_duplicate(fused) : NULL;
    if (!copy)
        return;
    step_drop(&steps[at]);
    steps[at].launch = copy;
    step_drop(&steps[relu]);
    if (pool >= 0)
        step_drop(&steps[pool]);
}

/* Takes in the pooling's gradient that only step `relu` reads, and returns its step, or -1. */
static int64_t join_pool_backward(const Recording *recording, Launch *fused, int64_t relu,
                                  int64_t norm)
{
    Operand *grad = &fused->operands[BATCH_NORM_GRAD];
    int64_t step = previous_use(recording, relu, grad);
    if (!is_step(recording, step, KERNEL_MAX_POOL, SLIDE_TO_IMAGES))
        return -1;
    const Operand *pool = launch_at(recording, step)->operands;
    if (!are_same_planes(&pool[0], grad) || !ends_at(recording, grad, relu) ||
        !lasts(recording, &pool[1], step, norm) || !lasts(recording, &pool[2], step, norm))
        return -1;
    Slide slide = slide_of(launch_at(recording, step));
    fused->ints[1] = slide_overlaps(&slide);
    fused->ints[2] = slide_paired_rows(&slide);
    *grad = pool[1];
    fused->operands[NORM_RELU_BACKWARD_INDICES] = pool[2];
    return step;
}

static void fuse_backward(Chain chain, int64_t step)
{
    Recording *recording = chain.recording;
    const Operand *forward = launch_at(recording, chain.norm)->operands;
    const Operand *result = &launch_at(recording, chain.relu)->operands[0];
    Launch fused = extended(launch_at(recording, step), NORM_RELU_BACKWARD_INDICES + 1);
    Operand *grad = &fused.operands[BATCH_NORM_GRAD];
    int64_t relu = previous_use(recording, step, grad);
    if (!is_dense_map(recording, relu, FORMULA_RELU_GRAD, 0, grad) ||
        !ends_at(recording, grad, step) ||
        !are_same_planes(&fused.operands[BATCH_NORM_IN], &forward[BATCH_NORM_IN]))
        return;
    const Operand *gate = launch_at(recording, relu)->operands;
    if (!are_same_elements(&gate[2], result) || !lasts(recording, result, chain.relu, relu) ||
        !lasts(recording, &gate[1], relu - 1, step) ||
        !lasts(recording, &forward[BATCH_NORM_IN], chain.norm, step) ||
        !lasts(recording, &forward[BATCH_NORM_BIAS], chain.norm, step))
        return;
    move_operand(grad, &gate[1]);
    fused.operands[NORM_RELU_BACKWARD_BIAS] = forward[BATCH_NORM_BIAS];
    substitute(recording, step, &fused, relu, join_pool_backward(recording, &fused, relu, step));
}

/* Takes in the pooling that alone reads the result of step `relu`, and returns its step, or -1. */
static int64_t join_pool(const Recording *recording, Launch *fused, int64_t relu)
{
    Operand *out = &fused->operands[0];
    int64_t step = next_use(recording, relu, out);
    if (!is_step(recording, step, KERNEL_MAX_POOL, SLIDE_TO_RESPONSES))
        return -1;
    const Launch *launch = launch_at(recording, step);
    const Operand *pool = launch->operands;
    if (!are_same_planes(&pool[1], out) || !ends_at(recording, out, step) ||
        !begins_at(recording, &pool[0], step) ||
        (operand_is_buffer(&pool[2]) && !begins_at(recording, &pool[2], step)))
        return -1;
    Operand images = pool[1];
    move_operand(&images, &fused->operands[BATCH_NORM_IN]);
    *out = pool[0];
    fused->operands[BATCH_NORM_IN] = images;
    fused->operands[NORM_RELU_INDICES] = pool[2];
    memcpy(fused->ints, launch->ints, sizeof fused->ints);
    return step;
}

/* The fused step takes the norm's place, since the next one reads the statistics. */
static void fuse_forward(Chain chain)
{
    Recording *recording = chain.recording;
    const Operand *result = &launch_at(recording, chain.relu)->operands[0];
    Launch fused = extended(launch_at(recording, chain.norm), NORM_RELU_INDICES + 1);
    Operand *out = &fused.operands[0];
    if (!are_same_elements(out, result) &&
        !(ends_at(recording, out, chain.relu) && begins_at(recording, result, chain.relu)))
        return;
    move_operand(out, result);
    substitute(recording, chain.norm, &fused, chain.relu, join_pool(recording, &fused, chain.relu));
}

/* Backward goes first, since it reads the ReLU's result until it is fused. */
void fuse_norm_relu(Recording *recording)
{
    for (int64_t norm = 0; norm < recording->steps.count && !failed(); norm++) {
        if (!is_step(recording, norm, KERNEL_BATCH_NORM, BATCH_NORM_FORWARD))
            continue;
        const Operand *operands = launch_at(recording, norm)->operands;
        const Operand *statistics = &operands[BATCH_NORM_STATISTICS];
        Chain chain = {recording, norm, next_use(recording, norm, &operands[0])};
        if (!is_dense_map(recording, chain.relu, FORMULA_RELU, 1, &operands[0]))
            continue;
        for (int64_t step = norm;
             (step = next_use(recording, step, statistics)) < recording->steps.count;) {
            if (is_step(recording, step, KERNEL_BATCH_NORM, BATCH_NORM_BACKWARD))
                fuse_backward(chain, step);
        }
        fuse_forward(chain);
    }
}
