/* KERNEL_RECUR_TABLE, over the shape [parts, layers, G * H, H], with an item for each entry. */

enum { TABLE, FIRST_PARAMETER, SIDES = 2 };

#define FOUR(name) Memory name##0, Memory name##1, Memory name##2, Memory name##3
#define ONE_OF(name, which) \
    ((which) == 0 ? name##0 : (which) == 1 ? name##1 : (which) == 2 ? name##2 : name##3)

KERNEL run(Memory table, FOUR(first), FOUR(second), FOUR(third), LAST_FUSED_PARAMETERS)
{
    Count layer = item_number(), size = SIZE(3);
    Count column = peel(&layer, size + 1), row = peel(&layer, SIZE(2)), side = peel(&layer, SIDES);
    if (layer >= SIZE(1))
        return;
    int which = (int)(column < size ? side : SIDES + side),
        view = FIRST_PARAMETER + 4 * (int)layer + which;
    Memory memory = layer == 0   ? ONE_OF(first, which)
                    : layer == 1 ? ONE_OF(second, which)
                                 : ONE_OF(third, which);
    GLOBAL float *parameter = FLOATS(memory, view) + (column < size ? row * size + column : row);
    GLOBAL float *entry = FLOATS(table, TABLE) + layer * STRIDE(TABLE, 1) +
                          side * STRIDE(TABLE, 2) + row * STRIDE(TABLE, 3) + column;
    if (VARIANT == TABLE_FILL) {
        *entry = HAS(view) ? *parameter : 0;
    } else if (HAS(view)) {
        float sum = 0;
#pragma unroll 16
        for (Count part = 0; part < SIZE(0); part++)
            sum += entry[part * STRIDE(TABLE, 0)];
        *parameter = sum;
    }
}
