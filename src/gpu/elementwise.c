/* The primitives that take one pass, with an item for each element that they write. */
#include "gpu/primitives.h"

static void start_map(Pass *pass, int formula, DType arithmetic, const Operand *out)
{
    pass_init(pass, SOURCE_MAP, formula, arithmetic, operand_shape(out), out->ndim);
    pass_add(pass, out);
}

static void finish_map(Pass *pass)
{
    while (pass->view_count <= MAX_FORMULA_INPUTS)
        pass_add(pass, NULL);
    int64_t elements = pass->arguments.rows;
    pass_run(pass, ceil_div(elements, is_worth_specializing(pass, elements) ? SPECIAL_BATCH : 1),
             elements);
}

void gpu_map(const Launch *launch)
{
    Pass pass;
    start_map(&pass, launch->variant, launch->arithmetic, &launch->operands[0]);
    for (int i = 1; i < launch->operand_count; i++)
        pass_add(&pass, &launch->operands[i]);
    pass.can_fault = launch->arithmetic == WK_INT64;
    finish_map(&pass);
}

/* Passing through the arithmetic type of the promoted dtype rounds nothing twice. */
void copy_operand(const Operand *out, const Operand *in)
{
    bool is_buffer = operand_is_buffer(in), is_move = is_buffer && in->dtype == out->dtype;
    Operand to = is_move ? operand_as_bits(out) : *out, from = is_move ? operand_as_bits(in) : *in;
    DType common = is_buffer ? dtype_promote(to.dtype, from.dtype) : from.dtype;
    Pass pass;
    start_map(&pass, FORMULA_IDENTITY, dtype_for_arithmetic(common), &to);
    pass_add(&pass, &from);
    finish_map(&pass);
}

void gpu_copy(const Launch *launch)
{
    copy_operand(&launch->operands[0], &launch->operands[1]);
}

void gpu_window(const Launch *launch)
{
    bool unfolds = launch->variant == WINDOW_UNFOLD;
    const Operand *columns = &launch->operands[!unfolds], *image = &launch->operands[unfolds];
    Pass pass;
    pass_init(&pass, SOURCE_WINDOW, launch->variant, launch->arithmetic, operand_shape(columns), 2);
    memcpy(pass.arguments.settings, launch->ints, WINDOW_IMAGE * sizeof(int64_t));
    memcpy(pass.arguments.settings + WINDOW_IMAGE, image->shape + 2, 2 * sizeof(int64_t));
    pass_add(&pass, columns);
    pass_add(&pass, image);
    pass_add(&pass, unfolds ? &launch->operands[2] : NULL);
    pass_run(&pass, ints_product(operand_shape(&launch->operands[0])),
             ints_product(operand_shape(columns)));
}

void gpu_random(const Launch *launch)
{
    const Operand *operands = launch->operands;
    Pass pass;
    pass_init(&pass, SOURCE_RANDOM, launch->variant, launch->arithmetic,
              operand_shape(&operands[0]), 1);
    for (int i = 0; i < launch->operand_count; i++) {
        pass_add(&pass, &operands[i]);
        pass.arguments.views[i].strides[0] = i == 0; /* the others are one value each */
    }
    pass_run(&pass, pass.arguments.rows, pass.arguments.rows);
}
