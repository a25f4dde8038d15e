/* Convolution with the positions across the lanes, for when few planes could be. The window's
 * columns exist only for one tile of positions and one block of channels at a time, which stay in a
 * core's cache. */
#include <string.h>

#include "base/memory.h"
#include "base/pool.h"
#include "cpu/convolve.h"
#include "cpu/product.h"
#include "cpu/simd/multiply.h"
#include "cpu/simd/sheets.h"
#include "cpu/simd/staging.h"

enum {
    BLOCK_TERMS = 320,
    TILE_FLOATS = 80 << 10, /* of columns and responses together */
    NARROWEST_TILE = 128,
    WIDEST_TILE = 1024,
    JOINED_POSITIONS = 256, /* small images share a tile of up to so many */
    ENOUGH_TASKS = 16,
    FEWEST_FILTERS = 48 /* that repay a task's own columns */
};

typedef struct Plan {
    StagePlan stages;
    float *responses, *images, *weight, *bias;

    int64_t block_channels, blocks; /* in a group */
    int64_t tile_images, batches; /* a tile is one patch of so many images, of which so many runs */
    int64_t parts;                /* into which tasks cut the filters, or else the tiles */
    float *partials;              /* each part's gradient of the weight, transposed in each group */

    float *scratch; /* for each lane a stage, columns and responses */
    int64_t stride, columns_floats, lane_floats;
} Plan;

/* What a task is working on. */
typedef struct Tile {
    const Plan *plan;
    Stage stage;
    int64_t group, first_image, images, positions; /* the last are those of one image */
    int64_t first_channel, channels;
    Matrix columns, responses; /* in scratch memory, each with a column for each position */
} Tile;

static Tile tile_at(const Plan *plan, int64_t group, int64_t number, int lane)
{
    float *scratch = plan->scratch + lane * plan->lane_floats;
    float *columns = scratch + plan->stages.floats;
    Tile tile = {plan, stage_at(&plan->stages, peel(&number, plan->stages.patches), scratch), group,
                 .columns = matrix_dense(columns, plan->stride, WK_FLOAT32),
                 .responses =
                     matrix_dense(columns + plan->columns_floats, plan->stride, WK_FLOAT32)};
    tile.first_image = number * plan->tile_images;
    tile.images = min_int(plan->tile_images, plan->stages.slide.batch - tile.first_image);
    tile.positions = tile.stage.rows * tile.stage.columns;
    return tile;
}

/* Turns to a block of channels, and returns the number of its terms. */
static int64_t select_block(Tile *tile, int64_t block)
{
    const Plan *plan = tile->plan;
    tile->first_channel = block * plan->block_channels;
    tile->channels =
        min_int(plan->block_channels, plan->stages.slide.channels - tile->first_channel);
    return tile->channels * plan->stages.taps;
}

/* These count images within the tile, and channels within the block. */
static float *plane_of(const Tile *tile, int64_t image, int64_t channel)
{
    const Slide *slide = &tile->plan->stages.slide;
    int64_t group = (tile->first_image + image) * slide->groups + tile->group;
    return tile->plan->images +
           (group * slide->channels + tile->first_channel + channel) * tile->plan->stages.pixels;
}

static float *columns_of(const Tile *tile, int64_t image, int64_t channel)
{
    return (float *)tile->columns.data + channel * tile->plan->stages.taps * tile->plan->stride +
           image * tile->positions;
}

static Matrix responses_of(const Tile *tile, int64_t image, int64_t first_filter)
{
    const StagePlan *stages = &tile->plan->stages;
    int64_t group = (tile->first_image + image) * stages->slide.groups + tile->group;
    int64_t plane = group * stages->slide.filters + first_filter;
    return matrix_dense(tile->plan->responses + plane * stages->positions + tile->stage.first,
                        stages->positions, WK_FLOAT32);
}

/* [filters, the block's terms] */
static Matrix weight_of(const Tile *tile, int64_t first_filter)
{
    const StagePlan *stages = &tile->plan->stages;
    int64_t terms = stages->slide.channels * stages->taps;
    int64_t filter = tile->group * stages->slide.filters + first_filter;
    return matrix_dense(tile->plan->weight + filter * terms + tile->first_channel * stages->taps,
                        terms, WK_FLOAT32);
}

/* The part of a matrix in scratch memory that belongs to one image. */
static Matrix part_for(const Tile *tile, Matrix matrix, int64_t image)
{
    matrix_advance(&matrix, image * tile->positions * matrix.column_stride);
    return matrix;
}

