/* Softmax, cross-entropy and layer norm as passes: one each, and a second only for a sum that
 * several groups have shared. */
#include "tensor/fused_rows.h"

#include "gpu/fused.h"

enum {
    ELEMENTS_PER_ITEM = 4,
    ROWS_FOR_LONE_ITEMS = 16384,          /* so many keep a GPU busy with one item each */
    MOST_FOR_ONE_GROUP = 16 * GROUP_SIZE, /* elements, beyond which a second pass is quicker */
    MOST_LOSS_GROUPS = 1024,
    NARROW_STRIP = 4, /* of the columns that a group sums, if it takes many rows alone */
    WIDE_STRIP = 32,
    MOST_ROWS_OF_A_STRIP = 4096,
    LEAST_SUMMED_ROWS = 128,
    MOST_SUMMED_PARTS = 256
};

/* Gives each row a team of items, and returns how many groups it takes to give every row one. */
static int64_t start_teams(FusedPass *pass, Source source, int view_count, const Launch *launch)
{
    const int64_t *ints = launch->ints;
    int64_t rows = ints[ROWS_OUTER] * ints[ROWS_INNER], team = 1;
    bool are_rows_adjacent = ints[ROWS_INNER] > 1 && rows >= ROWS_FOR_LONE_ITEMS;
    while (!are_rows_adjacent && team < GROUP_SIZE && team * ELEMENTS_PER_ITEM < ints[ROWS_LENGTH])
        team *= 2;
    fused_pass_init(pass, source, view_count, launch, INTS(rows));
    pass->arguments.settings[ROWS_TEAM] = team;
    fused_pass_tailor(pass, 0,
                      1 << ROWS_MODE | 1 << ROWS_STRIP | 1 << ROWS_TEAM |
                          (ints[ROWS_INNER] == 1) << ROWS_INNER);
    return ceil_div(rows, GROUP_SIZE / team);
}

void gpu_softmax(const Launch *launch)
{
    FusedPass pass;
    int64_t groups = start_teams(&pass, SOURCE_SOFTMAX, 3, launch);
    fused_pass_run(&pass, groups);
}

void gpu_cross_entropy(const Launch *launch)
{
    enum { PARTIALS = ENTROPY_GRAD + 1 };
    FusedPass pass;
    int64_t groups = start_teams(&pass, SOURCE_CROSS_ENTROPY, PARTIALS + 1, launch);
    bool is_forward = launch->variant == ROWS_FORWARD;
    bool is_small = pass.arguments.shape[0] * launch->ints[ROWS_LENGTH] <= MOST_FOR_ONE_GROUP;
    bool is_summed = is_forward && launch->ints[ROWS_MODE] != ENTROPY_EACH;
    if (is_summed)
        groups = is_small ? 1 : min_int(groups, MOST_LOSS_GROUPS);
    bool is_shared = is_summed && groups > 1;
    if (is_shared) {
        Operand partials = scratch_beside(&launch->operands[0], INTS(groups, 2), WK_FLOAT32);
        fused_pass_set(&pass, PARTIALS, &partials);
    }
    pass.can_fault = is_forward;
    pass.arguments.settings[ROWS_PARTS] = groups;
    fused_pass_run(&pass, groups);
    if (is_shared) {
        pass.arguments.variant = ROWS_ADD_PARTS;
        fused_pass_run(&pass, 1);
    }
}

void gpu_layer_norm(const Launch *launch)
{
    enum { PARTIALS = NORM_BIAS_GRAD + 1 };
    FusedPass pass;
    int64_t groups = start_teams(&pass, SOURCE_LAYER_NORM, PARTIALS + 1, launch);
    int64_t rows = launch->ints[ROWS_OUTER], length = launch->ints[ROWS_LENGTH], parts = 0;
    if (pass.blocks[NORM_WEIGHT_GRAD] || pass.blocks[NORM_BIAS_GRAD])
        parts =
            rows > MOST_ROWS_OF_A_STRIP ? min_int(rows / LEAST_SUMMED_ROWS, MOST_SUMMED_PARTS) : 1;
    int64_t width = parts == 1 && rows > LEAST_SUMMED_ROWS ? NARROW_STRIP : WIDE_STRIP;
    int64_t strips = ceil_div(length, width);
    if (parts > 1) {
        Operand partials = scratch_beside(&launch->operands[0], INTS(parts, 2, length), WK_FLOAT32);
        fused_pass_set(&pass, PARTIALS, &partials);
    }
    pass.arguments.settings[ROWS_STRIP] = width;
    pass.arguments.settings[ROWS_PARTS] = parts;
    fused_pass_run(&pass, strips * parts + groups);
    if (parts > 1) {
        pass.arguments.variant = ROWS_ADD_PARTS;
        fused_pass_run(&pass, strips);
    }
}
