/* The recurrent cells, a vector of units at a time. */
#include "cpu/simd/cells.h"

#include "cpu/simd/arithmetic.h"
#include "cpu/simd/registers.h"

typedef enum Activation { SIGMOID, TANH } Activation;

enum { MOST_AT_ONCE = 4 };

/* Replaces each of `x` by its activation. They advance in step, since a processor looks too few
 * instructions ahead to overlap such long chains by itself.
 *
 * Both come from e^y = scale * (1 + fraction * slope), with y = -x or 2x. Rounding log2(e) costs
 * less than rounding x already has, so unlike vector_exp this does not make up for it. At -88.75
 * the scale is infinite, so that a gate can close entirely. */
INLINE void activate(Floats *x, const Activation *activations, int count)
{
    /* (2^f - 1) / f on [-0.5, 0.5] */
    static const float series[] = {0.6931472F,   0.24022649F,   0.055503573F,
                                   0.009618264F, 0.0013390722F, 0.0001539525F};
    const Floats biased = vector_splat(ROUNDER + 127), one = vector_splat(1);
    Floats rounded[MOST_AT_ONCE], slopes[MOST_AT_ONCE];
    UNROLL (i, count) {
        bool is_tanh = activations[i] == TANH;
        Floats factor = vector_splat((float)(is_tanh ? 2 * M_LOG2E : -M_LOG2E));
        Floats bounded = vector_clamp(x[i], is_tanh ? -20 : -88.75F, 20);
        rounded[i] = vector_fma(bounded, factor, biased);
        x[i] = vector_fma(bounded, factor, biased - rounded[i]);
        slopes[i] = vector_splat(series[COUNT_OF(series) - 1]);
    }
    UNROLL (term, COUNT_OF(series) - 1) {
        UNROLL (i, count)
            slopes[i] =
                vector_fma(slopes[i], x[i], vector_splat(series[COUNT_OF(series) - 2 - term]));
    }
    UNROLL (i, count) {
        Floats scale = (Floats)((Words)rounded[i] << 23);
        if (activations[i] == TANH) {
            Floats grown = vector_fma(x[i] * scale, slopes[i], scale - 1);
            x[i] = grown / (grown + 2);
        } else {
            x[i] = one / vector_fma(vector_fma(x[i], slopes[i], one), scale, one);
        }
    }
}

static const Activation all_tanh[MOST_AT_ONCE] = {TANH, TANH, TANH, TANH};

INLINE Floats squash(Floats x)
{
    activate(&x, all_tanh, 1);
    return x;
}

/* The slopes of sigmoid and tanh, from their values. */
INLINE Floats sigmoid_slope(Floats y)
{
    return y * (1 - y);
}

INLINE Floats tanh_slope(Floats y)
{
    return vector_fma(-y, y, vector_splat(1));
}

/* A vector of the units of one row. */
typedef struct Units {
    const Cells *cells;
    int64_t row, unit;
    float *shares, *state_shares;
    Floats *hidden, *memory, *before, *kept;
} Units;

INLINE int64_t padded_size(const Cells *cells)
{
    return (cells->size + LANES - 1) & -LANES;
}

INLINE Units units_at(const Cells *cells, CellKind kind, int64_t row, int64_t unit)
{
    int64_t at = row * padded_size(cells) + unit;
    float *shares = cells->shares + row * cells->shares_stride + unit;
    return (Units){cells,
                   row,
                   unit,
                   shares,
                   shares + cells->state_shares,
                   (Floats *)(cells->hidden + at),
                   (Floats *)(cells->memory + at),
                   cells->kept ? (Floats *)(cells->before + at) : NULL,
                   cells->kept ? (Floats *)(cells->kept + at * (trace_slots(kind) - 1)) : NULL};
}

INLINE void fetch_trace(Units units, int slots)
{
    int64_t ahead = units.cells->ahead * padded_size(units.cells);
    prefetch((const float *)units.before, ahead);
    UNROLL (line, (slots * LANES + LINE_FLOATS - 1) / LINE_FLOATS)
        prefetch((const float *)units.kept, ahead * slots + line * LINE_FLOATS);
}

/* Each lane looks at its own byte of a word that its quad shares. */
INLINE Floats factors_of_mask(const uint8_t *is_kept, float scale)
{
    static const uint32_t bytes[4] = {0xFF, 0xFF00, 0xFF0000, 0xFF000000};
    Quad words[LANES / 4], selectors[LANES / 4];
    UNROLL (quad, LANES / 4) {
        float word;
        memcpy(&word, is_kept + 4 * quad, sizeof word);
        words[quad] = (Quad){word, word, word, word};
        memcpy(&selectors[quad], bytes, sizeof bytes);
    }
    Int32s is_dropped =
        ((Words)vector_from_quads(words) & (Words)vector_from_quads(selectors)) == 0;
    return (Floats)(~is_dropped & (Int32s)vector_splat(scale));
}

