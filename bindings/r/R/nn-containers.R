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

run_in_order <- function(self, input) {
  mark <- .Call(C_mark)
  for (name in .subset2(self, ".order")) {
    part <- .subset2(self, name)
    if (is.function(part)) input <- .Call(C_sweep, mark, part(input))
  }
  input
}

#' Runs the modules in order.
nn_sequential <- builtin_module("nn_sequential",
  initialize = function(...) append_modules(self, list(...)),
  forward = function(input) run_in_order(self, input)
)

#' A list of modules, with `[[`, `length`, `$append(module)`, `$extend(modules)` and
#' `$insert(index, module)`.
nn_module_list <- builtin_module("nn_module_list",
  initialize = function(modules = list()) self$extend(modules),
  append = function(module) self$extend(list(module)),
  insert = function(index, module) {
    expect_class(module, "nn_module", "module", "a module")
    if (!isTRUE(index %in% seq_len(length(self$children) + 1))) {
      refuse("index", "`index` must count from 1 to ", length(self$children) + 1)
    }
    modules <- append(self$children, list(module), index - 1)
    for (i in seq_along(modules)) self$add_module(i - 1, modules[[i]])
    invisible(self$.callable)
  },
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

#' A sequence of the children of `x` but for the last `head_size`.
nn_prune_head <- function(x, head_size = 1) {
  call_with(nn_sequential, utils::head(x$children, length(x$children) - head_size))
}

length.nn_sequential <- function(x) length(x$children)

length.nn_module_list <- length.nn_sequential

as.list.nn_sequential <- function(x, ...) x$children

as.list.nn_module_list <- as.list.nn_sequential

`[.nn_sequential` <- function(x, i) call_with(nn_sequential, unname(x$children[i]))

`[.nn_module_list` <- function(x, i) nn_module_list(x$children[i])
