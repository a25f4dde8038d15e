/* KERNEL_RECUR and its gradient with the weight held in registers, for CUDA alone. A cluster takes
 * SEQUENCES through all the steps, and each of its groups has UNITS of their units, with those rows
 * of the weight. An item is the cell of one unit of one sequence, and also has four rows of the
 * group's product, whose terms it shares with LANES of its warp.
 *
 * Forward, a group sends its part of h to every other. Backward, its own gates contribute to the
 * gradient of every unit's h, and it sends each sum to the group that has that unit. */

enum { OUT, STATE, TRACE, WEIGHT, ADDEND };

enum {
    KIND = FIXED_VARIANT,
    GATES = GATES_OF(KIND),
    HIDDEN = FIXED_SIZE(2),
    IS_BACKWARD = FIXED_SETTING(RECUR_IS_BACKWARD),
    UNITS = FIXED_SETTING(RECUR_UNITS),
    SEQUENCES = FIXED_SETTING(RECUR_SEQUENCES),
    LANES = FIXED_SETTING(RECUR_LANES),
    GROUPS = (HIDDEN + UNITS - 1) / UNITS,
    SUMS = (IS_BACKWARD ? GROUPS : GATES) * UNITS,
    TERMS = (IS_BACKWARD ? GATES : GROUPS) * UNITS,
    QUADS = (TERMS + 4 * LANES - 1) / (4 * LANES), /* of an item's terms */
    SPACING = WARP_SIZE / LANES                    /* of the lanes that share rows */
};

#define MY_RANK ((int)(blockIdx.x % GROUPS))
#define MY_FIRST_ROW (4 * (item_in_group() / WARP_SIZE * SPACING + my_lane() % SPACING))
#define MY_QUAD(i) ((i)*LANES + my_lane() / SPACING)

/* Rounds take turns at two of these, since another group may be a step ahead. */
typedef struct Board {
    Quad terms[SEQUENCES][QUADS * LANES];
    float sums[SEQUENCES][SUMS];
    Mailbox mailbox;
} Board;

#define TERMS_OF(board, sequence) ((float *)(board)->terms[sequence])

typedef struct Weights {
    float at[4][QUADS][4];
} Weights;

FUNCTION void load_weights(Weights *held, const float *weight)
{
    EACH (row, 4) {
        EACH (i, 4 * QUADS) {
            int sum = MY_FIRST_ROW + row, term = 4 * MY_QUAD(i / 4) + i % 4;
            int own = IS_BACKWARD ? term : sum, column = IS_BACKWARD ? sum : term;
            int gate = own / UNITS, unit = MY_RANK * UNITS + own % UNITS;
            bool exists = gate < GATES && unit < HIDDEN && column < HIDDEN;
            held->at[row][i / 4][i % 4] =
                exists ? weight[(gate * HIDDEN + unit) * HIDDEN + column] : 0.0F;
        }
    }
}

FUNCTION void post(Board *board, int rank, float *place, float message)
{
    if (GROUPS > 1)
        send(rank, place, &board->mailbox, message);
    else
        *place = message;
}

/* Waits for what every group has posted for each cell in this round. */
FUNCTION void collect(Board *board, int round)
{
    if (GROUPS == 1) {
        synchronize_group();
        return;
    }
    if (item_in_group() == 0)
        expect_bytes(&board->mailbox, GROUPS * SEQUENCES * UNITS * sizeof(float));
    receive(&board->mailbox, round / 2);
}

/* From the board's terms to its sums. Partners add up by halves, each keeping different rows. */
FUNCTION void multiply(Board *board, const Weights *held)
{
    if (item_in_group() / WARP_SIZE * SPACING * 4 >= SUMS)
        return;
    float sums[4][SEQUENCES] = {};
    EACH (i, QUADS) {
        EACH (sequence, SEQUENCES) {
            Quad terms = board->terms[sequence][MY_QUAD(i)];
            EACH (at, 16) {
                float *sum = &sums[at % 4][sequence];
                *sum = fma(held->at[at % 4][i][at / 4], terms.at[at / 4], *sum);
            }
        }
    }
    int first = MY_FIRST_ROW;
    EACH (level, LANES >= 4 ? 2 : LANES - 1) {
        int bits = WARP_SIZE / 2 >> level, half = 2 >> level;
        bool is_upper = my_lane() & bits;
        first += is_upper ? half : 0;
        EACH (sequence, SEQUENCES) {
            EACH (row, 2) {
                float low = sums[row][sequence], high = sums[row + half][sequence];
                if (row < half)
                    sums[row][sequence] =
                        (is_upper ? high : low) + from_partner(is_upper ? low : high, bits);
            }
        }
    }
    EACH (sequence, LANES == 8 ? SEQUENCES : 0)
        sums[0][sequence] += from_partner(sums[0][sequence], SPACING);
    EACH (i, LANES >= 4 ? 1 : 4 / LANES) {
        int row = first + i;
        EACH (sequence, SEQUENCES) {
            if (row >= SUMS || (LANES == 8 && my_lane() & SPACING))
                continue;
            if (IS_BACKWARD)
                post(board, row / UNITS, &board->sums[sequence][MY_RANK * UNITS + row % UNITS],
                     sums[i][sequence]);
            else
                board->sums[sequence][row] = sums[i][sequence];
        }
    }
}

/* An item's cell. One past the end of the layer or the batch stays 0, and touches no operand. */
typedef struct Cell {
    int sequence, unit; /* within the group */
    bool has_place, exists;
    float *out, *trace, *addend; /* at the step that comes first */
    Count steps, out_step, trace_step, addend_step;
} Cell;

