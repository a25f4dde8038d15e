# Dtypes, which may also be given by name, and layouts.

new_dtype <- function(code) `class<-`(code, "torch_dtype")

dtype_aliases <- c(short = "int16", int = "int32", long = "int64", half = "float16",
                   float = "float32", double = "float64")

dtype_named <- function(name) {
  known <- .Call(C_dtype_names)
  code <- match(if (name %in% names(dtype_aliases)) dtype_aliases[[name]] else name, known)
  if (is.na(code)) refuse("value", "\"", name, "\" is not a dtype; use one of ", toString(known))
  new_dtype(code)
}

#' The dtype bool.
torch_bool <- function() dtype_named("bool")

#' The dtype uint8.
torch_uint8 <- function() dtype_named("uint8")

#' The dtype int8.
torch_int8 <- function() dtype_named("int8")

#' The dtype int16.
torch_int16 <- torch_short <- function() dtype_named("int16")

#' The dtype int32.
torch_int32 <- torch_int <- function() dtype_named("int32")

#' The dtype int64.
torch_int64 <- torch_long <- function() dtype_named("int64")

#' The dtype float16.
torch_float16 <- torch_half <- function() dtype_named("float16")

#' The dtype bfloat16.
torch_bfloat16 <- function() dtype_named("bfloat16")

#' The dtype float32.
torch_float32 <- torch_float <- function() dtype_named("float32")

#' The dtype float64.
torch_float64 <- torch_double <- function() dtype_named("float64")

#' The dtype that R's doubles become: float32 at first.
torch_get_default_dtype <- function() new_dtype(.Call(C_default_dtype, NULL))

#' Changes it.
torch_set_default_dtype <- function(d) invisible(new_dtype(.Call(C_default_dtype, d)))

#' Whether `x` is a dtype.
is_torch_dtype <- function(x) inherits(x, "torch_dtype")

bytes_of <- function(dtype) .Call(C_dtype_size, dtype)

#' The `bits`, `max`, `min`, `eps` and `tiny` of a floating-point dtype.
torch_finfo <- function(dtype) {
  limit <- function(name) operate("dtype_real_limit", dtype, name)
  list(bits = 8 * bytes_of(dtype), max = limit("max"), min = -limit("max"), eps = limit("eps"),
       tiny = limit("tiny"))
}

#' The `bits`, `max` and `min` of an integer dtype. For int64, `max` is rounded down to a double.
torch_iinfo <- function(dtype) {
  limit <- function(name) operate("dtype_integer_limit", dtype, name)
  list(bits = 8 * bytes_of(dtype), max = min(limit("max"), 2^63 - 1024), min = limit("min"))
}

#' For the arguments `layout` and `memory_format`, which are unused.
torch_strided <- torch_contiguous_format <- torch_preserve_format <- torch_channels_last_format <-
  function() NULL

as.character.torch_dtype <- function(x, ...) {
  c("Bool", "Byte", "Char", "Short", "Int", "Long", "Half", "BFloat16", "Float", "Double")[[x]]
}

print.torch_dtype <- function(x, ...) {
  cat("torch_", as.character(x), "\n", sep = "")
  invisible(x)
}

`$.torch_dtype` <- function(x, name) {
  if (name != "is_floating_point") refuse("value", "a dtype has no `", name, "`")
  x >= torch_float16()
}
