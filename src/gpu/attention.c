/* KERNEL_ATTENTION as one pass, which is on tensor cores where they multiply TF32. */
#include "gpu/fused.h"
#include "tensor/fused_rows.h"

enum { TF32_CAPABILITY = 80, MOST_FEATURES_IN_REGISTERS = 128, MOST_WARPS = GROUP_SIZE / 32 };
enum { FEATURES = 4, VALUE_FEATURES }; /* in the pass's shape */

/* How many groups it takes for each to own so many queries or, backward, keys. */
static int64_t count_groups(const Launch *launch, int64_t rows)
{
    const int64_t *query = launch->operands[ATTENTION_QUERY].shape;
    int64_t blocks = ceil_div(query[2], rows);
    if (launch->variant == ROWS_BACKWARD)
        blocks += ceil_div(launch->operands[ATTENTION_VALUE].shape[2], rows);
    return query[0] * query[1] * blocks;
}

/* Whether the features of every row can be moved four at a time. */
static bool is_aligned(const Launch *launch)
{
    int64_t bits = 0;
    for (int i = 0; i < launch->operand_count; i++) {
        const Operand *at = &launch->operands[i];
        if (i != ATTENTION_SCORE_MASK && i != ATTENTION_STATISTICS)
            bits |= at->offset | at->strides[0] | at->strides[1] | at->strides[2] | at->shape[3];
    }
    return bits % 4 == 0;
}

void gpu_attention(const Launch *launch)
{
    const int64_t *query = launch->operands[ATTENTION_QUERY].shape;
    const int64_t *value = launch->operands[ATTENTION_VALUE].shape;
    const DeviceFacts *facts = &operand_gpu(&launch->operands[0])->facts;
    FusedPass pass;
    fused_pass_init(&pass, SOURCE_ATTENTION, ATTENTION_VALUE_GRAD + 1, launch,
                    INTS(query[0], query[1], query[2], value[2], query[3], value[3]));
    if (facts->capability < TF32_CAPABILITY ||
        max_int(query[3], value[3]) > MOST_FEATURES_IN_REGISTERS) {
        fused_pass_run(&pass, count_groups(launch, ATTENTION_BLOCK));
        return;
    }
    int64_t warps = MOST_WARPS;
    if (count_groups(launch, warps / 2 * ATTENTION_WARP_ROWS) <= facts->multiprocessors)
        warps /= 2;
    pass.source = SOURCE_TENSOR_ATTENTION;
    pass.arguments.settings[ATTENTION_IS_ALIGNED] = is_aligned(launch);
    pass.arguments.settings[ATTENTION_WARPS] = warps;
    fused_pass_tailor(&pass, 1 << FEATURES | 1 << VALUE_FEATURES, ~(1U << ATTENTION_WARPS));
    fused_pass_run(&pass, count_groups(launch, warps * ATTENTION_WARP_ROWS));
}
