/* Walking, reading and saving a loaded value through the public API. */
#include "loaded.h"

#include <string.h>

/* A small file can describe far more than these. */
enum { MOST_VISITS = 2000, MOST_ELEMENTS = 1 << 14 };

static wk_value_info facts_of(wk_value value)
{
    wk_value_info facts = {sizeof facts};
    require(wk_value_describe(value, &facts) == WK_OK);
    return facts;
}

Bytes bytes_of(wk_value string)
{
    wk_value_info facts = facts_of(string);
    return (Bytes){(const uint8_t *)facts.data, facts.length};
}

void require_equal(wk_value a, wk_value b)
{
    Bytes first = bytes_of(wk_save_to_memory(a)), second = bytes_of(wk_save_to_memory(b));
    require(first.size == second.size && memcmp(first.data, second.data, (size_t)first.size) == 0);
}

/* Of a large tensor it reads the last corner, which is what would lie outside its storage. */
static void read_elements(wk_tensor tensor)
{
    static double elements[MOST_ELEMENTS];
    wk_tensor_info info = {sizeof info};
    require(wk_describe(tensor, &info) == WK_OK);
    for (int64_t dim = 0; info.numel > MOST_ELEMENTS; dim++) {
        tensor = wk_narrow(tensor, dim, info.shape[dim] - 1, 1);
        require(wk_describe(tensor, &info) == WK_OK);
    }
    require(info.numel == 0 || wk_to_data(tensor, elements, info.numel * (int64_t)sizeof(double),
                                          WK_FLOAT64) == WK_OK);
}

static void walk(wk_value root)
{
    static wk_value queue[MOST_VISITS + 1];
    queue[0] = root;
    for (int next = 0, count = 1; next < count; next++) {
        wk_value value = queue[next];
        wk_value_info facts = facts_of(value);
        if (facts.kind == WK_VALUE_TENSOR || facts.kind == WK_VALUE_PARAMETER)
            read_elements(wk_value_to_tensor(value));
        if (facts.kind == WK_VALUE_REFERENCE)
            facts_of(wk_value_target(value));
        require(!facts.data || facts.data[facts.length] == '\0');
        if (wk_value_attributes(value).bits != WK_ABSENT && count < MOST_VISITS)
            queue[count++] = wk_value_attributes(value);
        for (int64_t i = 0; facts.kind >= WK_VALUE_LIST && i < facts.length && count < MOST_VISITS;
             i++) {
            queue[count++] = wk_value_at(value, i);
            if (facts.kind >= WK_VALUE_DICT)
                queue[count++] = wk_value_key_at(value, i);
        }
    }
}

bool use_loaded(wk_value value)
{
    if (!is_accepted(wk_status_of(value)))
        return false;
    walk(value);
    wk_value saved = wk_save_to_memory(value);
    if (is_accepted(wk_status_of(saved))) { /* a pickle can describe what no program could make */
        Bytes file = bytes_of(saved);
        require_equal(wk_load_from_memory(file.data, file.size, NULL), value);
    }
    return true;
}
