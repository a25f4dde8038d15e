/* The primitives that work along rows. Long rows take several passes, through scratch memory, and
 * how they are cut depends only on the shapes, so results never vary from run to run. */
#include "gpu/primitives.h"

enum {
    BUSY_GROUPS = 1024, /* so many keep a large GPU occupied */
    COALESCED_ITEMS = 32,
    NARROW_ITEMS = 4,
    MOST_NARROW_ROWS = 1024,
    ELEMENTS_PER_LANE = REDUCE_BATCH,
    MOST_BATCHED_ELEMENTS = 8 * REDUCE_BATCH, /* of a lane, before a second pass is quicker */
    ELEMENTS_PER_SHARED_LANE = 16,            /* fewer are not worth a second pass */
    CHUNK = 16,
    MOST_SCAN_LEVELS = 16, /* CHUNK to this power exceeds any length */
    FIRST_WAYS = 32,
    LATER_WAYS = 4
};

static int64_t power_of_two_from(int64_t count, int64_t most)
{
    int64_t power = 1;
    while (power < count && power < most)
        power *= 2;
    return power;
}

/* Whether neighbours in a row lie closer together than neighbouring rows do. */
static bool is_row_compact(const Operand *operand, int outer_dims)
{
    return operand->strides[operand->ndim - 1] <= operand->strides[outer_dims - 1];
}

/* The first `outer_dims` of `like`, and then `length`. */
static Operand scratch_rows(const Operand *like, int outer_dims, int64_t length, DType dtype)
{
    Shape shape = shape_from(ints_slice(operand_shape(like), 0, outer_dims));
    shape_append(&shape, length);
    return scratch_beside(like, shape_ints(&shape), dtype);
}

/* Lays the pass's items out over `in`, and returns how many groups should share each row. */
static int64_t start_reduce(Pass *pass, const Launch *launch, int reduction, const Operand *in)
{
    int outer_dims = launch->operands[0].ndim;
    pass_init(pass, SOURCE_REDUCE, reduction, launch->arithmetic, operand_shape(in), outer_dims);
    int64_t rows = pass->arguments.rows, length = pass->arguments.length;
    bool are_adjacent = rows == 1 || is_row_compact(in, outer_dims);
    int64_t most_lanes = are_adjacent ? GROUP_SIZE : GROUP_SIZE / NARROW_ITEMS;
    bool is_one_pass = compiles_freely(operand_gpu(in)) && rows <= MOST_NARROW_ROWS &&
                       length <= most_lanes * MOST_BATCHED_ELEMENTS;
    int64_t least_rows =
        are_adjacent ? 1 : power_of_two_from(rows, is_one_pass ? NARROW_ITEMS : COALESCED_ITEMS);
    int64_t lanes = power_of_two_from(ceil_div(length, ELEMENTS_PER_LANE), GROUP_SIZE / least_rows);
    pass->arguments.settings[REDUCE_LANES] = lanes;
    pass->arguments.settings[REDUCE_LANES_ARE_ADJACENT] = are_adjacent;
    if (is_one_pass)
        return 1;
    return min_int(ceil_div(BUSY_GROUPS, ceil_div(rows, GROUP_SIZE / lanes)),
                   ceil_div(length, lanes * ELEMENTS_PER_SHARED_LANE));
}

/* `views` are the kernel's four. */
static void finish_reduce(Pass *pass, const Operand *const *views, int64_t parts)
{
    Arguments *arguments = &pass->arguments;
    arguments->settings[REDUCE_PARTS] = parts;
    for (int i = 0; i < 4; i++)
        pass_add(pass, views[i]);
    if (compiles_freely(operand_gpu(views[1])))
        pass->specializing = SPECIALIZE_ALL;
    int64_t items = round_up(arguments->rows * arguments->settings[REDUCE_LANES], GROUP_SIZE);
    pass_run(pass, items * parts, arguments->rows * arguments->length);
}

