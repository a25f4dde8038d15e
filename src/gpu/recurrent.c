/* KERNEL_RECUR and its gradient. Groups cannot wait for one another, so one pass can take many
 * steps only if each group has whole sequences and reads the whole weight. A wide layer's would
 * take one multiprocessor longer to read than a launch takes, so there each step is a pass over
 * them all. */
#include "gpu/fused.h"
#include "tensor/fused_recurrent.h"

enum {
    MOST_WEIGHTS_OF_A_GROUP = 1 << 16,
    MOST_TURNS = 1024, /* of a pass, lest a display's driver take it for hung */
    WIDE_UNITS = 8,
    WIDE_SEQUENCES = 16,
    FEWEST_TERMS = 4 /* of a lane */
};

_Static_assert(MOST_WEIGHTS_OF_A_GROUP <= GROUP_SIZE * GROUP_SIZE, "each patch has an item");

static Operand transposed_copy(const Operand *matrix)
{
    Operand view = *matrix;
    for (int dim = 0; dim < 2; dim++) {
        view.shape[dim] = matrix->shape[!dim];
        view.strides[dim] = matrix->strides[!dim];
    }
    Operand copy = scratch_beside(matrix, operand_shape(&view), matrix->dtype);
    if (!failed())
        copy_operand(&copy, &view);
    return copy;
}

void gpu_recur(const Launch *launch)
{
    const Operand *operands = launch->operands, *weight = &operands[RECUR_WEIGHT];
    int64_t steps = operands[RECUR_OUT].shape[0], batch = operands[RECUR_OUT].shape[1];
    int64_t size = weight->shape[1], gates = gate_count((CellKind)launch->variant);
    int64_t slots = operands[RECUR_TRACE].shape[2] / size;
    bool is_backward = launch->kernel == KERNEL_RECUR_BACKWARD;
    bool is_wide = gates * size * size > MOST_WEIGHTS_OF_A_GROUP;

    FusedPass pass;
    fused_pass_init(&pass, SOURCE_RECUR, RECUR_ADDEND + 1, launch, INTS(steps, batch, size));
    if (is_backward) {
        Operand columns = transposed_copy(weight);
        fused_pass_set(&pass, RECUR_WEIGHT, &columns);
    }
    int64_t units = is_wide ? WIDE_UNITS : size;
    int64_t sequences =
        is_wide ? min_int(WIDE_SEQUENCES, round_up(batch, RECUR_PATCH)) : RECUR_PATCH;
    int64_t patches =
        ceil_div(units * (is_backward ? 1 : gates), RECUR_PATCH) * sequences / RECUR_PATCH;
    int64_t terms = is_backward ? gates * size : size, *settings = pass.arguments.settings;
    settings[RECUR_IS_BACKWARD] = is_backward;
    settings[RECUR_GOES_DOWN] = is_backward != (launch->ints[0] != 0);
    settings[RECUR_KEPT_SLOTS] = slots > gates ? slots : 0;
    settings[RECUR_UNITS] = units;
    settings[RECUR_SEQUENCES] = sequences;
    settings[RECUR_LANES] = min_int(GROUP_SIZE / patches, ceil_div(terms, FEWEST_TERMS));

    int64_t groups = ceil_div(size, units) * ceil_div(batch, sequences);
    int64_t turns = is_wide ? 1 : MOST_TURNS;
    for (int64_t turn = 0; turn <= steps && !failed(); turn += turns) {
        settings[RECUR_FIRST_TURN] = turn;
        settings[RECUR_END_TURN] = min_int(turn + turns, steps + 1);
        fused_pass_run(&pass, groups);
    }
}
