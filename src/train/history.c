/* Reading and writing histories. */
#include "train/history.h"

#include <math.h>

#include "train/text.h"

static void pad(Value *list, int64_t length)
{
    while (!failed() && list->length < length)
        value_append(list, value_real(NAN));
}

void history_put(Value *history, const char *name, int64_t epoch, double value)
{
    Value *list = value_get(history, name);
    if (!list)
        value_set(history, name, list = value_new(WK_VALUE_LIST));
    pad(list, epoch);
    Value *item = value_real(value);
    if (!failed())
        value_replace(list, epoch - 1, item);
}

double history_at(const Value *history, int64_t index, int64_t epoch)
{
    const Value *list = value_at(history, index);
    return epoch <= list->length ? value_at(list, epoch - 1)->real : NAN;
}

const Value *history_find(const Value *history, const char *name)
{
    const Value *list = value_get(history, name);
    if (list)
        return list;
    Output *names = output_in_memory();
    for (int64_t i = 0; i < history->length; i++)
        text_add(names, "%s\"%s\"", i > 0 ? ", " : "", value_key_at(history, i)->text);
    fail(WK_ERROR_VALUE, "there is no metric \"%s\" to monitor; this run has %s", name,
         text_of(names));
    return NULL;
}

static bool check_part(bool is_sound)
{
    if (!is_sound)
        fail(WK_ERROR_FORMAT, "its history is not a dict from names to lists of numbers");
    return !failed();
}

Value *history_copy(const Value *history, int64_t least, int64_t most)
{
    Value *copy = value_new(WK_VALUE_DICT);
    for (int64_t i = 0; check_part(value_is_dict(history)) && i < history->length; i++) {
        Value *name = value_key_at(history, i), *list = value_at(history, i);
        Value *values = value_new(WK_VALUE_LIST);
        check_part(value_is(name, WK_VALUE_TEXT) && value_is(list, WK_VALUE_LIST));
        for (int64_t at = 0; !failed() && at < min_int(list->length, most); at++) {
            if (check_part(value_is(value_at(list, at), WK_VALUE_REAL)))
                value_append(values, value_at(list, at));
        }
        pad(values, least);
        value_put(copy, name, values);
    }
    return copy;
}

Value *history_latest(const Value *history)
{
    Value *latest = value_new(WK_VALUE_DICT);
    for (int64_t i = 0; i < history->length; i++) {
        const Value *list = value_at(history, i);
        if (list->length > 0)
            value_put(latest, value_key_at(history, i), value_at(list, list->length - 1));
    }
    return latest;
}
