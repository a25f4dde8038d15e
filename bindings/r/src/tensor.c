/* Questions about tensors, and the process's devices, generators and settings. */
#include <limits.h>
#include <stdio.h>

#include "binding.h"

/* Integers, unless one is too large for R's. */
static SEXP counts(const int64_t *values, int64_t count)
{
    SEXP reals = PROTECT(Rf_allocVector(REALSXP, count));
    bool are_small = true;
    for (int64_t i = 0; i < count; i++) {
        REAL(reals)[i] = (double)values[i];
        are_small &= values[i] <= INT_MAX && values[i] > INT_MIN;
    }
    SEXP result = are_small ? Rf_coerceVector(reals, INTSXP) : reals;
    UNPROTECT(1);
    return result;
}

static SEXP device_name(wk_device device)
{
    char name[32];
    snprintf(name, sizeof name, device == WK_CPU ? "%s" : "%s:%d", wk_device_kind_name(device),
             (int)(device & 0xFFFF));
    return Rf_mkString(name);
}

SEXP r_describe(SEXP tensor, SEXP field)
{
    wk_tensor_info info = info_of(tensor_of(tensor));
    const char *name = CHAR(STRING_ELT(field, 0));
    if (strcmp(name, "shape") == 0)
        return counts(info.shape, info.ndim);
    if (strcmp(name, "stride") == 0)
        return counts(info.strides, info.ndim);
    if (strcmp(name, "numel") == 0)
        return counts(&info.numel, 1);
    if (strcmp(name, "dtype") == 0)
        return counts(&info.dtype, 1);
    if (strcmp(name, "device") == 0)
        return device_name(info.device);
    if (strcmp(name, "requires_grad") == 0)
        return Rf_ScalarLogical(info.requires_grad != 0);
    return Rf_ScalarLogical((strcmp(name, "is_leaf") == 0 ? info.is_leaf : info.is_contiguous) !=
                            0);
}

SEXP r_format(SEXP tensor)
{
    WK_OPTIONS(wk_format, options);
    options.name = "torch_tensor";
    options.line_width = Rf_GetOptionWidth();
    int64_t length;
    check(wk_format(tensor_of(tensor), NULL, 0, &length, &options));
    char *text = R_alloc(length + 1, 1);
    check(wk_format(tensor_of(tensor), text, length + 1, NULL, &options));
    return Rf_mkString(text);
}

SEXP r_set_data(SEXP tensor, SEXP source)
{
    check(wk_set_data(tensor_of(tensor), tensor_of(source)));
    return R_NilValue;
}

/* A number that no other live object has. */
SEXP r_identity(SEXP object)
{
    return Rf_ScalarReal((uint32_t)bits_of(object));
}

SEXP r_dtype_names(void)
{
    SEXP names = PROTECT(Rf_allocVector(STRSXP, WK_FLOAT64));
    for (wk_dtype dtype = 1; dtype <= WK_FLOAT64; dtype++)
        SET_STRING_ELT(names, dtype - 1, Rf_mkChar(wk_dtype_name(dtype)));
    UNPROTECT(1);
    return names;
}

SEXP r_dtype_size(SEXP dtype)
{
    return Rf_ScalarInteger((int)wk_dtype_size(dtype_of(dtype)));
}

/* This and its like set a value unless they get NULL, and return the one in force. */
SEXP r_default_dtype(SEXP value)
{
    wk_dtype dtype;
    check(value == R_NilValue ? WK_OK : wk_set_default_dtype(dtype_of(value)));
    check(wk_get_default_dtype(&dtype));
    return counts(&dtype, 1);
}

SEXP r_threads(SEXP value)
{
    int64_t count;
    check(value == R_NilValue ? WK_OK : wk_set_num_threads(integer_of(value, "num_threads")));
    check(wk_get_num_threads(&count));
    return counts(&count, 1);
}

SEXP r_parse_device(SEXP name)
{
    text_of(name, "device");
    return device_name(device_of(name));
}

