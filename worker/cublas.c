/* Matrix products by cuBLASLt. It is column-major, and so is asked for the transpose of the
 * product: that of `b` times that of `a`. */
#include <stdio.h>

#include <wick/tensor.h>

#include "nvidia.h"

/* The library's numbers and functions. */
enum { REAL_32 = 0, REAL_64 = 1, REAL_16 = 2, REAL_BRAIN_16 = 14 };
enum { COMPUTE_32 = 68, COMPUTE_64 = 70, COMPUTE_TF32 = 77 };
enum { OPERATION_TRANSPOSES_FIRST = 3 }; /* the second follows */
enum { LAYOUT_BATCH = 5, LAYOUT_BATCH_STRIDE = 6 };
enum { PREFER_WORKSPACE = 1, PREFER_REDUCTIONS = 3, PREFER_ALIGNMENT_OF_FIRST = 5 }; /* and so on */
enum { REDUCTION_IN_COMPUTE_TYPE = 2, FULL_ALIGNMENT = 256 };

typedef struct Heuristic {
    uint64_t algorithm[8];
    size_t workspace_bytes;
    int status;
    float waves;
    int reserved[4];
} Heuristic;

/* clang-format off */
#define FUNCTIONS(X) \
    X(size_t, cublasLtGetVersion, (void)) \
    X(int, cublasLtCreate, (void **)) \
    X(int, cublasLtMatmulDescCreate, (void **, int, int)) \
    X(int, cublasLtMatmulDescSetAttribute, (void *, int, const void *, size_t)) \
    X(int, cublasLtMatmulDescDestroy, (void *)) \
    X(int, cublasLtMatrixLayoutCreate, (void **, int, uint64_t, uint64_t, int64_t)) \
    X(int, cublasLtMatrixLayoutSetAttribute, (void *, int, const void *, size_t)) \
    X(int, cublasLtMatrixLayoutDestroy, (void *)) \
    X(int, cublasLtMatmulPreferenceCreate, (void **)) \
    X(int, cublasLtMatmulPreferenceSetAttribute, (void *, int, const void *, size_t)) \
    X(int, cublasLtMatmulAlgoGetHeuristic, \
      (void *, void *, void *, void *, void *, void *, void *, int, Heuristic *, int *)) \
    X(int, cublasLtMatmul, (void *, void *, const void *, MATRIX, MATRIX, const void *, MATRIX, \
                            MATRIX, const void *, void *, size_t, void *))
/* clang-format on */
#define MATRIX void *, void * /* its address and its layout */
FUNCTIONS(DECLARE_IMPORT)

static void *handle, *preference;

static bool succeeded(int status, const char *function)
{
    return status == 0 || complain("%s failed with cuBLAS status %d", function, status);
}

