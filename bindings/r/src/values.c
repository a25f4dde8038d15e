/* Between R's lists and wick's trees of values, and the files and states that are such trees. */
#include <limits.h>
#include <stdlib.h>

#include "binding.h"

wk_value value_of(SEXP wrapper)
{
    return (wk_value){bits_of(wrapper)};
}

/* Whether it can be large, so that a copy for each of its appearances could exhaust memory. */
static bool is_worth_sharing(SEXP object)
{
    return TYPEOF(object) == VECSXP || TYPEOF(object) == STRSXP || TYPEOF(object) == RAWSXP;
}

/* NOLINTBEGIN(misc-no-recursion): R_CheckStack makes a tree that is too deep an R error. */

static SEXP take_value(wk_value result, Memo *memo);

/* Takes over `item`. A value has one handle for as long as its container lives. */
static SEXP item_to_r(wk_value item, Memo *memo)
{
    SEXP object = memo_find(memo, item.bits);
    if (object != R_NilValue) {
        wk_handle_release(item.bits);
        return object;
    }
    object = PROTECT(take_value(item, memo));
    if (is_worth_sharing(object))
        memo_add(memo, item.bits, object);
    UNPROTECT(1);
    return object;
}

static SEXP key_text(wk_value key)
{
    SEXP name = PROTECT(value_to_r(key));
    if (!Rf_isVectorAtomic(name) || XLENGTH(name) != 1)
        refuse(WK_ERROR_UNSUPPORTED, "a dict has a key that is neither text nor a number");
    SEXP text = Rf_asChar(name);
    UNPROTECT(1);
    return text;
}

static SEXP container_to_r(wk_value value, const wk_value_info *info, Memo *memo)
{
    SEXP list = PROTECT(Rf_allocVector(VECSXP, info->length));
    for (int64_t i = 0; i < info->length; i++)
        SET_VECTOR_ELT(list, i, item_to_r(wk_value_at(value, i), memo));
    if (info->kind >= WK_VALUE_DICT) {
        SEXP names = PROTECT(Rf_allocVector(STRSXP, info->length));
        for (int64_t i = 0; i < info->length; i++)
            SET_STRING_ELT(names, i, key_text(wk_value_key_at(value, i)));
        Rf_setAttrib(list, R_NamesSymbol, names);
        UNPROTECT(1);
    }
    UNPROTECT(1);
    return list;
}

static SEXP bytes_to_r(const wk_value_info *info)
{
    SEXP bytes = Rf_allocVector(RAWSXP, info->length);
    if (info->length > 0)
        memcpy(RAW(bytes), info->data, info->length);
    return bytes;
}

static SEXP convert_to_r(wk_value value, Memo *memo)
{
    wk_value_info info = {sizeof info};
    check(wk_value_describe(value, &info));
    switch (info.kind) {
    case WK_VALUE_NONE:
    case WK_VALUE_REFERENCE:
        return R_NilValue;
    case WK_VALUE_BOOL:
        return Rf_ScalarLogical(info.integer != 0);
    case WK_VALUE_INT:
        return info.integer > INT_MIN && info.integer <= INT_MAX
                   ? Rf_ScalarInteger((int)info.integer)
                   : Rf_ScalarReal((double)info.integer);
    case WK_VALUE_REAL:
        return Rf_ScalarReal(info.real);
    case WK_VALUE_DTYPE:
        return call_package("new_dtype", Rf_ScalarInteger((int)info.integer));
    case WK_VALUE_TENSOR:
        return wrap_tensor(wk_value_to_tensor(value));
    case WK_VALUE_PARAMETER:
        return call_package("mark_parameter", wrap_tensor(wk_value_to_tensor(value)));
    case WK_VALUE_TEXT:
    case WK_VALUE_DEVICE:
    case WK_VALUE_GLOBAL:
        return info.length > INT_MAX || strlen(info.data) < (size_t)info.length
                   ? bytes_to_r(&info)
                   : Rf_ScalarString(Rf_mkCharCE(info.data, CE_UTF8));
    case WK_VALUE_BYTES:
    case WK_VALUE_BIG_INT:
        return bytes_to_r(&info);
    default:
        return container_to_r(value, &info, memo);
    }
}

static SEXP take_value(wk_value result, Memo *memo)
{
    SEXP wrapper = PROTECT(wrap_handle(result.bits));
    R_CheckStack();
    R_CheckUserInterrupt();
    SEXP object = PROTECT(wrapper == R_NilValue ? wrapper : convert_to_r(result, memo));
    if (wrapper != R_NilValue)
        release_now(wrapper);
    UNPROTECT(2);
    return object;
}

SEXP value_to_r(wk_value result)
{
    Memo memo;
    memo_begin(&memo);
    SEXP object = take_value(result, &memo);
    UNPROTECT(1);
    return object;
}

/* An optimizer's "state" is the one dict whose keys are numbers. */
static SEXP key_from_r(SEXP name, bool may_be_number)
{
    const char *text = Rf_translateCharUTF8(name);
    bool is_number = may_be_number && *text && !text[strspn(text, "0123456789")] &&
                     strlen(text) < 10 && (*text != '0' || !text[1]);
    return wrap_handle(
        (is_number ? wk_value_int(strtol(text, NULL, 10)) : wk_value_text(text)).bits);
}

static SEXP convert_from_r(SEXP object, bool is_state, Memo *memo);

