/* Drawing values, of which few that earlier calls have made are containers with anything in them.
 */
#include "checks.h"
#include "draw.h"
#include "pool.h"

static wk_value new_leaf(void)
{
    int64_t choice = below(6);
    if (choice == 0)
        return (wk_value){pool_any(HANDLE_VALUE)};
    if (choice < 3)
        return HELD(wk_value_tensor(draw_tensor("item", REAL(2, 3))));
    if (choice == 3)
        return HELD(wk_value_text(draw_text("item", "a|b")));
    return HELD(choice == 4 ? wk_value_real(any_real()) : wk_value_int(any_int()));
}

static wk_value new_container(void)
{
    static const char *const names[] = {"a", "b", "0.weight"};
    wk_value_kind kind = WK_VALUE_LIST + below(WK_VALUE_ORDERED_DICT - WK_VALUE_LIST + 1);
    kind = one_in(3) ? WK_VALUE_ORDERED_DICT : kind;
    wk_value container = HELD(wk_value_container(kind));
    for (int64_t left = below(4); left > 0; left--)
        IGNORE(kind < WK_VALUE_DICT ? wk_value_append(container, new_leaf())
                                    : wk_value_set(container, ONE_OF(names), new_leaf()));
    if (one_in(4) && wk_retain(container) == WK_OK)
        pool_keep(container.bits);
    return container;
}

wk_value draw_value(const char *name)
{
    if (setting.is_gentle || strays() || one_in(3))
        return (wk_value){draw_handle(name, HANDLE_VALUE)};
    bool must_fail = frame->must_fail; /* a bad item is only left out */
    wk_value value = one_in(4) ? new_leaf() : new_container();
    frame->must_fail = must_fail;
    return (wk_value){watch(name, value.bits)};
}

wk_value draw_state(wk_value state)
{
    wk_value_info info = {sizeof info};
    wk_value inner = HELD(state);
    bool is_spoilt = !setting.is_gentle && one_in(2);
    while (is_spoilt && wk_value_describe(inner, &info) == WK_OK && info.kind >= WK_VALUE_LIST) {
        int64_t index = below(info.length);
        wk_value item = HELD(wk_value_at(inner, index));
        if (wk_failed(item) || one_in(4) || wk_failed(HELD(wk_value_at(item, 0)))) {
            wk_value other = one_in(2) ? new_leaf() : draw_value("item");
            IGNORE(info.kind < WK_VALUE_DICT
                       ? wk_value_append(inner, other)
                       : wk_value_put(inner, HELD(wk_value_key_at(inner, index)), other));
            break;
        }
        inner = item;
    }
    return strays() || setting.is_gentle ? draw_value("state")
                                         : (wk_value){watch("state", state.bits)};
}
