/* KERNEL_RECUR and its gradient, over the shape [steps, batch, H]. A group has
 * RECUR_UNITS units of RECUR_SEQUENCES sequences, and takes the turns from RECUR_FIRST_TURN to
 * RECUR_END_TURN. A turn multiplies what the one before it wrote by the weight, and then does a
 * step's gates; one more after the last step leaves the state.
 *
 * Backward, the weight is transposed. So every product is of two dense rows, whose terms
 * RECUR_LANES adjacent items share. */

enum { OUT, STATE, TRACE, WEIGHT, ADDEND };

typedef GLOBAL float *Row;
#define ROW_OF(memory, view, outer, sequence) \
    (FLOATS(memory, view) + (outer) * STRIDE(view, 0) + (sequence) * STRIDE(view, 1))

/* One unit of one sequence at one step. Each row has its slots `size` apart. */
typedef struct Unit {
    Row out, memory, trace;
    Count size;
} Unit;

#define SLOT(row, slot) unit.row[(slot) * unit.size]

FUNCTION float sigmoid(float x)
{
    return 1 / (1 + exp(-x));
}

/* `shares` are the state's. Gives the new h, and in `kept` the slots of the trace. */
FUNCTION float advance_unit(int kind, Unit unit, const float *shares, float before, float *kept)
{
    if (kind == CELL_LSTM) {
        kept[0] = sigmoid(SLOT(trace, 0) + shares[0]);
        kept[1] = sigmoid(SLOT(trace, 1) + shares[1]);
        kept[2] = tanh(SLOT(trace, 2) + shares[2]);
        kept[3] = sigmoid(SLOT(trace, 3) + shares[3]);
        kept[4] = before;
        kept[5] = *unit.memory;
        float memory = fma(kept[1], kept[5], kept[0] * kept[2]);
        *unit.memory = memory;
        return kept[3] * tanh(memory);
    }
    if (kind == CELL_GRU) {
        kept[0] = sigmoid(SLOT(trace, 0) + shares[0]);
        kept[1] = sigmoid(SLOT(trace, 1) + shares[1]);
        kept[2] = tanh(fma(kept[0], shares[2], SLOT(trace, 2)));
        kept[3] = before;
        kept[4] = shares[2];
        return fma(kept[1], before, (1 - kept[1]) * kept[2]);
    }
    float sum = SLOT(trace, 0) + shares[0];
    kept[0] = kind == CELL_TANH ? tanh(sum) : sum < 0 ? 0 : sum;
    kept[1] = before;
    return kept[0];
}

/* Gives the part of the gradient of the h before that does not pass through the weight. */
FUNCTION float retreat_unit(int kind, Unit unit, float grad)
{
    if (kind == CELL_LSTM) {
        float input = SLOT(trace, 0), forget = SLOT(trace, 1), candidate = SLOT(trace, 2);
        float output = SLOT(trace, 3), before = SLOT(trace, 5);
        float shown = tanh(fma(forget, before, input * candidate));
        float grad_memory = fma(grad * output, 1 - shown * shown, *unit.memory);
        SLOT(out, 0) = grad_memory * candidate * (input * (1 - input));
        SLOT(out, 1) = grad_memory * before * (forget * (1 - forget));
        SLOT(out, 2) = grad_memory * input * (1 - candidate * candidate);
        SLOT(out, 3) = grad * shown * (output * (1 - output));
        *unit.memory = grad_memory * forget;
        return 0;
    }
    if (kind == CELL_GRU) {
        float reset = SLOT(trace, 0), update = SLOT(trace, 1), candidate = SLOT(trace, 2);
        float before = SLOT(trace, 3), share = SLOT(trace, 4);
        float grad_candidate = grad * (1 - update) * (1 - candidate * candidate);
        SLOT(out, 0) = SLOT(out, 3) = grad_candidate * share * (reset * (1 - reset));
        SLOT(out, 1) = SLOT(out, 4) = grad * (before - candidate) * (update * (1 - update));
        SLOT(out, 2) = grad_candidate;
        SLOT(out, 5) = grad_candidate * reset;
        return grad * update;
    }
    float hidden = SLOT(trace, 0);
    SLOT(out, 0) = kind == CELL_TANH ? grad * (1 - hidden * hidden) : hidden <= 0 ? 0 : grad;
    return 0;
}

