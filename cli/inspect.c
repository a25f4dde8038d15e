/* `wick inspect`: a line for each tensor in a file, named by the keys that lead to it. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "parts.h"

/* A container that the walk is in, and its item that the walk is at. */
typedef struct Level {
    wk_value container;
    wk_value_info info;
    int64_t index;
} Level;

/* A few bytes of pickle can repeat a container 2^100 times, so each is entered once. */
typedef struct Walk {
    Level *levels;
    int64_t depth;
    bool *is_met;     /* by the number of a value's handle */
    int64_t capacity; /* of both: no walk is deeper than the number of values that it has met */
    int64_t tensors, elements, bytes;
} Walk;

static wk_value_info describe(wk_value value)
{
    wk_value_info info = {sizeof info};
    return wk_value_describe(value, &info) == WK_OK ? info : (wk_value_info){0};
}

static bool make_room(Walk *walk, int64_t number)
{
    if (number < walk->capacity)
        return true;
    size_t capacity = 2 * ((size_t)number + 1);
    Level *levels = realloc(walk->levels, capacity * sizeof *levels);
    walk->levels = levels ? levels : walk->levels;
    bool *is_met = levels ? realloc(walk->is_met, capacity) : NULL;
    if (!is_met)
        return false;
    memset(is_met + walk->capacity, 0, capacity - (size_t)walk->capacity);
    walk->is_met = is_met;
    walk->capacity = (int64_t)capacity;
    return true;
}

/* The positions within an object, which are those of `__reduce__`, would tell the reader nothing.
 */
static void print_name(const Walk *walk)
{
    const char *separator = "";
    for (const Level *level = walk->levels; level < walk->levels + walk->depth; level++) {
        if (level->info.kind == WK_VALUE_OBJECT)
            continue;
        wk_value_info key = {0};
        if (level->info.kind >= WK_VALUE_DICT)
            key = describe(wk_value_key_at(level->container, level->index));
        fputs(separator, stdout);
        if (key.kind == WK_VALUE_TEXT || key.kind == WK_VALUE_BYTES)
            put_text(key.data, (size_t)key.length, stdout);
        else
            printf("%" PRId64, key.kind == WK_VALUE_INT ? key.integer : level->index);
        separator = ".";
    }
}

/* Views can claim any number of elements. */
static void add_to(int64_t *total, int64_t count, int64_t each)
{
    if (__builtin_mul_overflow(count, each, &count) || __builtin_add_overflow(*total, count, total))
        *total = INT64_MAX;
}

static void print_tensor(Walk *walk, wk_value value)
{
    wk_tensor_info info = {sizeof info};
    if (wk_describe(wk_value_to_tensor(value), &info) != WK_OK)
        return;
    char shape[WK_MAX_DIMS * 22 + 3] = "[";
    int length = 1;
    for (int dim = 0; dim < info.ndim; dim++)
        length += sprintf(shape + length, "%s%" PRId64, dim ? ", " : "", info.shape[dim]);
    shape[length] = ']';
    printf("%-8s  %-20s  ", wk_dtype_name(info.dtype), shape);
    print_name(walk);
    putchar('\n');
    walk->tensors++;
    add_to(&walk->elements, info.numel, 1);
    add_to(&walk->bytes, info.numel, wk_dtype_size(info.dtype));
}

/* Returns false if there is no memory for it. */
static bool meet(Walk *walk, wk_value value)
{
    wk_value_info info = {sizeof info};
    int64_t number = (uint32_t)value.bits;
    if (wk_value_describe(value, &info) != WK_OK || !make_room(walk, number))
        return false;
    if (info.kind == WK_VALUE_TENSOR || info.kind == WK_VALUE_PARAMETER)
        print_tensor(walk, value);
    else if (info.kind >= WK_VALUE_LIST && !walk->is_met[number])
        walk->levels[walk->depth++] = (Level){value, info, -1};
    walk->is_met[number] = true;
    return true;
}

static int list_tensors(wk_value root)
{
    Walk walk = {0};
    bool has_memory = meet(&walk, root);
    while (has_memory && walk.depth > 0) {
        Level *level = &walk.levels[walk.depth - 1];
        if (++level->index < level->info.length)
            has_memory = meet(&walk, wk_value_at(level->container, level->index));
        else
            walk.depth--;
    }
    free(walk.levels);
    free(walk.is_met);
    if (!has_memory)
        return complain("out of memory");
    printf("tensors: %" PRId64 ", elements: %" PRId64 ", bytes: %" PRId64 "\n", walk.tensors,
           walk.elements, walk.bytes);
    return STATUS_WELL;
}

int inspect(const char *path)
{
    wk_scope scope = wk_scope_begin();
    wk_value root = wk_load_any(path);
    int status = wk_failed(root) ? STATUS_TROUBLE : list_tensors(root);
    return wk_scope_end(scope) == WK_OK ? status : complain("%s", wk_error_message());
}
