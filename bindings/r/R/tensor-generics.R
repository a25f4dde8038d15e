# R's operators and generics on tensors.

binary_operations <- c(
  "+" = "add", "-" = "sub", "*" = "mul", "/" = "div", "^" = "pow", "%%" = "remainder",
  "%/%" = "floor_divide", "==" = "eq", "!=" = "ne", "<" = "lt", "<=" = "le", ">" = "gt",
  ">=" = "ge", "&" = "logical_and", "|" = "logical_or"
)
mirrored_operations <- c(eq = "eq", ne = "ne", lt = "gt", le = "ge", gt = "lt", ge = "le")

Ops.torch_tensor <- function(e1, e2) {
  if (missing(e2)) return(switch(.Generic, "-" = e1$neg(), "!" = e1$logical_not(), e1))
  name <- binary_operations[[.Generic]]
  if (!is_tensor(e1) && name %in% mirrored_operations) {
    return(operate(mirrored_operations[[name]], e2, e1))
  }
  .External(C_call, name, e1, e2)
}

Math.torch_tensor <- function(x, ...) {
  switch(.Generic,
    log = (function(base = NULL) if (is.null(base)) x$log() else x$log() / log(base))(...),
    round = (function(digits = 0) x$round(digits))(...),
    ceiling = x$ceil(),
    cumsum = x$cumsum(1),
    cumprod = x$cumprod(1),
    cummax = x$cummax(1)$values,
    cummin = x$cummin(1)$values,
    x[[.Generic]]()
  )
}

without_nan <- function(x, removes) if (removes) x$masked_select(!x$isnan()) else x

Summary.torch_tensor <- function(..., na.rm = FALSE) { # nolint: object_name_linter.
  if (any(c("dim", "keepdim") %in% names(list(...)))) {
    if (na.rm) refuse("unsupported", "`na.rm` cannot be combined with `dim`")
    return(call_with(..1[[.Generic]], list(...)[-1]))
  }
  parts <- lapply(list(...), function(part) operate("ravel", part))
  x <- without_nan(if (length(parts) == 1) parts[[1]] else torch_cat(parts), na.rm)
  if (.Generic == "range") torch_stack(list(x$min(), x$max())) else operate(.Generic, x)
}

mean.torch_tensor <- function(x, ..., na.rm = FALSE) { # nolint: object_name_linter.
  if (na.rm) x$nanmean(...) else x$mean(...)
}

t.torch_tensor <- function(x) x$t()

rows_at <- function(x, rows) torch_index_select(x, 1, rows)

head.torch_tensor <- function(x, n = 6, ...) rows_at(x, utils::head(seq_len(x$size(1)), n))

tail.torch_tensor <- function(x, n = 6, ...) rows_at(x, utils::tail(seq_len(x$size(1)), n))

dim.torch_tensor <- function(x) .Call(C_describe, x, "shape")

length.torch_tensor <- function(x) .Call(C_describe, x, "numel")

is.na.torch_tensor <- function(x) x$isnan()

all.equal.torch_tensor <- function(target, current, ...) {
  all.equal(as_array(target), if (is_tensor(current)) as_array(current) else current, ...)
}

as.array.torch_tensor <- function(x, ...) as_array(x)

as.matrix.torch_tensor <- function(x, ...) as.matrix(as_array(x))

as.vector.torch_tensor <- function(x, mode = "any") as.vector(as_array(x), mode)

as.double.torch_tensor <- function(x, ...) as.double(as_array(x))

as.integer.torch_tensor <- function(x, ...) as.integer(as_array(x))

as.logical.torch_tensor <- function(x, ...) as.logical(as_array(x))

format.torch_tensor <- function(x, ...) .Call(C_format, x)

print.torch_tensor <- function(x, ...) {
  cat(format(x), "\n", sep = "")
  invisible(x)
}

str.torch_tensor <- function(object, ...) {
  cat(" tensor of ", as.character(object$dtype), " [", toString(dim(object)), "]\n", sep = "")
}
