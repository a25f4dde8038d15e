/* KERNEL_RECUR_STACK_BACKWARD. A board has the gradients of each layer's shares. An item holds a
 * column of its own layer's recurrent weight, and one of the next layer's weight for its input. */

KERNEL run(Memory states, Memory out, Memory trace, Memory table, Memory is_kept, Memory shares,
           LAST_FUSED_PARAMETERS)
{
    TAILOR(arguments);
    LOCAL float __attribute__((aligned(16))) boards[2][MOST_SLOTS][GROUP_SIZE];
    Member me = find_member(&arguments);
    float weights[SIDES][MOST_GATES][MOST_STACK_UNITS];
    EACH_SIDE (side) {
        int layer = side == OF_INPUT && !me.is_last ? me.layer + 1 : me.layer;
        EACH_GATE (gate) {
            EACH_UNIT (unit)
                weights[side][gate][unit] =
                    TABLE_ROW(layer, side, gate * me.size + unit)[lesser(me.unit, me.size - 1)];
        }
    }
    State grads = {0, 0};
    if (me.exists)
        grads = load_state(VARIANT, MY_STATE, STRIDE(STATES, 1));

    Slots next_kept = {{0}};
    float next_scale = 1, next_given = 0;
    for (int tick = -1; tick < SIZE(STEPS) + SIZE(LAYERS); tick++) {
        int turn = tick - ((int)SIZE(LAYERS) - 1 - me.layer), board = tick & 1;
        Count row = (SIZE(STEPS) - 1 - turn) * SIZE(BATCH_SIZE) + me.sequence,
              next = row - SIZE(BATCH_SIZE);
        Slots kept = next_kept;
        float scale = next_scale, given = next_given;
        if (me.exists && turn >= -1 && turn < SIZE(STEPS) - 1) {
            next_kept = load_slots(ROW_OF(trace, TRACE, me.layer, next) + me.unit, me.size,
                                   TRACE_SLOTS_OF(VARIANT));
            next_scale = MY_SCALE(next);
            next_given = me.is_last && HAS(OUT) ? ROW_OF(out, OUT, next, 0)[me.unit] : 0;
        }
        bool takes_step = me.exists && turn >= 0 && turn < SIZE(STEPS);
        float totals[SIDES] = {0, 0};
        EACH_SIDE (side) {
            bool is_there = side == OF_INPUT ? takes_step && !me.is_last
                                             : me.exists && turn > 0 && turn <= SIZE(STEPS);
            int first_slot = side == OF_INPUT ? 0 : GRAD_SLOTS_OF(VARIANT) - GATES_OF(VARIANT);
            int start = side == OF_INPUT ? me.next_row : me.own_row;
            if (!is_there)
                continue;
            EACH_GATE (gate) {
                float sum = 0;
                EACH_UNIT (unit)
                    sum = fma(weights[side][gate][unit],
                              boards[board][first_slot + gate][start + unit], sum);
                totals[side] += sum;
            }
        }
        grads.hidden += totals[OF_STATE];
        if (takes_step) {
            grads.hidden += fma(totals[OF_INPUT], scale, given);
            Slots found = retreat_unit(VARIANT, &kept, &grads);
            store_slots(ROW_OF(shares, SHARES, me.layer, row) + me.unit, me.size,
                        GRAD_SLOTS_OF(VARIANT), &found);
            EACH_UP_TO (slot, GRAD_SLOTS_OF(VARIANT), MOST_SLOTS)
                boards[!board][slot][me.own_row + me.unit] = found.at[slot];
        }
        synchronize_group();
    }
    if (me.exists)
        store_state(VARIANT, MY_STATE, STRIDE(STATES, 1), grads);
}
