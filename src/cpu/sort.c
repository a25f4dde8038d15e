/* Stable sorting: values become unsigned keys in the wanted order, which a radix sort arranges. */
#include <string.h>

#include "base/memory.h"
#include "base/pool.h"
#include "cpu/grid.h"
#include "cpu/kernels.h"
#include "cpu/tile.h"

enum {
    SHORT_LINE = 40, /* up to here, insertion is faster */
    CHUNK = 1 << 16, /* a longer line is shared out, and can be interrupted, in chunks of this */
    DIGIT_BITS = 8,
    SPARE_BITS = 1, /* beyond those that count a line, to tell most of its keys apart */
    DIGITS = 1 << DIGIT_BITS,
};

typedef struct Entry {
    uint64_t key;
    int64_t index;
} Entry;

/* What one chunk of a line has found. */
typedef struct Chunk {
    uint64_t lowest, highest, differences; /* the last has the bits in which its keys differ */
    int64_t places[DIGITS];                /* first how many have each digit, then where they go */
} Chunk;

typedef struct Line {
    const Launch *launch;
    Tile values, indices, in;
    Entry *entries, *spare;
    Chunk *chunks;
    int64_t chunk_count;
    uint64_t lowest;
    int first_bit; /* the lowest in which keys differ */
    int shift;     /* of the digit being sorted on */
} Line;

typedef struct Plan {
    const Launch *launch;
    void *const *data;
    Grid lines;
    int64_t length, lines_per_task;
    char *scratch;
    int64_t scratch_bytes; /* of one lane */
} Plan;

/* One chunk's share of a step of sorting a Line. */
typedef void ChunkStep(void *line, int64_t chunk, int lane);

/* Both zeros are one key, and so are all NaNs, which come after infinity. */
static int64_t ordinal(int64_t magnitude, bool is_negative, int64_t infinity)
{
    return magnitude > infinity ? infinity + 1 : is_negative ? -magnitude : magnitude;
}

static uint64_t key_of(const void *values, DType arithmetic, int64_t i)
{
    int64_t bits =
        arithmetic == WK_FLOAT32 ? ((const int32_t *)values)[i] : ((const int64_t *)values)[i];
    if (arithmetic == WK_FLOAT32)
        bits = ordinal(bits & INT32_MAX, bits < 0, 0x7F800000);
    else if (arithmetic == WK_FLOAT64)
        bits = ordinal(bits & INT64_MAX, bits < 0, INT64_C(0x7FF) << 52);
    return (uint64_t)bits ^ UINT64_C(1) << 63;
}

static uint64_t flip_of(const Line *line)
{
    return line->launch->variant == SORT_DESCENDING ? UINT64_MAX : 0;
}

static int64_t chunk_end(const Line *line, int64_t chunk)
{
    return min_int((chunk + 1) * CHUNK, line->in.columns);
}

static void make_keys(void *context, int64_t chunk, int lane UNUSED)
{
    const Line *line = context;
    DType arithmetic = line->launch->arithmetic;
    uint64_t flip = flip_of(line);
    uint64_t lowest = UINT64_MAX, highest = 0, in_any = 0, in_all = UINT64_MAX;
    Block spare;
    for (int64_t first = chunk * CHUNK, end = chunk_end(line, chunk); first < end; first += BLOCK) {
        Tile part = tile_part(&line->in, first, end);
        const void *values = tile_values(&part, arithmetic, &spare);
        Entry *entries = line->entries + first;
        for (int64_t i = 0; i < part.columns; i++) {
            uint64_t key = key_of(values, arithmetic, i) ^ flip;
            entries[i] = (Entry){key, first + i};
            lowest = key < lowest ? key : lowest;
            highest = key > highest ? key : highest;
            in_any |= key;
            in_all &= key;
        }
    }
    line->chunks[chunk].lowest = lowest;
    line->chunks[chunk].highest = highest;
    line->chunks[chunk].differences = in_any ^ in_all;
}

static int64_t digit_at(const Line *line, int64_t i)
{
    return (int64_t)((line->entries[i].key - line->lowest) >> line->shift & (DIGITS - 1));
}

static void count_digits(void *context, int64_t chunk, int lane UNUSED)
{
    const Line line = *(const Line *)context;
    int64_t *places = line.chunks[chunk].places;
    memset(places, 0, sizeof line.chunks->places);
    for (int64_t i = chunk * CHUNK, end = chunk_end(&line, chunk); i < end; i++)
        places[digit_at(&line, i)]++;
}

/* Places are found four at a time, since a load may wait for the address of every store before it.
 */
