/* Replays in which batch norm, ReLU and pooling are fused, against the eager step. */
#include <math.h>
#include <string.h>

#include "capture/capture.h"
#include "support/twins.h"
#include "tensor/launch.h"

typedef enum Twist {
    PLAIN,
    IN_PLACE,
    EVALUATING,
    NO_BIAS,
    NORM_IS_RESULT,
    RELU_IS_RESULT,
    BIAS_CHANGES,
    BIAS_IS_LENT,
    POOLS_OTHER_PLANES,
    TWIST_COUNT
} Twist;

typedef struct Block {
    Twist twist;
    int64_t window; /* of the pooling, or 0 */
    Tensor *lent;
} Block;

static Tensor *leaf(Tensor *values)
{
    Tensor *copy = op_clone(values);
    copy->history.requires_grad = true;
    return copy;
}

/* Takes the images, the weight, the bias and the variance. */
static List *run_block(void *context, Tensors inputs)
{
    const Block *block = context;
    Twist twist = block->twist;
    Tensor *images = leaf(inputs.at[0]), *weight = leaf(inputs.at[1]), *bias = leaf(inputs.at[2]);
    bias = twist == BIAS_IS_LENT ? block->lent : bias;
    Tensor *norm = op_batch_norm(images, op_clone(inputs.at[2]), op_clone(inputs.at[3]), weight,
                                 twist == NO_BIAS ? NULL : bias, twist != EVALUATING, 0.1, 1e-5);
    Tensor *relu = op_relu_into(twist == IN_PLACE ? norm : NULL, norm), *out = relu;
    if (twist == POOLS_OTHER_PLANES)
        out = op_view(out, INTS(size_of(out, 1), size_of(out, 0), size_of(out, 2), -1));
    if (block->window)
        out = op_max_pool2d(out, INTS(block->window), INTS(2), INTS(block->window / 3), INTS(1),
                            false, false)
                  .at[0];
    if (twist == BIAS_CHANGES) { /* unseen by autograd, as through `data` */
        int64_t version = bias->storage->version;
        run_copy(bias, real(9));
        bias->storage->version = version;
    }
    List *results = engine_grad(&(Pass){&engine_ops, TENSORS(out), TENSORS(op_cos(op_detach(out))),
                                        TENSORS(images, weight)});
    Tensor *shown[TWIST_COUNT] = {
        [NORM_IS_RESULT] = norm, [RELU_IS_RESULT] = relu, [BIAS_CHANGES] = bias};
    list_append(results, op_detach(shown[twist] ? shown[twist] : op_neg(out)));
    return results;
}

static const Backend *real_backend;
static int launches[KERNEL_COUNT];

static void count_launch(Device *device, const Launch *launch)
{
    launches[launch->kernel]++;
    real_backend->run(device, launch);
}

static List *count_replay(Capture *capture, Tensors inputs)
{
    real_backend = cpu_device.backend;
    Backend counting = *real_backend;
    counting.run = count_launch;
    memset(launches, 0, sizeof launches);
    cpu_device.backend = &counting;
    List *results = capture_call(capture, inputs, 0);
    cpu_device.backend = real_backend;
    return results;
}

/* Which of two NaNs an instruction passes on depends on the order that the compiler gave them. */
static Tensor *with_one_nan(Tensor *values)
{
    return op_where(op_isnan(values), real(NAN), values);
}

static void check_replay(Block block, Ints shape, bool is_spoiled)
{
    Ints channels = INTS(shape.at[1]);
    Tensors inputs = TENSORS(dense(values(shape)), dense(values(channels)), dense(values(channels)),
                             dense(random_strided(channels, WK_FLOAT32, 0.5, 2)));
    block.lent = dense(values(channels));
    block.lent->storage->foreign_writers++;
    Capture *capture = capture_new(run_block, &block, sizeof block, NULL);
    capture_call(capture, inputs, 0);
    run_copy(inputs.at[0], is_spoiled ? spoiled(values(shape)) : values(shape));
    List *got = count_replay(capture, inputs), *expected = run_block(&block, inputs);
    block.lent->storage->foreign_writers--;
    assert_ok(take_call_status());
    assert_int_equal(capture_replays(capture), 1);
    for (int i = 0; i < 3; i++)
        assert_same_bits(with_one_nan(got->at[i]), with_one_nan(expected->at[i]));
}

INTERNAL_TEST(only_what_nothing_else_sees_is_fused)
{
    static const struct {
        int norms, poolings;
    } left[TWIST_COUNT] = {[NORM_IS_RESULT] = {1, 1},
                           [RELU_IS_RESULT] = {0, 1},
                           [BIAS_CHANGES] = {1, 2},
                           [BIAS_IS_LENT] = {1, 2},
                           [POOLS_OTHER_PLANES] = {0, 2}};
    for (Twist twist = 0; twist < TWIST_COUNT; twist++) {
        for (int64_t window = 0; window <= 2; window += 2) {
            check_replay((Block){twist, window}, INTS(3, 5, 6, 7), false);
            assert_int_equal(launches[KERNEL_BATCH_NORM], left[twist].norms);
            assert_int_equal(launches[KERNEL_NORM_RELU], 2 - left[twist].norms);
            assert_int_equal(launches[KERNEL_MAX_POOL], window ? left[twist].poolings : 0);
        }
    }
}

INTERNAL_TEST(the_fused_steps_keep_every_bit_at_any_size)
{
    FOR_EACH_ISA {
        for (int64_t window = 0; window <= 3; window += window ? 1 : 2) {
            check_replay((Block){PLAIN, window}, INTS(9, 3, 17, 19), false);
            check_replay((Block){PLAIN, window}, INTS(1, 2, 51, 47), false);
            check_replay((Block){PLAIN, window}, INTS(3, 2, 6, 22), false);
            check_replay((Block){PLAIN, window}, INTS(5, 11, 2, 2), true);
            check_replay((Block){EVALUATING, window}, INTS(2, 3, 5, 7), true);
        }
    }
}
