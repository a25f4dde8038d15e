# Modules that hold others. Those without names are called "0", "1" and so on, as in PyTorch's
# files.

append_modules <- function(self, modules) {
  names <- names_of(modules)
  for (i in seq_along(modules)) {
    expect_class(modules[[i]], "nn_module", paste("item", i), "a module")
    name <- if (nzchar(names[[i]])) names[[i]] else as.character(length(self$children))
    if (exists(name, self)) refuse("value", "the name `", name, "` is taken")
    self[[name]] <- modules[[i]]
  }
  invisible(self$.callable)
}

# What one built-in layer hands to the next is nobody else's. Releasing it at once keeps a step's
# memory in the cache.
run_in_order <- function(self, input) {
  is_private <- FALSE
  for (part in mget(as.character(.subset2(self, ".order")), self)) {
    if (!is.function(part)) next
    inner <- environment(part)$self
    forward <- .subset2(inner, "forward")
    is_layer <- identical(forward, .subset2(inner, ".builtin_forward")) &&
      !inherits(part, "nn_sequential")
    output <- forward(input)
    is_new <- is_layer && !identical(output, input)
    if (is_private && is_new) .Call(C_release, input)
    is_private <- is_new
    input <- output
  }
  input
}

#' Runs the modules in order.
nn_sequential <- builtin_module("nn_sequential",
  initialize = function(...) append_modules(self, list(...)),
  forward = function(input) run_in_order(self, input)
)

#' A list of modules, with `[[`, `length`, `$append(module)` and `$extend(modules)`.
nn_module_list <- builtin_module("nn_module_list",
  initialize = function(modules = list()) self$extend(modules),
  append = function(module) self$extend(list(module)),
  extend = function(modules) append_modules(self, unname(as.list(modules)))
)

#' Modules by name.
nn_module_dict <- builtin_module("nn_module_dict",
  initialize = function(dict) append_modules(self, dict)
)

#' Returns its input.
nn_identity <- builtin_module("nn_identity",
  initialize = function(...) NULL,
  forward = function(input) input
)

length.nn_sequential <- function(x) length(x$children)

length.nn_module_list <- length.nn_sequential

as.list.nn_sequential <- function(x, ...) x$children

as.list.nn_module_list <- as.list.nn_sequential

`[.nn_sequential` <- function(x, i) call_with(nn_sequential, unname(x$children[i]))

`[.nn_module_list` <- function(x, i) nn_module_list(x$children[i])
