/* Between an image and its columns, with one item for each element that is written. The shape is
 * that of the columns, and WINDOW_IMAGE has the image's height and width. */

enum { COLUMNS, IMAGE, OUTSIDE };
enum { PIXEL_DIM = 2, TAP_DIM = 2, OUTPUT_DIM = 4 };

/* How far from `output * stride` the pixel of a tap lies. */
FUNCTION int64_t reach(const Arguments *arguments, int axis, int64_t tap)
{
    return tap * arguments->settings[WINDOW_DILATION + axis] -
           arguments->settings[WINDOW_PADDING + axis];
}

/* The distance in the columns to the element that stands for `pixel` at `tap`, or -1 if none. */
FUNCTION int64_t find_column(const Arguments *arguments, int axis, int64_t pixel, int64_t tap)
{
    const int64_t *strides = arguments->views[COLUMNS].strides;
    int64_t distance = pixel - reach(arguments, axis, tap);
    int64_t stride = arguments->settings[WINDOW_STRIDE + axis];
    int64_t output = stride == 1 ? distance : distance / stride;
    if (distance < 0 || output * stride != distance || output >= arguments->shape[OUTPUT_DIM + axis])
        return -1;
    return tap * strides[TAP_DIM + axis] + output * strides[OUTPUT_DIM + axis];
}

KERNEL run(Memory columns, Memory image, Memory outside, LAST_PARAMETERS)
{
    Count index = item_number(), output[2], tap[2];
    int64_t pixel[2];
    bool unfolds = VARIANT == WINDOW_UNFOLD, is_inside = true;
    for (int axis = 1; axis >= 0; axis--)
        output[axis] = unfolds ? peel(&index, SIZE(OUTPUT_DIM + axis)) : 0;
    for (int axis = 1; axis >= 0; axis--) {
        tap[axis] = unfolds ? peel(&index, SIZE(TAP_DIM + axis)) : 0;
        pixel[axis] = unfolds ? output[axis] * SETTING(WINDOW_STRIDE + axis) +
                                    reach(&arguments, axis, tap[axis])
                              : peel(&index, SETTING(WINDOW_IMAGE + axis));
    }
    if (index >= ROWS)
        return;
    Place at = START_OF_ROW(index);
    for (int axis = 0; axis < 2; axis++) {
        is_inside = is_inside && pixel[axis] >= 0 && pixel[axis] < SETTING(WINDOW_IMAGE + axis);
        at.in[IMAGE] += (is_inside ? (Count)pixel[axis] : 0) * STRIDE(IMAGE, PIXEL_DIM + axis);
        at.in[COLUMNS] += tap[axis] * STRIDE(COLUMNS, TAP_DIM + axis) +
                          output[axis] * STRIDE(COLUMNS, OUTPUT_DIM + axis);
    }
    if (unfolds) {
        store(columns, DTYPE(COLUMNS), at.in[COLUMNS],
              is_inside ? load(image, DTYPE(IMAGE), at.in[IMAGE])
                        : OPERAND(outside, OUTSIDE, at.in[OUTSIDE]));
        return;
    }
    value total = K(0);
    for (int64_t y = 0; y < SIZE(TAP_DIM); y++) {
        int64_t down = find_column(&arguments, 0, pixel[0], y);
        for (int64_t x = 0; down >= 0 && x < SIZE(TAP_DIM + 1); x++) {
            int64_t across = find_column(&arguments, 1, pixel[1], x);
            if (across >= 0)
                total += load(columns, DTYPE(COLUMNS), at.in[COLUMNS] + down + across);
        }
    }
    store(image, DTYPE(IMAGE), at.in[IMAGE], total);
}
