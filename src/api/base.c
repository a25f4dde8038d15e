/* The functions of <wick/base.h>. */
#include "api/api.h"
#include "base/memory.h"
#include "base/pool.h"
#include "base/scope.h"

const char *wk_version(void)
{
    return WK_VERSION;
}

const char *wk_error_message(void)
{
    return this_thread()->message;
}

int64_t wk_error_number(void)
{
    return this_thread()->error_number;
}

wk_status wk_handle_status(uint64_t bits)
{
    Call call;
    library_enter(&call, "status");
    take_optional_object(bits, NULL, "the argument");
    return leave(&call);
}

wk_status wk_handle_retain(uint64_t bits)
{
    Call call;
    library_enter(&call, "retain");
    handle_export(take_optional_object(bits, NULL, "the argument"));
    return leave(&call);
}

wk_status wk_handle_release(uint64_t bits)
{
    Call call;
    library_enter(&call, "release");
    if (!handle_disown(bits) && handle_kind(bits) != HANDLE_FAILED)
        take_optional_object(bits, NULL, "the argument");
    return leave(&call);
}

wk_scope wk_scope_begin(void)
{
    Call call;
    library_enter(&call, "scope_begin");
    wk_scope scope = {scope_begin()};
    call_end(&call);
    return scope;
}

wk_status wk_scope_end(wk_scope scope)
{
    Call call;
    library_enter(&call, "scope_end");
    scope_end(scope.bits);
    return leave(&call);
}

wk_status wk_scope_keep_handle(uint64_t bits)
{
    Call call;
    library_enter(&call, "scope_keep");
    if (take_optional_object(bits, NULL, "the argument"))
        scope_keep(bits);
    return leave(&call);
}

wk_status wk_set_memory_limit(int64_t bytes)
{
    Call call;
    library_enter(&call, "set_memory_limit");
    if (bytes < 0)
        fail(WK_ERROR_VALUE, "the limit is %" PRId64 "; use a number of bytes, or 0", bytes);
    else
        memory_set_limit(bytes);
    return leave(&call);
}

wk_status wk_get_memory_usage(wk_memory_usage *usage)
{
    Call call;
    library_enter(&call, "get_memory_usage");
    wk_memory_usage current = memory_usage();
    give_struct(usage, &current, sizeof current, "usage");
    return leave(&call);
}

void wk_empty_cache(void)
{
    Call call;
    library_enter(&call, "empty_cache");
    memory_empty_cache();
    leave(&call);
}

wk_status wk_set_num_threads(int64_t count)
{
    Call call;
    library_enter(&call, "set_num_threads");
    if (count < 1 || count > MAX_THREADS)
        fail(WK_ERROR_VALUE, "the count is %" PRId64 "; use one from 1 to %d", count, MAX_THREADS);
    else
        pool_set_thread_count((int)count);
    return leave(&call);
}

wk_status wk_get_num_threads(int64_t *count)
{
    Call call;
    library_enter(&call, "get_num_threads");
    if (take_pointer(count, "count"))
        *count = pool_thread_count();
    return leave(&call);
}

wk_status wk_set_host(const wk_host *host)
{
    Call call;
    library_enter(&call, "set_host");
    wk_host hooks = {0};
    take_options(&hooks, sizeof hooks, host);
    if (!failed())
        host_hooks = hooks;
    return leave(&call);
}
