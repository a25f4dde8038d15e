/* Between R's arrays, whose first dimension varies fastest, and tensors, whose last does. */
#include <limits.h>
#include <math.h>

#include "binding.h"

#define LARGEST_EXACT 0x1p53

wk_tensor_info info_of(wk_tensor tensor)
{
    wk_tensor_info info = {sizeof info};
    check(wk_describe(tensor, &info));
    return info;
}

bool is_array(SEXP value)
{
    int type = TYPEOF(value);
    return (type == REALSXP || type == INTSXP || type == LGLSXP || type == RAWSXP) &&
           !Rf_inherits(value, "integer64") && !Rf_inherits(value, "torch_dtype");
}

static wk_dtype natural_dtype(SEXP array)
{
    wk_dtype real;
    check(wk_get_default_dtype(&real));
    int type = TYPEOF(array);
    return type == REALSXP ? real : type == INTSXP ? WK_INT64 : type == LGLSXP ? WK_BOOL : WK_UINT8;
}

static bool is_within(double value, wk_dtype dtype)
{
    if (dtype == WK_BOOL)
        return !isnan(value);
    double limit = ldexp(1, 8 * (int)wk_dtype_size(dtype) - 1);
    return dtype == WK_UINT8 ? value >= 0 && value < 256 : value >= -limit && value < limit;
}

/* A floating-point tensor holds NA as NaN. No other can hold it. */
static void check_elements(SEXP reals, wk_dtype dtype)
{
    const double *values = REAL_RO(reals);
    for (R_xlen_t i = 0; dtype < WK_FLOAT16 && i < XLENGTH(reals); i++) {
        if (isnan(values[i]))
            refuse(
                WK_ERROR_VALUE,
                "element %td is NA or NaN, which a tensor of %s cannot hold; remove or replace it",
                i + 1, wk_dtype_name(dtype));
        if (!is_within(values[i], dtype))
            refuse(WK_ERROR_VALUE, "element %td is %g, which is out of range for %s", i + 1,
                   values[i], wk_dtype_name(dtype));
    }
}

/* Replaces `tensor` by a result that was computed from it. */
static wk_tensor then(wk_tensor tensor, wk_tensor result)
{
    wk_release(tensor);
    return result;
}

SEXP tensor_from_array(SEXP array, wk_dtype dtype, wk_device device)
{
    if (!is_array(array))
        refuse(WK_ERROR_TYPE,
               "a tensor is made of numbers, logicals, raw bytes or a factor, not of %s",
               description_of(array));
    SEXP sizes = Rf_getAttrib(array, R_DimSymbol);
    int64_t ndim = sizes == R_NilValue ? 1 : XLENGTH(sizes), shape[WK_MAX_DIMS] = {XLENGTH(array)};
    if (ndim > WK_MAX_DIMS)
        refuse(WK_ERROR_SHAPE, "a tensor has at most %d dimensions", WK_MAX_DIMS);
    for (int64_t i = 0; i < Rf_xlength(sizes); i++)
        shape[i] = INTEGER_ELT(sizes, ndim - 1 - i);

    WK_OPTIONS(wk_to, options);
    options.dtype = dtype ? dtype : natural_dtype(array);
    SEXP reals = PROTECT(Rf_coerceVector(array, REALSXP));
    check_elements(reals, options.dtype);
    wk_tensor tensor = wk_from_data(REAL_RO(reals), shape, ndim, WK_FLOAT64, WK_CPU);
    UNPROTECT(1);
    tensor = then(tensor, wk_to(tensor, &options));
    tensor = then(tensor, wk_reverse_dims(tensor));
    tensor = then(tensor, wk_contiguous(tensor));
    options.device = device;
    return wrap_tensor(then(tensor, wk_to(tensor, &options)));
}

SEXP r_from_array(SEXP array, SEXP dtype, SEXP device)
{
    relieve_pressure();
    return tensor_from_array(array, dtype_of(dtype),
                             device_of(device == R_NilValue ? default_device() : device));
}

/* Integers that R's own cannot hold stay doubles. */
static SEXPTYPE type_for(SEXP reals, wk_dtype dtype)
{
    if (dtype == WK_BOOL || dtype >= WK_FLOAT16)
        return dtype == WK_BOOL ? LGLSXP : REALSXP;
    double largest = 0;
    const double *values = REAL_RO(reals);
    for (R_xlen_t i = 0; i < XLENGTH(reals); i++)
        largest = fmax(largest, fabs(values[i]));
    if (largest >= LARGEST_EXACT)
        call_package("raise_warnings", Rf_mkString("integers from 2^53 up may be rounded in R"));
    return largest <= INT_MAX ? INTSXP : REALSXP;
}

SEXP r_to_array(SEXP wrapper)
{
    wk_tensor_info info = info_of(tensor_of(wrapper));
    SEXP sizes = PROTECT(Rf_allocVector(INTSXP, info.ndim > 1 ? info.ndim : 0));
    for (R_xlen_t i = 0; i < XLENGTH(sizes); i++) {
        if (info.shape[i] > INT_MAX)
            refuse(WK_ERROR_SHAPE, "dimension %td is too long for an R array", i + 1);
        INTEGER(sizes)[i] = (int)info.shape[i];
    }
    SEXP reals = PROTECT(Rf_allocVector(REALSXP, info.numel));
    double *values = REAL(reals);
    wk_tensor reversed = wk_reverse_dims(tensor_of(wrapper));
    wk_status status = wk_to_data(reversed, values, info.numel * 8, WK_FLOAT64);
    wk_release(reversed);
    check(status);
    SEXP array = PROTECT(Rf_coerceVector(reals, type_for(reals, info.dtype)));
    if (info.ndim > 1)
        Rf_setAttrib(array, R_DimSymbol, sizes);
    UNPROTECT(3);
    return array;
}
