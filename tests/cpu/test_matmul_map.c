/* The product that is fused with a formula, against the two launches that it stands for. */
#include "base/pool.h"
#include "support/kernels.h"
#include "tensor/launch.h"
#include "tensor/transfer.h"

typedef struct Fusion {
    Formula formula;
    Tensor *a, *b, *addend;
    Tensors inputs; /* NULL for the product */
} Fusion;

static Tensor *matrices(int64_t rows, int64_t columns)
{
    return random_strided(INTS(1, rows, columns), WK_FLOAT32, -1, 1);
}

static void run_fused(const Fusion *fusion, Tensor *product, Tensor *out, int threads)
{
    Launch launch;
    launch_init(&launch, KERNEL_MATMUL_MAP, (int)fusion->formula, WK_FLOAT32);
    launch_write(&launch, product);
    launch_read(&launch, fusion->a);
    launch_read(&launch, fusion->b);
    operand_broadcast(launch_read(&launch, fusion->addend), shape_of(out), 0);
    launch_write(&launch, out);
    for (int64_t i = 0; i < fusion->inputs.count; i++)
        operand_broadcast(launch_read(&launch, fusion->inputs.at[i]), shape_of(out), 0);
    int usual = pool_thread_count();
    pool_set_thread_count(threads);
    launch_submit(&launch);
    pool_set_thread_count(usual);
}

static void check_fusion(Fusion fusion)
{
    Ints shape = INTS(1, fusion.a->shape[1], fusion.b->shape[2]);
    FOR_EACH_ISA {
        Tensor *product = tensor_new_as(fusion.a, shape), *out = tensor_new_as(fusion.a, shape);
        Tensor *inputs[MAX_FORMULA_INPUTS];
        for (int64_t i = 0; i < fusion.inputs.count; i++)
            inputs[i] = fusion.inputs.at[i] ? fusion.inputs.at[i] : product;
        run_matmul(product, fusion.a, fusion.b, fusion.addend);
        run_map(fusion.formula, WK_FLOAT32, out, (Tensors){inputs, fusion.inputs.count});

        Tensor *found[3];
        for (int i = 0; i < COUNT_OF(found); i++)
            found[i] = tensor_full(shape, WK_FLOAT32, &cpu_device, integer(7));
        run_fused(&fusion, found[0], found[1], 3);
        run_fused(&fusion, found[2], found[2], 1);
        assert_same_bits(found[0], product);
        assert_same_bits(found[1], out);
        assert_same_bits(found[2], out);
    }
}

INTERNAL_TEST(a_fused_product_has_the_bits_of_its_two_launches)
{
    static const int64_t sizes[][3] = {{51, 5, 2},   {1, 1, 1},    {3, 1100, 5},
                                       {77, 83, 90}, {200, 3, 70}, {2, 3, 5000}};
    for (int i = 0; i < COUNT_OF(sizes); i++) {
        int64_t m = sizes[i][0], n = sizes[i][1], k = sizes[i][2];
        Tensor *a = matrices(m, k), *b = matrices(k, n), *bias = matrices(1, n);
        Tensor *mask = random_strided(INTS(1, m, n), WK_BOOL, 0, 2);
        check_fusion((Fusion){FORMULA_GELU, a, b, bias, TENSORS(NULL)});
        check_fusion((Fusion){FORMULA_RELU_GRAD, a, b, NULL, TENSORS(NULL, matrices(m, n))});
        check_fusion((Fusion){FORMULA_SUB, a, b, bias, TENSORS(matrices(m, 1), NULL)});
        check_fusion(
            (Fusion){FORMULA_ADDCMUL, a, b, NULL, TENSORS(integer(0), NULL, mask, real(1.5))});
    }
}