void gpu_reduce(const Launch *launch)
{
    const Operand *out = &launch->operands[0], *in = &launch->operands[1];
    bool is_position = launch->variant >= REDUCE_ARGMAX;
    Pass pass;
    int64_t parts = start_reduce(&pass, launch, launch->variant, in),
            length = pass.arguments.length;
    Operand totals, positions = {ACCESS_ABSENT};
    if (parts > 1) {
        totals = scratch_rows(out, out->ndim, parts, launch->arithmetic);
        if (is_position)
            positions = scratch_rows(out, out->ndim, parts, WK_INT64);
        finish_reduce(&pass, (const Operand *[]){&totals, in, &positions, NULL}, parts);
        if (failed())
            return;
        in = &totals;
        start_reduce(&pass, launch, launch->variant < REDUCE_PRODUCT ? REDUCE_SUM : launch->variant,
                     in);
        pass.reach = is_position ? length : 0;
    }
    pass.arguments.settings[REDUCE_DIVISOR] = launch->variant == REDUCE_MEAN ? length : 1;
    finish_reduce(
        &pass,
        (const Operand *[]){is_position ? NULL : out, in, is_position ? out : NULL, &positions}, 1);
}

/* `views` are the kernel's three. Each item takes `chunk` elements. */
static void scan_pass(const Launch *launch, const Operand *const *views, int64_t chunk,
                      bool writes_totals)
{
    Pass pass;
    pass_init(&pass, SOURCE_SCAN, launch->variant, launch->arithmetic, operand_shape(views[1]),
              views[1]->ndim - 1);
    pass.arguments.settings[SCAN_CHUNK] = chunk;
    pass.arguments.settings[SCAN_CHUNKS_ARE_ADJACENT] =
        is_row_compact(views[1], pass.arguments.outer_dims);
    pass.arguments.settings[SCAN_WRITES_TOTALS] = writes_totals;
    for (int i = 0; i < 3; i++)
        pass_add(&pass, views[i]);
    int64_t rows = pass.arguments.rows, length = pass.arguments.length;
    pass_run(&pass, rows * ceil_div(length, chunk), rows * length);
}

/* Each level holds the totals of the chunks of the one before. The last is scanned whole, and on
 * the way back each level starts its chunks from the scanned totals of the next. */
void gpu_scan(const Launch *launch)
{
    const Operand *out = &launch->operands[0];
    int dim = out->ndim - 1, top = 0;
    bool has_rows_enough =
        !is_row_compact(&launch->operands[1], dim) &&
        ints_product(ints_slice(operand_shape(out), 0, dim)) >= BUSY_GROUPS * COALESCED_ITEMS;
    Operand levels[MOST_SCAN_LEVELS];
    levels[0] = launch->operands[1];
    for (; !failed() && !has_rows_enough && levels[top].shape[dim] > CHUNK; top++) {
        int64_t chunks = ceil_div(levels[top].shape[dim], CHUNK);
        levels[top + 1] = scratch_rows(out, dim, chunks, launch->arithmetic);
        scan_pass(launch, (const Operand *[]){&levels[top + 1], &levels[top], NULL}, CHUNK, true);
    }
    for (int level = top; level >= 0 && !failed(); level--) {
        const Operand *views[] = {level > 0 ? &levels[level] : out, &levels[level],
                                  level < top ? &levels[level + 1] : NULL};
        scan_pass(launch, views, level < top ? CHUNK : levels[top].shape[dim], false);
    }
}

/* The passes go to and fro between the result and a spare, starting so as to end in the result. */
void sort_rows(SortOrder order, const Operand *values, const Operand *indices, const Operand *in)
{
    int dim = in->ndim - 1, passes = 1;
    for (int64_t run = FIRST_WAYS; run < in->shape[dim]; run *= LATER_WAYS)
        passes++;
    int64_t elements = ints_product(operand_shape(in));
    Operand sides[2][2] = {{*values, *indices}};
    for (int i = 0; i < 2 && passes > 1; i++)
        sides[1][i] = scratch_beside(in, operand_shape(in), sides[0][i].dtype);
    const Operand *from = in, *from_indices = NULL;
    for (int64_t run = 1, ways = FIRST_WAYS; passes-- > 0; run *= ways, ways = LATER_WAYS) {
        const Operand *to = sides[passes % 2];
        Pass pass;
        pass_init(&pass, SOURCE_SORT, (int)order, dtype_for_arithmetic(in->dtype),
                  operand_shape(in), dim);
        pass.arguments.settings[SORT_RUN] = run;
        pass.arguments.settings[SORT_SPAN] = min_int(run * ways, in->shape[dim]);
        pass_add(&pass, &to[0]);
        pass_add(&pass, &to[1]);
        pass_add(&pass, from);
        pass_add(&pass, from_indices);
        pass_run(&pass, elements, elements);
        from = &to[0];
        from_indices = &to[1];
    }
}

void gpu_sort(const Launch *launch)
{
    const Operand *operands = launch->operands;
    sort_rows((SortOrder)launch->variant, &operands[0], &operands[1], &operands[2]);
}
