# Modules. A user holds a function of class nn_module, whose methods see the environment `self`.

#' Defines a class of modules from methods such as `initialize` and `forward`. An instance is a
#' function that calls `forward`. It has `$parameters`, `$buffers`, `$children`, `$modules`,
#' `$train()`, `$eval()`, `$to()`, `$zero_grad()`, `$apply()`, `$state_dict()` and
#' `$load_state_dict()`.
nn_module <- function(classname = NULL, inherit = NULL, ..., private = NULL, active = NULL,
                      parent_env = parent.frame()) {
  new_class(classname, inherit %||% module_base, dots(...), private, active, parent_env, new_module)
}

new_module <- function(definition, arguments) {
  self <- new.env(parent = emptyenv())
  install_members(definition, self)
  self$.classes <- definition$classes
  self$.is_builtin <- isTRUE(definition$is_builtin) && !is.null(definition$members$forward)
  self$.callable <- callable_for(self, definition$classes)
  class(self) <- "nn_self"
  for (name in names(definition$members)) {
    if (is_part(self[[name]])) self[[name]] <- self[[name]]
  }
  initialize_instance(self, arguments)
  self$.callable
}

# A built-in `forward` is called as it is. What a user's leaves behind is released as it returns.
callable_for <- function(self, classes) {
  own <- function(...) .Call(C_sweep, .Call(C_mark), .subset2(self, "forward")(...))
  structure(if (self$.is_builtin) self$forward else own, class = classes)
}

self_of <- function(module) environment(module)$self

#' Whether `x` is a module.
is_nn_module <- function(x) inherits(x, "nn_module")

#' Whether `x` is a parameter.
is_nn_parameter <- function(x) inherits(x, "nn_parameter")

#' Whether `x` is a buffer.
is_nn_buffer <- function(x) inherits(x, "nn_buffer")

is_part <- function(x) inherits(x, c("nn_module", "nn_parameter", "nn_buffer"))

mark_parameter <- function(x) `class<-`(x, c("torch_tensor", "nn_parameter"))

#' Makes a tensor one that a module trains, once it is assigned to a field.
nn_parameter <- function(x, requires_grad = TRUE) {
  mark_parameter(torch_detach(x)$requires_grad_(requires_grad))
}

#' Makes it one that a module moves, and saves if it is `persistent`.
nn_buffer <- function(x, persistent = TRUE) {
  `class<-`(torch_detach(x), c("torch_tensor", "nn_buffer", if (!persistent) "nn_transient"))
}

check_field <- function(self, name, value) {
  if (is.list(value) && any(vapply(value, holds_parameters, TRUE))) {
    raise_warnings(paste0("the parameters in the list `", name, "` will not be trained or saved; ",
                          "use nn_module_list"))
  }
  if (name == "forward" && self$.is_builtin) {
    refuse("unsupported", "a built-in layer keeps its `forward`; define a class that inherits it")
  }
}

set_field <- function(self, name, value) {
  check_field(self, name, value)
  before <- if (!(name %in% names(module_views))) .subset2(self, name)
  if (is_nn_buffer(before) && is_tensor(value) && !is_part(value)) {
    value <- nn_buffer(value, !inherits(before, "nn_transient"))
  }
  assign(name, value, envir = self)
  if (is_part(value)) assign(".order", union(self$.order, name), envir = self)
  if (!identical(before, value)) note_change()
}

drop_fields <- function(self, names) {
  rm(list = names, envir = self)
  assign(".order", setdiff(self$.order, names), envir = self)
  note_change()
}

holds_parameters <- function(x) is_nn_parameter(x) || (is_nn_module(x) && length(x$parameters) > 0)

own_parts <- function(self, test) Filter(test, mget(as.character(self$.order), self))

# The parts of a module and of all within it, by PyTorch's names.
all_parts <- function(self, test, prefix = "") {
  own <- own_parts(self, test)
  names(own) <- paste0(rep(prefix, length(own)), names(own))
  children <- own_parts(self, is_nn_module)
  inner <- lapply(names(children), function(name) {
    all_parts(self_of(children[[name]]), test, paste0(prefix, name, "."))
  })
  c(own, unlist(inner, recursive = FALSE))
}

each_once <- function(tensors) tensors[!duplicated(identities(tensors))]

