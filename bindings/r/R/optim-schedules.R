# Schedules of the learning rate.

rates_of <- function(optimizer) vapply(optimizer$param_groups, `[[`, 0, "lr")

# The C schedules steer built-in optimizers. One with the same groups stands in for a user's.
stand_in_for <- function(optimizer) {
  groups <- optimizer$param_groups
  make <- if (is.null(groups[[1]]$betas)) optim_sgd else optim_adam
  make(lapply(groups, function(group) list(params = torch_zeros(1, requires_grad = TRUE))))
}

copy_rates <- function(from, to) {
  to$param_groups <- Map(function(own, other) {
    shared <- intersect(c("lr", "momentum", "betas"), intersect(names(own), names(other)))
    replace(own, shared, other[shared])
  }, to$param_groups, from$param_groups)
}

steer <- function(schedule, code) {
  if (is.null(schedule$.stand_in)) return(invisible(code))
  copy_rates(schedule$optimizer, schedule$.stand_in)
  force(code)
  copy_rates(schedule$.stand_in, schedule$optimizer)
}

builtin_schedule <- new_class("lr_scheduler", NULL, list(
  initialize = function(curve, optimizer, settings, last_epoch = -1) {
    expect_class(optimizer, "torch_optimizer", "optimizer", "an optimizer")
    check_fresh(last_epoch)
    self$optimizer <- optimizer
    self$.handle <- operate_on(curve, settings)
    self$.stand_in <- if (is.null(optimizer$.handle)) stand_in_for(optimizer)
    steer(self, operate("schedule_attach", self$.handle, (self$.stand_in %||% optimizer)$.handle))
    class(self) <- c(curve, class(self))
  },
  step = function(metrics = NULL) {
    steer(self, operate("schedule_step", self$.handle, if (!is.null(metrics)) as.double(metrics)))
  },
  get_last_lr = function() rates_of(self$optimizer),
  state_dict = function() .Call(C_state, "schedule", self$.handle),
  load_state_dict = function(state_dict) {
    steer(self, .Call(C_load_state, "schedule", self$.handle, state_dict))
  }
), NULL, list(
  last_epoch = function() operate("schedule_get", self$.handle, "last_epoch")
), environment())

check_fresh <- function(last_epoch) {
  if (last_epoch != -1) refuse("unsupported", "to resume a schedule, use its `$load_state_dict`")
}

#' Multiplies the rate by `gamma` every `step_size` epochs. Each schedule has `$step()`,
#' `$get_last_lr()`, `$state_dict()` and `$load_state_dict()`.
lr_step <- function(optimizer, step_size, gamma = 0.1, last_epoch = -1) {
  builtin_schedule("step_lr", optimizer, list(step_size, gamma), last_epoch)
}

#' Multiplies it by `gamma` at each of the epochs `milestones`.
lr_multi_step <- function(optimizer, milestones, gamma = 0.1) {
  builtin_schedule("multi_step_lr", optimizer, list(milestones, gamma))
}

#' Multiplies it by `gamma` every epoch.
lr_exponential <- function(optimizer, gamma) {
  builtin_schedule("exponential_lr", optimizer, list(gamma))
}

#' Follows a cosine, which reaches `eta_min` after `T_max` epochs.
lr_cosine_annealing <- function(optimizer, T_max, # nolint: object_name_linter.
                                eta_min = 0, last_epoch = -1, verbose = FALSE) {
  builtin_schedule("cosine_annealing_lr", optimizer, list(T_max, eta_min), last_epoch)
}

#' Climbs to `max_lr` and falls to almost nothing, while the momentum does the opposite.
lr_one_cycle <- function(optimizer, max_lr, total_steps = NULL, epochs = NULL,
                         steps_per_epoch = NULL, pct_start = 0.3, anneal_strategy = "cos",
                         cycle_momentum = TRUE, base_momentum = 0.85, max_momentum = 0.95,
                         div_factor = 25, final_div_factor = 1e4, last_epoch = -1,
                         verbose = FALSE) {
  total_steps <- total_steps %||% (epochs * steps_per_epoch)
  if (length(total_steps) == 0) {
    refuse("value", "give `total_steps`, or `epochs` and `steps_per_epoch`")
  }
  builtin_schedule("one_cycle_lr", optimizer, list(
    max_lr, total_steps, pct_start, anneal_strategy, cycle_momentum, base_momentum, max_momentum,
    div_factor, final_div_factor
  ), last_epoch)
}

#' Multiplies the rate by `factor` when the metric given to `$step` no longer improves.
lr_reduce_on_plateau <- function(optimizer, mode = "min", factor = 0.1, patience = 10,
                                 threshold = 1e-4, threshold_mode = "rel", cooldown = 0, min_lr = 0,
                                 eps = 1e-8, verbose = FALSE) {
  builtin_schedule("reduce_lr_on_plateau", optimizer,
                   list(mode, factor, patience, threshold, threshold_mode, cooldown, min_lr, eps))
}

schedule_base <- new_class("lr_scheduler", NULL, list(
  initialize = function(optimizer, last_epoch = -1, verbose = FALSE) {
    expect_class(optimizer, "torch_optimizer", "optimizer", "an optimizer")
    check_fresh(last_epoch)
    self$optimizer <- optimizer
    self$base_lrs <- rates_of(optimizer)
    self$last_epoch <- -1
    self$step()
  },
  step = function() {
    self$last_epoch <- self$last_epoch + 1
    rates <- self$get_lr()
    self$optimizer$param_groups <- Map(replace, self$optimizer$param_groups, "lr", rates)
  },
  get_last_lr = function() rates_of(self$optimizer),
  state_dict = function() list(last_epoch = self$last_epoch, base_lrs = as.list(self$base_lrs)),
  load_state_dict = function(state_dict) {
    self$last_epoch <- state_dict$last_epoch
    self$base_lrs <- unlist(state_dict$base_lrs)
  }
), NULL, NULL, environment())

#' Defines a class of schedules. Its `initialize` ends with `super$initialize(optimizer)`, and its
#' `get_lr` gives each group's rate from `self$base_lrs` and `self$last_epoch`.
lr_scheduler <- function(classname = NULL, inherit = NULL, ..., parent_env = parent.frame()) {
  new_class(classname, inherit %||% schedule_base, dots(...), NULL, NULL, parent_env)
}

#' Scales the first rate by `lr_lambda(epoch)`, a function or a list with one for each group.
lr_lambda <- lr_scheduler("lr_lambda",
  initialize = function(optimizer, lr_lambda, last_epoch = -1, verbose = FALSE) {
    self$lr_lambdas <- c(lr_lambda)
    super$initialize(optimizer, last_epoch)
  },
  .factors = function() vapply(self$lr_lambdas, function(lambda) lambda(self$last_epoch), 0),
  get_lr = function() self$base_lrs * self$.factors()
)

#' Scales the current rate in the same manner, and takes the same arguments.
lr_multiplicative <- lr_scheduler("lr_multiplicative", lr_lambda,
  get_lr = function() rates_of(self$optimizer) * if (self$last_epoch > 0) self$.factors() else 1
)
