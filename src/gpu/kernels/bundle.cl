/* In a bundle, the kernels that are written as a STAGE become functions, which its `run` calls with
 * constant arguments. */

typedef struct Stage {
    Count group; /* among those of its own pass */
    int span;    /* how many elements of an elementwise stage a group takes; 0 for other stages */
    int operation;
} Stage;

FUNCTION Count bundle_group(void)
{
    return (Count)group_number();
}

#undef STAGE
#undef BOARD
#undef GROUP_SPAN
#undef BATCH
#undef OPERATION
#undef LAST_PARAMETERS
#undef LAST_FUSED_PARAMETERS
#undef group_number

#define STAGE(name) INLINED void name##_stage
#define BOARD(Type, name) IN_LOCAL Type *name = (IN_LOCAL Type *)stage_board
#define GROUP_SPAN stage.span
#define BATCH (stage.span > 0 && stage.span <= GROUP_SIZE ? 1 : SPECIAL_BATCH)
#define OPERATION stage.operation
#define STAGE_PARAMETERS(Type) \
    GLOBAL FaultWord *fault, const Type BY_REFERENCE arguments, const Stage stage, \
        IN_LOCAL int64_t *stage_board
#define LAST_PARAMETERS STAGE_PARAMETERS(Arguments)
#define LAST_FUSED_PARAMETERS STAGE_PARAMETERS(FusedArguments)
#define group_number() stage.group
