/* The fused kernels for images, as passes. */
#include "gpu/convolver.h"
#include "gpu/fused.h"
#include "tensor/fused_image.h"

/* Long sums are cut into parts until there are about so many groups, which fills the largest GPU a
 * few times over, but no part is shorter than it takes to repay a group. */
enum { ENOUGH_GROUPS = 1024, SHORTEST_PRODUCT = 128, SHORTEST_SUM = 8 * GROUP_SIZE };

static int64_t count_parts(int64_t groups, int64_t terms, int64_t shortest)
{
    int64_t wanted = min_int(ENOUGH_GROUPS / groups, min_int(terms / shortest, GROUP_SIZE));
    return ceil_div(terms, ceil_div(terms, max_int(wanted, 1)));
}

static int64_t count_of(const Operand *operand)
{
    return ints_product(operand_shape(operand));
}

static int64_t count_positions(const Slide *slide)
{
    return slide->batch * slide->positions[0] * slide->positions[1];
}

static void add_up_parts(const Operand *out, const Operand *parts)
{
    if (failed())
        return;
    int64_t count = count_of(out);
    Launch sum;
    launch_init(&sum, KERNEL_REDUCE, REDUCE_SUM, WK_FLOAT32);
    sum.operand_count = 2;
    sum.operands[0] = (Operand){ACCESS_WRITE,     WK_FLOAT32,    1, out->buffer, out->offset,
                                .shape = {count}, .strides = {1}};
    sum.operands[1] = (Operand){
        ACCESS_READ,          WK_FLOAT32, 2, parts->buffer, .shape = {count, parts->shape[0]},
        .strides = {1, count}};
    gpu_reduce(&sum);
}

/* Runs so many groups for each part of the sums. A weight's sums are cut into parts that are no
 * shorter than `shortest`, which are added up in order. */
static void run_sliding(Source source, const Launch *launch, int64_t groups, int64_t shortest)
{
    Slide slide = slide_of(launch);
    const Operand *out = &launch->operands[0];
    int64_t parts = launch->variant == SLIDE_TO_WEIGHT
                        ? count_parts(groups, count_positions(&slide), shortest)
                        : 1;
    FusedPass pass;
    fused_pass_init(&pass, source, SLIDE_PARTS + 1, launch,
                    INTS(slide.batch, slide.groups, slide.channels, slide.filters, slide.image[0],
                         slide.image[1], slide.positions[0], slide.positions[1]));
    pass.arguments.variant += launch->kernel == KERNEL_MAX_POOL ? PLANES_MAXIMA : 0;
    fused_pass_set(&pass, SLIDE_PARTS, &(Operand){ACCESS_IMMEDIATE, .immediate.int64 = parts});
    fused_pass_tailor(&pass, (source == SOURCE_CONVOLVE) << SLIDE_GROUPS, ~0U);
    if (parts == 1) {
        fused_pass_run(&pass, groups);
        return;
    }
    Operand partials = scratch_beside(out, INTS(parts, count_of(out)), WK_FLOAT32);
    fused_pass_set(&pass, 0, &partials);
    fused_pass_run(&pass, groups * parts);
    add_up_parts(out, &partials);
}

void gpu_planes(const Launch *launch)
{
    int64_t count = count_of(&launch->operands[0]);
    run_sliding(SOURCE_PLANES, launch,
                launch->variant == SLIDE_TO_WEIGHT ? count : ceil_div(count, GROUP_SIZE),
                SHORTEST_SUM);
}

static void convolve_floats(const Launch *launch)
{
    Slide slide = slide_of(launch);
    if (slide.channels == 1 && slide.filters == 1) {
        gpu_planes(launch);
        return;
    }
    int64_t rows = launch->variant == SLIDE_TO_IMAGES ? slide.channels : slide.filters;
    int64_t columns = count_of(&launch->operands[0]) / (slide.groups * rows);
    run_sliding(SOURCE_CONVOLVE, launch,
                slide.groups * ceil_div(rows, TILE) * ceil_div(columns, TILE), SHORTEST_PRODUCT);
}

/* wick's own kernels take half precision through float32 copies. */
void gpu_convolve(const Launch *launch)
{
    if (convolver_run(launch))
        return;
    if (launch->operands[1].dtype == WK_FLOAT32) {
        convolve_floats(launch);
        return;
    }
    Launch wide = *launch;
    for (int i = 0; i < launch->operand_count; i++) {
        const Operand *given = &launch->operands[i];
        if (!operand_is_buffer(given) || given->dtype == WK_FLOAT32)
            continue;
        wide.operands[i] = scratch_beside(given, operand_shape(given), WK_FLOAT32);
        if (failed())
            return;
        if (i > 0)
            copy_operand(&wide.operands[i], given);
    }
    convolve_floats(&wide);
    if (launch->operands[0].dtype != WK_FLOAT32)
        copy_operand(&launch->operands[0], &wide.operands[0]);
}

void gpu_batch_norm(const Launch *launch)
{
    enum { PARTIALS = BATCH_NORM_VARIANCE + 1 };
    const Operand *in = &launch->operands[BATCH_NORM_IN];
    int64_t channels = launch->operands[BATCH_NORM_STATISTICS].shape[1];
    FusedPass pass;
    if (launch->variant == BATCH_NORM_TRACK) {
        fused_pass_init(&pass, SOURCE_BATCH_NORM, PARTIALS + 1, launch, INTS(1, channels));
        fused_pass_tailor(&pass, 0, ~0U);
        fused_pass_run(&pass, channels);
        return;
    }
    int64_t parts = count_parts(channels, count_of(in) / channels, SHORTEST_SUM);
    fused_pass_init(&pass, SOURCE_BATCH_NORM, PARTIALS + 1, launch,
                    INTS(in->shape[0], channels, in->shape[2], parts));
    fused_pass_tailor(&pass, 0, ~0U);
    bool needs_sums = launch->variant == BATCH_NORM_BACKWARD ||
                      launch->operands[BATCH_NORM_MEAN].access == ACCESS_ABSENT;
    pass.arguments.settings[NORM_SUMS_ITS_PART] = needs_sums;
    if (needs_sums && parts > 1) {
        Operand partials = scratch_beside(in, INTS(channels, parts, 2), WK_FLOAT32);
        fused_pass_set(&pass, PARTIALS, &partials);
        fused_pass_run(&pass, channels * parts);
        pass.arguments.settings[NORM_SUMS_ITS_PART] = false;
    }
    fused_pass_run(&pass, channels * parts);
}