static void place_entries(void *context, int64_t chunk, int lane UNUSED)
{
    const Line line = *(const Line *)context;
    int64_t *places = line.chunks[chunk].places, i = chunk * CHUNK, end = chunk_end(&line, chunk);
    for (; i + 4 <= end; i += 4) {
        int64_t at[4];
#pragma GCC unroll 4
        for (int j = 0; j < 4; j++)
            at[j] = digit_at(&line, i + j);
#pragma GCC unroll 4
        for (int j = 0; j < 4; j++)
            at[j] = places[at[j]]++;
#pragma GCC unroll 4
        for (int j = 0; j < 4; j++)
            line.spare[at[j]] = line.entries[i + j];
    }
    for (; i < end; i++)
        line.spare[places[digit_at(&line, i)]++] = line.entries[i];
}

static void restore_integers(const Line *line, uint64_t *values, const Entry *entries,
                             int64_t count)
{
    uint64_t change = UINT64_C(1) << 63 ^ flip_of(line);
    for (int64_t i = 0; i < count; i++)
        values[i] = entries[i].key ^ change;
}

/* Values other than int64 come from the input, since keys have lost the sign of zero. */
static void write_results(void *context, int64_t chunk, int lane UNUSED)
{
    const Line *line = context;
    Block order, offsets, spare;
    for (int64_t first = chunk * CHUNK, end = chunk_end(line, chunk); first < end; first += BLOCK) {
        Tile indices = tile_part(&line->indices, first, end);
        Tile values = tile_part(&line->values, first, end);
        int64_t *places = tile_room(&indices, WK_INT64, &order), stride = line->in.column_stride;
        const Entry *entries = line->entries + first;
        for (int64_t i = 0; i < values.columns; i++) {
            places[i] = entries[i].index;
            offsets.int64[i] = entries[i].index * stride;
        }
        void *taken = tile_room(&values, line->in.dtype, &spare);
        if (line->in.dtype == WK_INT64)
            restore_integers(line, taken, entries, values.columns);
        else
            take_elements(taken, line->in.data, offsets.int64, values.columns, line->in.dtype);
        tile_write(&values, line->in.dtype, taken);
        tile_write(&indices, WK_INT64, places);
    }
}

/* A line of one chunk is sorted within a task; a longer one by the thread that has the lock.
 * Returns false if the call has failed. */
static bool run_step(Line *line, ChunkStep *step)
{
    if (line->chunk_count == 1) {
        step(line, 0, 0);
        return true;
    }
    pool_run(&(Work){.run = step,
                     .context = line,
                     .tasks = line->chunk_count,
                     .nanoseconds = 2 * line->in.columns,
                     .is_interruptible = step != write_results});
    return !failed();
}

/* Gives up, with equal keys still in order, once entries have moved by more than `moves` in all. */
static bool insertion_sort(Entry *entries, int64_t count, int64_t moves)
{
    for (int64_t i = 1; i < count && moves >= 0; i++) {
        Entry entry = entries[i];
        int64_t at = i;
        for (; at > 0 && entries[at - 1].key > entry.key; at--)
            entries[at] = entries[at - 1];
        entries[at] = entry;
        moves -= i - at;
    }
    return moves >= 0;
}

/* Turns the counts of digits into places, and returns how many have the commonest. */
static int64_t assign_places(Line *line)
{
    int64_t next = 0, most = 0;
    for (int digit = 0; digit < DIGITS; digit++) {
        int64_t first = next;
        for (Chunk *chunk = line->chunks; chunk < line->chunks + line->chunk_count; chunk++) {
            int64_t count = chunk->places[digit];
            chunk->places[digit] = next;
            next += count;
        }
        most = max_int(most, next - first);
    }
    return most;
}

static bool move_to_places(Line *line)
{
    bool is_done = run_step(line, place_entries);
    Entry *sorted = line->spare;
    line->spare = line->entries;
    line->entries = sorted;
    return is_done;
}

static bool sort_on_bits(Line *line, int begin, int end)
{
    for (line->shift = begin; line->shift < end; line->shift += DIGIT_BITS) {
        if (!run_step(line, count_digits))
            return false;
        assign_places(line);
        if (!move_to_places(line))
            return false;
    }
    return true;
}

/* Sorts on the bits from `begin` to `end`. Unless keys cluster, the highest few leave so little out
 * of order that insertion does the rest sooner. */
static bool sort_entries(Line *line, int begin, int end)
{
    int64_t length = line->in.columns;
    if (length <= SHORT_LINE)
        return insertion_sort(line->entries, length, INT64_MAX);
    int telling = (int)round_up(64 - __builtin_clzll((uint64_t)length) + SPARE_BITS, DIGIT_BITS);
    if (end - telling > begin + DIGIT_BITS) {
        if (!sort_on_bits(line, end - telling, end))
            return false;
        if (insertion_sort(line->entries, length, length))
            return true;
    }
    return sort_on_bits(line, begin, end);
}

