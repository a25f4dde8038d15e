/* Matrix products by cuBLASLt. It is column-major, and so is asked for the transpose of the
 * product: that of `b` times that of `a`. */
#include <stdio.h>

#include <wick/tensor.h>

#include "nvidia.h"

/* The library's numbers and functions. */
enum { REAL_32 = 0, REAL_64 = 1, REAL_16 = 2, REAL_BRAIN_16 = 14 };
enum { COMPUTE_32 = 68, COMPUTE_64 = 70, COMPUTE_TF32 = 77 };
enum { OPERATION_TRANSPOSES_FIRST = 3 }; /* the second follows */
enum { OPERATION_EPILOGUE = 7, OPERATION_BIAS = 8, EPILOGUE_BIAS = 4 };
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

/* Making a plan takes longer than a small product does, so the latest ones are kept. */
enum { PLAN_SLOTS = 512 };

typedef struct Plan {
    Product form; /* in which each offset has become the alignment that it allows, in bytes */
    void *operation, *layouts[ROLE_COUNT];
    Heuristic best;
} Plan;

static const int matrix_in_role[ROLE_COUNT] = {[FIRST] = 2, [SECOND] = 1};

static bool plan_matrix(Plan *plan, int role)
{
    static const int types[] = {[WK_FLOAT16] = REAL_16,
                                [WK_BFLOAT16] = REAL_BRAIN_16,
                                [WK_FLOAT32] = REAL_32,
                                [WK_FLOAT64] = REAL_64};
    const struct Matrix *matrix = &plan->form.matrices[matrix_in_role[role]];
    bool transposes = matrix->is_column_major;
    void **layout = &plan->layouts[role];
    return CALL(cublasLtMatrixLayoutCreate, layout, types[plan->form.dtype],
                transposes ? matrix->rows : matrix->columns,
                transposes ? matrix->columns : matrix->rows, matrix->leading_stride) &&
           SET(MatrixLayout, *layout, LAYOUT_BATCH, int32_t, (int32_t)plan->form.batch) &&
           SET(MatrixLayout, *layout, LAYOUT_BATCH_STRIDE, int64_t, matrix->batch_stride) &&
           SET(MatmulPreference, preference, PREFER_ALIGNMENT_OF_FIRST + role, uint32_t,
               (uint32_t)matrix->offset) &&
           (role >= ADDEND || SET(MatmulDesc, plan->operation, OPERATION_TRANSPOSES_FIRST + role,
                                  int32_t, transposes));
}

/* The choice of algorithm depends on how the address of `row` is aligned. A failure ends the
 * worker, so no plan is ever met half made. */
static bool remake_plan(Plan *plan, const Product *form, void *row)
{
    if (plan->operation) {
        for (int role = 0; role < ROLE_COUNT; role++)
            cublasLtMatrixLayoutDestroy(plan->layouts[role]);
        cublasLtMatmulDescDestroy(plan->operation);
    }
    *plan = (Plan){*form};
    bool is_double = form->dtype == WK_FLOAT64;
    bool is_tf32 = form->dtype == WK_FLOAT32 && form->allows_tf32;
    int compute = is_double ? COMPUTE_64 : is_tf32 ? COMPUTE_TF32 : COMPUTE_32, found = 0;
    bool is_sound =
        CALL(cublasLtMatmulDescCreate, &plan->operation, compute, is_double ? REAL_64 : REAL_32);
    for (int role = 0; role < ROLE_COUNT && is_sound; role++)
        is_sound = plan_matrix(plan, role);
    void *const *layouts = plan->layouts;
    return is_sound &&
           (!form->adds_row ||
            (SET(MatmulDesc, plan->operation, OPERATION_EPILOGUE, uint32_t, EPILOGUE_BIAS) &&
             SET(MatmulDesc, plan->operation, OPERATION_BIAS, void *, row))) &&
           CALL(cublasLtMatmulAlgoGetHeuristic, handle, plan->operation, layouts[FIRST],
                layouts[SECOND], layouts[ADDEND], layouts[RESULT], preference, 1, &plan->best,
                &found) &&
           ((found > 0 && plan->best.status == 0) ||
            complain("cuBLASLt has no algorithm for this product"));
}

static int64_t alignment_of(int64_t elements, const Product *product)
{
    return 1 << __builtin_ctzll(elements * product->element_size | FULL_ALIGNMENT);
}

static const Plan *find_plan(const Product *product, void *row)
{
    static Plan plans[PLAN_SLOTS];
    Product form = *product;
    form.row_offset = alignment_of(form.row_offset, product);
    for (int i = 0; i < COUNT_OF(form.matrices); i++) {
        struct Matrix *matrix = &form.matrices[i];
        int64_t steps = matrix->offset | (form.batch > 1 ? matrix->batch_stride : 0);
        matrix->offset = alignment_of(steps, product);
    }
    Plan *plan = &plans[hash_bytes(0, &form, sizeof form) % PLAN_SLOTS];
    bool is_kept = memcmp(&plan->form, &form, sizeof form) == 0;
    return is_kept || remake_plan(plan, &form, row) ? plan : NULL;
}

bool cublas_multiply(const Product *product, void *const *buffers, void *workspace, void *stream)
{
    void *row =
        product->adds_row ? (char *)buffers[3] + product->row_offset * product->element_size : NULL;
    const Plan *plan = find_plan(product, row);
    if (!plan)
        return false;
    void *at[ROLE_COUNT], *const *layouts = plan->layouts;
    for (int role = 0; role < ROLE_COUNT; role++) {
        int which = matrix_in_role[role];
        at[role] = (char *)buffers[which] + product->matrices[which].offset * product->element_size;
    }
    if (row && !SET(MatmulDesc, plan->operation, OPERATION_BIAS, void *, row))
        return false;
    static const float singles[] = {0, 1};
    static const double doubles[] = {0, 1};
    bool is_double = product->dtype == WK_FLOAT64;
    const void *one = is_double ? (const void *)&doubles[1] : &singles[1];
    const void *zero = is_double ? (const void *)&doubles[0] : &singles[0];
    return CALL(cublasLtMatmul, handle, plan->operation, one, at[FIRST], layouts[FIRST], at[SECOND],
                layouts[SECOND], product->accumulates ? one : zero, at[ADDEND], layouts[ADDEND],
                at[RESULT], layouts[RESULT], plan->best.algorithm, workspace,
                CUBLAS_WORKSPACE_BYTES, stream);
}
