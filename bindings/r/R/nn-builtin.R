# What the built-in layers are made of.

builtin_module <- function(classname, ..., parent_env = parent.frame()) {
  definition <- attr(nn_module(classname, ..., parent_env = parent_env), "definition")
  generator_for(c(definition, is_builtin = TRUE), new_module)
}

# A layer that passes its inputs to an operation, and then the fields `uses` by name. Those default
# to the arguments of `initialize`.
functional_layer <- function(classname, operation, initialize = function() NULL,
                             uses = names(formals(initialize)), ...) {
  fields <- sapply(uses, function(name) bquote(.subset2(self, .(name))), simplify = FALSE)
  forward <- function(...) NULL
  body(forward) <- bquote(.External(C_call, .(operation), ..., ..(fields)), splice = TRUE)
  builtin_module(classname, initialize = initialize, forward = forward, ...)
}

# Makes each argument of the calling `initialize` a field, and returns them.
keep_arguments <- function(self, except = NULL, frame = parent.frame(),
                           caller = sys.function(sys.parent())) {
  names <- setdiff(as.character(names(formals(caller))), except)
  arguments <- lapply(structure(names, names = names), get, envir = frame)
  for (name in names) {
    value <- arguments[[name]]
    self[[name]] <- if (is_tensor(value)) nn_buffer(value) else value
  }
  invisible(arguments)
}

# Takes the tensors of a layer of the C library, which knows their shapes and first values. Those
# among `optional` that it lacks are NULL.
adopt_tensors <- function(self, constructor, arguments, optional = c("weight", "bias")) {
  state <- .Call(C_state, "module", operate_on(constructor, arguments))
  for (name in optional) self[[name]] <- NULL
  for (name in names(state)) {
    is_buffer <- name %in% running_statistics
    self[[name]] <- if (is_buffer) nn_buffer(state[[name]]) else nn_parameter(state[[name]])
  }
  invisible(names(state))
}

running_statistics <- c("running_mean", "running_var", "num_batches_tracked")