/* Sorts the entries that share a highest digit, by which they have been placed. */
static void sort_bucket(void *context, int64_t digit, int lane UNUSED)
{
    const Line *line = context;
    const int64_t *ends = line->chunks[line->chunk_count - 1].places;
    int64_t first = digit > 0 ? ends[digit - 1] : 0;
    Chunk chunk;
    Line bucket = {.in.columns = ends[digit] - first,
                   .entries = line->entries + first,
                   .spare = line->spare + first,
                   .chunks = &chunk,
                   .chunk_count = 1,
                   .lowest = line->lowest};
    sort_entries(&bucket, line->first_bit, line->shift);
    if (bucket.entries != line->entries + first)
        memcpy(bucket.spare, bucket.entries, (size_t)bucket.in.columns * sizeof(Entry));
}

/* Only the bits that can differ between a key and the lowest are looked at. A long line is first
 * dealt into buckets by its highest digit, if those then fit the cache. */
static bool radix_sort(Line *line)
{
    uint64_t highest = 0, differences = 0;
    line->lowest = UINT64_MAX;
    for (Chunk *chunk = line->chunks; chunk < line->chunks + line->chunk_count; chunk++) {
        line->lowest = chunk->lowest < line->lowest ? chunk->lowest : line->lowest;
        highest = chunk->highest > highest ? chunk->highest : highest;
        differences |= chunk->differences | (chunk->lowest ^ line->chunks->lowest);
    }
    if (differences == 0)
        return true;
    int end = 64 - __builtin_clzll(highest - line->lowest);
    line->first_bit = __builtin_ctzll(differences);
    line->shift = end - DIGIT_BITS;
    if (line->chunk_count == 1 || line->shift <= line->first_bit || !run_step(line, count_digits) ||
        assign_places(line) > CHUNK)
        return sort_entries(line, line->first_bit, end);
    if (move_to_places(line))
        pool_run(
            &(Work){sort_bucket, line, DIGITS, 4 * line->in.columns, .is_interruptible = true});
    return !failed();
}

static Tile line_at(const Plan *plan, int index, const Corner *corner)
{
    const Operand *operand = &plan->launch->operands[index];
    int64_t offset = grid_offset(&plan->lines, corner, operand->strides);
    return tile_line(element_at(plan->data[index], operand->dtype, offset), operand->dtype,
                     plan->length, operand->strides[operand->ndim - 1]);
}

static void sort_line(const Plan *plan, const Corner *corner, int lane)
{
    Entry *entries = (Entry *)(plan->scratch + lane * plan->scratch_bytes);
    Line line = {.launch = plan->launch,
                 .values = line_at(plan, 0, corner),
                 .indices = line_at(plan, 1, corner),
                 .in = line_at(plan, 2, corner),
                 .entries = entries,
                 .spare = entries + plan->length,
                 .chunks = (Chunk *)(entries + 2 * plan->length),
                 .chunk_count = ceil_div(plan->length, CHUNK)};
    if (!run_step(&line, make_keys))
        return;
    if (radix_sort(&line))
        run_step(&line, write_results);
}

static void sort_task(void *context, int64_t task, int lane)
{
    const Plan *plan = context;
    Corner corner;
    for (int64_t left = grid_share(&plan->lines, task, plan->lines_per_task, &corner); left > 0;
         left--) {
        sort_line(plan, &corner, lane);
        grid_advance(&plan->lines, &corner);
    }
}

void cpu_sort(const Launch *launch, void *const *data)
{
    const Operand *in = &launch->operands[2];
    Plan plan = {.launch = launch, .data = data, .length = in->shape[in->ndim - 1]};
    grid_init(&plan.lines, in->shape, in->ndim - 1);
    plan.lines_per_task = ceil_div(BLOCK, plan.length);
    Work work = {.run = sort_task,
                 .context = &plan,
                 .tasks = ceil_div(plan.lines.cells, plan.lines_per_task),
                 .nanoseconds = saturating_mul(plan.lines.cells * plan.length, 12),
                 .is_interruptible = true};
    work.lanes = plan.length > CHUNK ? 1 : pool_lanes(work.tasks, work.nanoseconds);
    plan.scratch_bytes = saturating_add(saturating_mul(plan.length, 2 * sizeof(Entry)),
                                        ceil_div(plan.length, CHUNK) * (int64_t)sizeof(Chunk));
    plan.scratch = memory_allocate(saturating_mul(plan.scratch_bytes, work.lanes));
    if (plan.length <= CHUNK) {
        pool_run(&work);
    } else {
        for (int64_t task = 0; task < work.tasks && !failed(); task++)
            sort_task(&plan, task, 0);
    }
    memory_free(plan.scratch);
}
