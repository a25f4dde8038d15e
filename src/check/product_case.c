/* The case of the product that is fused with a formula. */
#include "check/fused_cases.h"
#include "tensor/launch.h"
#include "tensor/transfer.h"

static Tensor *matrix_of(Trial *trial, int64_t rows, int64_t columns, DType dtype)
{
    return trial_input(trial, INTS(1, rows, columns), dtype, (Range){dtype == WK_BOOL ? 0 : -1, 2});
}

static Tensor *dense_output(Trial *trial, Ints shape)
{
    return trial_watch(trial, tensor_full(shape, trial->dtype, trial->device, integer(0)));
}

void matmul_map_case(Trial *trial)
{
    static const Formula formulas[MATMUL_MAP_VARIANTS] = {
        FORMULA_RELU, FORMULA_GELU, FORMULA_TANH_GRAD, FORMULA_ADD, FORMULA_ADDCMUL};
    Formula formula = formulas[trial->variant];
    int64_t m = trial_pick(trial, 33, 70), n = trial_pick(trial, 33, 70);
    int64_t k = trial->roundings = trial_pick(trial, 5, 40);
    Ints shape = INTS(1, m, n);
    trial->name = "a matrix product and a formula";
    Tensor *product = dense_output(trial, shape);
    Tensor *bias = formula == FORMULA_TANH_GRAD ? NULL : matrix_of(trial, 1, n, trial->dtype);
    Launch launch;
    launch_init(&launch, KERNEL_MATMUL_MAP, (int)formula, trial->dtype);
    launch_write(&launch, product);
    launch_read(&launch, matrix_of(trial, m, k, trial->dtype));
    launch_read(&launch, matrix_of(trial, k, n, trial->dtype));
    operand_broadcast(launch_read(&launch, bias), shape, 0);
    launch_write(&launch, formula == FORMULA_GELU ? dense_output(trial, shape) : product);
    if (formula == FORMULA_ADDCMUL)
        operand_broadcast(launch_read(&launch, integer(0)), shape, 0);
    launch_read(&launch, NULL);
    if (formula == FORMULA_TANH_GRAD || formula == FORMULA_ADD)
        launch_read(&launch, matrix_of(trial, m, n, trial->dtype));
    if (formula == FORMULA_ADDCMUL) {
        launch_read(&launch, matrix_of(trial, m, n, WK_BOOL));
        operand_broadcast(launch_read(&launch, real(1.25)), shape, 0);
    }
    trial_submit(trial, &launch);
}
