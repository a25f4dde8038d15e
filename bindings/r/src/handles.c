/* Handles as external pointers. */
#include <math.h>

#include "binding.h"

enum { OVERHEAD_BYTES = 256 };

static SEXP handle_tag, tensor_tag, tensor_class;

void handles_init(void)
{
    handle_tag = Rf_install("wick_handle");
    tensor_tag = Rf_install("wick_tensor");
    R_PreserveObject(tensor_class = Rf_mkString("torch_tensor"));
}

SEXP adopt_tensor(wk_tensor tensor)
{
    wk_tensor_info info = {sizeof info};
    if (tensor.bits == WK_ABSENT || wk_describe(tensor, &info) != WK_OK)
        return R_NilValue;
    double bytes =
        fmin((double)info.numel * (double)wk_dtype_size(info.dtype), (double)info.storage_bytes);
    SEXP wrapper = PROTECT(new_owner(tensor.bits, tensor_tag, OVERHEAD_BYTES + bytes));
    Rf_setAttrib(wrapper, R_ClassSymbol, tensor_class);
    UNPROTECT(1);
    return wrapper;
}

static SEXP wrap(uint64_t bits, SEXP tag)
{
    if (bits == WK_ABSENT || wk_failed((wk_tensor){bits})) {
        check(wk_handle_status(bits));
        return R_NilValue;
    }
    SEXP wrapper = PROTECT(tag == tensor_tag ? adopt_tensor((wk_tensor){bits})
                                             : new_owner(bits, tag, OVERHEAD_BYTES));
    check(WK_OK);
    UNPROTECT(1);
    return wrapper;
}

SEXP wrap_handle(uint64_t bits)
{
    return wrap(bits, handle_tag);
}

SEXP wrap_tensor(wk_tensor tensor)
{
    return wrap(tensor.bits, tensor_tag);
}

SEXP wrap_list(wk_list list)
{
    SEXP wrapper = PROTECT(wrap_handle(list.bits));
    const wk_tensor *items;
    int64_t count;
    check(wk_list_items(list, &items, &count));
    SEXP tensors = PROTECT(borrow_tensors(items, count));
    release_now(wrapper);
    UNPROTECT(2);
    return tensors;
}

static uint64_t retained(uint64_t bits)
{
    wk_status status = bits == WK_ABSENT ? WK_OK : wk_handle_retain(bits);
    if (status != WK_OK)
        check(status);
    return bits;
}

SEXP borrow_handle(uint64_t bits)
{
    return wrap(retained(bits), handle_tag);
}

SEXP borrow_tensor(wk_tensor tensor)
{
    return wrap(retained(tensor.bits), tensor_tag);
}

SEXP borrow_tensors(const wk_tensor *tensors, int64_t count)
{
    SEXP list = PROTECT(Rf_allocVector(VECSXP, count));
    for (int64_t i = 0; i < count; i++)
        SET_VECTOR_ELT(list, i, borrow_tensor(tensors[i]));
    UNPROTECT(1);
    return list;
}

bool is_tensor(SEXP value)
{
    return TYPEOF(value) == EXTPTRSXP && R_ExternalPtrTag(value) == tensor_tag;
}

bool is_handle(SEXP value)
{
    return TYPEOF(value) == EXTPTRSXP && R_ExternalPtrTag(value) == handle_tag;
}

uint64_t bits_of(SEXP value)
{
    if (value == R_NilValue)
        return WK_ABSENT;
    if (!is_tensor(value) && !is_handle(value))
        refuse(WK_ERROR_TYPE,
               "expected a tensor or another object of wick's, but got one of type %s",
               Rf_type2char(TYPEOF(value)));
    return owned_bits(value);
}

wk_tensor tensor_of(SEXP value)
{
    return (wk_tensor){bits_of(value)};
}

wk_tensor owned_tensor_of(SEXP value)
{
    return (wk_tensor){retained(bits_of(value))};
}

const void *handles_of(SEXP list)
{
    if (TYPEOF(list) != VECSXP && list != R_NilValue)
        refuse(WK_ERROR_TYPE, "expected a list, but got an object of type %s",
               Rf_type2char(TYPEOF(list)));
    uint64_t *handles = (uint64_t *)R_alloc(Rf_xlength(list), sizeof *handles);
    for (R_xlen_t i = 0; i < Rf_xlength(list); i++)
        handles[i] = bits_of(VECTOR_ELT(list, i));
    return handles;
}
