/* The loops that copy tiles. An argument named `size` is an element's, and is a constant. Where a
 * row is no whole number of vectors, the last overlaps the one before it. */
#include "cpu/simd/copy.h"

#include "cpu/simd/registers.h"

#define REVERSE_FOUR(at) (at) + 3, (at) + 2, (at) + 1, at
#if LANES == 16
#define REVERSE REVERSE_FOUR(12), REVERSE_FOUR(8), REVERSE_FOUR(4), REVERSE_FOUR(0)
#elif LANES == 8
#define REVERSE REVERSE_FOUR(4), REVERSE_FOUR(0)
#else
#define REVERSE REVERSE_FOUR(0)
#endif

enum { QUAD_BYTES = sizeof(Quad), VECTOR_BYTES = sizeof(Floats) };

INLINE void copy_each(const Tile *to, const Tile *from, int64_t size)
{
    int64_t columns = to->columns, to_step = to->column_stride * size;
    int64_t from_step = from->column_stride * size;
    for (int64_t row = 0; row < to->rows; row++) {
        char *out = to->data + row * to->row_stride * size;
        const char *in = from->data + row * from->row_stride * size;
#pragma GCC unroll 4
        for (int64_t column = 0; column < columns; column++)
            memmove(out + column * to_step, in + column * from_step, (size_t)size);
    }
}

/* Rows are consecutive in `to`, one value in `from`, and at least a Quad long. */
INLINE void fill_rows(Tile to, Tile from, int64_t size)
{
    typedef uint64_t Pattern __attribute__((vector_size(VECTOR_BYTES), aligned(1)));
    int64_t bytes = to.columns * size;
    for (int64_t row = 0; row < to.rows; row++) {
        uint64_t bits = 0;
        for (int64_t at = 0; at < 8; at += size)
            memcpy((char *)&bits + at, from.data + row * from.row_stride * size, (size_t)size);
        Pattern pattern = bits + (Pattern){0};
        char *out = to.data + row * to.row_stride * size;
        int64_t at = 0;
#pragma GCC unroll 4
        for (; at + VECTOR_BYTES <= bytes; at += VECTOR_BYTES)
            *(Pattern *)(out + at) = pattern;
        for (; at < bytes; at += QUAD_BYTES)
            memcpy(out + min_int(at, bytes - QUAD_BYTES), &pattern, QUAD_BYTES);
    }
}

INLINE void copy_sized(const Tile *to, const Tile *from, int64_t size)
{
    if (to->column_stride == 1 && to->columns * size >= QUAD_BYTES && from->column_stride == 0) {
        fill_rows(*to, *from, size);
        return;
    }
    bool is_tall = to->columns < 8 && to->rows > to->columns;
    Tile long_to = is_tall ? tile_transposed(to) : *to;
    Tile long_from = is_tall ? tile_transposed(from) : *from;
    copy_each(&long_to, &long_from, size);
}

/* Rows are consecutive, and at least a Quad long. Short ones are not worth a call. */
static void copy_rows(Tile to, Tile from, int64_t size)
{
    int64_t bytes = to.columns * size, last = bytes - QUAD_BYTES;
    for (int64_t row = 0; row < to.rows; row++) {
        char *out = to.data + row * to.row_stride * size;
        const char *in = from.data + row * from.row_stride * size;
        if (bytes > 128) {
            memmove(out, in, (size_t)bytes);
            continue;
        }
        for (int64_t at = 0; at < last; at += QUAD_BYTES)
            memmove(out + at, in + at, QUAD_BYTES);
        memmove(out + last, in + last, QUAD_BYTES);
    }
}

/* Rows are consecutive in `to`, and are every other byte in `from`. Nothing past a row is read. */
static void copy_alternate_bytes(Tile to, Tile from)
{
    typedef uint16_t Pairs __attribute__((vector_size(VECTOR_BYTES), aligned(1)));
    typedef uint8_t Firsts __attribute__((vector_size(VECTOR_BYTES / 2), aligned(1)));
    for (int64_t row = 0; row < to.rows; row++) {
        char *out = to.data + row * to.row_stride;
        const char *in = from.data + row * from.row_stride;
        int64_t at = 0;
        for (; at + VECTOR_BYTES / 2 < to.columns; at += VECTOR_BYTES / 2)
            *(Firsts *)(out + at) = __builtin_convertvector(*(const Pairs *)(in + 2 * at), Firsts);
        for (; at < to.columns; at++)
            out[at] = in[2 * at];
    }
}

