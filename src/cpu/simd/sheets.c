/* Transposing between four planes and a sheet, a vector of pixels at a time. */
#include "cpu/simd/sheets.h"

#include "cpu/simd/registers.h"

static void fill(const Sheet *sheet, float value)
{
    float *values = sheet->values;
    for (int64_t at = 0, end = sheet->floats; at < end; at += LANES)
        vector_store_some(values + at, vector_splat(value), end - at);
}

/* Transposes the square that each quad of the four vectors makes. */
INLINE void turn(Floats vectors[4])
{
    Floats even_low = vector_zip_low(vectors[0], vectors[2]);
    Floats even_high = vector_zip_high(vectors[0], vectors[2]);
    Floats odd_low = vector_zip_low(vectors[1], vectors[3]);
    Floats odd_high = vector_zip_high(vectors[1], vectors[3]);
    vectors[0] = vector_zip_low(even_low, odd_low);
    vectors[1] = vector_zip_high(even_low, odd_low);
    vectors[2] = vector_zip_low(even_high, odd_high);
    vectors[3] = vector_zip_high(even_high, odd_high);
}

/* One run of four planes, of which the last may be repeated. */
typedef struct Four {
    float *planes[4], *values;
    const int64_t *places;
} Four;

INLINE Four four_at(const Sheet *sheet, int64_t image, PlaneRun planes, int64_t plane, int64_t run)
{
    Four four = {.values = sheet->values + image * sheet->image_floats + plane,
                 .places = sheet->places + run * sheet->run};
    UNROLL (i, 4)
        four.planes[i] = planes.first + min_int(plane + i, planes.count - 1) * planes.stride +
                         sheet->first + run * sheet->width;
    return four;
}

INLINE void load_pixels(const Four *four, int64_t at, int64_t count, int64_t ahead)
{
    Floats vectors[4];
    UNROLL (i, 4) {
        prefetch(four->planes[i] + at, ahead);
        vectors[i] = vector_load_some(four->planes[i] + at, count);
    }
    turn(vectors);
    UNROLL (pixel, LANES) {
        if (pixel < count)
            *(Quad *)(four->values + four->places[at + pixel]) =
                vector_quad(vectors[pixel % 4], pixel / 4);
    }
}

/* Part of a vector is slow to move, so the last of a run overlaps the one before it. */
static void load(const Sheet *sheet, int64_t image, PlaneRun planes)
{
    int64_t count = sheet->run, ahead = 4 * planes.stride;
    for (int64_t plane = 0; plane < sheet->depth; plane += 4) {
        for (int64_t run = 0; run < sheet->runs; run++) {
            Four four = four_at(sheet, image, planes, plane, run);
            if (count < LANES) {
                load_pixels(&four, 0, count, ahead);
                continue;
            }
            for (int64_t at = 0; at < count; at += LANES)
                load_pixels(&four, min_int(at, count - LANES), LANES, ahead);
        }
    }
}

/* Returns the sign bit in lanes where a value is not finite. `bias` may be NULL. */
INLINE Words store_pixels(const Four *four, int64_t at, int64_t count, const float *bias,
                          int64_t ahead)
{
    Floats vectors[4];
    UNROLL (i, 4) {
        Quad quads[LANES / 4];
        UNROLL (quad, LANES / 4)
            quads[quad] =
                *(const Quad *)(four->values + four->places[at + min_int(4 * quad + i, count - 1)]);
        vectors[i] = vector_from_quads(quads);
    }
    turn(vectors);
    Words faults = {0};
    UNROLL (back, 4) { /* last to first, so that a repeated plane ends with its own values */
        int i = 3 - back;
        faults |= ((Words)vectors[i] & 0x7F800000) + 0x00800000;
        prefetch(four->planes[i] + at, ahead);
        vector_store_some(four->planes[i] + at, bias ? vectors[i] + bias[i] : vectors[i], count);
    }
    return faults;
}

static bool store(const Sheet *sheet, int64_t image, PlaneRun planes, const float *bias)
{
    int64_t count = sheet->run, ahead = 4 * planes.stride;
    Words faults = {0};
    for (int64_t plane = 0; plane < planes.count; plane += 4) {
        float four_biases[4];
        UNROLL (i, 4)
            four_biases[i] = bias ? bias[min_int(plane + i, planes.count - 1)] : 0;
        const float *biases = bias ? four_biases : NULL;
        for (int64_t run = 0; run < sheet->runs; run++) {
            Four four = four_at(sheet, image, planes, plane, run);
            if (count < LANES) {
                faults |= store_pixels(&four, 0, count, biases, ahead);
                continue;
            }
            for (int64_t at = 0; at < count; at += LANES)
                faults |= store_pixels(&four, min_int(at, count - LANES), LANES, biases, ahead);
        }
    }
    uint32_t any = 0;
    UNROLL (lane, LANES)
        any |= faults[lane];
    return any >> 31 == 0;
}

static void add_rows(float *to, const float *from, int64_t count, int64_t rows, int64_t stride)
{
    for (int64_t at = 0; at < count; at += LANES) {
        Floats sum = vector_load_some(to + at, count - at);
        for (int64_t row = 0; row < rows; row++)
            sum += vector_load_some(from + row * stride + at, count - at);
        vector_store_some(to + at, sum, count - at);
    }
}

const SheetMoves ISA_NAME(sheet_moves) = {LANES, fill, load, store, add_rows};
