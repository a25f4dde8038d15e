/* What each primitive is asked to do. Rows are sometimes long enough to take several passes. */
#include "check/cases.h"

#include "tensor/primitives.h"
#include "tensor/transfer.h"

static const struct {
    const char *name;
    int real_inputs, integer_inputs;
} formulas[FORMULA_COUNT] = {
#define REAL(name, inputs, ...) {"the formula " #name, inputs, 0},
#define INTEGER(name, inputs, ...) {"the formula " #name, 0, inputs},
#define ANY(name, inputs, ...) {"the formula " #name, inputs, inputs},
#include "tensor/formulas.def"
};

int formula_inputs(int formula, DType dtype)
{
    return dtype_is_float(dtype) ? formulas[formula].real_inputs : formulas[formula].integer_inputs;
}

/* Values that are not zero, and keep every formula well conditioned. */
static Range ordinary(const Trial *trial)
{
    return dtype_is_float(trial->dtype) ? (Range){0.25, 1.75, true} : (Range){1, 10, true};
}

static Tensor *input(Trial *trial, Ints shape)
{
    return trial_input(trial, shape, trial->dtype, ordinary(trial));
}

/* The same, except that a long product of them stays in range. */
static Tensor *factors(Trial *trial, Ints shape)
{
    Range range = dtype_is_float(trial->dtype) ? (Range){0.97, 1.03, true} : ordinary(trial);
    return trial_input(trial, shape, trial->dtype, range);
}

static Shape small_shape(Trial *trial)
{
    int64_t first = trial_pick(trial, 2, 3), second = trial_pick(trial, 4, 6);
    return (Shape){3, {first, second, trial_pick(trial, 7, 23)}};
}

/* A shape whose dimension `dim` may be long. */
static Shape row_shape(Trial *trial, int dim, int64_t longest)
{
    Shape shape = {3, {2, 1, 3}};
    shape.at[1] = trial_pick(trial, 1, 4);
    shape.at[dim] = trial_pick(trial, 0, 1) ? trial_pick(trial, longest / 2, longest)
                                            : trial_pick(trial, 1, 70);
    return shape;
}

static void copy_case(Trial *trial)
{
    trial->name = "copy";
    Shape shape = small_shape(trial);
    Tensor *out = trial_output(trial, shape_ints(&shape), trial->variant + WK_BOOL);
    run_copy(out, trial_input(trial, shape_ints(&shape), trial->dtype, (Range){-100, 100}));
}

/* The second input is broadcast, and the third is a number. A formula that subtracts nearly equal
 * terms magnifies the rounding of its functions, and that is no reason to refuse a device. */
static void map_case(Trial *trial)
{
    trial->name = formulas[trial->variant].name;
    trial->roundings = 1000;
    int count = formula_inputs(trial->variant, trial->dtype);
    if (count == 0)
        return;
    Shape shape = small_shape(trial);
    Tensor *inputs[MAX_FORMULA_INPUTS];
    /* Beyond erfinv's domain its step has poles, where right devices differ by any amount. */
    Range range =
        trial->variant == FORMULA_ERFINV_STEP ? (Range){0.25, 0.9, true} : ordinary(trial);
    inputs[0] = trial_input(trial, shape_ints(&shape), trial->dtype, range);
    inputs[1] = trial_input(trial, INTS(shape.at[1], 1), trial->dtype, range);
    inputs[2] = dtype_is_float(trial->dtype) ? real(0.75) : integer(3);
    inputs[3] = input(trial, INTS(shape.at[2]));
    Tensor *out = trial_output(trial, shape_ints(&shape), trial->dtype);
    run_map((Formula)trial->variant, trial->dtype, out, (Tensors){inputs, count});
}

static void reduce_case(Trial *trial)
{
    trial->name = "reduce";
    Reduction reduction = (Reduction)trial->variant;
    if (!dtype_is_float(trial->dtype) && reduction > REDUCE_SUM && reduction < REDUCE_PRODUCT)
        return;
    int dim = (int)trial_pick(trial, 0, 2);
    DimSet dims = (DimSet)trial_pick(trial, 0, 7) | 1U << dim;
    Shape shape = row_shape(trial, dim, 2500), kept = shape;
    for (int i = 0; i < kept.ndim; i++)
        kept.at[i] = dims_contain(dims, i) ? 1 : kept.at[i];
    Tensor *in = (reduction == REDUCE_PRODUCT ? factors : input)(trial, shape_ints(&shape));
    Tensor *out = trial_output(trial, shape_ints(&kept),
                               reduction >= REDUCE_ARGMAX ? WK_INT64 : trial->dtype);
    trial->roundings = reduction >= REDUCE_MAX ? 0 : in->numel / out->numel;
    run_reduce(reduction, out, in, dims);
}

