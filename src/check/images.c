/* Cases for convolution, pooling and batch normalization. */
#include "check/images.h"

#include <math.h>

#include "ops/convolve.h"
#include "tensor/fused_image.h"
#include "tensor/primitives.h"
#include "tensor/transfer.h"

/* Contiguous, and at an offset in its storage. */
static Tensor *values_in(Trial *trial, Ints shape, DType dtype, Range range)
{
    int64_t strides[MAX_DIMS];
    shape_strides(shape, strides);
    Tensor *memory = trial_input(trial, INTS(ints_product(shape)), dtype, range);
    return tensor_view(memory, shape, strides, memory->offset);
}

static Tensor *values(Trial *trial, Ints shape)
{
    return values_in(trial, shape, WK_FLOAT32, (Range){0, 1, true});
}

typedef struct Planes {
    Shape images, responses;
} Planes;

/* Starts a launch with a random window, of which every position has a pixel in the image.
 * Kernels tell strides of 2 from larger ones, so every third variant has both. */
static Planes start_sliding(Trial *trial, Launch *launch, Kernel kernel, SlideTo target, Ints sizes)
{
    launch_init(launch, kernel, target, WK_FLOAT32);
    Planes planes = {{4, {sizes.at[0], sizes.at[1]}}, {4, {sizes.at[0], sizes.at[2]}}};
    for (int axis = 0; axis < 2; axis++) {
        int64_t *window = launch->ints + axis, taps = trial_pick(trial, 2, 3);
        int64_t positions = trial_pick(trial, 3, 4) + 2 * axis;
        window[SLIDE_KERNEL] = taps;
        window[SLIDE_STRIDE] = trial->variant % 3 == 1 ? 2 + axis : trial_pick(trial, 1, 3);
        window[SLIDE_DILATION] = trial_pick(trial, 1, 2);
        window[SLIDE_PADDING] = trial_pick(trial, 0, 1);
        planes.responses.at[2 + axis] = positions;
        planes.images.at[2 + axis] = (positions - 1) * window[SLIDE_STRIDE] +
                                     (taps - 1) * window[SLIDE_DILATION] + 1 -
                                     2 * window[SLIDE_PADDING];
    }
    return planes;
}

/* Adds the launch's next operand, which is watched if it is the first. */
static void add_operand(Trial *trial, Launch *launch, Tensor *tensor)
{
    if (launch->operand_count == 0)
        launch_write(launch, trial_watch(trial, tensor));
    else
        launch_read(launch, tensor);
}

/* The variant counts targets, and within each the forms: with groups, with more than a tile of
 * filters, and depthwise. */
enum { CONVOLUTION_FORMS = 3 };

void convolution_case(Trial *trial)
{
    static const struct {
        int64_t batch, groups, channels, filters;
    } forms[CONVOLUTION_FORMS] = {{3, 2, 3, 2}, {1, 1, 2, 67}, {2, 3, 1, 1}};
    trial->name = "convolution";
    SlideTo target = (SlideTo)(trial->variant / CONVOLUTION_FORMS);
    int form = trial->variant % CONVOLUTION_FORMS;
    int64_t batch = forms[form].batch, channels = forms[form].channels;
    int64_t filters = forms[form].groups * forms[form].filters;
    if (target == SLIDE_TO_WEIGHT) /* enough for the sum to be cut into parts */
        batch = (const int64_t[]){19, 2, 280}[form];
    Launch launch;
    Planes planes = start_sliding(trial, &launch, KERNEL_CONVOLVE, target,
                                  INTS(batch, forms[form].groups * channels, filters));
    const int64_t *kernel = launch.ints + SLIDE_KERNEL;
    SlideRoles roles = slide_roles(&launch);
    Tensor *operands[3];
    operands[roles.responses] = values(trial, shape_ints(&planes.responses));
    operands[roles.images] = values(trial, shape_ints(&planes.images));
    operands[roles.weight] = values(trial, INTS(filters, channels, kernel[0], kernel[1]));
    for (int i = 0; i < COUNT_OF(operands); i++)
        add_operand(trial, &launch, operands[i]);
    if (target == SLIDE_TO_RESPONSES)
        launch_read(&launch, form == 1 ? NULL : values(trial, INTS(filters)));
    trial->roundings = target == SLIDE_TO_WEIGHT ? operands[roles.responses]->numel / filters
                                                 : filters * kernel[0] * kernel[1];
    trial_submit(trial, &launch);
}

/* Small whole numbers, whose products are exact even in TF32. */
static Tensor *whole_values(Trial *trial, Ints shape)
{
    return cast(values_in(trial, shape, WK_INT8, (Range){-2, 3}), trial->dtype);
}

void large_convolution_case(Trial *trial)
{
    enum { BATCH = 3, GROUPS = 2, CHANNELS = 24, FILTERS = 40 };
    trial->name = "a large convolution";
    trial->roundings = 1;
    Convolution convolution = {{.window = {.stride = {2, 1}, .padding = {1, 2}, .dilation = {1, 2}},
                                .kernel = {3, 2},
                                .image = {17, 13},
                                .positions = {9, 15}},
                               GROUPS};
    Tensor *images = whole_values(trial, INTS(BATCH, GROUPS * CHANNELS, 17, 13));
    Tensor *weight = whole_values(trial, INTS(GROUPS * FILTERS, CHANNELS, 3, 2));
    Tensor *responses = whole_values(trial, INTS(BATCH, GROUPS * FILTERS, 9, 15));
    Tensor *bias = whole_values(trial, INTS(GROUPS * FILTERS));
    trial_watch(trial, convolve_to_responses(images, weight, bias, &convolution));
    trial_watch(trial, convolve_to_images(responses, weight, &convolution));
    trial_watch(trial, convolve_to_weight(images, responses, &convolution));
}