INLINE Floats last_factors(const uint8_t *is_kept, int64_t count, float scale)
{
    uint8_t padded[LANES];
    UNROLL (lane, LANES)
        padded[lane] = is_kept[min_int(lane, count - 1)];
    return factors_of_mask(padded, scale);
}

INLINE Floats after_dropout(Units units, Floats value)
{
    const Cells *cells = units.cells;
    if (!cells->is_kept)
        return value;
    const uint8_t *is_kept = cells->is_kept + units.row * cells->mask_stride + units.unit;
    int64_t left = cells->mask_end - is_kept;
    prefetch_address((uintptr_t)is_kept + (uintptr_t)(cells->ahead * cells->mask_stride));
    return value * (left >= LANES ? factors_of_mask(is_kept, cells->kept_scale)
                                  : last_factors(is_kept, left, cells->kept_scale));
}

INLINE Floats share(Units units, const float *shares, int gate)
{
    return vector_load(shares + gate * units.cells->size);
}

INLINE void set_share(Units units, float *shares, int gate, Floats value)
{
    vector_store(shares + gate * units.cells->size, value);
}

INLINE void keep(Units units, const Floats *slots, int count)
{
    if (!units.kept)
        return;
    fetch_trace(units, count);
    *units.before = *units.hidden;
    UNROLL (slot, count)
        units.kept[slot] = slots[slot];
}

INLINE void plain_forward(Units units, CellKind kind)
{
    Floats sum = share(units, units.shares, 0);
    Floats hidden = kind == CELL_TANH ? squash(sum) : vector_at_least(sum, vector_splat(0));
    keep(units, &hidden, 1);
    *units.hidden = hidden;
}

INLINE void plain_backward(Units units, CellKind kind)
{
    Floats hidden = units.kept[0], grad = *units.hidden;
    set_share(units, units.shares, 0,
              kind == CELL_TANH ? grad * tanh_slope(hidden)
                                : vector_pick(hidden <= 0, vector_splat(0), grad));
}

INLINE void gru_forward(Units units)
{
    Floats gates[2];
    UNROLL (gate, 2)
        gates[gate] = share(units, units.shares, gate) + share(units, units.state_shares, gate);
    activate(gates, (Activation[]){SIGMOID, SIGMOID}, 2);
    Floats reset = gates[0], update = gates[1];
    Floats from_state = share(units, units.state_shares, 2);
    Floats candidate = squash(vector_fma(reset, from_state, share(units, units.shares, 2)));
    keep(units, (Floats[]){reset, update, candidate, from_state}, 4);
    *units.hidden = vector_fma(update, *units.hidden, (1 - update) * candidate);
}

INLINE void gru_backward(Units units)
{
    Floats grad = *units.hidden;
    Floats reset = units.kept[0], update = units.kept[1], candidate = units.kept[2];
    Floats grad_candidate = grad * (1 - update) * tanh_slope(candidate);
    Floats grad_reset = grad_candidate * units.kept[3] * sigmoid_slope(reset);
    Floats grad_update = grad * (*units.before - candidate) * sigmoid_slope(update);
    set_share(units, units.shares, 0, grad_reset);
    set_share(units, units.shares, 1, grad_update);
    set_share(units, units.shares, 2, grad_candidate);
    set_share(units, units.state_shares, 0, grad_reset);
    set_share(units, units.state_shares, 1, grad_update);
    set_share(units, units.state_shares, 2, grad_candidate * reset);
    *units.hidden = grad * update;
}

/* What an LSTM keeps: its gates, and the c that the step began with. */
enum { INPUT, FORGET, CANDIDATE, OUTPUT, BEFORE, SLOTS };

INLINE Floats next_memory(const Floats *slots)
{
    return vector_fma(slots[FORGET], slots[BEFORE], slots[INPUT] * slots[CANDIDATE]);
}

/* Leaves the output gate in `hidden`. */
INLINE void lstm_gates(Units units)
{
    Floats slots[SLOTS];
    UNROLL (gate, 4)
        slots[gate] = share(units, units.shares, gate);
    activate(slots, (Activation[]){SIGMOID, SIGMOID, TANH, SIGMOID}, 4);
    slots[BEFORE] = *units.memory;
    keep(units, slots, SLOTS);
    *units.memory = next_memory(slots);
    *units.hidden = slots[OUTPUT];
}

/* h = o * tanh(c), for `count` vectors from `at`. Backward, it adds to the gradient of c, and
 * leaves that of o in `hidden`. */
