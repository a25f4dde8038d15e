/* From operands to a kernel's arguments, and from those to a command. */
#include "gpu/pass.h"

#include "gpu/draft.h"

/* Counts below this leave a kernel room in 32 bits for its overshoots. */
enum { NARROW_LIMIT = 1 << 30 };

_Static_assert((int)VIEW_DIMS == (int)MAX_DIMS, "a view has room for any tensor");
_Static_assert(sizeof(Arguments) + (VIEW_COUNT + 1) * sizeof(uint64_t) <= 1024, "OpenCL's limit");
_Static_assert(sizeof(FusedArguments) + (FUSED_VIEW_COUNT + 1) * sizeof(uint64_t) <= 1024, "too");
_Static_assert((int)SETTING_COUNT == (int)MAX_SETTINGS, "a pass has room for a launch's settings");

void pass_init(Pass *pass, Source source, int variant, DType arithmetic, Ints shape, int outer_dims)
{
    *pass = (Pass){source, arithmetic};
    Arguments *arguments = &pass->arguments;
    arguments->variant = variant;
    arguments->operation = operation_number();
    arguments->outer_dims = outer_dims;
    arguments->ndim = (int32_t)shape.count;
    arguments->rows = ints_product(ints_slice(shape, 0, outer_dims));
    arguments->length = ints_product(ints_slice(shape, outer_dims, shape.count));
    for (int dim = 0; dim < shape.count; dim++)
        arguments->shape[dim] = shape.at[dim];
}

Block *operand_locate(const Operand *operand, int64_t *dtype, int64_t *offset)
{
    if (!operand || operand->access == ACCESS_ABSENT || failed())
        return NULL;
    bool is_immediate = operand->access == ACCESS_IMMEDIATE;
    *dtype = is_immediate ? VIEW_IMMEDIATE : operand->dtype;
    *offset = is_immediate ? operand->immediate.int64 : operand->offset;
    return is_immediate ? NULL : operand_block(operand);
}

void pass_add(Pass *pass, const Operand *operand)
{
    int number = pass->view_count++;
    View *view = &pass->arguments.views[number];
    pass->blocks[number] = operand_locate(operand, &view->dtype, &view->offset);
    if (pass->blocks[number])
        pass->specializing = operand_gpu(operand)->specializing;
    pass->writes |= (uint32_t)(pass->blocks[number] && operand->access == ACCESS_WRITE) << number;
    for (int dim = 0; pass->blocks[number] && dim < operand->ndim; dim++)
        view->strides[dim] = operand->strides[dim];
}

static Program choose_program(const Pass *pass, int64_t items, int64_t elements)
{
    const Arguments *arguments = &pass->arguments;
    Program program = {pass->source, pass->arithmetic,
                       .is_special = is_worth_specializing(pass, elements)};
    struct Form form = {arguments->variant, arguments->outer_dims, arguments->ndim};
    int64_t largest = max_int(max_int(items, elements), arguments->rows * arguments->length);
    for (int i = 0; i < pass->view_count; i++) {
        form.dtypes[i] = (int32_t)arguments->views[i].dtype;
        program.has_float64_views |= form.dtypes[i] == WK_FLOAT64 && pass->arithmetic != WK_FLOAT64;
        if (program.is_special && pass->blocks[i])
            largest = max_int(largest, pass->blocks[i]->capacity / dtype_size(form.dtypes[i]));
    }
    for (int i = 0; i < SETTING_COUNT; i++)
        largest = max_int(largest, arguments->settings[i]);
    form.is_narrow = max_int(largest, pass->reach) < NARROW_LIMIT;
    if (program.is_special)
        program.form = form;
    return program;
}

/* Adds to the task that has just been drafted what bundling it takes. */
static void describe_task(Draft *draft, const Dispatch *dispatch)
{
    Task *task = &draft->tasks[draft->count - 1];
    task->program = dispatch->program;
    draft->can_fault |= dispatch->can_fault;
    if (dispatch->writes == 0)
        return;
    task->writes = dispatch->writes | (uint32_t)dispatch->can_fault << dispatch->view_count;
    task->is_narrow = dispatch->groups < NARROW_LIMIT / (SPECIAL_BATCH * GROUP_SIZE);
    for (int i = 0; i < dispatch->view_count; i++)
        task->is_narrow &= !dispatch->blocks[i] || dispatch->blocks[i]->capacity < NARROW_LIMIT;
}

/* A device has one live session at most, so blocks that are all alive have the same. */
void dispatch_send(const Dispatch *dispatch)
{
    Command command = {COMMAND_LAUNCH, dispatch->operation, .count = dispatch->groups,
                       .buffer_count = dispatch->view_count + 1};
    int32_t buffers[MOST_KERNEL_BUFFERS];
    Session *session = NULL;
    for (int i = 0; i < command.buffer_count; i++) {
        const Block *block = i < dispatch->view_count ? dispatch->blocks[i] : NULL;
        buffers[i] = block ? block->buffer : FAULT_BUFFER;
        if (block && block->session != session && channel_check(&block->session->channel))
            session = block->session;
    }
    if (failed() || !session)
        return;
    if (program_needs_float64(&dispatch->program) && !session->facts.has_float64)
        fail(WK_ERROR_TYPE, "%s cannot compute in float64; use float32, or the cpu",
             session->channel.name);
    if (dispatch->groups > session->facts.most_groups)
        fail(WK_ERROR_UNSUPPORTED,
             "this takes %" PRId64 " groups of threads, but %s can launch at most %" PRId64 "; do "
             "it in parts, or on the cpu",
             dispatch->groups, session->channel.name, session->facts.most_groups);
    command.subject = session_kernel(session, &dispatch->program);
    LaunchPayload room;
    const void *payload =
        command_fill(&command, buffers, dispatch->arguments, dispatch->argument_bytes, &room);
    if (!channel_send(&session->channel, &command, payload))
        return;
    session->risky_launches += dispatch->can_fault;
    Draft *draft = current_draft();
    if (draft)
        describe_task(draft, dispatch);
}

