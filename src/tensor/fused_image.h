/* The contracts of the fused kernels for images: convolution, pooling, normalization, resizing.
 * Their operands are contiguous and apart, and float32 unless said otherwise. Those in brackets may
 * be absent. */
#ifndef WICK_TENSOR_FUSED_IMAGE_H
#define WICK_TENSOR_FUSED_IMAGE_H

#include "tensor/launch.h"

/* Whether `tensor` may be an operand: it has elements, but few enough to count in 30 bits. */
static inline bool has_image_size(const Tensor *tensor)
{
    return tensor->numel > 0 && tensor->numel < 1 << 30;
}

/* Three kernels slide a window over images[n, c, h, w], and have responses[n, f, oh, ow] for its
 * positions. Their variant says what they write, and so how their operands begin. */
typedef enum SlideTo {
    SLIDE_TO_RESPONSES, /* responses, images */
    SLIDE_TO_IMAGES,    /* images, responses: the gradient of the former */
    SLIDE_TO_WEIGHT     /* weight, images, responses: likewise, for convolution only */
} SlideTo;

/* KERNEL_CONVOLVE goes on with weight[f, c / groups, kh, kw] unless it writes that, and then with
 * [bias[f]] if it writes responses. Pixels outside the image are 0. A device may also take operands
 * that all have one 16-bit dtype, except that a weight is always written as float32.
 *
 * KERNEL_AVG_POOL gives each window's sum over reals[0].
 *
 * KERNEL_MAX_POOL goes on with the int32 indices[n, c, oh, ow] of the pixels that win, as
 * y * w + x. It writes them with the responses, where they may be absent. A window's first NaN
 * wins, or else its first maximum. Every window has a pixel in the image. */

/* Their `ints`, each for height and width, with the meanings of KERNEL_WINDOW. */
enum { SLIDE_STRIDE = 0, SLIDE_PADDING = 2, SLIDE_DILATION = 4, SLIDE_KERNEL = 6 };

/* All that such a launch says about its sizes. */
typedef struct Slide {
    int64_t stride[2], padding[2], dilation[2], kernel[2], image[2], positions[2];
    int64_t batch, groups;
    int64_t channels, filters; /* in one group; pooling has one of each */
} Slide;

/* Where the operands are among the launch's. Pooling has its indices in place of the weight. */
typedef struct SlideRoles {
    int responses, images, weight;
} SlideRoles;

enum { SLIDE_BIAS = 3 };

static inline SlideRoles slide_roles(const Launch *launch)
{
    static const SlideRoles roles[] = {{0, 1, 2}, {1, 0, 2}, {2, 1, 0}};
    return roles[launch->variant];
}

Slide slide_of(const Launch *launch);

/* Whether the kernels take a window of this geometry. They do unless it reaches far outside the
 * image, or a position in its reach needs more than 30 bits. */
bool slide_is_compact(const Slide *slide);

/* How many pixels lie from the first that `positions` neighbouring windows see to the last. */
static inline int64_t slide_reach(const Slide *slide, int axis, int64_t positions)
{
    return saturating_add(saturating_mul(positions - 1, slide->stride[axis]),
                          (slide->kernel[axis] - 1) * slide->dilation[axis] + 1);
}

static inline bool slide_overlaps(const Slide *slide)
{
    return slide_reach(slide, 0, 1) > slide->stride[0] ||
           slide_reach(slide, 1, 1) > slide->stride[1];
}

/* The rows of each window, if the windows share out the whole image two columns each; else 0. */
static inline int64_t slide_paired_rows(const Slide *slide)
{
    bool is_paired = slide->stride[1] == 2 && !slide_overlaps(slide);
    for (int axis = 0; axis < 2; axis++)
        is_paired &= slide->padding[axis] == 0 &&
                     slide->positions[axis] * slide->stride[axis] == slide->image[axis];
    return is_paired ? slide->stride[0] : 0;
}

/* KERNEL_ADAPTIVE_POOL has the variants and operands of KERNEL_AVG_POOL, and no settings. It gives
 * means. Along each axis, window i of n reaches from i / n to (i + 1) / n of the image, rounded
 * outwards.
 *
 * KERNEL_ADAPTIVE_WINNERS has only SLIDE_TO_RESPONSES, and its responses are int64. It finds where
 * in its plane each such window has its first NaN, or else its first maximum. */

/* KERNEL_BATCH_NORM works on in[n, c, l], and keeps these rows of statistics[4, c]. */
enum {
    STATISTIC_MEAN,
    STATISTIC_VARIANCE,
    STATISTIC_FACTOR, /* 1 / sqrt(variance + reals[0]) */
    STATISTIC_SCALE,  /* factor * weight */
    STATISTIC_COUNT
};

/* And these of sums[2, c], which are the gradients of the bias and the weight. */
enum { SUM_OF_GRAD, SUM_OF_GRAD_BY_STANDARD, SUM_COUNT };

typedef enum BatchNormStep {
    /* out[n, c, l], in, statistics, [weight[c]], [bias[c]], [mean[c]], [variance[c]].
     * Writes the statistics, with the mean and variance of `in` unless both are given, and
     *     out = (in - mean) * scale + bias */
    BATCH_NORM_FORWARD,

    /* sums, in, statistics, grad[n, c, l], [grad_in[n, c, l]]. Writes the first and the last.
     * ints[0] is whether the statistics were those of `in`. */
    BATCH_NORM_BACKWARD,

    /* running_mean[c], running_variance[c], statistics. Moves the two by the fraction reals[0] of
     * the way to the mean, and to the variance times reals[1]. After a fault on its device, it
     * writes nothing. */
    BATCH_NORM_TRACK
} BatchNormStep;

/* The operands of the first two steps. */
enum { BATCH_NORM_IN = 1, BATCH_NORM_STATISTICS };
enum { BATCH_NORM_WEIGHT = 3, BATCH_NORM_BIAS, BATCH_NORM_MEAN, BATCH_NORM_VARIANCE };
enum { BATCH_NORM_GRAD = 3, BATCH_NORM_GRAD_IN };

/* KERNEL_NORM_RELU is one of those two steps together with a ReLU after the norm, and perhaps a
 * KERNEL_MAX_POOL after that. Its results have the bits that those would give one by one.
 *
 * Forward, the operands go on with [indices]. It pools if `in` is [n, c, h, w], and then `out`,
 * the indices and `ints` are the pooling's.
 *
 * Backward, they go on with [bias[c]] and [indices]. With the latter, `grad` has their shape,
 * and ints[1] and ints[2] are the windows' slide_overlaps and slide_paired_rows. */
enum { NORM_RELU_INDICES = 7, NORM_RELU_BACKWARD_BIAS = 5, NORM_RELU_BACKWARD_INDICES };

/* KERNEL_GROUP_NORM has those two steps too, with statistics[n, groups, 2]: the mean and the factor
 * of each group of a sample's channels. Forward, the operands end with the bias. Backward, they go
 * on with [weight[c]], and the sums are [2, n, c], for each sample. */
enum { GROUP_NORM_BACKWARD_WEIGHT = 5 };

/* KERNEL_RESAMPLE: out[outer, to, inner] from in[outer, from, inner], the int64 positions[taps, to]
 * and weights[taps, to]. Each new slice is the sum over the taps of a weight times the old slice at
 * a position, which is in range. ints holds from and inner, and the operands' own shapes may
 * differ. */
enum { RESAMPLE_OUT, RESAMPLE_IN, RESAMPLE_POSITIONS, RESAMPLE_WEIGHTS };

#endif
