/* The functions of wick's API that have no declaration, and that do not call back. */
#include "binding.h"

#include <string.h>

/* Those that are one call each. */
#define PLAIN_FUNCTIONS(X)                                                                         \
    X(connect, connect_host())                                                                     \
    X(absent, GIVE(WK_NONE))                                                                       \
    X(real, GIVE(wk_real(in[0].real)))                                                             \
    X(integer, GIVE(wk_integer(in[0].integer)))                                                    \
    X(from_data,                                                                                   \
      GIVE(wk_from_data(in[0].pointer, in[1].pointer, in[1].count, in[2].integer, in[3].integer))) \
    X(to_data, wk_to_data(AS(tensor, 0), in[1].pointer, in[1].count, in[2].integer))               \
    X(item, wk_item(AS(tensor, 0), &out->real))                                                    \
    X(item_integer, wk_item_integer(AS(tensor, 0), &out->integer))                                 \
    X(get_mode, wk_get_mode(in[0].integer, &out->integer))                                         \
    X(set_mode, wk_set_mode(in[0].integer, in[1].integer))                                         \
    X(get_grad, GIVE(wk_get_grad(AS(tensor, 0))))                                                  \
    X(set_requires_grad, wk_set_requires_grad(AS(tensor, 0), in[1].integer))                       \
    X(list_append, wk_list_append(AS(list, 0), AS(tensor, 1)))                                     \
    X(manual_seed, wk_manual_seed(in[0].integer))                                                  \
    X(generator_new, GIVE(wk_generator_new(in[0].integer)))                                        \
    X(set_memory_limit, wk_set_memory_limit(in[0].integer))                                        \
    X(get_num_threads, wk_get_num_threads(&out->integer))                                          \
    X(set_num_threads, wk_set_num_threads(in[0].integer))                                          \
    X(device_parse, wk_device_parse(in[0].pointer, &out->integer))                                 \
    X(device_count, wk_device_count(in[0].integer, &out->integer))                                 \
    X(synchronize, wk_synchronize(in[0].integer))                                                  \
    X(value_tensor, GIVE(wk_value_tensor(AS(tensor, 0))))                                          \
    X(value_dict, GIVE(wk_value_container(WK_VALUE_ORDERED_DICT)))                                 \
    X(value_set, wk_value_set(AS(value, 0), in[1].pointer, AS(value, 2)))                          \
    X(value_get, GIVE(wk_value_get(AS(value, 0), in[1].pointer)))                                  \
    X(value_at, GIVE(wk_value_at(AS(value, 0), in[1].integer)))                                    \
    X(value_key_at, GIVE(wk_value_key_at(AS(value, 0), in[1].integer)))                            \
    X(value_to_int, wk_value_to_int(AS(value, 0), &out->integer))                                  \
    X(value_to_real, wk_value_to_real(AS(value, 0), &out->real))                                   \
    X(value_to_tensor, GIVE(wk_value_to_tensor(AS(value, 0))))                                     \
    X(save, wk_save(AS(value, 0), in[1].pointer))                                                  \
    X(save_safetensors, wk_save_safetensors(AS(value, 0), WK_NO_VALUE, in[1].pointer))             \
    X(load_any, GIVE(wk_load_any(in[0].pointer)))                                                  \
    X(module_state, GIVE(wk_module_state(AS(module, 0))))                                          \
    X(optimizer_state, GIVE(wk_optimizer_state(AS(optimizer, 0))))                                 \
    X(optimizer_load_state, wk_optimizer_load_state(AS(optimizer, 0), AS(value, 1)))               \
    X(capture_replays, wk_capture_replays(AS(capture, 0), &out->integer))                          \
    X(trainer_set_state, wk_trainer_set_state(AS(trainer, 0), AS(value, 1)))

#define DEFINE(name, call) \
    FUNCTION(name)         \
    {                      \
        return call;       \
    }
PLAIN_FUNCTIONS(DEFINE)

FUNCTION(memory_in_use)
{
    wk_memory_usage usage = {.size = sizeof usage};
    wk_status status = wk_get_memory_usage(&usage);
    out->integer = usage.in_use;
    return status;
}

FUNCTION(shape)
{
    wk_tensor_info info = {.size = sizeof info};
    wk_status status = wk_describe(AS(tensor, 0), &info);
    out->count = info.ndim;
    memcpy(out->integers, info.shape, sizeof info.shape);
    return status;
}

FUNCTION(traits)
{
    wk_tensor_info info = {.size = sizeof info};
    wk_status status = wk_describe(AS(tensor, 0), &info);
    *out = (Result){.count = 3, .integers = {info.dtype, info.device, info.requires_grad}};
    return status;
}

FUNCTION(format)
{
    WK_OPTIONS(wk_format, options);
    options.line_width = in[2].integer;
    return wk_format(AS(tensor, 0), in[1].pointer, in[1].count, &out->integer, &options);
}

/* For each item, whether it is the next of the tensors or else a whole dimension. */
FUNCTION(index)
{
    const int64_t *is_chosen = in[1].pointer;
    const wk_tensor *chosen = in[2].pointer;
    wk_index_item items[WK_MAX_DIMS];
    for (int64_t i = 0; i < in[1].count; i++)
        items[i] = is_chosen[i]
                       ? (wk_index_item){.kind = WK_INDEX_TENSOR, .tensor = *chosen++}
                       : (wk_index_item){.kind = WK_INDEX_SLICE, .stop = INT64_MAX, .step = 1};
    return GIVE(wk_index(AS(tensor, 0), items, in[1].count));
}

FUNCTION(device_numbers)
{
    wk_device_info info = {.size = sizeof info};
    wk_status status = wk_get_device_info(in[0].integer, &info);
    *out = (Result){.count = 3, .integers = {info.worker_pid, info.memory, info.memory_in_use}};
    return status;
}

/* One of its three texts, by number. */
FUNCTION(device_text)
{
    wk_device_info info = {.size = sizeof info};
    wk_status status = wk_get_device_info(in[0].integer, &info);
    const char *texts[] = {info.name, info.driver, info.self_test};
    out->text = status ? "" : texts[in[1].integer];
    out->count = (int64_t)strlen(out->text);
    return status;
}

/* The kind of a value, and its length. */
FUNCTION(value_describe)
{
    wk_value_info info = {.size = sizeof info};
    wk_status status = wk_value_describe(AS(value, 0), &info);
    *out = (Result){.count = 2, .integers = {info.kind, info.length}};
    return status;
}

FUNCTION(value_text)
{
    wk_value_info info = {.size = sizeof info};
    wk_status status = wk_value_describe(AS(value, 0), &info);
    *out = info.data ? (Result){.count = info.length, .text = info.data} : (Result){.text = ""};
    return status;
}

#define LIST(name, call) ENTRY(name),
const Entry core_functions[] = {
    ENTRY(shape),      ENTRY(traits),           ENTRY(device_numbers), ENTRY(device_text),
    ENTRY(index),      ENTRY(format),           ENTRY(memory_in_use),  ENTRY(value_describe),
    ENTRY(value_text), PLAIN_FUNCTIONS(LIST){0}};
