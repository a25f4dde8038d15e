/* Finding the operands of KERNEL_ATTENTION, and masking its scores. */

enum { RESULT, QUERY, KEY, VALUE, MASK, STATISTICS, OUT, OUT_GRAD, KEY_GRAD, VALUE_GRAD };
enum { BATCH_SIZE, HEADS, QUERIES, KEYS, FEATURES, VALUE_FEATURES };

/* The rows of a matrix from some row on. */
typedef struct Rows {
    GLOBAL float *at;
    Count stride, count, features;
} Rows;

/* One head of the operands. */
typedef struct Head {
    const FusedArguments *arguments;
    Count batch, head;
    Memory masks;
} Head;

INLINED Count offset_of(Head head, int view, Count row)
{
    const FusedView *place = &head.arguments->views[view];
    return (Count)place->offset + head.batch * (Count)place->strides[0] +
           head.head * (Count)place->strides[1] + row * (Count)place->strides[2];
}

INLINED Rows rows_of(Head head, Memory memory, int view, Count first, int length, int features)
{
    Rows rows = {(GLOBAL float *)memory + offset_of(head, view, first),
                 (Count)head.arguments->views[view].strides[2],
                 (Count)head.arguments->shape[length] - first,
                 (Count)head.arguments->shape[features]};
    return rows;
}

INLINED float score_of(Head head, float product, Count query, Count key)
{
    const FusedArguments *arguments = head.arguments;
    if (query >= (Count)arguments->shape[QUERIES] || key >= (Count)arguments->shape[KEYS] ||
        (arguments->settings[ATTENTION_IS_CAUSAL] && key > query))
        return -INFINITY;
    float score = product * arguments->reals[0];
    Count at = offset_of(head, MASK, query) + key * arguments->views[MASK].strides[3];
    if (arguments->views[MASK].dtype == WK_BOOL)
        return head.masks[at] ? score : -INFINITY;
    return arguments->views[MASK].dtype == WK_FLOAT32 ? score + ELEMENT(float, head.masks, at)
                                                      : score;
}
