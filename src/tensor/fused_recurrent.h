/* The contracts of the kernels that take a recurrent layer through time. KERNEL_RECUR leaves what
 * does not depend on the step before to ordinary products, and KERNEL_RECUR_LAYER does it all.
 *
 * Their variant is a CellKind, and ints[0] is whether the layer begins at the last step. Operands
 * are float32, contiguous and apart, unless said otherwise. Below, H is the hidden size, and G is
 * gate_count. */
#ifndef WICK_TENSOR_FUSED_RECURRENT_H
#define WICK_TENSOR_FUSED_RECURRENT_H

#include <stdint.h>

/* With x for the input's share of a gate, and s for the state's, weight * h + bias:
 *     tanh, relu   h = tanh(x + s), or max(x + s, 0)
 *     GRU          r, z = sigmoid(x + s);  n = tanh(x + r * s);  h = n + z * (h - n)
 *     LSTM         i, f, g, o = sigmoid(x + s), but tanh for g;  c = f * c + i * g;
 *                  h = o * tanh(c) */
typedef enum CellKind { CELL_TANH, CELL_RELU, CELL_GRU, CELL_LSTM } CellKind;

static inline int64_t gate_count(CellKind kind)
{
    return kind == CELL_LSTM ? 4 : kind == CELL_GRU ? 3 : 1;
}

/* The operands of KERNEL_RECUR and its gradient. They write the first two, and KERNEL_RECUR the
 * third. */
enum {
    /* KERNEL_RECUR: [steps, batch, H], h after each step.
     * KERNEL_RECUR_BACKWARD: [steps, batch, grad_slots * H], the gradients of each gate's x, and
     * for a GRU then those of its s, which differ. */
    RECUR_OUT,

    /* [state_slots, batch, H]: h and then c, before the first step. They become those after the
     * last. Backward, it is their gradients, from after the last step to before the first. */
    RECUR_STATE,

    /* [steps, batch, trace_slots * H], which begins with each gate's x. KERNEL_RECUR replaces those
     * by the gates' values, and adds the h that the step began with, and then an LSTM's c likewise
     * or the s of a GRU's n. If no gradient is wanted it may be G * H wide, and is then only read.
     */
    RECUR_TRACE,

    /* [G * H, H] */
    RECUR_WEIGHT,

    /* KERNEL_RECUR: the bias [G * H]. KERNEL_RECUR_BACKWARD: the gradient of h after each step,
     * [steps, batch, H]. Either may be absent. */
    RECUR_ADDEND
};

static inline int64_t state_slots(CellKind kind)
{
    return kind == CELL_LSTM ? 2 : 1;
}

static inline int64_t trace_slots(CellKind kind)
{
    return gate_count(kind) + (gate_count(kind) > 1 ? 2 : 1);
}

static inline int64_t grad_slots(CellKind kind)
{
    return gate_count(kind) * (kind == CELL_GRU ? 2 : 1);
}

/* The operands of KERNEL_RECUR_LAYER and its gradient, which may both take subnormal numbers for 0.
 * Each step has a row for the first so many sequences, and the others keep their state. To learn
 * whether a device has these kernels, a launch needs only LAYER_STATE, which may be empty. */
enum {
    /* As RECUR_STATE. */
    LAYER_STATE,

    /* [rows, H] with any row stride: h after each step. Backward, its gradient or absent. */
    LAYER_OUT,

    /* [rows, layer_trace_width], which the first kernel fills as it likes for the second. It is
     * absent if no gradient is wanted. */
    LAYER_TRACE,

    /* [rows, F], [G * H, F], [G * H, H], and twice [G * H] or absent. */
    LAYER_INPUT,
    LAYER_WEIGHT_IH,
    LAYER_WEIGHT_HH,
    LAYER_BIAS_IH,
    LAYER_BIAS_HH,

    /* int64 [steps], which never rise and add up to the rows. Absent if each is the whole batch. */
    LAYER_BATCH_SIZES,

    /* bool [rows, H] with any row stride, or absent: dropout's mask. LAYER_OUT is h times it, times
     * reals[0]. */
    LAYER_IS_KEPT,

    /* Backward only, and each may be absent. A reversed layer adds to the first. */
    LAYER_GRAD_INPUT,
    LAYER_GRAD_WEIGHT_IH,
    LAYER_GRAD_WEIGHT_HH,
    LAYER_GRAD_BIAS_IH,
    LAYER_GRAD_BIAS_HH
};

/* Each slot has room for whole vectors. */
static inline int64_t layer_trace_width(CellKind kind, int64_t size)
{
    return trace_slots(kind) * ((size + 15) & -16);
}

/* KERNEL_RECUR_STACK and its gradient take a whole stack of narrow layers through ints[0] steps,
 * from the first. Each layer's input is the output of the one below, and that of the lowest is 0.
 */
enum { MOST_STACK_LAYERS = 12, MOST_STACK_UNITS = 20, MOST_STACK_STEPS = 1024 };

enum {
    /* [layers, state_slots, batch, H], each as RECUR_STATE. */
    STACK_STATES,

    /* [rows, H]: the last layer's h after each step. Backward, its gradient or absent. */
    STACK_OUT,

    /* [layers, rows, trace_slots * H + 2 * (H + 1)]: the slots of RECUR_TRACE, and then the step's
     * input, a 1, the h that it began with, and a 1. It is absent if no gradient is wanted. */
    STACK_TRACE,

    /* [layers, 2, G * H, H + 1]: for the input and the state, each row of the weight and its bias.
     */
    STACK_TABLE,

    /* bool [layers - 1, rows, H], or absent. Each layer's output is multiplied by this and reals[0]
     * on its way to the next. */
    STACK_IS_KEPT,

    /* [rows, G * H], which is added to the lowest layer's x. Backward, it is written, and is
     * [layers, rows, grad_slots * H], each as RECUR_OUT. */
    STACK_SHARES
};

/* KERNEL_RECUR_TABLE, which a device has if it has those, moves the parameters of a few layers to
 * or from their part of a STACK_TABLE. That comes first, as if written, with one more leading
 * dimension and with any strides but the last. Then come weight_ih, weight_hh, bias_ih and bias_hh
 * of each layer, any of which may be absent. */
enum { MOST_TABLE_LAYERS = 3 };

typedef enum TableMove {
    TABLE_FILL, /* with 0 for what is absent; the leading size is 1 */
    TABLE_SUM   /* writes the parameters, as sums along the leading dimension */
} TableMove;

#endif
