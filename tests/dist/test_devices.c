/* Collectives on a device. They run if WICK_TEST_DEVICE names one, and if FAKE_LINK is set, they
 * also check whether the fake driver's link or the hosts carried the data. */
#include <dirent.h>
#include <stdlib.h>
#include <string.h>

#include "ranks.h"

static wk_tensor on_device(wk_tensor tensor)
{
    const char *name = getenv("WICK_TEST_DEVICE");
    if (!name)
        skip();
    WK_OPTIONS(wk_to, options);
    assert_ok(wk_device_parse(name, &options.device));
    return wk_to(tensor, &options);
}

static wk_tensor on_host(wk_tensor tensor)
{
    WK_OPTIONS(wk_to, options);
    options.device = WK_CPU;
    return wk_to(tensor, &options);
}

/* How many files the fake link has made, once no rank is busy. */
static int64_t count_linked(void)
{
    assert_ok(wk_synchronize(info_of(on_device(floats(INTS(1), 0))).device));
    assert_ok(wk_barrier());
    const char *path = getenv("FAKE_LINK");
    DIR *folder = path ? opendir(path) : NULL;
    int64_t count = 0;
    while (folder && readdir(folder))
        count++;
    if (folder)
        closedir(folder);
    assert_ok(wk_barrier());
    return count;
}

/* The count after the link has been tried. */
static int64_t settle_link(void)
{
    assert_ok(wk_broadcast(on_device(floats(INTS(1), 1)), 0));
    return count_linked();
}

static void assert_linked(int64_t before, int64_t collectives)
{
    const char *driver = getenv("FAKE_DRIVER");
    bool has_link = driver && strcmp(driver, "link") == 0;
    assert_int_equal(count_linked() - before, has_link ? collectives * join().count : 0);
}

TEST(device_tensors_are_reduced_broadcast_and_gathered)
{
    Ranks ranks = join();
    int64_t before = settle_link();
    double own = (double)ranks.own, count = (double)ranks.count;
    wk_tensor whole = on_device(floats(INTS(2, 2), 1, own, 2, own));
    assert_ok(wk_all_reduce(wk_narrow(whole, 1, 0, 1), WK_REDUCE_SUM));
    assert_same(on_host(whole), floats(INTS(2, 2), count, own, 2 * count, own));
    assert_ok(wk_all_reduce(wk_narrow(whole, 0, 1, 1), WK_REDUCE_AVERAGE));
    assert_close(on_host(whole), floats(INTS(2, 2), count, own, 2 * count, (count - 1) / 2), 1e-6);
    wk_tensor labels = on_device(longs(INTS(1), own));
    assert_same(on_host(wk_list_at(wk_all_gather(labels), ranks.last)), longs(INTS(1), count - 1));
    assert_ok(wk_broadcast_all(HANDLES(whole, labels), 0));
    assert_close(on_host(whole), floats(INTS(2, 2), count, 0, 2 * count, (count - 1) / 2), 1e-6);
    assert_same(on_host(labels), longs(INTS(1), 0));
    assert_linked(before, 3);
}

TEST(device_tensors_go_through_the_hosts_where_a_link_cannot_serve)
{
    Ranks ranks = join();
    int64_t before = settle_link();
    wk_tensor values = floats(INTS(1), (double)ranks.own), moved = on_device(values);
    assert_ok(wk_all_reduce(moved, WK_REDUCE_MAX));
    assert_true(item_of(moved) == (double)ranks.last);
    wk_tensor mixed = ranks.own == 0 ? values : moved;
    assert_ok(wk_all_reduce(mixed, WK_REDUCE_SUM));
    assert_true(item_of(mixed) == (double)(ranks.last * ranks.last));
    assert_linked(before, 0);
}

static wk_tensor new_weight(void)
{
    return tracked(on_device(floats(INTS(2), 1, 1)));
}

static wk_status count_ranks(void *context UNUSED, wk_tensor grad UNUSED, wk_tensor *result UNUSED)
{
    wk_scope scope = wk_scope_begin();
    wk_tensor one = on_device(floats(INTS(1), 1));
    assert_ok(wk_all_reduce(one, WK_REDUCE_SUM));
    assert_true(item_of(one) == (double)join().count);
    return wk_scope_end(scope);
}

/* Rank 0 has sent a bucket by the time of the hook, and the others have not. */
TEST(device_gradients_are_reduced_around_a_collective_in_a_hook)
{
    Ranks ranks = join();
    int64_t before = settle_link();
    wk_tensor first = new_weight(), last = new_weight();
    wk_reducer reducer = wk_reducer_new(HANDLES(first, last), 1);
    assert_ok(wk_reducer_begin(reducer, 0.5));
    wk_tensor hidden = wk_mul(first, wk_integer(4));
    assert_ok(wk_status_of(wk_register_hook(hidden, count_ranks, NULL, NULL)));
    assert_ok(wk_backward(wk_sum(ranks.own == 0 ? wk_mul(hidden, last) : hidden, NULL)));
    double total = 2.0 * (double)ranks.count;
    assert_same(on_host(wk_get_grad(first)), floats(INTS(2), total, total));
    assert_same(on_host(wk_get_grad(last)), floats(INTS(2), 2, 2));
    assert_linked(before, 2);
}

TEST(device_gradients_of_two_models_do_not_cross)
{
    Ranks ranks = join();
    int64_t before = settle_link();
    wk_tensor weights[] = {new_weight(), new_weight()}, losses[2];
    for (int i = 0; i < 2; i++) {
        assert_ok(wk_reducer_begin(wk_reducer_new(&weights[i], 1, 0), 1));
        losses[(i + ranks.own) % 2] = wk_sum(wk_mul(weights[i], wk_integer(i + 1)), NULL);
    }
    assert_ok(wk_backward(wk_add(losses[0], losses[1], NULL)));
    for (int i = 0; i < 2; i++) {
        double total = (double)((i + 1) * ranks.count);
        assert_same(on_host(wk_get_grad(weights[i])), floats(INTS(2), total, total));
    }
    assert_linked(before, 2);
}
