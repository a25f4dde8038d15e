/* Drawing numbers, texts, lists, structs and handles. */
#include "draw.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "checks.h"
#include "journal.h"
#include "pool.h"

#define TWO_TO(power) (INT64_C(1) << (power))

static const int64_t edge_sizes[] = {15, 16, 17, 31, 32, 33, 64, 65, 129};
static const int64_t huge_sizes[] = {
    65536,      TWO_TO(24) + 1, TWO_TO(31) - 1, TWO_TO(31),     TWO_TO(32), TWO_TO(32) + 1,
    TWO_TO(40), TWO_TO(53) + 1, TWO_TO(60),     TWO_TO(61) - 1, TWO_TO(62), INT64_MAX / 3,
    3037000500, INT64_MAX / 4,  INT64_MAX / 8,  INT64_MAX - 1,  INT64_MAX};

bool strays(void)
{
    return below(64) < frame->wildness;
}

bool tries_option(void)
{
    return !setting.is_gentle && below(64) < 10 + frame->wildness / 2;
}

int64_t plain_int(void)
{
    return below(5);
}

int64_t plain_position(void)
{
    return below(4) - 2 + one_in(2);
}

double plain_real(void)
{
    static const double reals[] = {0, 0.01, 0.1, 0.25, 0.5, 0.5, 0.9, 1, 1, 2, 3, -1};
    return ONE_OF(reals);
}

wk_dtype plain_dtype(void)
{
    return one_in(2) ? WK_FLOAT16 + below(4) : WK_BOOL + below(WK_FLOAT64);
}

int64_t any_int(void)
{
    int64_t choice = below(8);
    if (choice < 3)
        return below(21) - 8;
    if (choice == 3)
        return one_in(3) ? -ONE_OF(edge_sizes) : ONE_OF(edge_sizes);
    if (choice == 4)
        return one_in(2) ? INT64_MIN : INT64_MAX;
    return one_in(3) ? -ONE_OF(huge_sizes) : ONE_OF(huge_sizes);
}

double any_real(void)
{
    static const double reals[] = {NAN,     NAN,     INFINITY, INFINITY,     0,     1,     0x1p63,
                                   DBL_MAX, FLT_MAX, DBL_MIN,  DBL_TRUE_MIN, 1e-45, 65520, 1e19};
    double real = one_in(4) ? (double)any_int() : ONE_OF(reals);
    return one_in(3) ? -real : real;
}

static int64_t stand_in_for(int64_t usual)
{
    if (usual < 2 || usual >= USUAL_SIZES)
        return usual;
    if (!frame->sizes[usual]) {
        int64_t size = usual;
        if (frame->is_resized && !one_in(4))
            size = one_in(24) ? ONE_OF(edge_sizes) : below(6);
        if (frame->is_huge && one_in(2))
            size = one_in(4) ? 0 : ONE_OF(huge_sizes);
        frame->sizes[usual] = ~size;
    }
    return ~frame->sizes[usual];
}

/* The samples' sizes of 12, 15, 20 and 35 are multiples of another, as an LSTM's gates are. */
int64_t resized(int64_t usual)
{
    int64_t unit = usual == 12 ? 4 : usual > 0 && usual < 40 && usual % 5 == 0 ? 5 : 0;
    return unit ? saturating_mul(usual / unit, stand_in_for(unit)) : stand_in_for(usual);
}

static int64_t noted(const char *name, int64_t value)
{
    journal_ints(name, &value, 1);
    return value;
}

int64_t draw_int(const char *name, int64_t usual)
{
    return noted(name, strays() ? any_int() : usual);
}

int64_t draw_size(const char *name, int64_t usual)
{
    return draw_int(name, resized(usual));
}

double draw_real(const char *name, double usual)
{
    double real = !strays() ? usual : one_in(3) ? plain_real() : any_real();
    journal_reals(name, &real, 1);
    return real;
}

wk_dtype draw_dtype(const char *name, wk_dtype usual)
{
    return noted(name, !strays() ? usual : one_in(3) ? any_int() : plain_dtype());
}

wk_device draw_device(const char *name)
{
    static const wk_device odd[] = {0, -1, 1, WK_CPU + 1, WK_MPS << 1, INT64_MIN, INT64_MAX};
    return noted(name, strays() ? ONE_OF(odd) : WK_CPU);
}

wk_status draw_status(void)
{
    if (!frame || !strays() || one_in(2))
        return WK_OK;
    runs_step_by_step();
    return one_in(4) ? any_int() : below(WK_ERROR_INTERRUPTED + 1);
}

static char *one_alternative(const char *texts)
{
    const char *chosen = texts;
    int64_t seen = 1;
    for (const char *bar = strchr(texts, '|'); bar; bar = strchr(bar + 1, '|'))
        chosen = one_in(++seen) ? bar + 1 : chosen;
    size_t length = strcspn(chosen, "|");
    return memcpy(scratch((int64_t)length + 1), chosen, length);
}

