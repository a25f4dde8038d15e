/* out = a times b, plus addend. A group computes one TILE by TILE square, passing SLICE of the
 * MATMUL_DEPTH at a time through local memory, and each item keeps PATCH by PATCH of it. */

enum { SLICE = 16, PATCH = 4, ITEMS_ACROSS = TILE / PATCH };

/* Sums start afresh this often, so that long ones keep their precision. */
enum { SPAN = 16 * SLICE };

#if ARITHMETIC == WK_INT64
#define multiply_add(a, b, c) ((value)((uint64_t)(a) * (uint64_t)(b) + (uint64_t)(c)))
#else
#define multiply_add fma
#endif

/* The part of `a` or `b` that a group reads. `across` runs over the tile's rows or columns. */
typedef struct Panel {
    int dtype;
    Count start, across, across_stride, depth, depth_stride;
} Panel;

/* Element `number` of the slice that begins at `first`, counted so that neighbouring items read
 * neighbouring memory. Says where in the slice it belongs. */
FUNCTION value fetch(Memory memory, Panel panel, Count first, int number, int *k, int *i)
{
    bool is_depth_adjacent = panel.depth_stride < panel.across_stride;
    *k = is_depth_adjacent ? number % SLICE : number / TILE;
    *i = is_depth_adjacent ? number / SLICE : number % TILE;
    if (*i >= panel.across || first + *k >= panel.depth)
        return K(0);
    return load(memory, panel.dtype,
                panel.start + *i * panel.across_stride + (first + *k) * panel.depth_stride);
}

enum { OUT, A, B, ADDEND };

KERNEL run(Memory out, Memory a, Memory b, Memory addend, LAST_PARAMETERS)
{
    LOCAL value a_slice[SLICE][TILE + 1], b_slice[SLICE][TILE + 1]; /* + 1 spreads the banks */
    int dim = OUTER_DIMS, item = item_in_group();
    Count m = SIZE(dim), n = SIZE(dim + 1), depth = (Count)SETTING(MATMUL_DEPTH);
    Count group = (Count)group_number(), left = peel(&group, (n + TILE - 1) / TILE) * TILE;
    Count top = peel(&group, (m + TILE - 1) / TILE) * TILE;
    Place start = START_OF_ROW(group);
    Panel a_panel = {DTYPE(A), start.in[A] + top * STRIDE(A, dim), m - top, STRIDE(A, dim), depth,
                     STRIDE(A, dim + 1)};
    Panel b_panel = {DTYPE(B), start.in[B] + left * STRIDE(B, dim + 1), n - left,
                     STRIDE(B, dim + 1), depth, STRIDE(B, dim)};
    int row = item / ITEMS_ACROSS, column = item % ITEMS_ACROSS;

    value totals[PATCH * PATCH], recent[PATCH * PATCH];
    for (int at = 0; at < PATCH * PATCH; at++)
        totals[at] = recent[at] = K(0);
    for (int64_t first = 0; first < depth; first += SLICE) {
        for (int turn = 0; turn < SLICE * TILE / GROUP_SIZE; turn++) {
            int k, i;
            value element = fetch(a, a_panel, first, turn * GROUP_SIZE + item, &k, &i);
            a_slice[k][i] = element;
            element = fetch(b, b_panel, first, turn * GROUP_SIZE + item, &k, &i);
            b_slice[k][i] = element;
        }
        synchronize_group();
        for (int k = 0; k < SLICE && row < a_panel.across && column < b_panel.across; k++) {
            for (int at = 0; at < PATCH * PATCH; at++)
                recent[at] = multiply_add(a_slice[k][row + at / PATCH * ITEMS_ACROSS],
                                          b_slice[k][column + at % PATCH * ITEMS_ACROSS], recent[at]);
        }
        for (int at = 0; at < PATCH * PATCH && (first + SLICE) % SPAN == 0; at++) {
            totals[at] += recent[at];
            recent[at] = K(0);
        }
        synchronize_group();
    }

    for (int at = 0; at < PATCH * PATCH; at++) {
        Count i = top + row + at / PATCH * ITEMS_ACROSS;
        Count j = left + column + at % PATCH * ITEMS_ACROSS;
        if (i >= m || j >= n)
            continue;
        value extra = load(addend, DTYPE(ADDEND),
                           start.in[ADDEND] + i * STRIDE(ADDEND, dim) + j * STRIDE(ADDEND, dim + 1));
        store(out, DTYPE(OUT), start.in[OUT] + i * STRIDE(OUT, dim) + j * STRIDE(OUT, dim + 1),
              totals[at] + recent[at] + extra);
    }
}
