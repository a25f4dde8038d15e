/* The functions of <wick/distributed.h>. */
#include <wick/distributed.h>

#include "api/api.h"
#include "dist/collectives.h"
#include "dist/mpi.h"
#include "dist/reducer.h"

wk_bool wk_distributed_is_available(void)
{
    Call call;
    library_enter(&call, "distributed_is_available");
    bool is_available = mpi_load();
    error_take();
    leave(&call);
    return is_available;
}

wk_status wk_init_process_group(void)
{
    Call call;
    library_enter(&call, "init_process_group");
    group_open();
    return leave(&call);
}

void wk_destroy_process_group(void)
{
    Call call;
    library_enter(&call, "destroy_process_group");
    group_close();
    leave(&call);
}

wk_bool wk_process_group_is_initialized(void)
{
    Call call;
    library_enter(&call, "process_group_is_initialized");
    bool is_open = group_is_open();
    leave(&call);
    return is_open;
}

static wk_status answer(const char *name, int (*question)(void), int64_t *result)
{
    Call call;
    library_enter(&call, name);
    if (take_pointer(result, "the result") && group_check_open())
        *result = question();
    return leave(&call);
}

wk_status wk_get_rank(int64_t *rank)
{
    return answer("get_rank", group_rank, rank);
}

wk_status wk_get_local_rank(int64_t *rank)
{
    return answer("get_local_rank", group_local_rank, rank);
}

wk_status wk_get_world_size(int64_t *size)
{
    return answer("get_world_size", group_size, size);
}

wk_status wk_all_reduce(wk_tensor tensor, wk_reduce_op op)
{
    Call call;
    library_enter(&call, "all_reduce");
    Tensor *taken = take_tensor(tensor, "tensor");
    dist_all_reduce(taken, take_choice(op, WK_REDUCE_MAX + 1, "op"));
    return leave(&call);
}

wk_status wk_broadcast(wk_tensor tensor, int64_t source)
{
    Call call;
    library_enter(&call, "broadcast");
    dist_broadcast(TENSORS(take_tensor(tensor, "tensor")), source);
    return leave(&call);
}

wk_status wk_broadcast_all(const wk_tensor *tensors, int64_t count, int64_t source)
{
    Call call;
    library_enter(&call, "broadcast");
    dist_broadcast(take_tensors(tensors, count, false, "tensors"), source);
    return leave(&call);
}

wk_list wk_all_gather(wk_tensor tensor)
{
    Call call;
    library_enter(&call, "all_gather");
    return (wk_list){leave_with(&call, dist_all_gather(take_tensor(tensor, "tensor")))};
}

wk_status wk_barrier(void)
{
    Call call;
    library_enter(&call, "barrier");
    dist_barrier();
    return leave(&call);
}

wk_reducer wk_reducer_new(const wk_tensor *parameters, int64_t count, int64_t bucket_bytes)
{
    Call call;
    library_enter(&call, "reducer_new");
    Tensors taken = take_tensors(parameters, count, false, "parameters");
    return (wk_reducer){leave_with(&call, reducer_new(taken, bucket_bytes))};
}

static Reducer *take_reducer(wk_reducer handle)
{
    return take_object(handle.bits, &reducer_type, "reducer");
}

wk_status wk_reducer_begin(wk_reducer reducer, double weight)
{
    Call call;
    library_enter(&call, "reducer_begin");
    Reducer *taken = take_reducer(reducer);
    if (!failed())
        reducer_begin(taken, weight);
    return leave(&call);
}

wk_status wk_reducer_pause(wk_reducer reducer)
{
    Call call;
    library_enter(&call, "reducer_pause");
    Reducer *taken = take_reducer(reducer);
    if (!failed())
        reducer_pause(taken);
    return leave(&call);
}

wk_status wk_reducer_finish(wk_reducer reducer)
{
    Call call;
    library_enter(&call, "reducer_finish");
    Reducer *taken = take_reducer(reducer);
    if (!failed())
        reducer_finish(taken);
    return leave(&call);
}
