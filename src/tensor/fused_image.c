/* Reading the geometry of a sliding window from its launch. */
#include "tensor/fused_image.h"

Slide slide_of(const Launch *launch)
{
    SlideRoles roles = slide_roles(launch);
    const int64_t *images = launch->operands[roles.images].shape;
    const int64_t *responses = launch->operands[roles.responses].shape;
    Slide slide = {.batch = images[0], .channels = 1};
    if (launch->kernel == KERNEL_CONVOLVE)
        slide.channels = launch->operands[roles.weight].shape[1];
    slide.groups = images[1] / slide.channels;
    slide.filters = responses[1] / slide.groups;
    for (int axis = 0; axis < 2; axis++) {
        slide.stride[axis] = launch->ints[SLIDE_STRIDE + axis];
        slide.padding[axis] = launch->ints[SLIDE_PADDING + axis];
        slide.dilation[axis] = launch->ints[SLIDE_DILATION + axis];
        slide.kernel[axis] = launch->ints[SLIDE_KERNEL + axis];
        slide.image[axis] = images[2 + axis];
        slide.positions[axis] = responses[2 + axis];
    }
    return slide;
}

bool slide_is_compact(const Slide *slide)
{
    enum { MOST_IMAGES = 4, MARGIN = 64, LARGEST_AREA = 1 << 30 };
    int64_t area = 1;
    for (int axis = 0; axis < 2; axis++) {
        int64_t reach = max_int(
            slide_reach(slide, axis, slide->positions[axis]),
            max_int(slide->stride[axis], max_int(slide->dilation[axis], slide->padding[axis])));
        if ((reach - MARGIN) / MOST_IMAGES > slide->image[axis])
            return false;
        area = saturating_mul(area, saturating_add(reach, slide->image[axis]));
    }
    return area < LARGEST_AREA;
}