static char *long_text(void)
{
    int64_t length = one_in(2) ? 600 : 5000;
    return memset(scratch(length + 1), 'x', (size_t)length);
}

const char *draw_text(const char *name, const char *usual)
{
    static const char marks[] = ".,->:0a \xff";
    char *text = one_alternative(usual);
    if (strays() && text[0])
        text[below((int64_t)strlen(text))] = ONE_OF(marks);
    else if (strays())
        text = one_alternative("|%s%n|\xff\xc0|\xe2\x82| |a b|a a|0|.|...|\"a\",\n|lr|loss|epoch");
    else if (strays())
        text = one_in(2) ? NULL : long_text();
    journal_text(name, text);
    return text;
}

const char *draw_path(const char *name, const char *usual)
{
    char *path = one_alternative(usual);
    if (strays())
        path = one_alternative("|.|none/a|a.pt|a.npy|a.safetensors|a.pt/a|run|\xff %s");
    else if (strays() || !setting.has_files)
        path = one_in(2) || !setting.has_files ? NULL : long_text();
    journal_text(name, path);
    return path;
}

int64_t draw_length(int64_t usual)
{
    if (!strays() || one_in(2))
        return usual;
    return one_in(4) ? 15 + below(4) : below(usual + 3);
}

void *draw_array(void *items, int64_t *count)
{
    if (!strays() || !one_in(6))
        return items;
    if (one_in(2))
        *count = one_in(2) ? -1 : INT64_MIN;
    else
        items = NULL;
    frame->must_fail |= *count != 0;
    return items;
}

static const int64_t *draw_ints(const char *name, int64_t *count, const int64_t *usual,
                                int usual_count, bool are_sizes)
{
    *count = draw_length(usual_count);
    int64_t *items = scratch(*count * (int64_t)sizeof *items);
    for (int64_t i = 0; i < *count; i++) {
        int64_t item = i < usual_count ? usual[i] : are_sizes ? 1 : i;
        items[i] = strays() ? any_int() : are_sizes ? resized(item) : item;
    }
    items = draw_array(items, count);
    journal_ints(name, items, *count);
    return items;
}

const int64_t *draw_sizes(const char *name, int64_t *count, const int64_t *usual, int usual_count)
{
    return draw_ints(name, count, usual, usual_count, true);
}

const int64_t *draw_dims(const char *name, int64_t *count, const int64_t *usual, int usual_count)
{
    return draw_ints(name, count, usual, usual_count, false);
}

const double *draw_reals(const char *name, int64_t *count, const double *usual, int usual_count)
{
    *count = draw_length(usual_count + (usual_count == 1 && one_in(2)));
    double *items = scratch(*count * (int64_t)sizeof *items);
    for (int64_t i = 0; i < *count; i++)
        items[i] = strays() ? any_real() : usual[i % usual_count];
    items = draw_array(items, count);
    journal_reals(name, items, *count);
    return items;
}

void *draw_place(const char *name, int64_t bytes)
{
    if (!strays() || one_in(2))
        return scratch(bytes);
    journal_text(name, NULL);
    return NULL;
}

/* A size that an older or a newer program would give, or that none would. */
static int64_t any_struct_size(int64_t size)
{
    return noted("its size", one_in(3) ? any_int() : 8 * below(size / 8 + 3));
}

void *draw_room(int64_t *size)
{
    int64_t known = *size;
    *size = strays() ? any_struct_size(known) : known;
    return draw_place("options", max_int(0, min_int(*size, known + 16)));
}

void *draw_struct(const char *name, const void *value)
{
    int64_t known, size;
    memcpy(&known, value, sizeof known);
    size = strays() && one_in(2) ? any_struct_size(known) : known;
    if (size > 0 && size < known && is_scratch(((void *const *)value)[(size - 1) / 8]))
        size += 8; /* no version has an array without its count */
    int64_t bytes = max_int(sizeof size, min_int(size, known + 16));
    void *copy = one_in(2) ? draw_place(name, bytes) : scratch(bytes);
    if (copy) {
        memcpy(copy, value, (size_t)min_int(bytes, known));
        memcpy(copy, &size, sizeof size);
    }
    if (!copy || size != known) /* what was bad may have been cut off */
        frame->must_fail = copy && (size < 8 || size > known || size % 8 != 0);
    return copy;
}

uint64_t draw_handle(const char *name, HandleKind kind)
{
    return watch(name, strays() && one_in(2) ? bad_handle(kind) : pool_any(kind));
}

const void *draw_handles(const char *name, int64_t *count, HandleKind kind)
{
    *count = draw_length(below(4));
    uint64_t *handles = scratch(*count * (int64_t)sizeof *handles);
    for (int64_t i = 0; i < *count; i++)
        handles[i] = draw_handle(name, kind);
    return draw_array(handles, count);
}