void avg_pool_case(Trial *trial)
{
    trial->name = "avg_pool";
    Launch launch;
    Planes planes =
        start_sliding(trial, &launch, KERNEL_AVG_POOL, (SlideTo)trial->variant, INTS(2, 3, 3));
    bool is_forward = trial->variant == SLIDE_TO_RESPONSES;
    add_operand(trial, &launch,
                values(trial, shape_ints(is_forward ? &planes.responses : &planes.images)));
    add_operand(trial, &launch,
                values(trial, shape_ints(is_forward ? &planes.images : &planes.responses)));
    launch.reals[0] = (double)trial_pick(trial, 2, 7);
    trial->roundings = launch.ints[SLIDE_KERNEL] * launch.ints[SLIDE_KERNEL + 1];
    trial_submit(trial, &launch);
}

/* The pixels are small whole numbers with many ties, or -infinity, or NaN. */
void max_pool_case(Trial *trial)
{
    static const float pixels[] = {-1, 0, 0, 1, 1, -INFINITY, -INFINITY, -INFINITY, -INFINITY, NAN};
    trial->name = "max_pool";
    Launch launch;
    Planes planes =
        start_sliding(trial, &launch, KERNEL_MAX_POOL, SLIDE_TO_RESPONSES, INTS(2, 3, 3));
    Ints shape = shape_ints(&planes.responses);
    Tensor *images = values(trial, shape_ints(&planes.images));
    Tensor *choices = values_in(trial, shape_of(images), WK_INT64, (Range){0, COUNT_OF(pixels)});
    run_gather(images, tensor_from_data(pixels, INTS(COUNT_OF(pixels)), WK_FLOAT32, trial->device),
               TENSORS(choices), FAULT_INDEX);
    Tensor *maxima = values(trial, shape),
           *indices = values_in(trial, shape, WK_INT32, (Range){0, 1});
    launch_write(&launch,
                 trial->variant == SLIDE_TO_RESPONSES ? trial_watch(trial, maxima) : maxima);
    launch_read(&launch, images);
    launch_write(&launch, trial_watch(trial, indices));
    trial_submit(trial, &launch);
    if (trial->variant == SLIDE_TO_RESPONSES)
        return;
    launch.variant = SLIDE_TO_IMAGES;
    launch.operand_count = 0;
    add_operand(trial, &launch, values(trial, shape_of(images)));
    launch_read(&launch, values(trial, shape));
    launch_read(&launch, indices);
    trial->roundings = launch.ints[SLIDE_KERNEL] * launch.ints[SLIDE_KERNEL + 1];
    trial_submit(trial, &launch);
}

/* The variant counts steps, and within each the forms: with given statistics, with the input's own,
 * and with sums so long that they are cut into parts. */
void batch_norm_case(Trial *trial)
{
    trial->name = "batch_norm";
    BatchNormStep step = (BatchNormStep)(trial->variant / 3);
    bool is_own = trial->variant % 3 > 0, is_long = trial->variant % 3 == 2;
    int64_t batch = trial_pick(trial, 3, 5), channels = 2;
    Ints shape = INTS(batch, channels, trial_pick(trial, 1, 9) + (is_long ? 1400 : 0));
    Range positive = {0.5, 2};
    Tensor *statistics = values_in(trial, INTS(STATISTIC_COUNT, channels), WK_FLOAT32, positive);
    Launch launch;
    launch_init(&launch, KERNEL_BATCH_NORM, step, WK_FLOAT32);
    launch.ints[0] = is_own;
    launch.reals[0] = 0.25;
    launch.reals[1] = 1.5;
    trial->roundings = step == BATCH_NORM_BACKWARD ? ints_product(shape) / channels : 4;
    if (step == BATCH_NORM_TRACK) {
        add_operand(trial, &launch, values(trial, INTS(channels)));
        launch_write(&launch, trial_watch(trial, values(trial, INTS(channels))));
        launch_read(&launch, statistics);
    } else if (step == BATCH_NORM_FORWARD) {
        add_operand(trial, &launch, values(trial, shape));
        launch_read(&launch, values_in(trial, shape, WK_FLOAT32, (Range){3, 5}));
        launch_write(&launch, trial_watch(trial, statistics));
        for (int i = BATCH_NORM_WEIGHT; i <= BATCH_NORM_VARIANCE; i++) {
            bool is_given = i < BATCH_NORM_MEAN ? is_own || trial_pick(trial, 0, 1) : !is_own;
            launch_read(&launch,
                        is_given ? values_in(trial, INTS(channels), WK_FLOAT32, positive) : NULL);
        }
    } else {
        add_operand(trial, &launch, values(trial, INTS(SUM_COUNT, channels)));
        launch_read(&launch, values(trial, shape));
        launch_read(&launch, statistics);
        launch_read(&launch, values(trial, shape));
        launch_write(&launch, trial_watch(trial, values(trial, shape)));
    }
    trial_submit(trial, &launch);
}
