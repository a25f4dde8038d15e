/* A failure has a message, a refusal changes nothing, and no write escapes the version counter. The
 * checks that read memory are made only when no other thread can write it. */
#include "checks.h"

#include <string.h>

#include "journal.h"
#include "pool.h"
#include "tensor/storage.h"

enum { MOST_BYTES_READ = 4096 };

__attribute__((no_sanitize("address", "undefined"))) static uint64_t
digest_of(const Storage *storage)
{
    uint64_t digest = 0;
    int64_t bytes = min_int(storage->bytes, MOST_BYTES_READ), at = 0;
    for (; at + 8 <= bytes; at += 8)
        digest = (digest ^ digest >> 29 ^ *(const uint64_t *)(storage->data + at)) * 0x100000001B3;
    for (; at < bytes; at++)
        digest = (digest ^ (uint8_t)storage->data[at]) * 0x100000001B3;
    return digest;
}

/* Returns false if `bits` is neither a live tensor nor a live value. */
static bool look_at(uint64_t bits, Watch *seen)
{
    wk_value_info value = {sizeof value};
    seen->bits = bits;
    seen->tensor.size = sizeof seen->tensor;
    if (handle_kind(bits) == HANDLE_VALUE && wk_value_describe((wk_value){bits}, &value) == WK_OK) {
        seen->digest = (uint64_t)value.length;
        return true;
    }
    if (handle_kind(bits) != HANDLE_TENSOR ||
        wk_describe((wk_tensor){bits}, &seen->tensor) != WK_OK)
        return false;
    if (setting.is_alone)
        seen->digest = digest_of(storage_from_id((uint32_t)seen->tensor.storage));
    return true;
}

uint64_t watch(const char *name, uint64_t bits)
{
    Watch *seen = &frame->watched[frame->watched_count];
    bool is_live = look_at(bits, seen);
    bool is_other = handle_kind(bits) != HANDLE_TENSOR && handle_kind(bits) != HANDLE_VALUE;
    if (is_live && handle_kind(bits) == HANDLE_TENSOR)
        journal_tensor(name, bits, &seen->tensor);
    else
        journal_handle(name, bits);
    frame->watched_count += (is_live || is_other) && frame->watched_count < MOST_WATCHED - 1;
    return bits;
}

static int64_t random_position(void)
{
    int64_t seed = 0, position = 0;
    return wk_generator_get_state((wk_generator){WK_ABSENT}, &seed, &position) ? -1 : position;
}

void checks_before(void)
{
    frame->random_position = random_position();
    for (int i = frame->watched_count - 1; i >= 0 && !setting.is_alone; i--) {
        if (i == frame->watched_count - 1 || one_in(2))
            pool_announce(frame->watched[i].bits);
    }
    this_thread()->message[0] = '\0';
}

static bool is_refusal(wk_status status)
{
    return status != WK_OK && status != WK_ERROR_MEMORY && status != WK_ERROR_INTERRUPTED;
}

static void check_argument(const Watch *before)
{
    Watch after;
    if (!look_at(before->bits, &after))
        return;
    bool is_tensor = handle_kind(before->bits) == HANDLE_TENSOR;
    bool is_written = after.digest != before->digest;
    if (is_tensor && is_written && after.tensor.storage == before->tensor.storage &&
        after.tensor.version == before->tensor.version && !frame->is_stepwise &&
        !storage_from_id((uint32_t)after.tensor.storage)->foreign_writers)
        found_fault("0x%" PRIx64 " was written, but its version is the same", before->bits);
    if (is_refusal(frame->status) && !frame->is_stepwise &&
        (is_written ||
         (is_tensor && memcmp(&after.tensor, &before->tensor, sizeof after.tensor) != 0)))
        found_fault("the call was refused, but it has changed 0x%" PRIx64, before->bits);
}

/* A resized tensor has memory that nothing has written, which no later result may be blamed for. */
static void clear_unset(const wk_tensor_info *info)
{
    Storage *storage = storage_from_id((uint32_t)info->storage);
    if (storage->bytes > 0)
        memset(storage->data, 0, (size_t)storage->bytes);
}

void checks_after(void)
{
    wk_status status = frame->status;
    if (status < WK_OK || status > WK_ERROR_INTERRUPTED)
        found_fault("%" PRId64 " is not a status", status);
    if (status != WK_OK && (!wk_error_message()[0] || strstr(wk_error_message(), "(null)")))
        found_fault("the failure's message is \"%s\"", wk_error_message());
    if (status == WK_OK && frame->must_fail && frame->function->reads_every_argument)
        found_fault("the call succeeded, though one of its arguments is not valid");
    if (!setting.is_alone)
        return;
    for (int i = 0; i < frame->watched_count; i++)
        check_argument(&frame->watched[i]);
    bool is_recorded =
        this_thread()->modes.recorder; /* a read is refused only when it is reached */
    if (is_refusal(status) && !frame->is_stepwise && !is_recorded &&
        random_position() != frame->random_position)
        found_fault("the call was refused, but it has used up random numbers");
    Watch target;
    if (frame->gives_unset_memory && status == WK_OK && frame->watched_count > 0 &&
        look_at(frame->watched[0].bits, &target))
        clear_unset(&target.tensor);
}

/* Narrower elements would too often have this value by chance. */
__attribute__((no_sanitize("address", "undefined"))) static bool has_unset(const Storage *storage,
                                                                           wk_dtype dtype)
{
    const uint32_t *words = (const uint32_t *)storage->data, unset = UNSET_BYTE * 0x01010101U;
    int64_t step = wk_dtype_size(dtype) / 4, count = min_int(storage->bytes, MOST_BYTES_READ) / 4;
    for (int64_t at = 0; step > 0 && at + step <= count; at += step) {
        if (words[at] == unset && words[at + step - 1] == unset)
            return true;
    }
    return false;
}

void check_result(wk_tensor result, const wk_tensor_info *info)
{
    int64_t last = info->offset, numel = 1;
    for (int dim = 0; dim < info->ndim; dim++) {
        last = saturating_add(last, saturating_mul(info->shape[dim] - 1, info->strides[dim]));
        numel = saturating_mul(numel, info->shape[dim]);
    }
    if (numel != info->numel ||
        (numel > 0 && last >= info->storage_bytes / wk_dtype_size(info->dtype)))
        found_fault("the result 0x%" PRIx64 " does not fit its storage", result.bits);
    if (setting.is_alone && frame->gives_unset_memory)
        clear_unset(info);
    else if (setting.is_alone && has_unset(storage_from_id((uint32_t)info->storage), info->dtype))
        found_fault("part of the result 0x%" PRIx64 " has never been written", result.bits);
}