/* Rows of eight-byte elements are consecutive in `to`, which takes them two at a time. */
static void copy_in_pairs(Tile to, Tile from)
{
    typedef int64_t Pair __attribute__((vector_size(16), aligned(8)));
    enum { ELEMENTS_AHEAD = 128 };
    int64_t step = from.column_stride;
    for (int64_t row = 0; row < to.rows; row++) {
        const int64_t *in = (const int64_t *)from.data + row * from.row_stride;
        int64_t *out = (int64_t *)to.data + row * to.row_stride, at = 0;
        for (; at + 4 <= to.columns; at += 4) {
            const int64_t *four = in + at * step;
            prefetch((const float *)four, 2 * ELEMENTS_AHEAD * step);
            Pair low = {four[0], four[step]}, high = {four[2 * step], four[3 * step]};
            *(Pair *)(out + at) = low;
            *(Pair *)(out + at + 2) = high;
        }
        for (; at < to.columns; at++)
            out[at] = in[at * step];
    }
}

/* The rest are for four-byte elements, in rows that are consecutive in `to`. They move them as
 * floats, which changes no bit. */

INLINE Quad load_quad(const float *in, int64_t step)
{
    return step == 1 ? *(const Quad *)in : (Quad){in[0], in[step], in[2 * step], in[3 * step]};
}

/* In each quad of the result, four rows of every fourth column. */
INLINE Floats load_columns(const float *in, int64_t down, int64_t across)
{
    Quad quads[LANES / 4];
    UNROLL (i, LANES / 4)
        quads[i] = load_quad(in + 4 * i * across, down);
    return vector_from_quads(quads);
}

/* For at least 4 rows of LANES, which lie close together in `from`. Going down first, it uses up
 * each line of the cache at once. */
INLINE void copy_turning(Tile to, Tile from, int64_t down)
{
    int64_t across = from.column_stride, pitch = to.row_stride;
    for (int64_t left = 0; left < to.columns; left += LANES) {
        int64_t column = min_int(left, to.columns - LANES);
        for (int64_t top = 0; top < to.rows; top += 4) {
            int64_t row = min_int(top, to.rows - 4);
            const float *in = (const float *)from.data + column * across + row * down;
            float *out = (float *)to.data + row * pitch + column;
            Floats a = load_columns(in, down, across), b = load_columns(in + across, down, across);
            Floats c = load_columns(in + 2 * across, down, across);
            Floats d = load_columns(in + 3 * across, down, across);
            Floats low_ac = vector_zip_low(a, c), low_bd = vector_zip_low(b, d);
            Floats high_ac = vector_zip_high(a, c), high_bd = vector_zip_high(b, d);
            vector_store(out, vector_zip_low(low_ac, low_bd));
            vector_store(out + pitch, vector_zip_high(low_ac, low_bd));
            vector_store(out + 2 * pitch, vector_zip_low(high_ac, high_bd));
            vector_store(out + 3 * pitch, vector_zip_high(high_ac, high_bd));
        }
    }
}

/* Reversed rows, and those of every other element, are shuffled. Nothing past a row is read. */
static void copy_gathering(Tile to, Tile from)
{
    int64_t step = from.column_stride;
    for (int64_t row = 0; row < to.rows; row++) {
        const float *in = (const float *)from.data + row * from.row_stride;
        float *out = (float *)to.data + row * to.row_stride;
        int64_t at = 0;
        for (; step == 2 && at + LANES < to.columns; at += LANES) {
            Floats low = vector_load(in + 2 * at), high = vector_load(in + 2 * at + LANES);
            vector_store(out + at, vector_evens(low, high));
        }
        for (; step == -1 && at + LANES <= to.columns; at += LANES) {
            Floats values = vector_load(in - at - (LANES - 1));
            vector_store(out + at, SHUFFLE(values, values, REVERSE));
        }
        for (; at + 4 <= to.columns; at += 4) {
            const float *four = in + at * step;
            *(Quad *)(out + at) = (Quad){four[0], four[step], four[2 * step], four[3 * step]};
        }
        for (; at < to.columns; at++)
            out[at] = in[at * step];
    }
}

static void copy(const Tile *to, const Tile *from)
{
    int64_t size = dtype_size(to->dtype), down = from->row_stride, across = from->column_stride;
    bool has_floats = size == 4 && to->column_stride == 1;
    if (to->column_stride == 1 && across == 1 && to->columns * size >= QUAD_BYTES)
        copy_rows(*to, *from, size);
    else if (has_floats && to->rows >= 4 && to->columns >= LANES && down == 1 && across > 0)
        copy_turning(*to, *from, 1);
    else if (has_floats && to->rows >= 4 && to->columns >= LANES && down > 0 && down < across)
        copy_turning(*to, *from, down);
    else if (has_floats && to->columns >= 8 && across != 0)
        copy_gathering(*to, *from);
    else if (size == 8 && to->column_stride == 1 && to->columns >= 8 && across != 0)
        copy_in_pairs(*to, *from);
    else if (size == 1 && to->column_stride == 1 && across == 2 && to->columns >= VECTOR_BYTES)
        copy_alternate_bytes(*to, *from);
    else
        SPECIALISE_FOR_SIZE(copy_sized, to->dtype, to, from);
}

const Copies ISA_NAME(copies) = {copy};
