/* The kernels of tensor/fused_recurrent.h as passes. */
#include "gpu/fused.h"
#include "tensor/fused_recurrent.h"

enum { STEPS, BATCH, HIDDEN, LAYERS }; /* a pass's shape */

/* With the weight in registers */

enum {
    CLUSTER_CAPABILITY = 90,
    MOST_CLUSTERED_GROUPS = 8,
    MOST_HELD_WEIGHTS = 160, /* of an item, which has 255 registers */
    MOST_HELD_SEQUENCES = 8,
    MOST_LANES = 8
};

/* How many lanes share the terms of four sums, or 0 if the weights would not fit. */
static int64_t count_lanes(int64_t sums, int64_t terms)
{
    int64_t quads = ceil_div(sums, 4), lanes = 1;
    while (lanes < MOST_LANES && 2 * lanes * quads <= GROUP_SIZE && 4 * lanes < terms)
        lanes *= 2;
    return quads <= GROUP_SIZE && 16 * ceil_div(terms, 4 * lanes) <= MOST_HELD_WEIGHTS ? lanes : 0;
}

/* A cluster cannot span two of the chip's sections, so large ones leave some of it idle. */
static int64_t count_clusters_at_once(const DeviceFacts *facts, int64_t groups)
{
    return max_int((groups > 2 ? facts->multiprocessors * 7 / 8 : facts->multiprocessors) / groups,
                   1);
}

/* Uses the smallest cluster that can hold the weight. Returns false if there is none. */
static bool run_resident(FusedPass *pass, const DeviceFacts *facts, int64_t gates)
{
    int64_t *settings = pass->arguments.settings, size = pass->arguments.shape[HIDDEN];
    int64_t most =
        facts->capability >= CLUSTER_CAPABILITY ? MOST_CLUSTERED_GROUPS : facts->capability > 0;
    for (int64_t wanted = 1; wanted <= most; wanted++) {
        int64_t units = ceil_div(size, wanted), groups = ceil_div(size, units);
        int64_t lanes = settings[RECUR_IS_BACKWARD] ? count_lanes(groups * units, gates * units)
                                                    : count_lanes(gates * units, groups * units);
        if (lanes == 0 || units > GROUP_SIZE)
            continue;
        int64_t batch = pass->arguments.shape[BATCH];
        int64_t sequences = min_int(ceil_div(batch, count_clusters_at_once(facts, groups)),
                                    min_int(MOST_HELD_SEQUENCES, GROUP_SIZE / units));
        pass->source = SOURCE_RESIDENT_RECUR;
        settings[RECUR_UNITS] = units;
        settings[RECUR_SEQUENCES] = sequences;
        settings[RECUR_LANES] = lanes;
        fused_pass_tailor(pass, 1 << HIDDEN, ~(1U << RECUR_GOES_DOWN));
        fused_pass_run(pass, ceil_div(batch, sequences) * groups);
        return true;
    }
    return false;
}

/* With the weight in memory */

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

/* Groups cannot wait for one another, so one pass can take many steps only if each group has whole
 * sequences and reads the whole weight. A wide layer's would take one multiprocessor longer to read
 * than a launch takes, so there each step is a pass over them all. */
