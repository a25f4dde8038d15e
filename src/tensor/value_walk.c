/* A depth-first walk with its path on the heap. */
#include "tensor/value_walk.h"

#include "base/memory.h"

/* A value's note is 1 more than its links' notes combined, or this while the walk is inside it. */
enum { ON_PATH = -1 };

typedef struct Visit {
    Value *value;
    int64_t next_link;
    int64_t combined;
} Visit;

int64_t value_begin_walk(void)
{
    static int64_t walks;
    return ++walks;
}

/* A value's links are its slots and then its attributes. NULL after the last. */
static Value **link_at(Value *value, int64_t index)
{
    int64_t slots = value_slot_count(value);
    if (index < slots)
        return &value->items[index];
    return index == slots && value->attributes ? &value->attributes : NULL;
}

static int64_t measure(Value *root, int64_t walk, int64_t (*combine)(int64_t, int64_t))
{
    Visit *path = NULL;
    int64_t depth = 0, capacity = 0;
    for (Value *next = root; !failed() && (next || depth > 0);) {
        if (next) {
            if (!memory_grow(&path, &capacity, depth + 1, sizeof *path))
                break;
            path[depth++] = (Visit){.value = next};
            next->walk = walk;
            next->note = ON_PATH;
            next = NULL;
        }
        Visit *visit = &path[depth - 1];
        Value **link = link_at(visit->value, visit->next_link);
        if (!link) {
            visit->value->note = saturating_add(visit->combined, 1);
            depth--;
        } else if ((*link)->walk != walk) {
            next = *link; /* this link is looked at again once that value is done */
        } else if ((*link)->note == ON_PATH) {
            Value *reference = value_reference(*link);
            object_assign(link, reference ? reference : *link);
        } else {
            visit->combined = combine(visit->combined, (*link)->note);
            visit->next_link++;
        }
    }
    memory_free(path);
    return root && !failed() ? root->note : 0;
}

int64_t value_untangle(Value *root, int64_t walk)
{
    return measure(root, walk, max_int);
}

int64_t value_count_unfolded(Value *root, int64_t walk)
{
    return measure(root, walk, saturating_add);
}

/* The item has no cycle to replace, so this only stamps it. A tree that is built from its leaves up
 * is never walked. */
bool value_would_enclose(Value *item, const Value *container)
{
    if (item == container || !container->is_placed)
        return item == container;
    int64_t walk = value_begin_walk();
    value_untangle(item, walk);
    return container->walk == walk;
}
