# The optimizers of the C library.

# A list of groups, each a list of `params` and its own settings.
as_groups <- function(params) {
  params <- as_tensor_list(params)
  if (!is.list(params) || length(params) == 0) refuse("value", "`params` has no parameters")
  groups <- if (is.list(params[[1]])) params else list(list(params = params))
  lapply(groups, function(group) replace(group, "params", list(as_tensor_list(group$params))))
}

# R's torch says `lambda` where wick and PyTorch say `lambd`.
in_wicks_words <- function(names) sub("^lambda$", "lambd", names)

settings_of <- function(handle) {
  lapply(.Call(C_state, "optimizer", handle)$param_groups, function(group) {
    names(group) <- sub("^lambd$", "lambda", names(group))
    lapply(group[names(group) != "params"], unlist)
  })
}

# Sets those of `settings` that differ.
change_settings <- function(handle, group, settings) {
  current <- settings_of(handle)[[group]]
  for (name in setdiff(names(settings), "params")) {
    value <- settings[[name]]
    if (identical(value, current[[name]])) next
    names <- if (length(current[[name]]) == 2) paste0(sub("s$", "", name), 1:2) else name
    if (!(is.numeric(value) || is.logical(value)) || length(value) != length(names)) {
      refuse("value", "the setting `", name, "` cannot be ", describe_value(value))
    }
    Map(operate, "optimizer_set", list(handle), in_wicks_words(names), as.double(value), group)
  }
}

# Reads and replaces one parameter's part of the `state_dict`.
state_table_of <- function(optimizer) {
  key <- function(param) {
    identities <- lapply(grouped_parameters(optimizer$param_groups), function(x) {
      .Call(C_identity, x)
    })
    place <- match(.Call(C_identity, param), unlist(identities))
    if (is.na(place)) refuse("value", "`param` is not one of the optimizer's parameters")
    as.character(place - 1L)
  }
  list(
    get = function(param) optimizer$state_dict()$state[[key(param)]],
    set = function(param, value) {
      whole <- optimizer$state_dict()
      whole$state[[key(param)]] <- value
      optimizer$load_state_dict(whole)
    }
  )
}

builtin_optimizer <- new_class("torch_optimizer", NULL, list(
  initialize = function(algorithm, params, settings) {
    groups <- as_groups(params)
    arguments <- structure(settings, names = in_wicks_words(names(settings)))
    self$.handle <- operate_on(algorithm, c(list(groups[[1]]$params), arguments))
    self$defaults <- settings
    self$state <- state_table_of(self)
    private$params <- list(groups[[1]]$params)
    change_settings(self$.handle, 1, groups[[1]])
    for (group in groups[-1]) self$add_param_group(group)
    class(self) <- c(setdiff(paste0("optim_", algorithm), class(self)), class(self))
  },
  add_param_group = function(param_group) {
    params <- as_tensor_list(param_group$params)
    operate("optimizer_add_group", self$.handle, params)
    private$params <- c(private$params, list(params))
    change_settings(self$.handle, length(private$params), param_group)
  },
  zero_grad = function(set_to_none = TRUE) {
    invisible(operate("zero_grad", unlist(private$params, use.names = FALSE), set_to_none))
  },
  step = function(closure = NULL) {
    if (is.null(closure)) return(invisible(operate("optimizer_step", self$.handle)))
    first_loss <- NULL
    .Call(C_step_with, self$.handle, function() {
      loss <- closure()
      first_loss <<- first_loss %||% loss
      as.double(loss)
    })
    invisible(first_loss)
  },
  state_dict = function() .Call(C_state, "optimizer", self$.handle),
  load_state_dict = function(state_dict) {
    invisible(.Call(C_load_state, "optimizer", self$.handle, state_dict))
  }
), NULL, list(
  param_groups = function(groups) {
    if (missing(groups)) {
      params <- lapply(private$params, function(x) list(params = x))
      return(Map(c, params, settings_of(self$.handle)))
    }
    if (!identical(lapply(groups, `[[`, "params"), private$params)) {
      refuse("unsupported", "only the settings of a group can change; see `$add_param_group`")
    }
    for (i in seq_along(groups)) change_settings(self$.handle, i, groups[[i]])
  }
), environment())

# The handle by which the trainer can step `optimizer`, unless a class of a user's steps otherwise.
stepping_handle <- function(optimizer) {
  if (identical(body(optimizer$step), body(member_of(builtin_optimizer, "step")))) optimizer$.handle
}

