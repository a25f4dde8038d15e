/* What KERNEL_RECUR_STACK and its gradient share. Their shape is [steps, batch, H, layers].
 *
 * An item is one unit of one layer of one sequence, and holds that unit's weights. At each tick
 * every layer takes a step, one behind the layer that it depends on, and leaves what others need of
 * it on a board. Ticks take turns at two boards, and load their operands a tick ahead. */

enum { STATES, OUT, TRACE, TABLE, IS_KEPT, SHARES };
enum { STEPS, BATCH_SIZE, HIDDEN, LAYERS };
enum { OF_INPUT, OF_STATE, SIDES };

/* These have constant bounds, so that what they index can stay in registers. */
#define EACH_UP_TO(i, count, most) \
    _Pragma("unroll") for (int i = 0; i < (most); i++) if (i < (count))
#define EACH_SIDE(side) EACH_UP_TO(side, SIDES, SIDES)
#define EACH_GATE(gate) EACH_UP_TO(gate, GATES_OF(VARIANT), MOST_GATES)
#define EACH_UNIT(unit) EACH_UP_TO(unit, me.size, MOST_STACK_UNITS)

typedef struct Member {
    int size, unit, layer;
    Count sequence;
    int own_row, next_row; /* on a board; the first layer's follows the last's */
    bool exists, is_last;
} Member;

FUNCTION Member find_member(const FusedArguments *arguments)
{
    int size = (int)arguments->shape[HIDDEN], layers = (int)arguments->shape[LAYERS];
    int pitch = STACK_PITCH(size), row = item_in_group() / pitch;
    int sequences = (int)arguments->settings[RECUR_SEQUENCES];
    Member me = {size, item_in_group() % pitch, row % layers};
    me.sequence = (Count)group_number() * sequences + row / layers;
    me.is_last = me.layer == layers - 1;
    me.own_row = row * pitch;
    me.next_row = (me.is_last ? row + 1 - layers : row + 1) * pitch;
    me.exists =
        me.unit < size && row < sequences * layers && me.sequence < arguments->shape[BATCH_SIZE];
    return me;
}

#define MY_STATE                                                                               \
    (FLOATS(states, STATES) + me.layer * STRIDE(STATES, 0) + me.sequence * STRIDE(STATES, 2) + \
     me.unit)
#define TABLE_ROW(layer, side, row) (ROW_OF(table, TABLE, layer, side) + (row)*STRIDE(TABLE, 2))

/* What dropout multiplies the item's output by, in that row. */
#define MY_SCALE(row)                                                                           \
    (HAS(IS_KEPT) && !me.is_last                                                                \
         ? is_kept[OFFSET(IS_KEPT) + me.layer * STRIDE(IS_KEPT, 0) + (row)*me.size + me.unit] * \
               REAL(0)                                                                          \
         : 1.0F)
