/* KERNEL_RECUR and its gradient, over the shape [steps, batch, H]. A group has
 * RECUR_UNITS units of RECUR_SEQUENCES sequences, and takes the turns from RECUR_FIRST_TURN to
 * RECUR_END_TURN. A turn multiplies what the one before it wrote by the weight, and then does a
 * step's gates; one more after the last step leaves the state.
 *
 * Backward, the weight is transposed. So every product is of two dense rows, whose terms
 * RECUR_LANES adjacent items share. */

enum { OUT, STATE, TRACE, WEIGHT, ADDEND };

typedef GLOBAL float *Row;

/* An item's share of the products of RECUR_PATCH rows of the weight and as many sequences. Those
 * past the end of the layer repeat its last. */
typedef struct Patch {
    Count weight_rows[RECUR_PATCH], sequences[RECUR_PATCH]; /* where each begins */
    int terms, lane, lanes;
} Patch;

enum { PATCH_SUMS = RECUR_PATCH * RECUR_PATCH };

FUNCTION void multiply_patch(const Patch *patch, Row weight, Row source, float *sums)
{
#pragma unroll 8
    for (int term = patch->lane; term < patch->terms; term += patch->lanes) {
        float weights[RECUR_PATCH], values[RECUR_PATCH];
        for (int i = 0; i < RECUR_PATCH; i++) {
            weights[i] = weight[patch->weight_rows[i] + term];
            values[i] = source[patch->sequences[i] + term];
        }
        for (int at = 0; at < PATCH_SUMS; at++)
            sums[at] = fma(weights[at / RECUR_PATCH], values[at % RECUR_PATCH], sums[at]);
    }
}

/* The group's units and sequences, and how its items share them. */
typedef struct Layout {
    Count first_unit, first_sequence;
    int sums_per_unit, lanes, across; /* the last counts patches of sequences */
} Layout;

FUNCTION Patch own_patch(Layout layout, int first_column, int terms, Count size, Count batch,
                         Count stride)
{
    Patch patch;
    patch.terms = terms;
    patch.lane = item_in_group() % layout.lanes;
    patch.lanes = layout.lanes;
    for (int i = 0; i < RECUR_PATCH; i++) {
        int column = first_column + i;
        int gate = column % layout.sums_per_unit, down = column / layout.sums_per_unit;
        int along = item_in_group() / layout.lanes % layout.across * RECUR_PATCH + i;
        patch.weight_rows[i] = (gate * size + lesser(layout.first_unit + down, size - 1)) * terms;
        patch.sequences[i] = lesser(layout.first_sequence + along, batch - 1) * stride;
    }
    return patch;
}

typedef float Partials[GROUP_SIZE + 1]; /* + 1 spreads the banks */

/* One gate's sum for the unit `down` and the sequence `along`, or 0 if there is no such gate. */
FUNCTION float add_lanes(IN_LOCAL Partials *partials, Layout layout, int down, int along, int gate)
{
    int column = down * layout.sums_per_unit + gate;
    int first = (column / RECUR_PATCH * layout.across + along / RECUR_PATCH) * layout.lanes;
    int within = column % RECUR_PATCH * RECUR_PATCH + along % RECUR_PATCH;
    float sum = 0;
    for (int lane = 0; lane < layout.lanes && gate < layout.sums_per_unit; lane++)
        sum += partials[within][first + lane];
    return sum;
}

KERNEL run(Memory out, Memory state, Memory trace, Memory weight, Memory addend,
           LAST_FUSED_PARAMETERS)
{
    TAILOR(arguments);
    LOCAL Partials partials[PATCH_SUMS];
    Count steps = SIZE(0), batch = SIZE(1), size = SIZE(2);
    bool is_backward = SETTING(RECUR_IS_BACKWARD), goes_down = SETTING(RECUR_GOES_DOWN);
    int item = item_in_group(), gates = GATES_OF(VARIANT);
    int units = (int)SETTING(RECUR_UNITS), sequences = (int)SETTING(RECUR_SEQUENCES);
    int lanes = (int)SETTING(RECUR_LANES), across = sequences / RECUR_PATCH;
    int sums_per_unit = is_backward ? 1 : gates, slots = (int)SETTING(RECUR_KEPT_SLOTS);
    Count group = (Count)group_number(), stride = STRIDE(OUT, 1);
    Count first_unit = peel(&group, (size + units - 1) / units) * units;
    Count first_sequence = group * sequences;
    Layout layout = {first_unit, first_sequence, sums_per_unit, lanes, across};
    int terms = (int)(is_backward ? gates * size : size);
    int first_column = item / lanes / across * RECUR_PATCH;
    Patch patch = own_patch(layout, first_column, terms, size, batch, stride);

    for (Count turn = SETTING(RECUR_FIRST_TURN); turn < SETTING(RECUR_END_TURN); turn++) {
        Count step = goes_down ? steps - 1 - turn : turn;
        Row source = turn == 0 ? FLOATS(state, STATE)
                               : ROW_OF(out, OUT, goes_down ? step + 1 : step - 1, 0) +
                                     (stride - patch.terms);
        float sums[PATCH_SUMS] = {0};
        if (turn != (is_backward ? 0 : steps) && first_column < units * sums_per_unit)
            multiply_patch(&patch, FLOATS(weight, WEIGHT), source, sums);
        for (int at = 0; at < PATCH_SUMS; at++)
            partials[at][item] = sums[at];
        synchronize_memory();

        for (int cell = item; cell < units * sequences; cell += GROUP_SIZE) {
            int down = cell % units, along = cell / units;
            Count at = first_unit + down, sequence = first_sequence + along;
            if (at >= size || sequence >= batch)
                continue;
            float shares[MOST_GATES];
            for (int gate = 0; gate < MOST_GATES; gate++) {
                shares[gate] = add_lanes(partials, layout, down, along, gate);
                if (!is_backward && HAS(ADDEND) && gate < gates)
                    shares[gate] += FLOATS(addend, ADDEND)[gate * size + at];
            }
            Row place = ROW_OF(state, STATE, 0, sequence) + at;
            State now = load_state(VARIANT, place, STRIDE(STATE, 0));
            now.hidden = is_backward ? now.hidden + shares[0] : source[sequence * stride + at];
            Row written = ROW_OF(out, OUT, step, sequence) + at;
            Row traced = ROW_OF(trace, TRACE, step, sequence) + at;
            if (turn < steps && is_backward) {
                now.hidden += HAS(ADDEND) ? ROW_OF(addend, ADDEND, step, sequence)[at] : 0;
                Slots kept = load_slots(traced, size, TRACE_SLOTS_OF(VARIANT));
                Slots found = retreat_unit(VARIANT, &kept, &now);
                store_slots(written, size, GRAD_SLOTS_OF(VARIANT), &found);
            } else if (turn < steps) {
                Slots inputs = load_slots(traced, size, gates);
                Slots kept = advance_unit(VARIANT, inputs.at, shares, &now);
                *written = now.hidden;
                store_slots(traced, size, slots, &kept);
            }
            if (is_backward || turn == steps) /* or else other groups may yet read the first h */
                *place = now.hidden;
            if (VARIANT == CELL_LSTM)
                place[STRIDE(STATE, 0)] = now.memory;
        }
        synchronize_memory();
    }
}