static SEXP chosen_device;

SEXP default_device(void)
{
    return chosen_device ? chosen_device : R_NilValue;
}

/* Returns the one that it replaces. */
SEXP r_default_device(SEXP device)
{
    SEXP before = default_device();
    R_PreserveObject(chosen_device = device);
    R_ReleaseObject(before);
    return before;
}

SEXP r_device_count(SEXP kind)
{
    int64_t count;
    check(wk_device_count(device_of(kind), &count));
    return counts(&count, 1);
}

SEXP r_device_info(SEXP device)
{
    wk_device_info info = {sizeof info};
    check(wk_get_device_info(device_of(device), &info));
    const char *names[] = {"name",   "driver",        "self_test", "worker_pid",
                           "memory", "memory_in_use", ""};
    SEXP list = PROTECT(Rf_mkNamed(VECSXP, names));
    SET_VECTOR_ELT(list, 0, Rf_mkString(info.name));
    SET_VECTOR_ELT(list, 1, Rf_mkString(info.driver));
    SET_VECTOR_ELT(list, 2, Rf_mkString(info.self_test));
    SET_VECTOR_ELT(list, 3, counts(&info.worker_pid, 1));
    SET_VECTOR_ELT(list, 4, Rf_ScalarReal((double)info.memory));
    SET_VECTOR_ELT(list, 5, Rf_ScalarReal((double)info.memory_in_use));
    UNPROTECT(1);
    return list;
}

SEXP r_synchronize(SEXP device)
{
    check(wk_synchronize(device_of(device)));
    return R_NilValue;
}

SEXP r_empty_cache(SEXP device)
{
    collect_fully();
    check(wk_device_empty_cache(device_of(device)));
    return R_NilValue;
}

SEXP r_memory_usage(void)
{
    wk_memory_usage usage = {sizeof usage};
    check(wk_get_memory_usage(&usage));
    SEXP bytes = Rf_mkNamed(REALSXP, (const char *[]){"in_use", "peak", "cached", "limit", ""});
    const int64_t values[] = {usage.in_use, usage.peak, usage.cached, usage.limit};
    for (R_xlen_t i = 0; i < XLENGTH(bytes); i++)
        REAL(bytes)[i] = (double)values[i];
    return bytes;
}

SEXP r_set_memory_limit(SEXP bytes)
{
    check(wk_set_memory_limit(integer_of(bytes, "bytes")));
    return R_NilValue;
}

SEXP r_generator(SEXP seed)
{
    return wrap_handle(wk_generator_new(integer_of(seed, "seed")).bits);
}

/* Seeds a generator, or the process's for NULL. Returns the seed in force. */
SEXP r_seed(SEXP wrapper, SEXP value)
{
    wk_generator generator = {bits_of(wrapper)};
    int64_t seed, position;
    if (value != R_NilValue)
        check(wk_generator_set_state(generator, integer_of(value, "seed"), 0));
    check(wk_generator_get_state(generator, &seed, &position));
    return Rf_ScalarReal((double)seed);
}

/* The seed and position of the process's generator as a tensor, which it first takes from `state`
 * unless that is NULL. */
SEXP r_random_state(SEXP state)
{
    wk_generator generator = {WK_ABSENT};
    int64_t numbers[2];
    if (state != R_NilValue) {
        wk_tensor_info info = info_of(tensor_of(state));
        if (info.dtype != WK_INT64 || info.numel != 2)
            refuse(WK_ERROR_VALUE, "`state` must be from torch_get_rng_state");
        check(wk_to_data(tensor_of(state), numbers, sizeof numbers, WK_INT64));
        check(wk_generator_set_state(generator, numbers[0], numbers[1]));
    }
    check(wk_generator_get_state(generator, &numbers[0], &numbers[1]));
    return wrap_tensor(wk_from_data(numbers, (int64_t[]){2}, 1, WK_INT64, WK_CPU));
}
