/* Choosing, planning and sending the convolutions that the vendor's library does. */
#include "gpu/convolver.h"

#include "gpu/gpu.h"
#include "tensor/fused_image.h"

/* The library first rearranges its operands, which takes launches of its own, and pads channels. */
enum { FEWEST_MULTIPLICATIONS = 1 << 22, FEWEST_CHANNELS = 8 };

/* The workspace may be so large, and a few times as large as the operands besides. */
enum { FREE_WORKSPACE_BYTES = 32 << 20, WORKSPACE_PER_OPERAND = 2 };

enum { VECTOR_BYTES = 16, PLAN_SLOTS = 256, NO_PLAN = -1 };

bool gpu_allows_convolution_tf32;

static bool is_worth_it(const Slide *slide)
{
    int64_t multiplications = ints_product(INTS(slide->batch, slide->groups, slide->channels,
                                                slide->filters, slide->kernel[0], slide->kernel[1],
                                                slide->positions[0], slide->positions[1]));
    return multiplications >= FEWEST_MULTIPLICATIONS &&
           min_int(slide->channels, slide->filters) >= FEWEST_CHANNELS;
}

static LibraryConvolution describe(const Gpu *gpu, const Launch *launch,
                                   const Operand *const *operands)
{
    DType dtype = operands[CONVOLVED_IMAGES]->dtype;
    bool allows_tf32 =
        gpu->verdict == VERDICT_TRUSTED ? gpu_allows_convolution_tf32 : gpu->tries_tf32;
    LibraryConvolution convolution = {
        {launch->variant, dtype, allows_tf32, VECTOR_BYTES, FREE_WORKSPACE_BYTES}};
    ConvolutionForm *form = &convolution.form;
    for (int i = 0; i < CONVOLVED_COUNT; i++) {
        memcpy(form->shapes[i], operands[i]->shape, sizeof form->shapes[i]);
        convolution.byte_offsets[i] = operands[i]->offset * dtype_size(dtype);
        if (convolution.byte_offsets[i] % VECTOR_BYTES != 0)
            form->alignment = dtype_size(dtype);
        form->most_workspace_bytes +=
            WORKSPACE_PER_OPERAND * ints_product(operand_shape(operands[i])) * dtype_size(dtype);
    }
    memcpy(form->stride, &launch->ints[SLIDE_STRIDE], sizeof form->stride);
    memcpy(form->padding, &launch->ints[SLIDE_PADDING], sizeof form->padding);
    memcpy(form->dilation, &launch->ints[SLIDE_DILATION], sizeof form->dilation);
    return convolution;
}

/* The bytes of workspace, or NO_PLAN. The latest answers are kept, so a steady step never asks. */
static int64_t plan(Session *session, const ConvolutionForm *form)
{
    static struct Answer {
        ConvolutionForm form;
        int64_t worker_pid, workspace_bytes;
    } answers[PLAN_SLOTS];
    struct Answer *kept = &answers[hash_bytes(0, form, sizeof *form) % PLAN_SLOTS];
    if (kept->worker_pid != session->worker_pid || memcmp(&kept->form, form, sizeof *form) != 0) {
        Command command = {COMMAND_PLAN, operation_number(), .payload_bytes = sizeof *form};
        Reply reply;
        if (!channel_ask(&session->channel, &command, form, &reply, NULL))
            return NO_PLAN;
        *kept = (struct Answer){*form, session->worker_pid,
                                reply.refusal[0] ? NO_PLAN : reply.workspace_bytes};
    }
    return kept->workspace_bytes;
}

static void add_bias(const Operand *responses, const Operand *bias)
{
    Launch sum;
    launch_init(&sum, KERNEL_MAP, FORMULA_ADD, WK_FLOAT32);
    sum.operand_count = 3;
    sum.operands[0] = sum.operands[1] = sum.operands[2] = *responses;
    Operand *spread = &sum.operands[2];
    spread->buffer = bias->buffer;
    spread->offset = bias->offset;
    for (int dim = 0; dim < responses->ndim; dim++)
        spread->strides[dim] = dim == 1;
    launch_simplify(&sum, 0, responses->ndim, NULL);
    gpu_map(&sum);
}

_Static_assert((int)SLIDE_TO_RESPONSES == (int)CONVOLVED_RESPONSES &&
                   (int)SLIDE_TO_IMAGES == (int)CONVOLVED_IMAGES &&
                   (int)SLIDE_TO_WEIGHT == (int)CONVOLVED_WEIGHT,
               "the variant says which is written");

bool convolver_run(const Launch *launch)
{
    const Operand *out = &launch->operands[0], *given = launch->operands;
    const Gpu *gpu = operand_gpu(out);
    Session *session = operand_block(out)->session;
    Slide slide = slide_of(launch);
    if (!gpu->uses_convolver || !session->facts.convolver[0] || !is_worth_it(&slide))
        return false;
    SlideRoles roles = slide_roles(launch);
    const Operand *operands[CONVOLVED_COUNT + 1] = {&given[roles.responses], &given[roles.images],
                                                    &given[roles.weight]};
    Operand result = out->dtype == given[1].dtype
                         ? *out
                         : scratch_beside(out, operand_shape(out), given[1].dtype);
    operands[launch->variant] = &result;
    if (failed())
        return true;
    LibraryConvolution convolution = describe(gpu, launch, operands);
    int64_t bytes = plan(session, &convolution.form);
    if (bytes == NO_PLAN)
        return failed();
    Operand workspace = scratch_beside(out, INTS(max_int(bytes, 1)), WK_UINT8);
    operands[CONVOLVED_COUNT] = &workspace;
    Command command = {COMMAND_CONVOLVE, operation_number(), .payload_bytes = sizeof convolution};
    for (int i = 0; i < COUNT_OF(operands); i++)
        command_add_buffer(&command, operands[i]);
    channel_send(&session->channel, &command, &convolution);
    if (result.dtype != out->dtype)
        copy_operand(out, &result);
    if (launch->operand_count > SLIDE_BIAS && operand_is_buffer(&given[SLIDE_BIAS]))
        add_bias(out, &given[SLIDE_BIAS]);
    return true;
}
