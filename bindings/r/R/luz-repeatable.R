# Which modules are sure to make the same calls for every batch, and to keep nothing. The trainer
# captures those. A `forward` qualifies if it only chains such modules, arithmetic and a few
# functions.

repeatable_syntax <- c("{", "(", "return", "c", "+", "-", "*", "/", "^")
repeatable_methods <- c(
  "view", "reshape", "flatten", "squeeze", "unsqueeze", "transpose", "permute", "size", "relu",
  "sigmoid", "tanh", "softmax", "log_softmax", "mean", "sum"
)
repeatable_functions <- c(
  paste0("torch_", setdiff(repeatable_methods, c("view", "size"))),
  paste0("nnf_", c(
    "relu", "leaky_relu", "elu", "gelu", "silu", "sigmoid", "softmax", "log_softmax", "dropout",
    "max_pool1d", "max_pool2d", "avg_pool1d", "avg_pool2d"
  ))
)

is_repeatable <- function(module) {
  if (any(identities(module$parameters) %in% changes$hooked)) return(FALSE)
  all(vapply(module$modules, function(part) {
    forward <- part$forward
    locals <- c(names(formals(forward)), assigned_names(body(forward)))
    if (part$.is_builtin) return(is.null(part$max_norm))
    if (identical(body(forward), body(module_methods$forward))) return(TRUE) # it only holds others
    length(formals(forward)) == 1 && reads_own_first(forward) &&
      is_repeatable_code(body(forward), part, locals, environment(forward))
  }, TRUE))
}

# Whether each variable is assigned before it is read, so that none comes from outside.
reads_own_first <- function(forward) {
  known <- c(names(formals(forward)), "self")
  body <- body(forward)
  for (statement in if (is_call_of(body, "{")) as.list(body)[-1] else list(body)) {
    value <- if (is_call_of(statement, "<-")) statement[[3]] else statement
    if (any(all.vars(value) %in% setdiff(assigned_names(body), known))) return(FALSE)
    known <- c(known, assigned_names(statement))
  }
  TRUE
}

is_field_of_self <- function(code, module) {
  is_call_of(code, "$") && identical(code[[2]], quote(self)) &&
    exists(as.character(code[[3]]), self_of(module)) &&
    !bindingIsActive(as.character(code[[3]]), self_of(module))
}

is_repeatable_code <- function(code, module, locals, env) {
  holds <- function(part) is_repeatable_code(part, module, locals, env)
  if (!is.call(code)) return(all(all.vars(code) %in% locals))
  if (is_field_of_self(code, module)) return(!is.function(module[[as.character(code[[3]])]]))
  if (is_call_of(code, "<-")) return(is.name(code[[2]]) && holds(code[[3]]))
  if (is_call_of(code, "%>%")) return(holds(.Call(C_nest, code[[2]], code[[3]])))
  is_repeatable_callee(code[[1]], module, env, holds) && all(vapply(as.list(code)[-1], holds, TRUE))
}

is_repeatable_callee <- function(code, module, env, holds) {
  if (is_field_of_self(code, module)) return(is_nn_module(module[[as.character(code[[3]])]]))
  if (is_call_of(code, "$")) {
    return(as.character(code[[3]]) %in% repeatable_methods && holds(code[[2]]))
  }
  name <- deparse1(code, backtick = FALSE)
  name %in% c(repeatable_syntax, repeatable_functions) &&
    identical(get0(name, env, "function"), get(name))
}