# An optimizer with the arguments of the caller.
optimizer_from_caller <- function(algorithm, frame = parent.frame()) {
  names <- names(formals(sys.function(sys.parent())))[-1]
  builtin_optimizer(algorithm, frame$params, mget(names, frame))
}

#' Whether `x` is an optimizer. Each has `$step(closure)`, `$zero_grad()`, `$param_groups`,
#' `$add_param_group()`, `$state$get(param)`, `$state_dict()` and `$load_state_dict()`. Its `params`
#' are a list of tensors, or of groups such as `list(params = ..., lr = 0.1)`.
is_optimizer <- function(x) inherits(x, "torch_optimizer")

#' Stochastic gradient descent.
optim_sgd <- optim_ignite_sgd <-
  function(params, lr = 1e-3, momentum = 0, dampening = 0, weight_decay = 0,
           nesterov = FALSE) {
    optimizer_from_caller("sgd")
  }

#' Adam.
optim_adam <- optim_ignite_adam <-
  function(params, lr = 1e-3, betas = c(0.9, 0.999), eps = 1e-8, weight_decay = 0,
           amsgrad = FALSE) {
    optimizer_from_caller("adam")
  }

#' Adam with decoupled weight decay.
optim_adamw <- optim_ignite_adamw <-
  function(params, lr = 1e-3, betas = c(0.9, 0.999), eps = 1e-8,
           weight_decay = 1e-2, amsgrad = FALSE) {
    optimizer_from_caller("adamw")
  }

#' RMSprop.
optim_rmsprop <- optim_ignite_rmsprop <-
  function(params, lr = 1e-2, alpha = 0.99, eps = 1e-8, weight_decay = 0,
           momentum = 0, centered = FALSE) {
    optimizer_from_caller("rmsprop")
  }

#' Adagrad.
optim_adagrad <- optim_ignite_adagrad <-
  function(params, lr = 1e-2, lr_decay = 0, weight_decay = 0,
           initial_accumulator_value = 0, eps = 1e-10) {
    optimizer_from_caller("adagrad")
  }

#' Adadelta.
optim_adadelta <- function(params, lr = 1, rho = 0.9, eps = 1e-6, weight_decay = 0) {
  optimizer_from_caller("adadelta")
}

#' Adamax.
optim_adamax <- function(params, lr = 2e-3, betas = c(0.9, 0.999), eps = 1e-8, weight_decay = 0) {
  optimizer_from_caller("adamax")
}

#' Adam with Nesterov's momentum.
optim_nadam <- function(params, lr = 2e-3, betas = c(0.9, 0.999), eps = 1e-8, weight_decay = 0,
                        momentum_decay = 4e-3) {
  optimizer_from_caller("nadam")
}

#' Rectified Adam.
optim_radam <- function(params, lr = 1e-3, betas = c(0.9, 0.999), eps = 1e-8, weight_decay = 0) {
  optimizer_from_caller("radam")
}

#' Averaged SGD. The mean of a parameter's values from step `t0` on is `ax` in its state.
optim_asgd <- with_formals(new_class("optim_asgd", builtin_optimizer, list(
  initialize = function(params, lr = 1e-2, lambda = 1e-4, alpha = 0.75, t0 = 1e6,
                        weight_decay = 0) {
    super$initialize("asgd", params, mget(c("lr", "lambda", "alpha", "t0", "weight_decay")))
  }
), NULL, NULL, environment()))

#' Resilient backpropagation: each element's step grows by `etas[2]` while its gradient keeps its
#' sign, and shrinks by `etas[1]` when that turns.
optim_rprop <- with_formals(new_class("optim_rprop", builtin_optimizer, list(
  initialize = function(params, lr = 1e-2, etas = c(0.5, 1.2), step_sizes = c(1e-6, 50)) {
    super$initialize("rprop", params, mget(c("lr", "etas", "step_sizes")))
  }
), NULL, NULL, environment()))

#' L-BFGS, whose `$step` needs a closure. `line_search_fn` may be "strong_wolfe".
optim_lbfgs <- function(params, lr = 1, max_iter = 20, max_eval = NULL, tolerance_grad = 1e-7,
                        tolerance_change = 1e-9, history_size = 100, line_search_fn = NULL) {
  builtin_optimizer("lbfgs", params, list(
    lr = lr, max_iter = max_iter, max_eval = max_eval, tolerance_grad = tolerance_grad,
    tolerance_change = tolerance_change, history_size = history_size,
    line_search_fn = line_search_fn %||% "none"
  ))
}
