/* KERNEL_OPTIMIZER, as one pass, or as two where several groups would race for the step count. */
#include <math.h>

#include "gpu/fused.h"
#include "tensor/fused.h"

enum { VIEWS = UPDATE_STATE + 4, MOST_FOR_ONE_GROUP = 8 * GROUP_SIZE };

static void run_stage(FusedPass *pass, int stage, int64_t groups)
{
    pass->arguments.settings[UPDATE_STAGE] = stage;
    fused_pass_run(pass, groups);
}

void gpu_optimizer(const Launch *launch)
{
    const Operand *parameter = &launch->operands[UPDATE_PARAMETER];
    bool counts_steps = launch->variant != UPDATE_SGD;
    FusedPass pass;
    fused_pass_init(&pass, SOURCE_OPTIMIZER, VIEWS, launch, operand_shape(parameter));
    /* Rounding `smoothing` first would lose most of the digits of these. */
    pass.arguments.reals[UPDATE_SQUARE_WEIGHT] = (float)(1 - launch->reals[UPDATE_SMOOTHING]);
    pass.arguments.reals[UPDATE_LOG_SMOOTHING] = (float)log(launch->reals[UPDATE_SMOOTHING]);
    if (counts_steps && parameter->shape[0] <= MOST_FOR_ONE_GROUP) {
        run_stage(&pass, STAGE_WHOLE, 1);
        return;
    }
    if (counts_steps)
        run_stage(&pass, STAGE_COUNT_STEP, 1);
    run_stage(&pass, STAGE_UPDATE, ceil_div(parameter->shape[0], GROUP_SIZE));
}
