# Optimizers that users write.

#' Defines a class of optimizers. Its `initialize` calls `super$initialize(params, defaults)`. Its
#' `step` goes through `self$param_groups`, and keeps a list for each parameter with
#' `self$state$get(param)` and `self$state$set(param, value)`. `private$step_helper(closure, f)`
#' calls `f(group, param, g, p)` for each parameter that has a gradient.
optimizer <- function(name = NULL, inherit = NULL, ..., private = NULL, active = NULL,
                      parent_env = parent.frame()) {
  with_formals(new_class(name, inherit %||% optimizer_base, dots(...), private, active, parent_env))
}

#' The default of a setting that each group must be given.
optim_required <- function() structure(list(), class = "optim_required")

new_parameter_table <- function() {
  table <- new.env(parent = emptyenv())
  key <- function(param) as.character(.Call(C_identity, param))
  list(
    get = function(param) table[[key(param)]],
    set = function(param, value) {
      table[[key(param)]] <- value
      note_change()
    }
  )
}

grouped_parameters <- function(groups) tensors_in(lapply(groups, `[[`, "params"))

for_each_with_gradient <- function(groups, update) {
  for (g in seq_along(groups)) {
    params <- groups[[g]]$params
    for (p in seq_along(params)) {
      if (!is.null(params[[p]]$grad)) update(groups[[g]], params[[p]], g, p)
    }
  }
}

optimizer_base <- new_class("torch_optimizer", NULL, list(
  initialize = function(params, defaults = list()) {
    self$defaults <- defaults
    self$state <- new_parameter_table()
    for (group in as_groups(params)) self$add_param_group(group)
  },
  add_param_group = function(param_group) {
    group <- replace(self$defaults, names(param_group), param_group)
    group$params <- as_tensor_list(group$params)
    lacking <- names(Filter(function(setting) inherits(setting, "optim_required"), group))
    if (length(lacking) > 0) refuse("value", "the setting `", lacking[[1]], "` has no default")
    self$param_groups <- c(self$param_groups, list(group))
  },
  zero_grad = function(set_to_none = TRUE) {
    invisible(operate("zero_grad", grouped_parameters(self$param_groups), set_to_none))
  },
  state_dict = function() {
    list(
      param_groups = lapply(self$param_groups, function(group) group[names(group) != "params"]),
      state = lapply(grouped_parameters(self$param_groups), self$state$get)
    )
  },
  load_state_dict = function(state_dict) {
    params <- grouped_parameters(self$param_groups)
    if (length(state_dict$state) != length(params) ||
          length(state_dict$param_groups) != length(self$param_groups)) {
      refuse("value", "the state is from an optimizer with other parameters or groups")
    }
    self$param_groups <- Map(utils::modifyList, self$param_groups, state_dict$param_groups)
    for (i in seq_along(params)) {
      state <- state_dict$state[[i]]
      copies <- lapply(tensors_in(state), torch_tensor, device = params[[i]]$device)
      self$state$set(params[[i]], fill_outline(outline_of(state), copies))
    }
  }
), list(
  step_helper = function(closure, update) {
    loss <- if (!is.null(closure)) with_enable_grad(closure())
    with_no_grad(for_each_with_gradient(self$param_groups, update))
    invisible(loss)
  }
), list(
  param_groups = function(groups) {
    if (missing(groups)) return(private$groups)
    private$groups <- groups
    note_change()
  }
), environment())
