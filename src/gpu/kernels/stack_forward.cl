/* KERNEL_RECUR_STACK. A board has each layer's input and state. */

/* One side of what the parameters' gradients are made from: the values, and then a 1. */
FUNCTION void store_factor(GLOBAL float *trace, int kind, Member me, int side, float factor)
{
    GLOBAL float *place = trace + TRACE_SLOTS_OF(kind) * me.size + side * (me.size + 1);
    *place = factor;
    if (me.unit == 0)
        place[me.size] = 1;
}

KERNEL run(Memory states, Memory out, Memory trace, Memory table, Memory is_kept, Memory shares,
           LAST_FUSED_PARAMETERS)
{
    TAILOR(arguments);
    LOCAL float __attribute__((aligned(16))) boards[2][SIDES][GROUP_SIZE];
    Member me = find_member(&arguments);
    float weights[SIDES][MOST_GATES][MOST_STACK_UNITS], biases[SIDES][MOST_GATES];
    EACH_SIDE (side) {
        EACH_GATE (gate) {
            GLOBAL float *row =
                TABLE_ROW(me.layer, side, gate * me.size + lesser(me.unit, me.size - 1));
            EACH_UNIT (unit)
                weights[side][gate][unit] = row[unit];
            biases[side][gate] = row[me.size];
        }
    }
    State state = {0, 0};
    if (me.exists)
        state = load_state(VARIANT, MY_STATE, STRIDE(STATES, 1));

    Slots next_given = {{0}};
    float next_scale = 1;
    for (int tick = -1; tick < SIZE(STEPS) + SIZE(LAYERS) - 1; tick++) {
        int step = tick - me.layer, board = tick & 1;
        Count row = step * SIZE(BATCH_SIZE) + me.sequence, next = row + SIZE(BATCH_SIZE);
        Slots given = next_given;
        float scale = next_scale;
        if (me.exists && step >= -1 && step < SIZE(STEPS) - 1) {
            next_given = load_slots(ROW_OF(shares, SHARES, next, 0) + me.unit, me.size,
                                    me.layer == 0 ? GATES_OF(VARIANT) : 0);
            next_scale = MY_SCALE(next);
        }
        if (me.exists && step >= 0 && step < SIZE(STEPS)) {
            float sums[SIDES][MOST_GATES] = {{0}};
            EACH_SIDE (side) {
                EACH_GATE (gate) {
                    float sum =
                        side == OF_INPUT ? biases[side][gate] + given.at[gate] : biases[side][gate];
                    EACH_UNIT (unit)
                        sum = fma(weights[side][gate][unit], boards[board][side][me.own_row + unit],
                                  sum);
                    sums[side][gate] = sum;
                }
            }
            Slots kept = advance_unit(VARIANT, sums[OF_INPUT], sums[OF_STATE], &state);
            if (me.is_last)
                ROW_OF(out, OUT, row, 0)[me.unit] = state.hidden;
            if (HAS(TRACE)) {
                GLOBAL float *first = ROW_OF(trace, TRACE, me.layer, row) + me.unit;
                store_slots(first, me.size, TRACE_SLOTS_OF(VARIANT), &kept);
                EACH_SIDE (side)
                    store_factor(first, VARIANT, me, side,
                                 boards[board][side][me.own_row + me.unit]);
            }
        }
        if (me.exists) {
            boards[!board][OF_INPUT][me.next_row + me.unit] = me.is_last ? 0 : state.hidden * scale;
            boards[!board][OF_STATE][me.own_row + me.unit] = state.hidden;
        }
        synchronize_group();
    }
    if (me.exists)
        store_state(VARIANT, MY_STATE, STRIDE(STATES, 1), state);
}
