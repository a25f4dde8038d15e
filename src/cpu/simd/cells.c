/* The recurrent cells, a vector of units at a time. */
#include "cpu/simd/cells.h"

#include "cpu/simd/exponential.h"

/* Some units of one row. Each pointer has its slots `size` apart. */
typedef struct Units {
    float *out, *hidden, *memory, *trace;
    const float *addend;
    int64_t size;
    int count;
} Units;

INLINE Floats get(Units units, const float *row, int slot)
{
    row += slot * units.size;
    return units.count == LANES ? vector_load(row) : vector_load_first(row, units.count);
}

INLINE void put(Units units, float *row, int slot, Floats value)
{
    if (units.count == LANES)
        vector_store(row + slot * units.size, value);
    else
        vector_store_first(row + slot * units.size, value, units.count);
}

/* The upper bound makes the power of two infinite, so that a gate can close entirely. */
INLINE Floats sigmoid(Floats x)
{
    Exponential parts = exponential_parts(vector_clamp(-x, -80, 88.75F));
    return 1 / vector_fma(parts.excess + 1, power_of_two(parts.exponent), vector_splat(1));
}

/* The slopes of the two functions, from their values. */
INLINE Floats sigmoid_slope(Floats y)
{
    return y * (1 - y);
}

INLINE Floats tanh_slope(Floats y)
{
    return vector_fma(-y, y, vector_splat(1));
}

INLINE Floats both_shares(Units units, int gate)
{
    return get(units, units.trace, gate) + get(units, units.addend, gate);
}

INLINE Floats plain_forward(Units units, CellKind kind, bool keeps_trace)
{
    Floats sum = both_shares(units, 0), before = get(units, units.hidden, 0);
    Floats hidden = kind == CELL_TANH ? vector_tanh(sum) : vector_at_least(sum, vector_splat(0));
    if (keeps_trace) {
        put(units, units.trace, 0, hidden);
        put(units, units.trace, 1, before);
    }
    return hidden;
}

INLINE void plain_backward(Units units, CellKind kind, Floats grad)
{
    Floats hidden = get(units, units.trace, 0);
    put(units, units.out, 0,
        kind == CELL_TANH ? grad * tanh_slope(hidden)
                          : vector_pick(hidden <= 0, vector_splat(0), grad));
}

INLINE Floats gru_forward(Units units, bool keeps_trace)
{
    Floats reset = sigmoid(both_shares(units, 0)), update = sigmoid(both_shares(units, 1));
    Floats share = get(units, units.addend, 2), before = get(units, units.hidden, 0);
    Floats candidate = vector_tanh(vector_fma(reset, share, get(units, units.trace, 2)));
    if (keeps_trace) {
        put(units, units.trace, 0, reset);
        put(units, units.trace, 1, update);
        put(units, units.trace, 2, candidate);
        put(units, units.trace, 3, before);
        put(units, units.trace, 4, share);
    }
    return vector_fma(update, before, (1 - update) * candidate);
}

INLINE void gru_backward(Units units, Floats grad)
{
    Floats reset = get(units, units.trace, 0), update = get(units, units.trace, 1);
    Floats candidate = get(units, units.trace, 2), before = get(units, units.trace, 3);
    Floats grad_candidate = grad * (1 - update) * tanh_slope(candidate);
    Floats grad_reset = grad_candidate * get(units, units.trace, 4) * sigmoid_slope(reset);
    Floats grad_update = grad * (before - candidate) * sigmoid_slope(update);
    put(units, units.out, 0, grad_reset);
    put(units, units.out, 1, grad_update);
    put(units, units.out, 2, grad_candidate);
    put(units, units.out, 3, grad_reset);
    put(units, units.out, 4, grad_update);
    put(units, units.out, 5, grad_candidate * reset);
    put(units, units.hidden, 0, grad * update);
}