static void unfold_block(const Tile *tile)
{
    const Staging *staging = ISA_TABLE(staging);
    staging->clear(&tile->stage);
    for (int64_t image = 0; image < tile->images; image++) {
        for (int64_t channel = 0; channel < tile->channels; channel++) {
            staging->load(&tile->stage, plane_of(tile, image, channel));
            staging->unfold(&tile->stage, columns_of(tile, image, channel), tile->plan->stride);
        }
    }
}

static void gather_responses(const Tile *tile)
{
    for (int64_t image = 0; image < tile->images; image++) {
        Matrix from = responses_of(tile, image, 0), to = part_for(tile, tile->responses, image);
        matrix_copy(&to, &from, tile->plan->stages.slide.filters, tile->positions);
    }
}

/* A task is a tile, a group and a part of its filters. */
static void responses_task(void *context, int64_t task, int lane)
{
    const Plan *plan = context;
    const Slide *slide = &plan->stages.slide;
    int64_t part = peel(&task, plan->parts), group = peel(&task, slide->groups);
    int64_t first = part * slide->filters / plan->parts;
    Tile tile = tile_at(plan, group, task, lane);
    Product product = {.m = (part + 1) * slide->filters / plan->parts - first,
                       .n = tile.images * tile.positions,
                       .out = tile.images > 1 ? tile.responses : responses_of(&tile, 0, first),
                       .b = tile.columns,
                       .addend = {plan->bias, 1, 0, WK_FLOAT32}};
    matrix_advance(&product.addend, group * slide->filters + first);
    for (int64_t block = 0; block < plan->blocks; block++) {
        product.k = select_block(&tile, block);
        product.a = weight_of(&tile, first);
        unfold_block(&tile);
        ISA_TABLE(multiplier)->by_tiles(&product);
        product.addend = product.out;
    }
    for (int64_t image = 0; tile.images > 1 && image < tile.images; image++) {
        Matrix from = part_for(&tile, tile.responses, image),
               to = responses_of(&tile, image, first);
        matrix_copy(&to, &from, product.m, tile.positions);
    }
}

/* A task is a run of images, a group and a block. It has all their patches, since those overlap. */
static void images_task(void *context, int64_t task, int lane)
{
    const Plan *plan = context;
    const StagePlan *stages = &plan->stages;
    int64_t block = peel(&task, plan->blocks), group = peel(&task, stages->slide.groups);
    for (int64_t patch = 0; patch < stages->patches; patch++) {
        Tile tile = tile_at(plan, group, task * stages->patches + patch, lane);
        int64_t terms = select_block(&tile, block);
        gather_responses(&tile);
        ISA_TABLE(multiplier)
            ->by_tiles(&(Product){terms, tile.images * tile.positions, stages->slide.filters,
                                  tile.columns, matrix_transposed(weight_of(&tile, 0)),
                                  tile.responses});
        for (int64_t image = 0; image < tile.images; image++) {
            for (int64_t channel = 0; channel < tile.channels; channel++) {
                float *plane = plane_of(&tile, image, channel);
                if (patch == 0)
                    memset(plane, 0, stages->pixels * sizeof(float));
                ISA_TABLE(staging)->fold(&tile.stage, plane, columns_of(&tile, image, channel),
                                         plan->stride);
            }
        }
    }
}

/* Whether the gradient of the weight should have the filters across the lanes, which takes a
 * transposed copy of the responses, and not the positions. */
static bool has_filters_across_lanes(const Plan *plan)
{
    int64_t filters = plan->stages.slide.filters, lanes = ISA_TABLE(multiplier)->lanes;
    return filters > lanes && 4 * round_up(filters, lanes) <= 5 * filters &&
           plan->block_channels * plan->stages.taps >= 2 * lanes;
}

/* A task is a part of the tiles, a group and a block. */
static void weight_task(void *context, int64_t task, int lane)
{
    const Plan *plan = context;
    const Slide *slide = &plan->stages.slide;
    const Multiplier *multiplier = ISA_TABLE(multiplier);
    int64_t block = peel(&task, plan->blocks), group = peel(&task, slide->groups);
    int64_t tiles = plan->batches * plan->stages.patches, begin = task * tiles / plan->parts;
    int64_t channel =
        (task * slide->groups + group) * slide->channels + block * plan->block_channels;
    Product product = {
        .n = slide->filters,
        .out = matrix_dense(plan->partials + channel * plan->stages.taps * slide->filters,
                            slide->filters, WK_FLOAT32)};
    bool is_across = has_filters_across_lanes(plan);
    for (int64_t number = begin; number < (task + 1) * tiles / plan->parts; number++) {
        Tile tile = tile_at(plan, group, number, lane);
        if (is_across)
            tile.responses =
                (Matrix){tile.responses.data, 1, round_up(slide->filters, 16), WK_FLOAT32};
        product.m = select_block(&tile, block);
        product.k = tile.images * tile.positions;
        product.a = tile.columns;
        unfold_block(&tile);
        if (!is_across && tile.images == 1)
            tile.responses = responses_of(&tile, 0, 0);
        else
            gather_responses(&tile);
        product.b = matrix_transposed(tile.responses);
        (is_across ? multiplier->by_tiles : multiplier->by_dots)(&product);
        product.addend = product.out;
    }
}

