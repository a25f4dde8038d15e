/* Collectives against the same arithmetic in one process. */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "dist/collectives.h"
#include "dist/mpi.h"
#include "ranks.h"
#include "tensor/launch.h"
#include "tensor/recorder.h"
#include "tensor/transfer.h"

static wk_tensor combined(const wk_tensor *parts, int64_t count, wk_reduce_op op)
{
    wk_tensor result = as_dtype(parts[0], WK_FLOAT64);
    for (int64_t i = 1; i < count; i++) {
        wk_tensor next = as_dtype(parts[i], WK_FLOAT64);
        result = op == WK_REDUCE_PRODUCT ? wk_mul(result, next)
                 : op == WK_REDUCE_MIN   ? wk_minimum(result, next)
                 : op == WK_REDUCE_MAX   ? wk_maximum(result, next)
                                         : wk_add(result, next, NULL);
    }
    if (op == WK_REDUCE_AVERAGE)
        result = wk_div(result, wk_integer(count), NULL);
    return as_dtype(result, info_of(parts[0]).dtype);
}

static void assert_same_on_all_ranks(wk_tensor tensor)
{
    wk_list all = wk_all_gather(tensor);
    for (int64_t rank = 0; rank < join().count; rank++)
        assert_same(wk_list_at(all, rank), tensor);
}

static void check_all_reduce(wk_dtype dtype, Ints shape, wk_reduce_op op)
{
    Ranks ranks = join();
    wk_tensor parts[MOST_RANKS];
    for (int64_t rank = 0; rank < ranks.count; rank++)
        parts[rank] = random_values(dtype, shape, dtype <= WK_UINT8 ? 0 : -3, 3);
    wk_tensor expected = wk_clone(combined(parts, ranks.count, op));
    assert_ok(wk_all_reduce(parts[ranks.own], op));
    assert_close(parts[ranks.own], expected,
                 dtype >= WK_FLOAT16 ? 4 * dtype_epsilon((DType)dtype) : 0);
    assert_same_on_all_ranks(parts[ranks.own]);
}

TEST(all_reduce_takes_every_dtype_and_layout)
{
    for (wk_dtype dtype = WK_BOOL; dtype <= WK_FLOAT64; dtype++) {
        for (wk_reduce_op op = WK_REDUCE_SUM; op <= WK_REDUCE_MAX; op++) {
            if (op != WK_REDUCE_AVERAGE || dtype >= WK_FLOAT16)
                check_all_reduce(dtype, INTS(5, 7), op);
        }
    }
}

TEST(all_reduce_takes_fewer_elements_than_ranks)
{
    check_all_reduce(WK_FLOAT32, EMPTY_INTS, WK_REDUCE_SUM);
    check_all_reduce(WK_FLOAT32, INTS(2), WK_REDUCE_MAX);
    check_all_reduce(WK_FLOAT32, INTS(3, 0), WK_REDUCE_MIN);
}

TEST(all_reduce_keeps_nan_and_large_integers)
{
    Ranks ranks = join();
    for (wk_reduce_op op = WK_REDUCE_MIN; op <= WK_REDUCE_MAX; op++) {
        wk_tensor values =
            floats(INTS(2), ranks.own == 0 ? NAN : 1, ranks.own == ranks.last ? NAN : 1);
        assert_ok(wk_all_reduce(values, op));
        assert_same(values, floats(INTS(2), NAN, NAN));
    }
    int64_t large = (INT64_C(1) << 60) + 1;
    wk_tensor sum = wk_from_data(&large, NULL, 0, WK_INT64, WK_CPU);
    assert_ok(wk_all_reduce(sum, WK_REDUCE_SUM));
    int64_t result;
    assert_ok(wk_item_integer(sum, &result));
    assert_int_equal(result, large * ranks.count);
}

static void assert_equal(wk_tensor a, wk_tensor b)
{
    wk_bool is_equal;
    assert_ok(wk_equal(a, b, &is_equal));
    assert_true(is_equal);
}