void pass_run(const Pass *pass, int64_t items, int64_t elements)
{
    uint32_t writes = pass->reach < NARROW_LIMIT ? pass->writes : 0; /* bundles are narrow */
    if (!failed())
        dispatch_send(&(Dispatch){choose_program(pass, items, elements), pass->blocks,
                                  pass->view_count, &pass->arguments, sizeof pass->arguments,
                                  ceil_div(items, GROUP_SIZE), pass->arguments.operation,
                                  pass->can_fault, writes});
}

void fused_pass_init(FusedPass *pass, Source source, int view_count, const Launch *launch,
                     Ints shape)
{
    *pass = (FusedPass){source, {launch->variant, operation_number()}, .view_count = view_count};
    pass->gpu = operand_gpu(&launch->operands[0]);
    for (int i = 0; i < SETTING_COUNT; i++) {
        pass->arguments.shape[i] = i < shape.count ? shape.at[i] : 1;
        pass->arguments.settings[i] = launch->ints[i];
        pass->arguments.reals[i] = (float)launch->reals[i];
    }
    for (int i = 0; i < launch->operand_count; i++)
        fused_pass_set(pass, i, &launch->operands[i]);
}

void fused_pass_set(FusedPass *pass, int view, const Operand *operand)
{
    FusedView *place = &pass->arguments.views[view];
    *place = (FusedView){VIEW_ABSENT};
    pass->blocks[view] = operand_locate(operand, &place->dtype, &place->offset);
    pass->writes |= (uint32_t)(pass->blocks[view] && operand->access == ACCESS_WRITE) << view;
    for (int dim = 0; pass->blocks[view] && dim < min_int(operand->ndim, FUSED_DIMS); dim++)
        place->strides[dim] = operand->strides[dim];
}

void fused_pass_tailor(FusedPass *pass, unsigned sizes, unsigned settings)
{
    pass->is_tailored = (int)pass->source >= FIRST_CUDA_SOURCE || compiles_freely(pass->gpu);
    pass->fixed_sizes = sizes;
    pass->fixed_settings = settings;
}

static void fix_values(int32_t *fixed, const int64_t *values, unsigned which)
{
    for (int i = 0; i < SETTING_COUNT; i++)
        fixed[i] = which >> i & 1 && values[i] < NARROW_LIMIT ? (int32_t)values[i] : NOT_FIXED;
}

static void fix_arguments(struct Fixed *fixed, const FusedPass *pass, int64_t groups)
{
    const FusedArguments *arguments = &pass->arguments;
    int64_t largest = groups;
    for (int i = 0; i < SETTING_COUNT; i++) /* an expanded operand is longer than its memory */
        largest = max_int(largest, arguments->shape[i]);
    for (int i = 0; i < pass->view_count; i++) {
        fixed->dtypes[i] = (int32_t)arguments->views[i].dtype;
        if (pass->blocks[i])
            largest = max_int(largest, pass->blocks[i]->capacity / dtype_size(fixed->dtypes[i]));
    }
    fixed->variant = arguments->variant;
    fixed->is_narrow = largest < NARROW_LIMIT;
    fix_values(fixed->shape, arguments->shape, pass->fixed_sizes);
    fix_values(fixed->settings, arguments->settings, pass->fixed_settings);
}

Program fused_pass_program(const FusedPass *pass, int64_t groups)
{
    Program program = {pass->source, WK_FLOAT32, .is_tailored = pass->is_tailored};
    if (pass->is_tailored)
        fix_arguments(&program.fixed, pass, groups);
    for (int i = 0; i < pass->view_count; i++)
        program.has_float64_views |= pass->arguments.views[i].dtype == WK_FLOAT64;
    return program;
}

void fused_pass_run(const FusedPass *pass, int64_t groups)
{
    dispatch_send(&(Dispatch){fused_pass_program(pass, groups), pass->blocks, pass->view_count,
                              &pass->arguments, sizeof pass->arguments, groups,
                              pass->arguments.operation, pass->can_fault, pass->writes});
}

Operand scratch_beside(const Operand *neighbor, Ints shape, DType dtype)
{
    if (failed())
        return (Operand){ACCESS_ABSENT};
    Tensor *tensor = tensor_new(shape, dtype, operand_storage(neighbor)->device);
    Operand scratch = {ACCESS_WRITE, dtype, tensor->ndim, tensor->storage->id};
    for (int dim = 0; dim < tensor->ndim; dim++) {
        scratch.shape[dim] = tensor->shape[dim];
        scratch.strides[dim] = tensor->strides[dim];
    }
    return scratch;
}

void command_add_buffer(Command *command, const Operand *operand)
{
    if (!failed() && channel_check(&operand_block(operand)->session->channel))
        command->buffers[command->buffer_count++] = operand_block(operand)->buffer;
}

Operand operand_as_bits(const Operand *operand)
{
    static const DType integers[] = {[1] = WK_INT8, [2] = WK_INT16, [4] = WK_INT32, [8] = WK_INT64};
    Operand bits = *operand;
    bits.dtype = integers[dtype_size(operand->dtype)];
    return bits;
}
