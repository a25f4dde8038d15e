/* A convolution as a product whose second factor is read from an image through the window:
 *
 *     writes       rows       columns               terms
 *     responses    filters    batch, positions      channels, taps
 *     images       channels   batch, pixels         filters, taps
 *     weight       filters    channels, taps        batch, positions
 *
 * A group computes one TILE by TILE square from one of SLIDE_PARTS of the terms, SLICE at a time.
 * Each part has its own result. An item keeps PATCH rows and columns, which are SLICE apart. */

enum { SLICE = 16, PATCH = TILE / SLICE };

/* Sums start afresh this often, so that long ones keep their precision. */
enum { SPAN = 16 * SLICE };

/* Aligned so that one instruction moves it. */
typedef struct __attribute__((aligned(16))) Patch {
    float at[PATCH];
} Patch;

/* A column and a term each give one of these, and their sum is an element of the second factor. */
typedef struct Site {
    Count plane, y, x;
} Site;

/* How an index runs over planes, rows and columns, and the steps that those make in a Site. */
typedef struct Walk {
    Count height, width;
    Site first, step;
} Walk;

FUNCTION Site site_at(Walk walk, Count index)
{
    Count x = peel(&index, walk.width), y = peel(&index, walk.height);
    Site site = {walk.first.plane + index * walk.step.plane, walk.first.y + y * walk.step.y,
                 walk.first.x + x * walk.step.x};
    return site;
}

/* A matrix whose long dimension is broken into runs, with the rows inside each. */
typedef struct Runs {
    Count start, length, step;
} Runs;

FUNCTION Count place_in(Runs runs, Count row, Count index)
{
    Count within = peel(&index, runs.length);
    return runs.start + index * runs.step + row * runs.length + within;
}

typedef struct Problem {
    Count rows, columns, terms;
    Runs out, a;
    Walk across, along;                /* the second factor's columns and terms */
    Count b_start, height, width;      /* and its planes */
    Count row_spacing, column_spacing; /* of their elements, among the Sites */
} Problem;

enum { OUT, B, A, BIAS };

#define GIVEN(dim) ((Count)arguments->shape[dim])
#define WINDOW(name) ((Count)arguments->settings[name])

FUNCTION Problem describe(const FusedArguments *arguments, int target, Count group, Count part)
{
    Count batch = GIVEN(SLIDE_BATCH), groups = GIVEN(SLIDE_GROUPS);
    Count channels = GIVEN(SLIDE_CHANNELS), filters = GIVEN(SLIDE_FILTERS);
    Count pixels = GIVEN(SLIDE_IMAGE) * GIVEN(SLIDE_IMAGE + 1);
    Count positions = GIVEN(SLIDE_POSITIONS) * GIVEN(SLIDE_POSITIONS + 1);
    Count taps = WINDOW(SLIDE_KERNEL) * WINDOW(SLIDE_KERNEL + 1), each = channels * taps;
    Runs images = {group * channels * pixels, pixels, groups * channels * pixels};
    Runs responses = {group * filters * positions, positions, groups * filters * positions};
    Runs weight = {(part * groups + group) * filters * each, each, 0};
    Walk by_position = {GIVEN(SLIDE_POSITIONS),
                        GIVEN(SLIDE_POSITIONS + 1),
                        {0, -WINDOW(SLIDE_PADDING), -WINDOW(SLIDE_PADDING + 1)},
                        {groups * channels, WINDOW(SLIDE_STRIDE), WINDOW(SLIDE_STRIDE + 1)}};
    Walk by_tap = {WINDOW(SLIDE_KERNEL),
                   WINDOW(SLIDE_KERNEL + 1),
                   {0, 0, 0},
                   {1, WINDOW(SLIDE_DILATION), WINDOW(SLIDE_DILATION + 1)}};
    if (target == SLIDE_TO_RESPONSES) {
        Problem problem = {filters,
                           batch * positions,
                           each,
                           responses,
                           weight,
                           by_position,
                           by_tap,
                           images.start,
                           GIVEN(SLIDE_IMAGE),
                           GIVEN(SLIDE_IMAGE + 1),
                           1,
                           1};
        return problem;
    }
    if (target == SLIDE_TO_WEIGHT) {
        Problem problem = {filters,
                           each,
                           batch * positions,
                           weight,
                           responses,
                           by_tap,
                           by_position,
                           images.start,
                           GIVEN(SLIDE_IMAGE),
                           GIVEN(SLIDE_IMAGE + 1),
                           1,
                           1};
        return problem;
    }
    Runs by_filter = {weight.start, taps, each};
    Walk by_pixel = {GIVEN(SLIDE_IMAGE),
                     GIVEN(SLIDE_IMAGE + 1),
                     {0, WINDOW(SLIDE_PADDING), WINDOW(SLIDE_PADDING + 1)},
                     {groups * filters, 1, 1}};
    by_tap.step.y = -by_tap.step.y;
    by_tap.step.x = -by_tap.step.x;
    Problem problem = {channels,
                       batch * pixels,
                       filters * taps,
                       images,
                       by_filter,
                       by_pixel,
                       by_tap,
                       responses.start,
                       by_position.height,
                       by_position.width,
                       by_position.step.y,
                       by_position.step.x};
    return problem;
}