TEST(large_tensors_travel_in_pieces)
{
    Ranks ranks = join();
    int64_t count = ranks.count * MOST_MESSAGE_BYTES / (int64_t)sizeof count + 1001;
    wk_tensor positions = wk_arange(wk_integer(0), wk_integer(count), NULL);
    wk_tensor values = wk_mul(positions, wk_integer(ranks.own + 1));
    assert_ok(wk_all_reduce(values, WK_REDUCE_SUM));
    assert_equal(values, wk_mul(positions, wk_integer(ranks.count * (ranks.count + 1) / 2)));

    values = ranks.own == ranks.last ? positions : values;
    assert_ok(wk_broadcast(values, ranks.last));
    assert_equal(values, positions);

    wk_list all = wk_all_gather(wk_narrow(positions, 0, 0, ranks.own == 0 ? count : 5));
    assert_equal(wk_list_at(all, 0), positions);
}

TEST(broadcast_overwrites_any_layout_and_counts_as_a_write)
{
    Ranks ranks = join();
    for (wk_dtype dtype = WK_BOOL; dtype <= WK_FLOAT64; dtype++) {
        wk_tensor sent = random_values(dtype, INTS(3, 4), 0, 50);
        wk_tensor other = random_values(dtype, INTS(3, 4), 0, 50);
        int64_t source = dtype % ranks.count;
        wk_tensor own = ranks.own == source ? sent : dtype % 2 ? other : wk_clone(other);
        int64_t version = info_of(own).version;
        assert_ok(wk_broadcast(own, source));
        assert_same(own, sent);
        assert_int_equal(info_of(own).version > version, ranks.own != source);
    }
}

TEST(many_tensors_are_broadcast_together)
{
    Ranks ranks = join();
    wk_tensor sent[WK_FLOAT64], own[WK_FLOAT64];
    for (int i = 0; i < COUNT_OF(sent); i++) {
        sent[i] = random_values(i + 1, INTS(i % 4, 3), 0, 50);
        wk_tensor other = random_values(i + 1, INTS(i % 4, 3), 0, 50);
        own[i] = ranks.own == ranks.last ? sent[i] : other;
    }
    assert_ok(wk_broadcast_all(own, COUNT_OF(own), ranks.last));
    for (int i = 0; i < COUNT_OF(sent); i++)
        assert_same(own[i], sent[i]);
    own[2] = ranks.own == 0 ? wk_t(own[2]) : own[2];
    if (ranks.count > 1)
        assert_error(wk_broadcast_all(own, COUNT_OF(own), 0), WK_ERROR_STATE, "checksum");
}

TEST(all_gather_takes_uneven_and_empty_parts)
{
    Ranks ranks = join();
    wk_tensor parts[MOST_RANKS];
    for (int64_t rank = 0; rank < ranks.count; rank++)
        parts[rank] = random_values(WK_INT16, INTS((rank + 2) % 3 * 2, 3), -99, 99);
    wk_list all = wk_all_gather(parts[ranks.own]);
    for (int64_t rank = 0; rank < ranks.count; rank++)
        assert_same(wk_list_at(all, rank), parts[rank]);
}

TEST(ranks_that_differ_all_fail_and_can_go_on)
{
    Ranks ranks = join();
    if (ranks.count == 1)
        skip();
    bool is_odd = ranks.own == ranks.last;
    wk_tensor ones = is_odd ? wk_ones(SIZES(2, 3), NULL) : wk_ones(SIZES(3, 2), NULL);
    wk_tensor before = wk_clone(ones), one = floats(INTS(1), 1);
    assert_error(wk_all_reduce(ones, WK_REDUCE_SUM), WK_ERROR_STATE, "sum of float32 [2, 3]");
    assert_error(wk_broadcast(ones, 0), WK_ERROR_STATE, "float32 [3, 2]");
    assert_failed(wk_all_gather(ones), WK_ERROR_STATE, "rows of shape [3]");
    assert_error(wk_all_reduce(is_odd ? values_as(WK_INT32, INTS(1), 1) : one, WK_REDUCE_SUM),
                 WK_ERROR_STATE, "int32");
    assert_error(wk_all_reduce(one, is_odd ? WK_REDUCE_MAX : WK_REDUCE_SUM), WK_ERROR_STATE,
                 "maximum");
    assert_error(wk_broadcast(one, is_odd), WK_ERROR_STATE, "from rank 1");
    assert_error(is_odd ? wk_barrier() : wk_broadcast(one, 0), WK_ERROR_STATE, "calls barrier");
    assert_error(wk_broadcast(one, is_odd ? 99 : 0), is_odd ? WK_ERROR_VALUE : WK_ERROR_STATE,
                 "the source is rank 99");
    assert_same(ones, before);
    assert_ok(wk_all_reduce(one, WK_REDUCE_SUM));
    assert_true(item_of(one) == (double)ranks.count);
}

