/* Gather and scatter, once indexing.c has found the places. */
#include "cpu/formulas.h"
#include "cpu/indexing.h"
#include "cpu/kernels.h"

/* The rows of a table are reached in an order that no processor foresees. */
static void prefetch_later_row(const Places *places, int64_t row)
{
    enum { ROWS_AHEAD = 6, LINE_BYTES = 64, MOST_BYTES = 4 * LINE_BYTES };
    if (row + ROWS_AHEAD >= places->plain.rows || places->row_step != 1 ||
        places->offsets[row + ROWS_AHEAD] == ELSEWHERE)
        return;
    Tile later = places_indexed_row(places, row + ROWS_AHEAD);
    int64_t bytes = min_int(later.columns * dtype_size(later.dtype), MOST_BYTES);
    for (int64_t at = 0; at < bytes; at += LINE_BYTES)
        __builtin_prefetch(later.data + at);
    __builtin_prefetch(later.data + bytes - 1);
}

static void gather_tile(const Launch *launch UNUSED, const Places *places)
{
    const Tile *out = &places->plain;
    if (places->row_step != 0) {
        for (int64_t row = 0; row < out->rows; row++) {
            Tile to = tile_row(&places->plain, row), from = places_indexed_row(places, row);
            prefetch_later_row(places, row);
            tile_copy(&to, &from);
        }
        return;
    }
    Block spare;
    void *taken = tile_room(out, out->dtype, &spare);
    take_elements(taken, places->indexed, places->offsets, out->rows * out->columns, out->dtype);
    tile_write(out, out->dtype, taken);
}

/* The only dimension along which `index` changes, or else -1. */
static int changing_dim(const Operand *index)
{
    int found = -1;
    for (int dim = 0; dim < index->ndim; dim++) {
        if (index->strides[dim] != 0 && found >= 0)
            return -1;
        found = index->strides[dim] != 0 ? dim : found;
    }
    return found;
}

/* One list of evenly spaced indices, as in a reversal, makes the gather a copy from a view whose
 * stride may be negative. Returns whether it has run as that. */
static bool copy_evenly_spaced(const Launch *launch, void *const *data)
{
    const Operand *out = &launch->operands[0], *source = &launch->operands[1];
    int dim = launch->operand_count == 3 ? changing_dim(&launch->operands[2]) : -1;
    if (dim < 0 || out->shape[dim] < 2)
        return false;
    const int64_t *indices = data[2], stride = launch->operands[2].strides[dim];
    int64_t first = indices[0];
    uint64_t step = (uint64_t)indices[stride] - (uint64_t)first, next = (uint64_t)first;
    for (int64_t i = 0; i < out->shape[dim]; i++, next += step) {
        if (next != (uint64_t)indices[i * stride] || next >= (uint64_t)source->shape[out->ndim])
            return false;
    }
    Launch copy;
    launch_init(&copy, KERNEL_COPY, 0, out->dtype);
    copy.operand_count = 2;
    copy.operands[0] = *out;
    copy.operands[1] = *source;
    copy.operands[1].ndim = out->ndim;
    copy.operands[1].strides[dim] += (int64_t)step * source->strides[out->ndim];
    cpu_copy(&copy, (void *[]){data[0], element_at(data[1], source->dtype,
                                                   first * source->strides[out->ndim])});
    return true;
}

void cpu_gather(const Launch *launch, void *const *data)
{
    if (!copy_evenly_spaced(launch, data))
        visit_places(launch, data, gather_tile);
}

/* target = combination(target, values), for two rows of one length in which no place repeats. */
static inline void combine_row(const Launch *launch, const Tile *target, const Tile *values)
{
    static const Formula formulas[] = {[COMBINE_ADD] = FORMULA_ADD,
                                       [COMBINE_MULTIPLY] = FORMULA_MUL,
                                       [COMBINE_MAX] = FORMULA_MAXIMUM,
                                       [COMBINE_MIN] = FORMULA_MINIMUM};
    if (launch->variant == COMBINE_ASSIGN) {
        tile_copy(target, values);
        return;
    }
    DType dtype = launch->arithmetic;
    Block target_spare, values_spare;
    void *results = (void *)tile_values(target, dtype, &target_spare);
    formula_combine(formulas[launch->variant], dtype, results, results,
                    tile_values(values, dtype, &values_spare), target->columns);
    if (results != target->data)
        tile_write(target, dtype, results);
}