INLINE void show_memory(const Cells *cells, int64_t at, int count, bool is_backward)
{
    Floats *hidden = (Floats *)cells->hidden + at, *memory = (Floats *)cells->memory + at;
    const Floats *kept = is_backward ? (const Floats *)cells->kept + at * SLOTS : NULL;
    Floats shown[MOST_AT_ONCE];
    UNROLL (i, count)
        shown[i] = is_backward ? next_memory(&kept[i * SLOTS]) : memory[i];
    activate(shown, all_tanh, count);
    UNROLL (i, count) {
        if (is_backward)
            memory[i] =
                vector_fma(hidden[i] * kept[i * SLOTS + OUTPUT], tanh_slope(shown[i]), memory[i]);
        hidden[i] *= shown[i];
    }
}

INLINE void show_all_memory(Cells cells, bool is_backward)
{
    int64_t count = cells.rows * padded_size(&cells) / LANES, at = 0;
    for (; at + MOST_AT_ONCE <= count; at += MOST_AT_ONCE)
        show_memory(&cells, at, MOST_AT_ONCE, is_backward);
    for (; at < count; at++)
        show_memory(&cells, at, 1, is_backward);
}

INLINE void lstm_gates_backward(Units units)
{
    Floats input = units.kept[INPUT], forget = units.kept[FORGET], grad = *units.memory;
    Floats candidate = units.kept[CANDIDATE], output = units.kept[OUTPUT];
    set_share(units, units.shares, INPUT, grad * candidate * sigmoid_slope(input));
    set_share(units, units.shares, FORGET, grad * units.kept[BEFORE] * sigmoid_slope(forget));
    set_share(units, units.shares, CANDIDATE, grad * input * tanh_slope(candidate));
    set_share(units, units.shares, OUTPUT, *units.hidden * sigmoid_slope(output));
    *units.memory = grad * forget;
}

/* One loop, lest the constants be set up again for each short row. */
INLINE void advance(Cells cells, CellKind kind)
{
    for (int64_t row = 0, unit = 0; row < cells.rows;) {
        Units units = units_at(&cells, kind, row, unit);
        if (kind == CELL_LSTM)
            lstm_gates(units);
        else if (kind == CELL_GRU)
            gru_forward(units);
        else
            plain_forward(units, kind);
        int64_t ends_row = (cells.size - 1 - LANES - unit) >> 63; /* -1 or 0 */
        row -= ends_row;
        unit = (unit + LANES) & ~ends_row;
    }
}

/* Stores h in `out`, or backward adds `out` to its gradient. */
INLINE void move_output(Units units, int count, bool is_backward)
{
    float *out = units.cells->out + units.row * units.cells->out_stride + units.unit;
    prefetch(out, units.cells->ahead * units.cells->out_stride);
    if (is_backward)
        *units.hidden += after_dropout(units, vector_load_some(out, count));
    else
        vector_store_some(out, after_dropout(units, *units.hidden), count);
}

INLINE void move_outputs(Cells cells, bool is_backward)
{
    int64_t whole = cells.size & -LANES;
    for (int64_t row = 0; row < cells.rows; row++) {
        for (int64_t unit = 0; unit < whole; unit += LANES)
            move_output(units_at(&cells, CELL_TANH, row, unit), LANES, is_backward);
        if (whole < cells.size)
            move_output(units_at(&cells, CELL_TANH, row, whole), (int)(cells.size - whole),
                        is_backward);
    }
}

/* From the last units to the first, which overwrite what the last spill into the next gate. */
INLINE void retreat(Cells cells, CellKind kind)
{
    for (int64_t row = cells.rows - 1; row >= 0; row--) {
        for (int64_t unit = (cells.size - 1) & -LANES; unit >= 0; unit -= LANES) {
            Units units = units_at(&cells, kind, row, unit);
            fetch_trace(units, (int)trace_slots(kind) - 1);
            if (kind == CELL_LSTM)
                lstm_gates_backward(units);
            else if (kind == CELL_GRU)
                gru_backward(units);
            else
                plain_backward(units, kind);
        }
    }
}

/* Calls `function` with a kind that the compiler knows, as far as that changes the loop. */
#define FOR_KIND(function, cells)                               \
    ((cells)->kind == CELL_LSTM ? function(*(cells), CELL_LSTM) \
     : (cells)->kind == CELL_GRU                                \
         ? function(*(cells), CELL_GRU)                         \
         : function(*(cells), (cells)->kind == CELL_TANH ? CELL_TANH : CELL_RELU))

static void forward(const Cells *cells)
{
    FOR_KIND(advance, cells);
    if (cells->kind == CELL_LSTM)
        show_all_memory(*cells, false);
    move_outputs(*cells, false);
}

static void backward(const Cells *cells)
{
    if (cells->out)
        move_outputs(*cells, true);
    if (cells->kind == CELL_LSTM)
        show_all_memory(*cells, true);
    FOR_KIND(retreat, cells);
}

const CellLoops ISA_NAME(cell_loops) = {forward, backward};
