/* One unit of a recurrent layer through one step, with the slots of tensor/fused_recurrent.h. */

enum { MOST_GATES = 4, MOST_SLOTS = 6 };

#define GATES_OF(kind) ((kind) == CELL_LSTM ? 4 : (kind) == CELL_GRU ? 3 : 1)
#define TRACE_SLOTS_OF(kind) (GATES_OF(kind) + (GATES_OF(kind) > 1 ? 2 : 1))
#define GRAD_SLOTS_OF(kind) (GATES_OF(kind) * ((kind) == CELL_GRU ? 2 : 1))

/* Where a row begins, in a view whose first two dimensions count rows. */
#define ROW_OF(memory, view, outer, inner) \
    (FLOATS(memory, view) + (outer)*STRIDE(view, 0) + (inner)*STRIDE(view, 1))

/* A unit's values in a row, where they are a hidden size apart. */
typedef struct Slots {
    float at[MOST_SLOTS];
} Slots;

FUNCTION Slots load_slots(GLOBAL const float *first, Count size, int count)
{
    Slots slots;
    for (int slot = 0; slot < MOST_SLOTS; slot++)
        slots.at[slot] = slot < count ? first[slot * size] : 0;
    return slots;
}

FUNCTION void store_slots(GLOBAL float *first, Count size, int count, const Slots *slots)
{
    for (int slot = 0; slot < MOST_SLOTS; slot++) {
        if (slot < count)
            first[slot * size] = slots->at[slot];
    }
}

/* h and c, or their gradients. */
typedef struct State {
    float hidden, memory;
} State;

/* `first` is the unit's h, and its c is `distance` further on. */
FUNCTION State load_state(int kind, GLOBAL const float *first, Count distance)
{
    State state = {*first, kind == CELL_LSTM ? first[distance] : 0};
    return state;
}

FUNCTION void store_state(int kind, GLOBAL float *first, Count distance, State state)
{
    *first = state.hidden;
    if (kind == CELL_LSTM)
        first[distance] = state.memory;
}

FUNCTION float sigmoid(float x)
{
    return 1 / (1 + exp(-x));
}

/* `x` and `s` are the input's and the state's shares of the gates. Gives the trace. */
FUNCTION Slots advance_unit(int kind, const float *x, const float *s, State *state)
{
    Slots trace = {{0}};
    float *kept = trace.at, before = state->hidden;
    if (kind == CELL_LSTM) {
        kept[0] = sigmoid(x[0] + s[0]);
        kept[1] = sigmoid(x[1] + s[1]);
        kept[2] = tanh(x[2] + s[2]);
        kept[3] = sigmoid(x[3] + s[3]);
        kept[4] = before;
        kept[5] = state->memory;
        state->memory = fma(kept[1], kept[5], kept[0] * kept[2]);
        state->hidden = kept[3] * tanh(state->memory);
    } else if (kind == CELL_GRU) {
        kept[0] = sigmoid(x[0] + s[0]);
        kept[1] = sigmoid(x[1] + s[1]);
        kept[2] = tanh(fma(kept[0], s[2], x[2]));
        kept[3] = before;
        kept[4] = s[2];
        state->hidden = fma(kept[1], before, (1 - kept[1]) * kept[2]);
    } else {
        float sum = x[0] + s[0];
        state->hidden = kept[0] = kind == CELL_TANH ? tanh(sum) : sum < 0 ? 0 : sum;
        kept[1] = before;
    }
    return trace;
}

/* Gives the gradients of the shares, and takes `grads` back to before the step, less the part that
 * passes through the weight. */
FUNCTION Slots retreat_unit(int kind, const Slots *trace, State *grads)
{
    Slots shares = {{0}};
    const float *kept = trace->at;
    float *out = shares.at, grad = grads->hidden;
    grads->hidden = 0;
    if (kind == CELL_LSTM) {
        float input = kept[0], forget = kept[1], candidate = kept[2], output = kept[3];
        float before = kept[5], shown = tanh(fma(forget, before, input * candidate));
        float grad_memory = fma(grad * output, 1 - shown * shown, grads->memory);
        out[0] = grad_memory * candidate * (input * (1 - input));
        out[1] = grad_memory * before * (forget * (1 - forget));
        out[2] = grad_memory * input * (1 - candidate * candidate);
        out[3] = grad * shown * (output * (1 - output));
        grads->memory = grad_memory * forget;
    } else if (kind == CELL_GRU) {
        float reset = kept[0], update = kept[1], candidate = kept[2], before = kept[3];
        float grad_candidate = grad * (1 - update) * (1 - candidate * candidate);
        out[0] = out[3] = grad_candidate * kept[4] * (reset * (1 - reset));
        out[1] = out[4] = grad * (before - candidate) * (update * (1 - update));
        out[2] = grad_candidate;
        out[5] = grad_candidate * reset;
        grads->hidden = grad * update;
    } else {
        out[0] = kind == CELL_TANH ? grad * (1 - kept[0] * kept[0]) : kept[0] <= 0 ? 0 : grad;
    }
    return shares;
}