static void scan_case(Trial *trial)
{
    trial->name = "scan";
    int dim = (int)trial_pick(trial, 0, 2);
    Shape shape = row_shape(trial, dim, 2100);
    trial->roundings = shape.at[dim];
    Tensor *in = (trial->variant ? factors : input)(trial, shape_ints(&shape));
    run_scan(trial->variant ? REDUCE_PRODUCT : REDUCE_SUM,
             trial_output(trial, shape_ints(&shape), trial->dtype), in, dim);
}

static void sort_case(Trial *trial)
{
    trial->name = "sort";
    int dim = (int)trial_pick(trial, 0, 2);
    Shape shape = row_shape(trial, dim, 600);
    Tensor *values = trial_output(trial, shape_ints(&shape), trial->dtype);
    Tensor *indices = trial_output(trial, shape_ints(&shape), WK_INT64);
    run_sort((SortOrder)trial->variant, values, indices, input(trial, shape_ints(&shape)), dim);
}

/* Makes `count` indices, some negative, that broadcast to `shape`, and returns the shape of what
 * they index: its leading dimensions broadcast too. */
static Shape make_indices(Trial *trial, const Shape *shape, Tensor **indices, int count)
{
    Shape indexed = *shape;
    for (int dim = 0; dim < shape->ndim; dim++)
        indexed.at[dim] = trial_pick(trial, 0, 1) ? shape->at[dim] : 1;
    for (int i = 0; i < count; i++) {
        Shape own = *shape;
        own.at[trial_pick(trial, 0, own.ndim - 1)] = 1;
        int64_t size = trial_pick(trial, 2, 7);
        indices[i] =
            trial_input(trial, shape_ints(&own), WK_INT64, (Range){(double)-size, (double)size});
        shape_append(&indexed, size);
    }
    return indexed;
}

enum { MOST_INDICES = 3 };

static void gather_case(Trial *trial)
{
    trial->name = "gather";
    Tensor *indices[MOST_INDICES];
    int count = trial->variant + 1;
    Shape shape = small_shape(trial), indexed = make_indices(trial, &shape, indices, count);
    Tensor *out = trial_output(trial, shape_ints(&shape), trial->dtype);
    run_gather(out, input(trial, shape_ints(&indexed)), (Tensors){indices, count},
               FAULT_WRAPPING_INDEX);
}

/* It is exact only if values are combined in order. */
static void scatter_case(Trial *trial)
{
    trial->name = "scatter";
    Tensor *indices[MOST_INDICES];
    int count = (int)trial_pick(trial, 1, 2);
    Shape shape = small_shape(trial), indexed = make_indices(trial, &shape, indices, count);
    Tensor *target = trial_watch(trial, factors(trial, shape_ints(&indexed)));
    run_scatter((Combine)trial->variant, target, factors(trial, shape_ints(&shape)),
                (Tensors){indices, count}, FAULT_WRAPPING_INDEX);
}

/* The variants have no addend, a row of them, and the result itself. */
static void matmul_case(Trial *trial)
{
    trial->name = "matmul";
    int64_t m = trial_pick(trial, 1, 70), n = trial_pick(trial, 1, 70),
            k = trial_pick(trial, 1, 40);
    trial->roundings = k;
    Tensor *out = trial_watch(trial, input(trial, INTS(2, m, n)));
    Tensor *a = input(trial, INTS(2, m, k)), *b = input(trial, INTS(k, n));
    Tensor *addends[] = {NULL, input(trial, INTS(n)), out};
    run_matmul(out, a, b, addends[trial->variant]);
}

/* One product with no batch. The variants are those above, and then the same with few, long sums.
 */
static void small_product_case(Trial *trial)
{
    trial->name = "a small matmul";
    bool is_deep = trial->variant >= 3;
    int64_t m = trial_pick(trial, 1, is_deep ? 5 : 30), n = trial_pick(trial, 1, is_deep ? 5 : 30);
    int64_t k = is_deep ? trial_pick(trial, 20, 700) : trial_pick(trial, 1, 19);
    trial->roundings = k;
    Tensor *out = trial_watch(trial, input(trial, INTS(m, n)));
    Tensor *a = input(trial, INTS(m, k)), *b = input(trial, INTS(k, n));
    Tensor *addends[] = {NULL, input(trial, INTS(n)), out};
    run_matmul(out, a, b, addends[trial->variant % 3]);
}

