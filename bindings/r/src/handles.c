/* Handles as external pointers, which R's collector releases.
 *
 * R cannot be told of memory outside its heap. So each wrapper carries its size, and the collector
 * is run when their sum has grown: a quick pass first, and a full one if that frees too little. */
#include <math.h>

#include "binding.h"

enum { OVERHEAD_BYTES = 256, SLACK_BYTES = 32 << 20 };

static SEXP handle_tag, tensor_tag, tensor_class, quick_collection;
static SEXP scratch; /* its tail lists what end_scratch releases */
static bool is_in_scratch;
static double live_bytes, next_quick = SLACK_BYTES, next_full = 4 * SLACK_BYTES;

void handles_init(void)
{
    handle_tag = Rf_install("wick_handle");
    tensor_tag = Rf_install("wick_tensor");
    R_PreserveObject(tensor_class = Rf_mkString("torch_tensor"));
    R_PreserveObject(scratch = Rf_cons(R_NilValue, R_NilValue));
    R_PreserveObject(quick_collection =
                         R_ParseEvalString("quote(gc(FALSE, full = FALSE))", R_BaseEnv));
}

void release_now(SEXP wrapper)
{
    uint64_t bits = (uintptr_t)R_ExternalPtrAddr(wrapper);
    if (!bits)
        return;
    R_ClearExternalPtr(wrapper);
    live_bytes -= REAL(R_ExternalPtrProtected(wrapper))[0];
    wk_handle_release(bits);
}

SEXP r_release(SEXP tensor)
{
    if (is_tensor(tensor))
        release_now(tensor);
    return R_NilValue;
}

void relieve_pressure(void)
{
    next_quick = fmin(next_quick, 1.5 * live_bytes + SLACK_BYTES);
    next_full = fmin(next_full, 2 * live_bytes + 4 * SLACK_BYTES);
    if (live_bytes < next_quick)
        return;
    Rf_eval(quick_collection, R_BaseEnv);
    if (live_bytes > next_full) {
        R_gc();
        next_full = 2 * live_bytes + 4 * SLACK_BYTES;
    }
    next_quick = 1.5 * live_bytes + SLACK_BYTES;
}

void begin_scratch(void)
{
    is_in_scratch = true;
}

void end_scratch(void)
{
    is_in_scratch = false;
    for (SEXP cell = CDR(scratch); cell != R_NilValue; cell = CDR(cell))
        release_now(CAR(cell));
    SETCDR(scratch, R_NilValue);
}

static double bytes_of(wk_tensor tensor)
{
    wk_tensor_info info = info_of(tensor);
    return fmin((double)info.numel * (double)wk_dtype_size(info.dtype), (double)info.storage_bytes);
}

static SEXP wrap(uint64_t bits, SEXP tag)
{
    if (bits == WK_ABSENT || wk_failed((wk_tensor){bits})) {
        check(wk_handle_status(bits));
        return R_NilValue;
    }
    SEXP size = PROTECT(Rf_ScalarReal(0));
    SEXP wrapper = PROTECT(R_MakeExternalPtr((void *)(uintptr_t)bits, tag, size));
    if (is_in_scratch)
        SETCDR(scratch, Rf_cons(wrapper, CDR(scratch)));
    else
        R_RegisterCFinalizer(wrapper, release_now);
    check(WK_OK);
    if (tag == tensor_tag)
        Rf_classgets(wrapper, tensor_class);
    REAL(size)[0] = OVERHEAD_BYTES + (tag == tensor_tag ? bytes_of((wk_tensor){bits}) : 0);
    live_bytes += REAL(size)[0];
    UNPROTECT(2);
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
    if (!R_ExternalPtrAddr(value))
        refuse(WK_ERROR_HANDLE,
               "this object's data did not survive saveRDS, a saved workspace or the way back from "
               "another process; store it with torch_save, and read it with torch_load");
    return (uintptr_t)R_ExternalPtrAddr(value);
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