/* An item's share of the products of RECUR_PATCH rows of the weight and as many sequences. Those
 * past the end of the layer repeat its last. */
typedef struct Patch {
    Count weight_rows[RECUR_PATCH], sequences[RECUR_PATCH]; /* where each begins */
    int terms, lane, lanes;
} Patch;

enum { PATCH_SUMS = RECUR_PATCH * RECUR_PATCH, MOST_GATES = 4, MOST_SLOTS = 6 };

FUNCTION void multiply_patch(const Patch *patch, Row weight, Row source, float *sums)
{
#pragma unroll 4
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

KERNEL run(Memory out, Memory state, Memory trace, Memory weight, Memory addend,
           LAST_FUSED_PARAMETERS)
{
    LOCAL float partials[PATCH_SUMS][GROUP_SIZE + 1]; /* + 1 spreads the banks */
    Count steps = SIZE(0), batch = SIZE(1), size = SIZE(2);
    bool is_backward = SETTING(RECUR_IS_BACKWARD), goes_down = SETTING(RECUR_GOES_DOWN);
    int item = item_in_group(), gates = VARIANT == CELL_LSTM ? 4 : VARIANT == CELL_GRU ? 3 : 1;
    int units = (int)SETTING(RECUR_UNITS), sequences = (int)SETTING(RECUR_SEQUENCES);
    int lanes = (int)SETTING(RECUR_LANES), across = sequences / RECUR_PATCH;
    int sums_per_unit = is_backward ? 1 : gates, slots = (int)SETTING(RECUR_KEPT_SLOTS);
    Count group = (Count)group_number(), stride = STRIDE(OUT, 1);
    Count first_unit = peel(&group, (size + units - 1) / units) * units;
    Count first_sequence = group * sequences;

    Patch patch;
    patch.terms = (int)(is_backward ? gates * size : size);
    patch.lane = item % lanes;
    patch.lanes = lanes;
    int first_column = item / lanes / across * RECUR_PATCH;
    for (int i = 0; i < RECUR_PATCH; i++) {
        int gate = (first_column + i) % sums_per_unit, down = (first_column + i) / sums_per_unit;
        int along = item / lanes % across * RECUR_PATCH + i;
        patch.weight_rows[i] = (gate * size + lesser(first_unit + down, size - 1)) * patch.terms;
        patch.sequences[i] = lesser(first_sequence + along, batch - 1) * stride;
    }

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
            float shares[MOST_GATES] = {0}, kept[MOST_SLOTS] = {0};
            for (int gate = 0; gate < MOST_GATES; gate++) {
                int column = down * sums_per_unit + gate;
                int first = (column / RECUR_PATCH * across + along / RECUR_PATCH) * lanes;
                int within = column % RECUR_PATCH * RECUR_PATCH + along % RECUR_PATCH;
                for (int lane = 0; lane < lanes && gate < sums_per_unit; lane++)
                    shares[gate] += partials[within][first + lane];
                if (!is_backward && HAS(ADDEND) && gate < gates)
                    shares[gate] += FLOATS(addend, ADDEND)[gate * size + at];
            }
            Row hidden = ROW_OF(state, STATE, 0, sequence) + at;
            float before = is_backward ? *hidden + shares[0] : source[sequence * stride + at];
            Unit unit = {ROW_OF(out, OUT, step, sequence) + at, hidden + STRIDE(STATE, 0),
                         ROW_OF(trace, TRACE, step, sequence) + at, size};
            if (turn == steps) {
                *hidden = before;
            } else if (is_backward) {
                float given = HAS(ADDEND) ? ROW_OF(addend, ADDEND, step, sequence)[at] : 0;
                *hidden = retreat_unit(VARIANT, unit, before + given);
            } else {
                *unit.out = advance_unit(VARIANT, unit, shares, before, kept);
                for (int slot = 0; slot < MOST_SLOTS; slot++) {
                    if (slot < slots)
                        SLOT(trace, slot) = kept[slot];
                }
            }
        }
        synchronize_memory();
    }
}
