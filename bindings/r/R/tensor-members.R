# What follows `$` on a tensor, beside the declared methods.

described <- function(name) {
  force(name)
  function(x) .Call(C_describe, x)[[name]]
}

tensor_fields <- list(
  shape = described("shape"),
  requires_grad = described("requires_grad"),
  is_leaf = described("is_leaf"),
  ndim = function(x) length(x$shape),
  dtype = function(x) new_dtype(.Call(C_describe, x)$dtype),
  device = function(x) new_device(.Call(C_describe, x)$device),
  is_cuda = function(x) x$device$type == "cuda",
  grad = function(x) .Call(C_get_grad, x),
  grad_fn = function(x) .Call(C_grad_fn, x)
)

along <- function(values, dim) {
  if (is.null(dim)) return(values)
  count <- length(values)
  if (!is.numeric(dim) || length(dim) != 1 || !(abs(dim) %in% seq_len(count))) {
    refuse("index", "`dim` is ", toString(dim), ", but the tensor has ", count,
           " dimensions, which count from 1")
  }
  values[[if (dim < 0) count + dim + 1 else dim]]
}

# The device and dtype that the arguments of a tensor's or module's `$to` name.
destination <- function(..., dtype = NULL, device = NULL) {
  for (given in list(...)) {
    if (is_tensor(given)) {
      dtype <- given$dtype
      device <- given$device
    } else if (is_torch_dtype(given)) {
      dtype <- given
    } else if (!is.null(given)) {
      device <- given
    }
  }
  list(device = device, dtype = dtype)
}

converter <- function(name) {
  force(name)
  function(x) operate("to", x, dtype = dtype_named(name))
}

tensor_methods <- list(
  size = function(x, dim = NULL) along(x$shape, dim),
  stride = function(x, dim = NULL) along(.Call(C_describe, x)$stride, dim),
  dim = tensor_fields$ndim,
  numel = described("numel"),
  is_contiguous = described("is_contiguous"),
  is_floating_point = function(x) torch_is_floating_point(x),
  item = function(x) {
    if (length(x) != 1) refuse("shape", "item: the tensor has ", length(x), " elements, not one")
    as.vector(as_array(x))
  },
  to = function(x, ..., non_blocking = FALSE, copy = FALSE, memory_format = NULL) {
    .Call(C_call, "to", x, c(destination(...), list(copy = copy)))
  },
  cpu = function(x) operate("to", x, "cpu"),
  cuda = function(x, device = "cuda") operate("to", x, device),
  type_as = function(x, other) operate("to", x, dtype = other$dtype),
  float = converter("float32"),
  double = converter("float64"),
  half = converter("float16"),
  long = converter("int64"),
  int = converter("int32"),
  bool = converter("bool"),
  clone = function(x, memory_format = NULL) operate("clone", x),
  contiguous = function(x, memory_format = NULL) operate("contiguous", x),
  data = function(x) x$detach(),
  set_data = function(x, new_data) invisible(.Call(C_set_data, x, new_data)),
  requires_grad_ = function(x, requires_grad = TRUE) {
    invisible(.Call(C_set_requires_grad, x, requires_grad))
  },
  retain_grad = function(x) invisible(.Call(C_retain_grad, x)),
  backward = function(x, gradient = NULL, retain_graph = create_graph, create_graph = FALSE,
                      inputs = NULL) {
    autograd_backward(x, gradient, retain_graph, create_graph, inputs)
  },
  register_hook = function(x, hook) {
    remover <- hook_remover(.Call(C_register_hook, x, hook))
    if (is_nn_parameter(x)) changes$hooked <- union(changes$hooked, .Call(C_identity, x))
    note_change()
    remover
  },
  print = function(x) print(x)
)

hook_remover <- function(handle) {
  force(handle)
  list(remove = function() {
    note_change()
    invisible(.Call(C_remove_hook, handle))
  })
}

`$.torch_tensor` <- function(x, name) {
  overloads <- declared_methods[[name]]
  if (!is.null(overloads)) {
    if (endsWith(name, "_")) return(function(...) invisible(.Call(C_call, overloads, x, list(...))))
    return(function(...) .Call(C_call, overloads, x, list(...)))
  }
  field <- tensor_fields[[name]]
  if (!is.null(field)) return(field(x))
  method <- tensor_methods[[name]] %||% refuse("unsupported", "a tensor has no `", name, "`")
  function(...) method(x, ...)
}

`$<-.torch_tensor` <- function(x, name, value) { # nolint: object_name_linter.
  switch(name,
    grad = .Call(C_set_grad, x, value),
    requires_grad = .Call(C_set_requires_grad, x, value),
    data = .Call(C_set_data, x, value),
    refuse("value", "of a tensor, only `grad`, `requires_grad` and `data` can be assigned")
  )
  x
}

.DollarNames.torch_tensor <- function(x, pattern = "") { # nolint: object_name_linter.
  members <- c(names(declared_methods), names(tensor_fields), names(tensor_methods))
  sort(grep(pattern, members, value = TRUE))
}