INLINE Floats lstm_forward(Units units, bool keeps_trace)
{
    Floats input = sigmoid(both_shares(units, 0)), forget = sigmoid(both_shares(units, 1));
    Floats candidate = vector_tanh(both_shares(units, 2)), output = sigmoid(both_shares(units, 3));
    Floats before = get(units, units.memory, 0);
    Floats memory = vector_fma(forget, before, input * candidate);
    if (keeps_trace) {
        put(units, units.trace, 4, get(units, units.hidden, 0));
        put(units, units.trace, 5, before);
        put(units, units.trace, 0, input);
        put(units, units.trace, 1, forget);
        put(units, units.trace, 2, candidate);
        put(units, units.trace, 3, output);
    }
    put(units, units.memory, 0, memory);
    return output * vector_tanh(memory);
}

INLINE void lstm_backward(Units units, Floats grad)
{
    Floats input = get(units, units.trace, 0), forget = get(units, units.trace, 1);
    Floats candidate = get(units, units.trace, 2), output = get(units, units.trace, 3);
    Floats before = get(units, units.trace, 5);
    Floats shown = vector_tanh(vector_fma(forget, before, input * candidate));
    Floats grad_memory = vector_fma(grad * output, tanh_slope(shown), get(units, units.memory, 0));
    put(units, units.out, 0, grad_memory * candidate * sigmoid_slope(input));
    put(units, units.out, 1, grad_memory * before * sigmoid_slope(forget));
    put(units, units.out, 2, grad_memory * input * tanh_slope(candidate));
    put(units, units.out, 3, grad * shown * sigmoid_slope(output));
    put(units, units.memory, 0, grad_memory * forget);
}

INLINE void advance(Units units, CellKind kind, bool keeps_trace)
{
    Floats hidden = kind == CELL_LSTM  ? lstm_forward(units, keeps_trace)
                    : kind == CELL_GRU ? gru_forward(units, keeps_trace)
                                       : plain_forward(units, kind, keeps_trace);
    put(units, units.out, 0, hidden);
    put(units, units.hidden, 0, hidden);
}

INLINE void retreat(Units units, CellKind kind)
{
    Floats grad = get(units, units.hidden, 0);
    if (units.addend)
        grad += get(units, units.addend, 0);
    if (kind == CELL_LSTM)
        lstm_backward(units, grad);
    else if (kind == CELL_GRU)
        gru_backward(units, grad);
    else
        plain_backward(units, kind, grad);
}

/* The units from `begin` to `end` of every row, `count` at a time. */
INLINE void run_units(Cells cells, int64_t begin, int64_t end, int count, bool is_backward)
{
    int64_t gates = gate_count(cells.kind), size = cells.size;
    int64_t out_slots = is_backward ? grad_slots(cells.kind) : 1;
    int64_t kept_slots = cells.keeps_trace ? trace_slots(cells.kind) : gates;
    int64_t addend_slots = is_backward ? 1 : gates;
    for (int64_t start = 0; start < cells.rows * size; start += size) {
        for (int64_t unit = begin; unit < end; unit += LANES) {
            Units units = {cells.out + start * out_slots + unit,
                           cells.hidden + start + unit,
                           cells.memory + start + unit,
                           cells.trace + start * kept_slots + unit,
                           cells.addend ? cells.addend + start * addend_slots + unit : NULL,
                           size,
                           count};
            if (is_backward)
                retreat(units, cells.kind);
            else
                advance(units, cells.kind, cells.keeps_trace);
        }
    }
}

/* The ends of the rows come last. Their loads span the start of the next slot, and would wait for
 * a recent store there. */
INLINE void run_cells(const Cells *cells, bool is_backward)
{
    for (int64_t begin = 0, end; begin < cells->size; begin = end) {
        int count = (int)min_int(cells->size - begin, LANES);
        end = count == LANES ? cells->size & -LANES : cells->size;
        run_units(*cells, begin, end, count, is_backward);
    }
}

static void forward(const Cells *cells)
{
    run_cells(cells, false);
}

static void backward(const Cells *cells)
{
    run_cells(cells, true);
}

const CellLoops ISA_NAME(cell_loops) = {forward, backward};