/* A task is a group and a block, whose parts it adds up in order. */
static void total_task(void *context, int64_t task, int lane UNUSED)
{
    const Plan *plan = context;
    const Slide *slide = &plan->stages.slide;
    Tile tile = {plan, .group = task / plan->blocks};
    int64_t terms = select_block(&tile, task % plan->blocks);
    int64_t each = plan->stages.taps * slide->filters; /* channel */
    float *sums = plan->partials + (tile.group * slide->channels + tile.first_channel) * each;
    Matrix total = matrix_dense(sums, slide->filters, WK_FLOAT32);
    int64_t part_floats = slide->groups * slide->channels * each;
    if (plan->parts > 1)
        ISA_TABLE(sheet_moves)
            ->add_rows(sums, sums + part_floats, terms * slide->filters, plan->parts - 1,
                       part_floats);
    Matrix weight = matrix_transposed(weight_of(&tile, 0));
    matrix_copy(&weight, &total, terms, slide->filters);
}

static bool plan_tiles(Plan *plan, const Slide *slide)
{
    int64_t taps = slide->kernel[0] * slide->kernel[1];
    plan->block_channels = even_share(slide->channels, BLOCK_TERMS / taps);
    plan->blocks = ceil_div(slide->channels, plan->block_channels);
    int64_t terms = plan->block_channels * taps;
    int64_t most =
        max_int(min_int(TILE_FLOATS / (terms + slide->filters), WIDEST_TILE), NARROWEST_TILE);
    if (!stage_plan(&plan->stages, slide, most))
        return false;
    plan->tile_images =
        even_share(slide->batch, min_int(most, JOINED_POSITIONS) / plan->stages.positions);
    plan->batches = ceil_div(slide->batch, plan->tile_images);
    plan->stride = padded_width(plan->tile_images * plan->stages.patch[0] * plan->stages.patch[1] +
                                STAGE_SLACK);
    plan->columns_floats = terms * plan->stride;
    plan->lane_floats =
        plan->stages.floats + plan->columns_floats + round_up(slide->filters, 16) * plan->stride;
    return true;
}

/* Chooses the parts, and describes the tasks. */
static Work plan_work(Plan *plan, SlideTo target)
{
    const Slide *slide = &plan->stages.slide;
    int64_t tiles = plan->batches * plan->stages.patches, blocks = slide->groups * plan->blocks;
    if (target == SLIDE_TO_IMAGES)
        return (Work){images_task, plan, plan->batches * blocks};
    if (target == SLIDE_TO_WEIGHT) {
        plan->parts = min_int(ceil_div(ENOUGH_TASKS, blocks), tiles);
        return (Work){weight_task, plan, plan->parts * blocks};
    }
    plan->parts = max_int(
        min_int(ENOUGH_TASKS / (tiles * slide->groups), slide->filters / FEWEST_FILTERS), 1);
    return (Work){responses_task, plan, tiles * slide->groups * plan->parts};
}

void convolve_by_columns(const Convolving *job)
{
    const Slide *slide = &job->slide;
    Plan plan = {.responses = job->responses,
                 .images = job->images,
                 .weight = job->weight,
                 .bias = job->bias};
    if (!plan_tiles(&plan, slide))
        return;
    int64_t weights = slide->groups * slide->filters * slide->channels * plan.stages.taps;
    Work work = plan_work(&plan, job->target);
    work.nanoseconds = job->nanoseconds;
    work.lanes = pool_lanes(work.tasks, work.nanoseconds);
    work.is_interruptible = true;
    int64_t scratch = work.lanes * plan.lane_floats;
    int64_t partials = job->target == SLIDE_TO_WEIGHT ? plan.parts * weights : 0;
    plan.scratch = memory_allocate(saturating_mul(scratch + partials, sizeof(float)));
    if (!plan.scratch)
        return;
    plan.partials = plan.scratch + scratch;
    pool_run(&work);
    if (job->target == SLIDE_TO_WEIGHT)
        pool_run(&(Work){total_task, &plan, slide->groups * plan.blocks, partials / 4});
    memory_free(plan.scratch);
}
