/* Chooses how to run KERNEL_CONVOLVE, from its sizes alone. */
#include "cpu/convolve.h"

#include "cpu/simd/sheets.h"

enum {
    MULTIPLICATIONS_PER_NS = 48,
    FEWEST_TERMS = 12,         /* that repay transposing their sum */
    FEWEST_FORWARD_TERMS = 64, /* likewise, where columns are at their best */
    MOST_PIXELS_A_TAP = 4,     /* a sheet also has the pixels that a stride skips */
    FEWEST_POSITIONS = 32      /* that repay packing the weight */
};

static bool suits_panels(const Convolving *job)
{
    const Slide *slide = &job->slide;
    bool is_reversed = job->target == SLIDE_TO_IMAGES;
    int64_t taps = slide->kernel[0] * slide->kernel[1];
    int64_t across = is_reversed ? slide->channels : slide->filters;
    int64_t terms = taps * (is_reversed ? slide->filters : slide->channels);
    return across >= ISA_TABLE(sheet_moves)->lanes &&
           terms >= (job->target == SLIDE_TO_RESPONSES ? FEWEST_FORWARD_TERMS : FEWEST_TERMS) &&
           slide->stride[0] * slide->stride[1] <= MOST_PIXELS_A_TAP * taps &&
           slide->batch * slide->positions[0] * slide->positions[1] >= FEWEST_POSITIONS;
}

void cpu_convolve(const Launch *launch, void *const *data)
{
    SlideRoles roles = slide_roles(launch);
    Convolving job = {
        slide_of(launch),      (SlideTo)launch->variant,
        data[roles.responses], data[roles.images],
        data[roles.weight],    launch->variant == SLIDE_TO_RESPONSES ? data[SLIDE_BIAS] : NULL};
    const Slide *slide = &job.slide;
    job.nanoseconds = ints_product(operand_shape(&launch->operands[roles.weight])) * slide->batch *
                      slide->positions[0] * slide->positions[1] / MULTIPLICATIONS_PER_NS;
    bool is_done = slide->channels == 1 && slide->filters == 1
                       ? convolve_depthwise(&job)
                       : suits_panels(&job) && convolve_by_panels(&job);
    if (!is_done && !failed())
        convolve_by_columns(&job);
}
