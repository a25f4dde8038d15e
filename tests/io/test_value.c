/* Trees of values. */
#include <stdio.h>

#include "files.h"

TEST(a_dict_keeps_its_order_and_replaces_text_keys)
{
    wk_value dict = wk_value_container(WK_VALUE_DICT);
    char name[16];
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < 100; i++) {
            snprintf(name, sizeof name, "layer%d", 99 - i);
            assert_ok(wk_value_set(dict, name, wk_value_int(1000 * round + i)));
        }
    }
    assert_ok(wk_value_put(dict, wk_value_int(7), wk_value_real(0.5)));
    assert_int_equal(facts_of(dict).length, 101);
    assert_string_equal(facts_of(wk_value_key_at(dict, 3)).data, "layer96");
    assert_int_equal(facts_of(wk_value_get(dict, "layer96")).integer, 1003);
    assert_true(facts_of(wk_value_at(dict, 100)).real == 0.5);
    assert_failed(wk_value_get(dict, "layer"), WK_ERROR_INDEX, "no entry \"layer\"");
    assert_failed(wk_value_at(dict, 101), WK_ERROR_INDEX, "index 101");
}

TEST(a_value_is_read_only_as_what_it_is)
{
    int64_t whole;
    double number;
    assert_ok(wk_value_to_real(wk_value_int(3), &number));
    assert_true(number == 3);
    assert_error(wk_value_to_int(wk_value_real(3), &whole), WK_ERROR_TYPE, "is a real");
    assert_failed(wk_value_to_tensor(wk_value_none()), WK_ERROR_TYPE, "must be a tensor");
    assert_failed(wk_value_at(wk_value_text("abc"), 0), WK_ERROR_TYPE, "is text");
    assert_failed(wk_value_container(WK_VALUE_TEXT), WK_ERROR_VALUE, "no container");
    assert_failed(wk_value_string(WK_VALUE_LIST, "", 0), WK_ERROR_VALUE, "no string");
    assert_failed(wk_value_string(WK_VALUE_BYTES, NULL, 1), WK_ERROR_VALUE, "data is NULL");
    assert_error(wk_value_append(wk_value_container(WK_VALUE_DICT), wk_value_none()), WK_ERROR_TYPE,
                 "is a dict");
    assert_error(wk_value_append(wk_value_container(WK_VALUE_SIZE), wk_value_none()), WK_ERROR_TYPE,
                 "must be an int");
}

TEST(a_cycle_is_refused_but_sharing_is_not)
{
    wk_value outer = wk_value_container(WK_VALUE_LIST), inner = wk_value_container(WK_VALUE_DICT);
    assert_error(wk_value_append(outer, outer), WK_ERROR_VALUE, "wk_value_reference");
    assert_ok(wk_value_append(outer, inner));
    assert_ok(wk_value_append(outer, inner));
    assert_ok(wk_value_set(inner, "late", wk_value_container(WK_VALUE_LIST)));
    assert_error(wk_value_set(inner, "owner", outer), WK_ERROR_VALUE, "wk_value_reference");
    assert_int_equal(wk_value_at(outer, 0).bits, wk_value_at(outer, 1).bits);
}

TEST(a_reference_does_not_outlive_its_target_unnoticed)
{
    wk_scope scope = wk_scope_begin();
    wk_value list = wk_value_container(WK_VALUE_LIST), reference = wk_value_reference(list);
    assert_ok(wk_value_append(list, reference));
    assert_int_equal(wk_value_target(reference).bits, list.bits);
    assert_ok(wk_scope_keep(reference));
    assert_ok(wk_scope_end(scope));
    assert_failed(wk_value_target(reference), WK_ERROR_STATE, "has been released");
}

TEST(a_very_deep_tree_is_walked_and_freed)
{
    wk_value leaf = wk_value_container(WK_VALUE_LIST), tree = leaf;
    for (int level = 0; level < 20000; level++) {
        wk_value outer = wk_value_container(WK_VALUE_TUPLE);
        assert_ok(wk_value_append(outer, tree));
        tree = outer;
    }
    assert_error(wk_value_append(leaf, tree), WK_ERROR_VALUE, "contains");
}
