/* Tensors of positions and labels, which R counts from 1, and indexing.
 *
 * They are converted by operations and never read, so a device does not wait and a step can be
 * captured. The kernel that uses them then finds a 0 to be out of range. */
#include "binding.h"

static bool holds_integers(SEXP tensor)
{
    wk_dtype dtype = info_of(tensor_of(tensor)).dtype;
    return dtype != WK_BOOL && dtype < WK_FLOAT16;
}

static wk_tensor widened(wk_tensor tensor)
{
    WK_OPTIONS(wk_to, options);
    options.dtype = WK_INT64;
    return wk_to(tensor, &options);
}

static wk_tensor counted_from_zero(wk_tensor positions)
{
    wk_tensor wide = widened(positions), zero = wk_integer(0);
    wk_tensor lowered = wk_add(wk_sub(wide, wk_integer(1), NULL), wk_lt(wide, zero), NULL);
    return wk_where(wk_eq(wide, zero), wk_integer(POSITION_ZERO), lowered);
}

static wk_tensor less_one(wk_tensor labels)
{
    return wk_sub(widened(labels), wk_integer(1), NULL);
}

static wk_tensor plus_one(wk_tensor positions)
{
    return wk_add(positions, wk_integer(1), NULL);
}

static SEXP converted(SEXP wrapper, wk_tensor (*formula)(wk_tensor))
{
    wk_tensor tensor = tensor_of(wrapper);
    wk_scope scope = wk_scope_begin();
    wk_tensor result = formula(tensor);
    wk_status status = wk_scope_keep(result);
    wk_scope_end(scope);
    if (status != WK_OK)
        check(status);
    return wrap_tensor(result);
}

SEXP positions_from_one(SEXP tensor)
{
    return is_tensor(tensor) && holds_integers(tensor) ? converted(tensor, counted_from_zero)
                                                       : tensor;
}

SEXP labels_from_one(SEXP tensor)
{
    return is_tensor(tensor) && holds_integers(tensor) ? converted(tensor, less_one) : tensor;
}

SEXP positions_from_zero(SEXP tensor)
{
    PROTECT(tensor);
    SEXP result = tensor == R_NilValue ? tensor : converted(tensor, plus_one);
    UNPROTECT(1);
    return result;
}

/* Each of `items` is a tensor, or four doubles that are the members of a wk_index_item. The tensors
 * that are made go into `kept`. */
static const wk_index_item *items_of(SEXP items, SEXP kept)
{
    wk_index_item *read = (wk_index_item *)R_alloc(XLENGTH(items), sizeof *read);
    for (R_xlen_t i = 0; i < XLENGTH(items); i++) {
        SEXP item = VECTOR_ELT(items, i);
        if (is_tensor(item)) {
            SET_VECTOR_ELT(kept, i, positions_from_one(item));
            read[i] = (wk_index_item){WK_INDEX_TENSOR, .tensor = tensor_of(VECTOR_ELT(kept, i))};
        } else if (TYPEOF(item) != REALSXP || XLENGTH(item) != 4) {
            refuse(WK_ERROR_INDEX, "index %td is not a range that slc made", i + 1);
        } else {
            const double *at = REAL_RO(item);
            read[i] =
                (wk_index_item){(int64_t)at[0], (int64_t)at[1], (int64_t)at[2], (int64_t)at[3]};
        }
    }
    return read;
}

SEXP r_index(SEXP tensor, SEXP items)
{
    relieve_pressure();
    SEXP kept = PROTECT(Rf_allocVector(VECSXP, XLENGTH(items)));
    SEXP result = wrap_tensor(wk_index(tensor_of(tensor), items_of(items, kept), XLENGTH(items)));
    UNPROTECT(1);
    return result;
}

SEXP r_index_assign(SEXP tensor, SEXP items, SEXP value)
{
    SEXP kept = PROTECT(Rf_allocVector(VECSXP, XLENGTH(items)));
    check(wk_index_assign(tensor_of(tensor), items_of(items, kept), XLENGTH(items),
                          tensor_of(value)));
    UNPROTECT(1);
    return R_NilValue;
}
