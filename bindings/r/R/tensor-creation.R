# Tensors from R's values, and back.

#' A copy of a vector, matrix, array, factor, numeric data frame or tensor. Doubles become the
#' default dtype, and integers and factors int64. `NA` becomes NaN among floats, and is otherwise an
#' error.
torch_tensor <- function(data, dtype = NULL, device = NULL, requires_grad = FALSE,
                         pin_memory = FALSE) {
  if (is.data.frame(data)) data <- numeric_matrix(data)
  tensor <- if (is_tensor(data)) {
    operate("to", data$detach(), device, dtype, copy = TRUE)
  } else {
    .Call(C_from_array, data, dtype, device)
  }
  .Call(C_set_requires_grad, tensor, requires_grad)
}

numeric_matrix <- function(frame) {
  others <- names(Filter(function(column) !is.numeric(column) && !is.logical(column), frame))
  if (length(others) > 0) refuse("type", "the column `", others[[1]], "` does not hold numbers")
  as.matrix(frame)
}

#' A tensor with no dimensions.
torch_scalar_tensor <- function(value, dtype = NULL, device = NULL, requires_grad = FALSE) {
  torch_tensor(torch_tensor(value, dtype, device)$reshape(integer()), requires_grad = requires_grad)
}

#' From `start` up to and including `end`, as `seq` counts. It is int64 if all three are integers.
torch_arange <- function(start, end, step = 1L, dtype = NULL, layout = NULL, device = NULL,
                         requires_grad = FALSE) {
  bounds <- if (is.numeric(start) && is.numeric(end) && is.numeric(step)) c(start, end, step)
  if (length(bounds) != 3 || !all(is.finite(bounds)) || step == 0) {
    refuse("value", "arange: `start`, `end` and `step` must be finite numbers, and `step` not 0")
  }
  dtype <- dtype %||% if (is.integer(bounds)) torch_int64() else torch_get_default_dtype()
  count <- floor((as.double(end) - start) / step + 1e-10) + 1
  steps <- operate("arange_to", count, dtype = torch_float64())
  torch_tensor(steps * step + start, dtype, device, requires_grad)
}

#' The values of a tensor on any device, as a vector, matrix or array. Integers beyond R's become
#' doubles.
as_array <- function(x) .Call(C_to_array, x)

is_tensor <- function(x) inherits(x, "torch_tensor")

#' Whether `x` is a tensor.
is_torch_tensor <- function(x) is_tensor(x)

#' Whether `x` stands for no tensor, as a gradient does before `backward`.
is_undefined_tensor <- function(x) is.null(x)

#' The number of elements.
torch_numel <- function(self) .Call(C_describe, self, "numel")

#' Whether the dtype is a floating-point one.
torch_is_floating_point <- function(self) self$dtype$is_floating_point

#' A copy that gradients flow through.
torch_clone <- function(self, memory_format = NULL) operate("clone", self)

#' Sums the products over the last `dims` dimensions of `a` and the first of `b`, or over those in a
#' list of two vectors.
torch_tensordot <- function(a, b, dims = 2) {
  if (!is.list(dims)) return(operate("tensordot", a, b, dims))
  operate("tensordot_along", a, b, dims[[1]], dims[[2]])
}

#' Another name for `nnf_scaled_dot_product_attention`.
torch_scaled_dot_product_attention <- function(...) nnf_scaled_dot_product_attention(...)