/* One element after another, since places may repeat. Sums and products are made as `Wrapping`. The
 * offsets of sums are loaded ahead, since a load may wait for the address of every store before it.
 */
#define DEFINE_COMBINE(name, Type, Wrapping)                                                    \
    static void name(Combine combine, Type *target, const int64_t *offsets, const Type *values, \
                     int64_t count)                                                             \
    {                                                                                           \
        int64_t i = 0;                                                                          \
        for (; combine == COMBINE_ADD && i + 8 <= count; i += 8) {                              \
            int64_t at[8];                                                                      \
            _Pragma("GCC unroll 8") for (int j = 0; j < 8; j++) at[j] = offsets[i + j];         \
            _Pragma("GCC unroll 8") for (int j = 0; j < 8; j++) target[at[j]] =                 \
                (Type)((Wrapping)target[at[j]] + (Wrapping)values[i + j]);                      \
        }                                                                                       \
        for (; i < count; i++) {                                                                \
            Type *place = target + offsets[i], old = *place, new = values[i];                   \
            if (combine == COMBINE_ADD)                                                         \
                *place = (Type)((Wrapping)old + (Wrapping) new);                                \
            else if (combine == COMBINE_MULTIPLY)                                               \
                *place = (Type)((Wrapping)old * (Wrapping) new);                                \
            else if (old == old && !(combine == COMBINE_MAX ? old > new : old < new))           \
                *place = new;                                                                   \
        }                                                                                       \
    }

DEFINE_COMBINE(combine_float32, float, float)
DEFINE_COMBINE(combine_float64, double, double)
DEFINE_COMBINE(combine_int64, int64_t, uint64_t)

static void combine_elements(const Launch *launch, void *target, const int64_t *offsets,
                             const void *values, int64_t count)
{
    if (launch->arithmetic == WK_FLOAT32)
        combine_float32(launch->variant, target, offsets, values, count);
    else if (launch->arithmetic == WK_FLOAT64)
        combine_float64(launch->variant, target, offsets, values, count);
    else
        combine_int64(launch->variant, target, offsets, values, count);
}

static void scatter_elements(const Launch *launch, const Places *places)
{
    DType dtype = places->plain.dtype;
    DType working = launch->variant == COMBINE_ASSIGN ? dtype : launch->arithmetic;
    int64_t count = places->plain.rows * places->plain.columns;
    Block spare;
    const void *values = tile_values(&places->plain, working, &spare);
    if (launch->variant == COMBINE_ASSIGN) {
        put_elements(places->indexed, places->offsets, values, count, dtype);
    } else if (working == dtype) {
        combine_elements(launch, places->indexed, places->offsets, values, count);
    } else {
        for (int64_t i = 0; i < count; i++) {
            void *place = element_at(places->indexed, dtype, places->offsets[i]);
            int64_t wide, zero = 0;
            element_convert(&wide, working, place, dtype);
            combine_elements(launch, &wide, &zero, element_at(values, working, i), 1);
            element_convert(place, dtype, &wide, working);
        }
    }
}

static void scatter_tile(const Launch *launch, const Places *places)
{
    if (places->row_step == 0) {
        scatter_elements(launch, places);
        return;
    }
    for (int64_t row = 0; row < places->plain.rows; row++) {
        prefetch_later_row(places, row);
        if (places->offsets[row] == ELSEWHERE)
            continue;
        Tile target = places_indexed_row(places, row), values = tile_row(&places->plain, row);
        combine_row(launch, &target, &values);
    }
}

void cpu_scatter(const Launch *launch, void *const *data)
{
    visit_places(launch, data, scatter_tile);
}