stored_tensors <- function(self, prefix = "") {
  all_parts(self, function(x) is_tensor(x) && is_part(x) && !inherits(x, "nn_transient"), prefix)
}

load_module_state <- function(self, state, strict) {
  own <- stored_tensors(self)
  lacking <- setdiff(names(own), names(state))
  unknown <- setdiff(names(state), names(own))
  if (strict && length(c(lacking, unknown)) > 0) {
    refuse("value", "the state does not fit the module: it lacks [", toString(lacking),
           "], and has besides [", toString(unknown), "]")
  }
  shared <- intersect(names(own), names(state))
  for (name in shared) {
    expect_class(state[[name]], "torch_tensor", name, "a tensor")
    if (!identical(dim(state[[name]]), dim(own[[name]]))) {
      refuse("shape", "`", name, "` has shape [", toString(dim(state[[name]])),
             "] in the state, but [", toString(dim(own[[name]])), "] in the module")
    }
  }
  with_no_grad(for (name in shared) own[[name]]$copy_(state[[name]]))
}

# All are converted before any is replaced, so that a failure leaves the module in one place.
move_tensors <- function(tensors, to) {
  convert <- function(x) {
    if (!is.null(x)) operate("to", x$detach(), to$device, if (x$is_floating_point()) to$dtype)
  }
  values <- lapply(tensors, convert)
  grads <- lapply(tensors, function(x) convert(x$grad))
  for (i in seq_along(tensors)) {
    tensors[[i]]$grad <- NULL
    tensors[[i]]$data <- values[[i]]
    tensors[[i]]$grad <- grads[[i]]
  }
  note_change()
}

# Assigning to these changes nothing, but R does so in `model$parameters[[1]]$grad <- NULL`.
module_views <- list(
  parameters = function(value) each_once(all_parts(self, is_nn_parameter)),
  buffers = function(value) each_once(all_parts(self, is_nn_buffer)),
  children = function(value) own_parts(self, is_nn_module),
  modules = function(value) {
    modules <- c(list(self$.callable), all_parts(self, is_nn_module))
    modules[!duplicated(lapply(modules, self_of))]
  }
)

module_methods <- list(
  training = TRUE,
  forward = function(...) refuse("unsupported", "the module has no `forward` method"),
  train = function(mode = TRUE) {
    if (!identical(self$training, mode)) self$training <- mode
    for (child in self$children) child$train(mode)
    invisible(self$.callable)
  },
  eval = function() self$train(FALSE),
  to = function(..., non_blocking = FALSE) {
    move_tensors(c(self$parameters, self$buffers), destination(...))
    invisible(self$.callable)
  },
  cpu = function() self$to("cpu"),
  cuda = function(device = "cuda") self$to(device),
  zero_grad = function(set_to_none = TRUE) {
    invisible(operate("zero_grad", self$parameters, set_to_none))
  },
  apply = function(fn) {
    for (child in self$children) child$apply(fn)
    fn(self$.callable)
    invisible(self$.callable)
  },
  named_parameters = function(recursive = TRUE) {
    if (recursive) self$parameters else own_parts(self, is_nn_parameter)
  },
  named_buffers = function(recursive = TRUE) {
    if (recursive) self$buffers else own_parts(self, is_nn_buffer)
  },
  add_module = function(name, module) set_field(self, as.character(name), module),
  register_module = function(name, module) self$add_module(name, module),
  register_parameter = function(name, param) set_field(self, name, param),
  register_buffer = function(name, tensor, persistent = TRUE) {
    set_field(self, name, if (!is.null(tensor)) nn_buffer(tensor, persistent))
  },
  state_dict = function(prefix = "", keepvars = FALSE) {
    lapply(stored_tensors(self, prefix), if (keepvars) identity else torch_detach)
  },
  load_state_dict = function(state_dict, ..., strict = TRUE) {
    load_module_state(self, state_dict, strict)
    invisible(self$.callable)
  },
  clone = function(deep = TRUE, ...) copy_object(self$.callable)
)

module_base <- new_class("nn_module", NULL, module_methods, NULL, module_views, environment())

#' A copy that shares no tensor with `module`.
clone_module <- function(module, deep = TRUE, ...) module$clone()