TEST(a_rank_that_is_out_of_memory_tells_the_others)
{
    Ranks ranks = join();
    wk_tensor values = wk_t(wk_ones(SIZES(1000, 1000), NULL));
    wk_memory_usage usage = {.size = sizeof usage};
    assert_ok(wk_get_memory_usage(&usage));
    assert_ok(wk_set_memory_limit(ranks.own == 0 ? usage.in_use + 100000 : 0));
    wk_status status = wk_all_reduce(values, WK_REDUCE_SUM);
    assert_error(status, ranks.own == 0 ? WK_ERROR_MEMORY : WK_ERROR_STATE,
                 ranks.own == 0 ? "all_reduce" : "rank 0 has failed");
    assert_ok(wk_set_memory_limit(0));
    assert_ok(wk_barrier());
}

TEST(bad_arguments_are_named)
{
    join();
    wk_tensor one = floats(INTS(1), 1);
    assert_error(wk_all_reduce(one, 5), WK_ERROR_VALUE, "op");
    assert_error(wk_all_reduce(longs(INTS(1), 1), WK_REDUCE_AVERAGE), WK_ERROR_TYPE, "int64");
    assert_error(wk_all_reduce(wk_expand(one, SIZES(3)), WK_REDUCE_SUM), WK_ERROR_STATE, "expand");
    assert_error(wk_broadcast(one, -1), WK_ERROR_VALUE, "rank -1");
    assert_error(wk_get_rank(NULL), WK_ERROR_VALUE, "result");
    wk_destroy_process_group();
    assert_false(wk_process_group_is_initialized());
    assert_error(wk_barrier(), WK_ERROR_STATE, "call init_process_group");
    join();
    assert_ok(wk_barrier());
}

INTERNAL_TEST(a_collective_cannot_be_recorded)
{
    assert_true(group_open());
    thread_modes()->recorder = &(Recorder){0};
    dist_barrier();
    thread_modes()->recorder = NULL;
    assert_call_failed(WK_ERROR_STATE, "while a step is being recorded");
    dist_barrier();
}

INTERNAL_TEST(a_message_that_fails_says_why)
{
    assert_true(group_open());
    if (group_size() == 1)
        skip();
    Tensor *bytes = tensor_full(INTS(12), WK_UINT8, &cpu_device, integer(0));
    Mail *mail = mail_new(bytes, NULL);
    mail_send(mail, tensor_data(bytes), 8, (group_rank() + 1) % group_size(), MOST_TAG);
    mail_receive(mail, (char *)tensor_data(bytes) + 8, 4,
                 (group_rank() + group_size() - 1) % group_size(), MOST_TAG);
    assert_false(mail_deliver(mail, true));
    assert_call_failed(WK_ERROR_STATE, "message truncated");
    object_release(mail); /* which would keep itself for ever */
}

static void *meet_barrier(void *status)
{
    *(wk_status *)status = wk_barrier();
    return NULL;
}

/* It needs a job of its own, since MPI starts only once. */
TEST(mpi_that_the_host_started_for_one_thread_is_kept_from_the_others)
{
    if (!getenv("WICK_TEST_STARTS_MPI"))
        skip();
    void *library = dlopen("libmpi.so.40", RTLD_LAZY | RTLD_GLOBAL);
    assert_non_null(library);
    assert_int_equal(((int (*)(int *, char ***))dlsym(library, "MPI_Init"))(NULL, NULL), 0);
    assert_int_equal(join().count, 2);
    assert_ok(wk_barrier());
    pthread_t thread;
    wk_status status = WK_OK;
    assert_int_equal(pthread_create(&thread, NULL, meet_barrier, &status), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
    assert_int_equal(status, WK_ERROR_STATE);
    assert_int_equal(((int (*)(void))dlsym(library, "MPI_Finalize"))(), 0);
}

TEST(a_forked_child_is_no_rank)
{
    if (join().count == 1)
        skip();
    pid_t child = fork();
    if (child == 0)
        exit(wk_barrier() == WK_ERROR_STATE ? EXIT_SUCCESS : EXIT_FAILURE);
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_ok(wk_barrier());
}