/* Each step's operands are loaded a step ahead. */
FUNCTION State go_forward(Board *boards, const Weights *held, Cell cell, State state, Slots bias)
{
    Slots next = load_slots(cell.trace, HIDDEN, cell.exists ? GATES : 0);
    for (Count turn = 0; turn < cell.steps; turn++) {
        Board *board = &boards[turn % 2];
        EACH (rank, GROUPS) {
            if (cell.has_place)
                post(board, rank, TERMS_OF(board, cell.sequence) + MY_RANK * UNITS + cell.unit,
                     state.hidden);
        }
        Slots inputs = next, shares;
        next = load_slots(cell.trace + cell.trace_step, HIDDEN,
                          cell.exists && turn + 1 < cell.steps ? GATES : 0);
        collect(board, (int)turn);
        multiply(board, held);
        synchronize_group();
        if (cell.exists) {
            EACH (gate, GATES)
                shares.at[gate] =
                    board->sums[cell.sequence][gate * UNITS + cell.unit] + bias.at[gate];
            Slots kept = advance_unit(KIND, inputs.at, shares.at, &state);
            *cell.out = state.hidden;
            store_slots(cell.trace, HIDDEN, FIXED_SETTING(RECUR_KEPT_SLOTS), &kept);
        }
        cell.out += cell.out_step;
        cell.trace += cell.trace_step;
    }
    return state;
}

FUNCTION State go_backward(Board *boards, const Weights *held, Cell cell, State grads,
                           bool is_given)
{
    enum { KEPT = TRACE_SLOTS_OF(KIND), SHARES = GRAD_SLOTS_OF(KIND) };
    Slots kept = load_slots(cell.trace, HIDDEN, cell.exists ? KEPT : 0);
    float given = cell.exists && is_given ? *cell.addend : 0.0F;
    for (Count turn = 0; turn < cell.steps; turn++) {
        Board *board = &boards[turn % 2];
        cell.trace += cell.trace_step;
        cell.addend += cell.addend_step;
        bool goes_on = cell.exists && turn + 1 < cell.steps;
        Slots next = load_slots(cell.trace, HIDDEN, goes_on ? KEPT : 0);
        grads.hidden += given;
        given = goes_on && is_given ? *cell.addend : 0.0F;
        if (cell.exists) {
            Slots shares = retreat_unit(KIND, &kept, &grads);
            EACH (gate, GATES)
                TERMS_OF(board, cell.sequence)
                [gate * UNITS + cell.unit] = shares.at[SHARES - GATES + gate];
            store_slots(cell.out, HIDDEN, SHARES, &shares);
        }
        synchronize_group();
        multiply(board, held);
        collect(board, (int)turn);
        EACH (rank, GROUPS)
            grads.hidden +=
                cell.exists ? board->sums[cell.sequence][rank * UNITS + cell.unit] : 0.0F;
        cell.out += cell.out_step;
        kept = next;
    }
    return grads;
}

KERNEL IN_CLUSTERS_OF(GROUPS) run(Memory out, Memory states, Memory trace, Memory weight,
                                  Memory addend, LAST_FUSED_PARAMETERS)
{
    TAILOR(arguments);
    LOCAL Board boards[2];
    int item = item_in_group();
    EACH (i, 2) {
        for (int at = item; at < SEQUENCES * QUADS * LANES * 4; at += GROUP_SIZE)
            TERMS_OF(&boards[i], 0)[at] = 0.0F;
        if (GROUPS > 1 && item == 0)
            open_mailbox(&boards[i].mailbox);
    }
    Weights held;
    load_weights(&held, FLOATS(weight, WEIGHT));

    Cell cell = {item / UNITS, item % UNITS, item < SEQUENCES * UNITS};
    Count sequence = group_number() / GROUPS * SEQUENCES + cell.sequence;
    int unit = MY_RANK * UNITS + cell.unit, direction = SETTING(RECUR_GOES_DOWN) ? -1 : 1;
    Count first = direction < 0 ? SIZE(0) - 1 : 0;
    cell.exists = cell.has_place && sequence < SIZE(1) && unit < HIDDEN;
    cell.steps = SIZE(0);
    cell.out = ROW_OF(out, OUT, first, sequence) + unit;
    cell.trace = ROW_OF(trace, TRACE, first, sequence) + unit;
    cell.addend = IS_BACKWARD ? ROW_OF(addend, ADDEND, first, sequence) + unit
                              : FLOATS(addend, ADDEND) + unit;
    cell.out_step = direction * STRIDE(OUT, 0);
    cell.trace_step = direction * STRIDE(TRACE, 0);
    cell.addend_step = direction * STRIDE(ADDEND, 0);
    float *place = ROW_OF(states, STATE, 0, sequence) + unit;
    State state = cell.exists ? load_state(KIND, place, STRIDE(STATE, 0)) : State{};

    GROUPS > 1 ? synchronize_cluster() : synchronize_group();
    if (IS_BACKWARD)
        state = go_backward(boards, &held, cell, state, HAS(ADDEND));
    else
        state = go_forward(boards, &held, cell, state,
                           load_slots(cell.addend, HIDDEN, cell.exists && HAS(ADDEND) ? GATES : 0));
    if (cell.exists)
        store_state(KIND, place, STRIDE(STATE, 0), state);
    if (GROUPS > 1)
        synchronize_cluster(); /* no group may end while another can send to it */
}
