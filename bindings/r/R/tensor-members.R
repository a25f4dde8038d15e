# What follows `$` on a tensor, beside the declared methods.

described <- function(name) {
  force(name)
  function(x) .Call(C_describe, x, name)
}

tensor_fields <- list(
  shape = described("shape"),
  requires_grad = described("requires_grad"),
  is_leaf = described("is_leaf"),
  ndim = function(x) length(.Call(C_describe, x, "shape")),
  dtype = function(x) new_dtype(.Call(C_describe, x, "dtype")),
  device = function(x) new_device(.Call(C_describe, x, "device")),
  is_cuda = function(x) x$device$type == "cuda",
  grad = function(x) .Call(C_get_grad, x),
  grad_fn = function(x) .Call(C_grad_fn, x)
)

along <- function(values, dim) {
  if (is.null(dim)) return(values)
  count <- length(values)
  if (!is.numeric(dim) || length(dim) != 1 || !any(abs(dim) == seq_len(count), na.rm = TRUE)) {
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
  size = function(x, dim = NULL) along(.Call(C_describe, x, "shape"), dim),
  stride = function(x, dim = NULL) along(.Call(C_describe, x, "stride"), dim),
  dim = tensor_fields$ndim,
  numel = described("numel"),
  is_contiguous = described("is_contiguous"),
  element_size = function(x) bytes_of(x$dtype),
  is_sparse = function(x) FALSE,
  is_floating_point = function(x) torch_is_floating_point(x),
  item = function(x) {
    if (length(x) != 1) refuse("shape", "item: the tensor has ", length(x), " elements, not one")
    as.vector(as_array(x))
  },
  to = function(x, ..., non_blocking = FALSE, copy = FALSE, memory_format = NULL) {
    to <- destination(...)
    operate("to", x, to$device, to$dtype, copy = copy)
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
  set_grad_ = function(x, grad) invisible(.Call(C_set_grad, x, grad)),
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

# `target` is the names of declarations, or a function. R would count the method as a reference to
# its tensor for ever, which keeps that from being released early. So a method that was not stored,
# and cannot be called again, lets go of it.
bound_method <- function(receiver, target, is_quiet) {
  receiver <- receiver # a promise would hold on to it
  c(target, is_quiet) # forcing lets go of the caller's frame
  method <- function(...) {
    x <- receiver
    if (!.Call(C_is_shared, method)) receiver <<- NULL
    if (is.function(target)) return(target(x, ...))
    result <- .External(C_call, target, self = x, ...)
    if (is_quiet) invisible(result) else result
  }
  method
}

`$.torch_tensor` <- function(x, name) {
  target <- declared_methods[[name]]
  if (is.null(target)) {
    field <- tensor_fields[[name]]
    if (!is.null(field)) return(field(x))
    target <- tensor_methods[[name]] %||% refuse("unsupported", "a tensor has no `", name, "`")
  }
  bound_method(x, target, endsWith(name, "_"))
}

`[[.torch_tensor` <- function(x, name) {
  if (!is.character(name)) refuse("index", "`[[` takes a member's name; use `[` for elements")
  `$.torch_tensor`(x, name)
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

`[[<-.torch_tensor` <- `$<-.torch_tensor`

.DollarNames.torch_tensor <- function(x, pattern = "") { # nolint: object_name_linter.
  members <- c(names(declared_methods), names(tensor_fields), names(tensor_methods))
  sort(grep(pattern, members, value = TRUE))
}
