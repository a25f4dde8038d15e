/* The functions of <wick/format.h>. */
#include <wick/format.h>

#include "api/api.h"
#include "base/position.h"
#include "io/print.h"

static const wk_format_options defaults = {sizeof defaults,  4,        1000, 3, 80,
                                           WK_NOTATION_AUTO, "tensor", ""};

void wk_format_options_init(wk_format_options *options, int64_t size)
{
    give_defaults(options, size, &defaults);
}

wk_status wk_format(wk_tensor tensor, char *text, int64_t capacity, int64_t *length,
                    const wk_format_options *options)
{
    Call call;
    library_enter(&call, "format");
    Tensor *input = take_tensor(tensor, "tensor");
    wk_format_options chosen = defaults;
    take_options(&chosen, sizeof chosen, options);
    take_choice(chosen.notation, WK_NOTATION_SCIENTIFIC + 1, "notation");
    take_pointer(chosen.name, "name");
    take_pointer(chosen.dtype_prefix, "dtype_prefix");
    if (capacity < 0)
        fail(WK_ERROR_VALUE, "capacity is %" PRId64 ", but it must be 0 or more", capacity);
    if (capacity > 0)
        take_pointer(text, "text");
    int64_t needed = failed() ? 0 : tensor_print(input, &chosen, text, capacity);
    if (length)
        *length = needed;
    return leave(&call);
}

wk_status wk_set_first_position(int64_t first)
{
    Call call;
    library_enter(&call, "set_first_position");
    int chosen = take_choice(first, 2, "first");
    if (!failed())
        first_position = chosen;
    return leave(&call);
}
