# Dtypes.

new_dtype <- function(code) `class<-`(code, "torch_dtype")

dtype_named <- function(name) new_dtype(match(name, .Call(C_dtype_names)))

#' The dtype bool.
torch_bool <- function() dtype_named("bool")

#' The dtype uint8.
torch_uint8 <- function() dtype_named("uint8")

#' The dtype int8.
torch_int8 <- function() dtype_named("int8")

#' The dtype int16.
torch_int16 <- function() dtype_named("int16")

#' The dtype int16.
torch_short <- function() dtype_named("int16")

#' The dtype int32.
torch_int32 <- function() dtype_named("int32")

#' The dtype int32.
torch_int <- function() dtype_named("int32")

#' The dtype int64.
torch_int64 <- function() dtype_named("int64")

#' The dtype int64.
torch_long <- function() dtype_named("int64")

#' The dtype float16.
torch_float16 <- function() dtype_named("float16")

#' The dtype float16.
torch_half <- function() dtype_named("float16")

#' The dtype bfloat16.
torch_bfloat16 <- function() dtype_named("bfloat16")

#' The dtype float32.
torch_float32 <- function() dtype_named("float32")

#' The dtype float32.
torch_float <- function() dtype_named("float32")

#' The dtype float64.
torch_float64 <- function() dtype_named("float64")

#' The dtype float64.
torch_double <- function() dtype_named("float64")

#' The dtype that R's doubles become: float32 at first.
torch_get_default_dtype <- function() new_dtype(.Call(C_default_dtype, NULL))

#' Changes it.
torch_set_default_dtype <- function(d) invisible(new_dtype(.Call(C_default_dtype, d)))

#' Whether `x` is a dtype.
is_torch_dtype <- function(x) inherits(x, "torch_dtype")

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
