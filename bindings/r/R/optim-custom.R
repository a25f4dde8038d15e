# Optimizers that users write.

#' Defines a class of optimizers. Its `initialize` calls `super$initialize(params, defaults)`. Its
#' `step` goes through `self$param_groups`, and keeps a list for each parameter with
#' `self$state$get(param)` and `self$state$set(param, value)`.
optimizer <- function(name = NULL, inherit = NULL, ..., private = NULL, active = NULL,
                      parent_env = parent.frame()) {
  new_class(name, inherit %||% optimizer_base, dots(...), private, active, parent_env)
}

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

optimizer_base <- new_class("torch_optimizer", NULL, list(
  initialize = function(params, defaults = list()) {
    self$defaults <- defaults
    self$state <- new_parameter_table()
    for (group in as_groups(params)) self$add_param_group(group)
  },
  add_param_group = function(param_group) {
    group <- utils::modifyList(self$defaults, param_group)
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
), NULL, list(
  param_groups = function(groups) {
    if (missing(groups)) return(private$groups)
    private$groups <- groups
    note_change()
  }
), environment())
