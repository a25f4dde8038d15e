/* Calls of <wick/base.h> and the other functions that change how later calls run. Each of those
 * lets a few calls run so, and then undoes it. */
#include "checks.h"
#include "draw.h"
#include "journal.h"
#include "pool.h"

static void require(wk_status status)
{
    if (status != WK_OK)
        found_fault("a setting cannot be put back: %s", wk_error_message());
}

CALL(handle_status)
{
    uint64_t bits = draw_handle("bits", any_kind());
    STATUS(wk_handle_status(bits));
}

CALL(handle_retain)
{
    uint64_t bits = draw_handle("bits", any_kind());
    if (STATUS(wk_handle_retain(bits)) == WK_OK)
        pool_keep(bits);
}

/* It is not this call's to release, so the pool is left with a dead handle. */
CALL(handle_release)
{
    uint64_t bits = setting.is_gentle ? WK_ABSENT : draw_handle("bits", any_kind());
    STATUS(wk_handle_release(bits));
}

CALL(scope_begin)
{
    wk_scope scope = {HANDLE(wk_scope_begin())};
    call_inside();
    wk_scope_end(scope);
}

CALL(scope_end)
{
    wk_scope outer = wk_scope_begin(), inner = wk_scope_begin();
    call_inside();
    wk_scope scope = {watch("scope", strays() ? bad_handle(any_kind()) : inner.bits - one_in(2))};
    STATUS(wk_scope_end(scope));
    wk_scope_end(outer);
}

CALL(scope_keep_handle)
{
    wk_scope outer = wk_scope_begin(), inner = one_in(2) ? wk_scope_begin() : outer;
    uint64_t bits = strays() ? draw_handle("bits", any_kind()) : wk_real(1).bits;
    if (STATUS(wk_scope_keep_handle(bits)) == WK_OK && inner.bits == outer.bits)
        pool_keep(bits);
    wk_scope_end(outer);
}

/* Another thread's huge request could slip through a higher limit. */
CALL(set_memory_limit)
{
    int64_t bytes = draw_int("bytes", 1 + below(setting.memory_limit));
    bool is_higher = bytes == 0 || bytes > setting.memory_limit;
    STATUS(wk_set_memory_limit(is_higher && !setting.is_alone ? -1 : bytes));
    if (!is_higher)
        call_inside();
    require(wk_set_memory_limit(setting.memory_limit));
}

CALL(set_num_threads)
{
    int64_t count = draw_int("count", 1 + below(4));
    STATUS(wk_set_num_threads(count > 4 && count <= 256 && !setting.is_alone ? 4 : count));
    require(wk_set_num_threads(setting.threads));
}

/* Another thread's call could run for ever while there is no interrupt hook. */
CALL(set_host)
{
    const wk_host *host = setting.is_alone ? draw_struct("host", &caller_host) : &caller_host;
    STATUS(wk_set_host(host));
    require(wk_set_host(&caller_host));
}

CALL(set_default_dtype)
{
    wk_dtype dtype = draw_dtype("dtype", plain_dtype());
    STATUS(wk_set_default_dtype(dtype));
    call_inside();
    require(wk_set_default_dtype(WK_FLOAT32));
}

CALL(set_mode)
{
    static const int64_t unusual[] = {
        [WK_MODE_GRAD] = false, [WK_MODE_DETECT_ANOMALY] = true, [WK_MODE_AUTOCAST] = WK_BFLOAT16};
    wk_mode usual = below(COUNT_OF(unusual)), mode = draw_int("mode", usual);
    int64_t value = draw_int("value", unusual[usual] - (usual == WK_MODE_AUTOCAST && one_in(2)));
    if (STATUS(wk_set_mode(mode, value)) != WK_OK)
        return;
    for (int turn = 0; turn < 4; turn++)
        call_inside();
    require(wk_set_mode(mode, mode == WK_MODE_GRAD));
}
