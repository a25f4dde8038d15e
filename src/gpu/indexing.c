/* Gather and scatter. Both first turn any number of indices into one distance in memory. */
#include "gpu/primitives.h"

enum { FIRST_INDEX = 2 }; /* among the operands of either */

/* Follows the launch's indices into `indexed`, one pass for each. With a `source`, the last pass
 * writes its elements to `out`. Every other pass writes `distances`. */
static void follow_indices(const Launch *launch, const Operand *indexed, const Operand *distances,
                           const Operand *out, const Operand *source)
{
    int count = launch->operand_count - FIRST_INDEX, outer_dims = indexed->ndim - count;
    for (int i = 0; i < max_int(count, 1); i++) {
        bool gathers = source && i >= count - 1;
        const Operand *written = gathers ? out : distances;
        Pass pass;
        pass_init(&pass, SOURCE_GATHER, 0, WK_INT64, operand_shape(written), written->ndim);
        pass.arguments.settings[GATHER_SIZE] = count > 0 ? indexed->shape[outer_dims + i] : 1;
        pass.arguments.settings[GATHER_STRIDE] = count > 0 ? indexed->strides[outer_dims + i] : 0;
        pass.arguments.settings[GATHER_FAULT] = launch->ints[0];
        pass.can_fault = true;
        pass_add(&pass, written);
        pass_add(&pass, gathers ? source : NULL);
        pass_add(&pass, count > 0 ? &launch->operands[FIRST_INDEX + i] : NULL);
        pass_add(&pass, i > 0 ? distances : NULL);
        pass_run(&pass, pass.arguments.rows, pass.arguments.rows);
    }
}

void gpu_gather(const Launch *launch)
{
    Operand out = operand_as_bits(&launch->operands[0]);
    Operand source = operand_as_bits(&launch->operands[1]), distances = {ACCESS_ABSENT};
    if (launch->operand_count > FIRST_INDEX + 1)
        distances = scratch_beside(&out, operand_shape(&out), WK_INT64);
    follow_indices(launch, &source, &distances, &out, &source);
}

/* Values can meet only along dimensions in which the target stands still. Puts those last, in
 * their order, and returns how many others there are. */
static int separate_rows(Launch *launch)
{
    int order[MAX_DIMS], ndim = launch->operands[1].ndim, count = 0, outer_dims = 0;
    for (int stands_still = 0; stands_still < 2; stands_still++) {
        outer_dims = count;
        for (int dim = 0; dim < ndim; dim++) {
            if ((launch->operands[0].strides[dim] == 0) == stands_still)
                order[count++] = dim;
        }
    }
    for (int i = 0; i < launch->operand_count; i++) {
        Operand before = launch->operands[i];
        for (int dim = 0; dim < count; dim++) {
            launch->operands[i].shape[dim] = before.shape[order[dim]];
            launch->operands[i].strides[dim] = before.strides[order[dim]];
        }
    }
    return outer_dims;
}

/* Rows with the same indices, such as an embedding's columns, share one row of distances. */
static Operand distances_for(const Launch *launch, int outer_dims)
{
    const Operand *values = &launch->operands[1];
    Shape shape = shape_from(operand_shape(values));
    for (int dim = 0; dim < outer_dims; dim++) {
        bool varies = false;
        for (int i = FIRST_INDEX; i < launch->operand_count; i++)
            varies = varies || launch->operands[i].strides[dim] != 0;
        shape.at[dim] = varies ? shape.at[dim] : 1;
    }
    Operand distances = scratch_beside(values, shape_ints(&shape), WK_INT64);
    for (int dim = 0; dim < distances.ndim; dim++)
        distances.strides[dim] *= distances.shape[dim] > 1;
    return distances;
}

/* A merge sort takes several passes, so until there are many pairs it is quicker to compare all. */
static void sort_stably(const Operand *sorted, const Operand *indices, const Operand *unsorted)
{
    enum { LONGEST_FOR_ONE_MERGE = 32, MOST_PAIRS = 1 << 25 };
    int64_t length = unsorted->shape[1], count = unsorted->shape[0] * length;
    if (length <= LONGEST_FOR_ONE_MERGE || count > MOST_PAIRS / length) {
        sort_rows(SORT_ASCENDING, sorted, indices, unsorted);
        return;
    }
    Launch launch = {.operand_count = 3, .operands = {*sorted, *indices, *unsorted}};
    FusedPass pass;
    fused_pass_init(&pass, SOURCE_RANK, launch.operand_count, &launch, operand_shape(unsorted));
    fused_pass_run(&pass, ceil_div(count * RANK_TEAM, GROUP_SIZE));
}

/* Replaces `distances` by the same with each row of `length` sorted, and returns their order. */
static Operand sort_distances(Operand *distances, int64_t length)
{
    int64_t rows = ints_product(operand_shape(distances)) / length;
    Operand sorted = scratch_beside(distances, INTS(rows, length), WK_INT64);
    Operand indices = scratch_beside(distances, INTS(rows, length), WK_INT64);
    Operand unsorted = sorted, order = *distances;
    unsorted.buffer = distances->buffer;
    if (!failed())
        sort_stably(&sorted, &indices, &unsorted);
    distances->buffer = sorted.buffer;
    order.buffer = indices.buffer;
    return order;
}

void gpu_scatter(const Launch *given)
{
    Launch launch = *given;
    Operand *target = &launch.operands[0], *values = &launch.operands[1];
    if (launch.variant == COMBINE_ASSIGN) {
        launch.arithmetic = WK_INT64;
        *target = operand_as_bits(target);
        *values = operand_as_bits(values);
    }
    int outer_dims = separate_rows(&launch);
    Pass pass;
    pass_init(&pass, SOURCE_SCATTER, launch.variant, launch.arithmetic, operand_shape(values),
              outer_dims);
    Operand distances = distances_for(&launch, outer_dims), order = {ACCESS_ABSENT};
    follow_indices(&launch, target, &distances, NULL, NULL);
    if (pass.arguments.length > 1)
        order = sort_distances(&distances, pass.arguments.length);
    pass_add(&pass, target);
    pass_add(&pass, values);
    pass_add(&pass, &distances);
    pass_add(&pass, &order);
    int64_t elements = ints_product(operand_shape(values));
    pass_run(&pass, elements, elements);
}