#define CALL(function, ...) succeeded(function(__VA_ARGS__), #function)
#define SET(kind, object, attribute, Type, value) \
    CALL(cublasLt##kind##SetAttribute, object, attribute, &(Type){value}, sizeof(Type))

/* Partial sums of 16-bit products stay in float32, as in wick's own kernel. */
void cublas_start(int major, DeviceFacts *facts)
{
    static const Import imports[] = {FUNCTIONS(LIST_IMPORT)};
    void *library = nvidia_open("cublasLt", major);
    if (library && import_functions(library, imports, COUNT_OF(imports)) &&
        CALL(cublasLtCreate, &handle) && CALL(cublasLtMatmulPreferenceCreate, &preference) &&
        SET(MatmulPreference, preference, PREFER_WORKSPACE, uint64_t, CUBLAS_WORKSPACE_BYTES) &&
        SET(MatmulPreference, preference, PREFER_REDUCTIONS, uint32_t, REDUCTION_IN_COMPUTE_TYPE))
        snprintf(facts->library, sizeof facts->library, "cuBLASLt %u",
                 (unsigned)cublasLtGetVersion());
}

/* The library's matrices: the two factors, the addend, and the result. */
enum { FIRST, SECOND, ADDEND, RESULT, ROLE_COUNT };

typedef struct Plan {
    void *operation;
    void *addresses[ROLE_COUNT], *layouts[ROLE_COUNT];
} Plan;

static bool plan_matrix(Plan *plan, int role, const Product *product, void *const *buffers)
{
    static const int types[] = {[WK_FLOAT16] = REAL_16,
                                [WK_BFLOAT16] = REAL_BRAIN_16,
                                [WK_FLOAT32] = REAL_32,
                                [WK_FLOAT64] = REAL_64};
    int which = role == FIRST ? 2 : role == SECOND ? 1 : 0;
    const struct Matrix *matrix = &product->matrices[which];
    bool transposes = matrix->is_column_major;
    plan->addresses[role] = (char *)buffers[which] + matrix->offset * product->element_size;
    int64_t steps = matrix->offset | (product->batch > 1 ? matrix->batch_stride : 0);
    uint32_t alignment = 1U << __builtin_ctzll(steps * product->element_size | FULL_ALIGNMENT);
    void **layout = &plan->layouts[role];
    return CALL(cublasLtMatrixLayoutCreate, layout, types[product->dtype],
                transposes ? matrix->rows : matrix->columns,
                transposes ? matrix->columns : matrix->rows, matrix->leading_stride) &&
           SET(MatrixLayout, *layout, LAYOUT_BATCH, int32_t, (int32_t)product->batch) &&
           SET(MatrixLayout, *layout, LAYOUT_BATCH_STRIDE, int64_t, matrix->batch_stride) &&
           SET(MatmulPreference, preference, PREFER_ALIGNMENT_OF_FIRST + role, uint32_t,
               alignment) &&
           (role >= ADDEND || SET(MatmulDesc, plan->operation, OPERATION_TRANSPOSES_FIRST + role,
                                  int32_t, transposes));
}

static bool run_plan(const Plan *plan, const Product *product, void *workspace, void *stream)
{
    const float singles[] = {1, product->accumulates};
    const double doubles[] = {1, product->accumulates};
    bool is_double = product->dtype == WK_FLOAT64;
    void *const *at = plan->addresses, *const *layouts = plan->layouts;
    Heuristic best;
    int found = 0;
    return CALL(cublasLtMatmulAlgoGetHeuristic, handle, plan->operation, layouts[FIRST],
                layouts[SECOND], layouts[ADDEND], layouts[RESULT], preference, 1, &best, &found) &&
           (found > 0 || complain("cuBLASLt has no algorithm for this product")) &&
           CALL(cublasLtMatmul, handle, plan->operation,
                is_double ? (const void *)&doubles[0] : &singles[0], at[FIRST], layouts[FIRST],
                at[SECOND], layouts[SECOND], is_double ? (const void *)&doubles[1] : &singles[1],
                at[ADDEND], layouts[ADDEND], at[RESULT], layouts[RESULT], best.algorithm, workspace,
                CUBLAS_WORKSPACE_BYTES, stream);
}

bool cublas_multiply(const Product *product, void *const *buffers, void *workspace, void *stream)
{
    bool is_double = product->dtype == WK_FLOAT64;
    bool is_tf32 = product->dtype == WK_FLOAT32 && product->allows_tf32;
    int compute = is_double ? COMPUTE_64 : is_tf32 ? COMPUTE_TF32 : COMPUTE_32;
    Plan plan = {0};
    if (!CALL(cublasLtMatmulDescCreate, &plan.operation, compute, is_double ? REAL_64 : REAL_32))
        return false;
    bool is_sound = true;
    for (int role = 0; role < ROLE_COUNT && is_sound; role++)
        is_sound = plan_matrix(&plan, role, product, buffers);
    is_sound = is_sound && run_plan(&plan, product, workspace, stream);
    for (int role = 0; role < ROLE_COUNT && plan.layouts[role]; role++)
        cublasLtMatrixLayoutDestroy(plan.layouts[role]);
    cublasLtMatmulDescDestroy(plan.operation);
    return is_sound;
}