/* The memo owns the wrapper of what is worth sharing. An address leaves its lowest bit free. */
static SEXP item_from_r(SEXP object, bool is_state, Memo *memo)
{
    uint64_t key = (uintptr_t)object | is_state;
    SEXP wrapper = memo_find(memo, key);
    if (wrapper != R_NilValue)
        return wrapper;
    wrapper = PROTECT(convert_from_r(object, is_state, memo));
    if (is_worth_sharing(object))
        memo_add(memo, key, wrapper);
    UNPROTECT(1);
    return wrapper;
}

static SEXP list_from_r(SEXP list, bool is_state, Memo *memo)
{
    R_CheckStack();
    SEXP names = Rf_getAttrib(list, R_NamesSymbol);
    wk_value container = wk_value_container(names == R_NilValue ? WK_VALUE_LIST : WK_VALUE_DICT);
    SEXP wrapper = PROTECT(wrap_handle(container.bits));
    for (R_xlen_t i = 0; i < XLENGTH(list); i++) {
        SEXP given = VECTOR_ELT(list, i);
        SEXP name = names == R_NilValue ? NULL : STRING_ELT(names, i);
        bool holds_state = name && strcmp(CHAR(name), "state") == 0;
        SEXP item = PROTECT(item_from_r(given, holds_state, memo));
        SEXP key = PROTECT(name ? key_from_r(name, is_state) : R_NilValue);
        check(name ? wk_value_put(container, value_of(key), value_of(item))
                   : wk_value_append(container, value_of(item)));
        if (!is_worth_sharing(given))
            release_now(item);
        UNPROTECT(2);
    }
    UNPROTECT(1);
    return wrapper;
}

static wk_value leaf_from_r(SEXP object)
{
    if (object == R_NilValue)
        return wk_value_none();
    if (is_tensor(object))
        return Rf_inherits(object, "nn_parameter") ? wk_value_parameter(tensor_of(object))
                                                   : wk_value_tensor(tensor_of(object));
    if (TYPEOF(object) == RAWSXP)
        return wk_value_string(WK_VALUE_BYTES, RAW_RO(object), XLENGTH(object));
    if (TYPEOF(object) == REALSXP && XLENGTH(object) == 1)
        return wk_value_real(REAL_ELT(object, 0));
    if (TYPEOF(object) == STRSXP)
        return wk_value_text(text_of(object, "a value"));
    int64_t number = integer_of(object, "a value");
    return TYPEOF(object) == LGLSXP ? wk_value_bool(number) : wk_value_int(number);
}

static SEXP convert_from_r(SEXP object, bool is_state, Memo *memo)
{
    return TYPEOF(object) == VECSXP ? list_from_r(object, is_state, memo)
                                    : wrap_handle(leaf_from_r(object).bits);
}

/* NOLINTEND(misc-no-recursion) */

SEXP value_from_r(SEXP object)
{
    Memo memo;
    memo_begin(&memo);
    SEXP wrapper = convert_from_r(object, false, &memo);
    for (R_xlen_t i = 0; i < Rf_xlength(memo.objects); i++) {
        if (memo.keys[i])
            release_now(VECTOR_ELT(memo.objects, i));
    }
    UNPROTECT(1);
    return wrapper;
}

/* Without a path, it returns the file's bytes. */
SEXP r_save(SEXP object, SEXP path)
{
    SEXP value = PROTECT(value_from_r(object));
    if (path != R_NilValue)
        check(wk_save(value_of(value), path_of(path, "path")));
    SEXP bytes = path == R_NilValue ? value_to_r(wk_save_to_memory(value_of(value))) : R_NilValue;
    release_now(value);
    UNPROTECT(1);
    return bytes;
}

SEXP r_save_safetensors(SEXP tensors, SEXP path)
{
    SEXP value = PROTECT(value_from_r(tensors));
    check(wk_save_safetensors(value_of(value), WK_NO_VALUE, path_of(path, "path")));
    release_now(value);
    UNPROTECT(1);
    return R_NilValue;
}

/* `source` is a path, or the bytes of a checkpoint. */
SEXP r_load(SEXP source)
{
    relieve_pressure();
    if (TYPEOF(source) != RAWSXP)
        return value_to_r(wk_load_any(path_of(source, "path")));
    WK_OPTIONS(wk_load, options);
    options.device = WK_CPU;
    return value_to_r(wk_load_from_memory(RAW_RO(source), XLENGTH(source), &options));
}

SEXP r_state(SEXP kind, SEXP object)
{
    const char *name = text_of(kind, "kind");
    uint64_t bits = bits_of(object);
    return value_to_r(strcmp(name, "module") == 0      ? wk_module_state((wk_module){bits})
                      : strcmp(name, "optimizer") == 0 ? wk_optimizer_state((wk_optimizer){bits})
                                                       : wk_schedule_state((wk_schedule){bits}));
}

SEXP r_load_state(SEXP kind, SEXP object, SEXP state)
{
    uint64_t bits = bits_of(object);
    wk_value value = value_of(PROTECT(value_from_r(state)));
    check(strcmp(text_of(kind, "kind"), "optimizer") == 0
              ? wk_optimizer_load_state((wk_optimizer){bits}, value)
              : wk_schedule_load_state((wk_schedule){bits}, value));
    UNPROTECT(1);
    return R_NilValue;
}