/* Which of `size` elements that are `spacing` apart lies at `site`, or -1. */
FUNCTION Count element_at(Count site, Count spacing, Count size)
{
    if (site < 0)
        return -1;
    Count element = spacing == 1 ? site : spacing == 2 ? site >> 1 : divide(site, spacing);
    return element < size && element * spacing == site ? element : -1;
}

FUNCTION Patch fetch_a(GLOBAL const float *a, const Problem *problem, Count row, Count term,
                       Count end)
{
    Patch patch;
    Count place = place_in(problem->a, row, lesser(term, end - 1));
    for (int i = 0; i < PATCH; i++) {
        bool exists = term < end && row + i * SLICE < problem->rows;
        patch.at[i] = exists ? a[place + i * SLICE * problem->a.length] : K(0);
    }
    return patch;
}

FUNCTION Patch fetch_b(GLOBAL const float *b, const Problem *problem, const Site *columns,
                       Count term, Count end)
{
    Patch patch;
    Site site = site_at(problem->along, lesser(term, end - 1));
    for (int i = 0; i < PATCH; i++) {
        Count y = element_at(site.y + columns[i].y, problem->row_spacing, problem->height);
        Count x = element_at(site.x + columns[i].x, problem->column_spacing, problem->width);
        Count plane = site.plane + columns[i].plane;
        patch.at[i] = term < end && y >= 0 && x >= 0
                          ? b[problem->b_start + (plane * problem->height + y) * problem->width + x]
                          : K(0);
    }
    return patch;
}

KERNEL run(Memory out, Memory b, Memory a, Memory bias, Memory parts, LAST_FUSED_PARAMETERS)
{
    TAILOR(arguments);
    LOCAL Patch a_slice[SLICE][SLICE + 1], b_slice[SLICE][SLICE + 1]; /* + 1 spreads the banks */
    Count tile = (Count)group_number();
    Count part = peel(&tile, OFFSET(SLIDE_PARTS)), group = peel(&tile, SIZE(SLIDE_GROUPS));
    Problem problem = describe(&arguments, VARIANT, group, part);
    Count top = peel(&tile, (problem.rows + TILE - 1) / TILE) * TILE, left = tile * TILE;
    Count share = divide(problem.terms - 1, OFFSET(SLIDE_PARTS)) + 1;
    Count begin = part * share, end = lesser(begin + share, problem.terms);

    /* Neighbouring items read neighbouring memory. Columns past the end repeat the last. */
    int low = item_in_group() % SLICE, high = item_in_group() / SLICE;
    int b_term = VARIANT == SLIDE_TO_WEIGHT ? low : high, b_column = low + high - b_term;
    Site columns[PATCH];
    for (int i = 0; i < PATCH; i++)
        columns[i] =
            site_at(problem.across, lesser(left + b_column + i * SLICE, problem.columns - 1));

    float totals[PATCH * PATCH], recent[PATCH * PATCH];
    for (int at = 0; at < PATCH * PATCH; at++)
        totals[at] = recent[at] = K(0);
    Patch next_a = fetch_a(FLOATS(a, A), &problem, top + high, begin + low, end);
    Patch next_b = fetch_b(FLOATS(b, B), &problem, columns, begin + b_term, end);
    for (Count first = begin; first < end; first += SLICE) {
        a_slice[low][high] = next_a;
        b_slice[b_term][b_column] = next_b;
        synchronize_group();
        next_a = fetch_a(FLOATS(a, A), &problem, top + high, first + SLICE + low, end);
        next_b = fetch_b(FLOATS(b, B), &problem, columns, first + SLICE + b_term, end);
        for (int k = 0; k < SLICE && top + high < problem.rows; k++) {
            Patch down = a_slice[k][high], across = b_slice[k][low];
            for (int at = 0; at < PATCH * PATCH; at++)
                recent[at] = fma(down.at[at / PATCH], across.at[at % PATCH], recent[at]);
        }
        for (int at = 0; at < PATCH * PATCH && (first - begin + SLICE) % SPAN == 0; at++) {
            totals[at] += recent[at];
            recent[at] = K(0);
        }
        synchronize_group();
    }

    for (int at = 0; at < PATCH * PATCH; at++) {
        Count row = top + high + at / PATCH * SLICE, column = left + low + at % PATCH * SLICE;
        if (row < problem.rows && column < problem.columns)
            FLOATS(out, OUT)
            [place_in(problem.out, row, column)] =
                totals[at] + recent[at] +
                (HAS(BIAS) ? FLOATS(bias, BIAS)[group * problem.rows + row] : K(0));
    }
}