static Tensor *matrices(Trial *trial, int64_t batch, int64_t rows, int64_t columns, bool transposes)
{
    int64_t leading = (transposes ? rows : columns) + trial_pick(trial, 0, 3);
    int64_t strides[] = {leading * (transposes ? columns : rows), leading, 1};
    if (transposes) {
        strides[1] = 1;
        strides[2] = leading;
    }
    Tensor *memory = input(trial, INTS(batch * strides[0]));
    return tensor_view(memory, INTS(batch, rows, columns), strides, memory->offset);
}

/* The variant's bits transpose each factor, add a batch, and add a row to the result. */
void large_product_case(Trial *trial)
{
    trial->name = "a large matmul";
    int64_t m = trial_pick(trial, 129, 144), n = trial_pick(trial, 65, 80),
            k = trial_pick(trial, 257, 300);
    int64_t batch = trial->variant & 4 ? 3 : 1;
    trial->roundings = k;
    Tensor *out = trial_watch(trial, matrices(trial, batch, m, n, false));
    Tensor *a = matrices(trial, batch, m, k, trial->variant & 1);
    Tensor *b = matrices(trial, trial_pick(trial, 0, 1) ? batch : 1, k, n, trial->variant & 2);
    Tensor *row = input(trial, INTS(n));
    row = trial->variant & 1 ? tensor_duplicate(row) : row; /* which a library can add itself */
    run_matmul(out, a, b, trial->variant & 8 ? row : NULL);
}

static void window_case(Trial *trial)
{
    trial->name = "window";
    Window window;
    Shape image = {4, {2, 3}}, columns = {6, {2, 3}};
    for (int axis = 0; axis < 2; axis++) {
        window.stride[axis] = trial_pick(trial, 1, 3);
        window.padding[axis] = trial_pick(trial, 0, 2);
        window.dilation[axis] = trial_pick(trial, 1, 2);
        int64_t taps = trial_pick(trial, 1, 3), pixels = trial_pick(trial, 5, 9);
        int64_t slack = pixels + 2 * window.padding[axis] - (taps - 1) * window.dilation[axis] - 1;
        image.at[2 + axis] = pixels;
        columns.at[2 + axis] = taps;
        columns.at[4 + axis] = slack / window.stride[axis] + 1;
    }
    bool unfolds = trial->variant == WINDOW_UNFOLD;
    Tensor *in = input(trial, shape_ints(unfolds ? &image : &columns));
    Tensor *out = trial_output(trial, shape_ints(unfolds ? &columns : &image), trial->dtype);
    trial->roundings = unfolds ? 0 : columns.at[2] * columns.at[3];
    if (unfolds)
        run_unfold(out, in, &window, integer(7));
    else
        run_fold(out, in, &window);
}

/* The position is about to carry into its high word. */
static void random_case(Trial *trial)
{
    trial->name = "random";
    Distribution distribution = (Distribution)trial->variant;
    if (!dtype_is_float(trial->dtype) && distribution < DRAW_BERNOULLI)
        return;
    Generator generator = {.seed = trial->state, .position = UINT32_MAX - 20};
    Shape shape = small_shape(trial);
    trial->roundings = distribution == DRAW_NORMAL;
    run_random(distribution, trial_output(trial, shape_ints(&shape), trial->dtype), &generator,
               distribution == DRAW_INTEGER ? integer(-5) : real(0.375), integer(3));
}

void cases_run(Device *device, DType dtype, bool has_float64, uint64_t seed)
{
    const struct {
        Case *run;
        int variants;
    } cases[] = {{copy_case, has_float64 ? WK_FLOAT64 : WK_FLOAT32},
                 {map_case, FORMULA_COUNT},
                 {reduce_case, REDUCE_ARGMIN + 1},
                 {scan_case, 2},
                 {sort_case, SORT_DESCENDING + 1},
                 {gather_case, MOST_INDICES},
                 {scatter_case, COMBINE_MIN + 1},
                 {matmul_case, 3},
                 {window_case, WINDOW_FOLD + 1},
                 {random_case, DRAW_INTEGER + 1},
                 {small_product_case, dtype == WK_FLOAT32 ? 6 : 0}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        for (int variant = 0; variant < cases[i].variants && !failed(); variant++)
            trial_run(cases[i].run, device, dtype, variant, (seed << 32) + (i << 16) + variant);
    }
}