static void run_turns(FusedPass *pass, const Operand *weight, int64_t gates)
{
    int64_t *settings = pass->arguments.settings, *shape = pass->arguments.shape;
    int64_t steps = shape[STEPS], batch = shape[BATCH], size = shape[HIDDEN];
    bool is_backward = settings[RECUR_IS_BACKWARD];
    bool is_wide = gates * size * size > MOST_WEIGHTS_OF_A_GROUP;
    if (is_backward) {
        Operand columns = transposed_copy(weight);
        fused_pass_set(pass, RECUR_WEIGHT, &columns);
    }
    int64_t units = is_wide ? WIDE_UNITS : size;
    int64_t sequences =
        is_wide ? min_int(WIDE_SEQUENCES, round_up(batch, RECUR_PATCH)) : RECUR_PATCH;
    int64_t patches =
        ceil_div(units * (is_backward ? 1 : gates), RECUR_PATCH) * sequences / RECUR_PATCH;
    int64_t terms = is_backward ? gates * size : size;
    settings[RECUR_UNITS] = units;
    settings[RECUR_SEQUENCES] = sequences;
    settings[RECUR_LANES] = min_int(GROUP_SIZE / patches, ceil_div(terms, FEWEST_TERMS));
    fused_pass_tailor(pass, 1 << HIDDEN,
                      ~(1U << RECUR_GOES_DOWN | 1U << RECUR_FIRST_TURN | 1U << RECUR_END_TURN));

    int64_t groups = ceil_div(size, units) * ceil_div(batch, sequences);
    int64_t turns = is_wide ? 1 : MOST_TURNS;
    for (int64_t turn = 0; turn <= steps && !failed(); turn += turns) {
        settings[RECUR_FIRST_TURN] = turn;
        settings[RECUR_END_TURN] = min_int(turn + turns, steps + 1);
        fused_pass_run(pass, groups);
    }
}

void gpu_recur(const Launch *launch)
{
    const Operand *out = &launch->operands[RECUR_OUT], *weight = &launch->operands[RECUR_WEIGHT];
    int64_t size = weight->shape[1], gates = gate_count((CellKind)launch->variant);
    int64_t slots = launch->operands[RECUR_TRACE].shape[2] / size;
    bool is_backward = launch->kernel == KERNEL_RECUR_BACKWARD;
    FusedPass pass;
    fused_pass_init(&pass, SOURCE_RECUR, RECUR_ADDEND + 1, launch,
                    INTS(out->shape[0], out->shape[1], size));
    pass.arguments.settings[RECUR_IS_BACKWARD] = is_backward;
    pass.arguments.settings[RECUR_GOES_DOWN] = is_backward != (launch->ints[0] != 0);
    pass.arguments.settings[RECUR_KEPT_SLOTS] = slots > gates ? slots : 0;
    if (!run_resident(&pass, &operand_gpu(out)->facts, gates))
        run_turns(&pass, weight, gates);
}

/* Whole stacks */

_Static_assert(MOST_STACK_LAYERS *STACK_PITCH(MOST_STACK_UNITS) <= GROUP_SIZE, "one sequence fits");

void gpu_recur_stack(const Launch *launch)
{
    const Operand *states = &launch->operands[STACK_STATES];
    int64_t layers = states->shape[0], batch = states->shape[2], size = states->shape[3];
    int64_t sequences = GROUP_SIZE / (layers * STACK_PITCH(size));
    int64_t multiprocessors = operand_gpu(states)->facts.multiprocessors;
    if (multiprocessors > 0)
        sequences = min_int(sequences, ceil_div(batch, multiprocessors));
    FusedPass pass;
    fused_pass_init(
        &pass, launch->kernel == KERNEL_RECUR_STACK ? SOURCE_STACK_FORWARD : SOURCE_STACK_BACKWARD,
        STACK_SHARES + 1, launch, INTS(launch->ints[0], batch, size, layers));
    pass.arguments.settings[RECUR_SEQUENCES] = sequences;
    fused_pass_tailor(&pass, 1 << HIDDEN | 1 << LAYERS, 0);
    fused_pass_run(&pass, ceil_div(batch, sequences));
}

void gpu_recur_table(const Launch *launch)
{
    const int64_t *shape = launch->operands[0].shape;
    FusedPass pass;
    fused_pass_init(&pass, SOURCE_STACK_TABLE, 1 + 4 * MOST_TABLE_LAYERS, launch,
                    INTS(shape[0], shape[1], shape[3], shape[4] - 1));
    fused_pass_run(&pass, ceil_div(shape[1] * shape[2] * shape[3] * shape[4], GROUP_SIZE));
}
