# How the trainer's events reach callbacks.

callback_base <- new_class("luz_callback", NULL, list(), NULL, NULL, environment())

#' Defines a class of callbacks from methods such as `on_epoch_end` and `on_train_batch_end`, which
#' see the run as `ctx`. What `state_dict()` returns is given back to `load_state_dict(state)` when
#' a run resumes or outlives its device.
luz_callback <- function(name = NULL, ..., private = NULL, active = NULL,
                         parent_env = parent.frame(), inherit = NULL) {
  new_class(name, inherit %||% callback_base, dots(...), private, active, parent_env)
}

# The methods for each event. %s is the phase.
event_methods <- list(
  begin = "on_fit_begin", epoch_begin = "on_epoch_begin", pass_begin = "on_%s_begin",
  batch_begin = "on_%s_batch_begin", after_forward = "on_%s_batch_after_pred",
  after_loss = c("on_%s_batch_after_loss", "on_%s_batch_before_backward"),
  before_update = "on_train_batch_before_step", after_update = "on_train_batch_after_step",
  batch_end = "on_%s_batch_end", pass_end = "on_%s_end", epoch_end = "on_epoch_end",
  end = c("on_early_stopping", "on_interrupt", "on_fit_end")
)

in_phases <- function(patterns, phases) {
  unlist(lapply(phases, sub, pattern = "%s", x = patterns, fixed = TRUE))
}

call_methods <- function(callback, ctx, patterns) {
  skipped <- c("on_early_stopping", "on_interrupt")[1:2 != ask(ctx, "ending")]
  before <- changes$count
  local_no_grad()
  for (name in setdiff(in_phases(patterns, phase_of(ctx)), skipped)) {
    if (!is.null(callback[[name]])) callback[[name]]()
  }
  if (changes$count != before) tell(ctx, "trainer_recapture")
}

callback_listener <- function(callback, ctx, job) {
  is_called_by_step <- !is.null(ctx$.step) && !is_method(ctx$model$step) &&
    !is.null(callback$on_train_batch_before_step)
  if (!is.null(callback$.operation) && !is_called_by_step) {
    return(operate_on(callback$.operation, callback$.settings))
  }
  phases <- c("train", "valid", "predict")
  known <- in_phases(unlist(event_methods), phases)
  unknown <- setdiff(grep("^on_", names(callback), value = TRUE), known)
  raise_warnings(sprintf("there is no event for the method `%s`", unknown))
  skipped <- c(if (job != "fit") c("begin", "end"), if (!is.null(ctx$.step)) "after_update")
  events <- event_methods[setdiff(names(event_methods), skipped)]
  handlers <- lapply(events, function(patterns) {
    if (any(in_phases(patterns, phases) %in% names(callback))) {
      function() call_methods(callback, ctx, patterns)
    }
  })
  if (!is.null(callback$state_dict)) {
    handlers$save <- function() save_state(ctx, callback$state_dict())
    handlers$restore <- function() {
      state <- restored_state(ctx)
      if (!is.null(state)) callback$load_state_dict(state)
    }
  }
  new_listener(class(callback)[[1]], ctx, handlers)
}

as_callbacks <- function(callbacks) {
  callbacks <- if (inherits(callbacks, "luz_callback")) list(callbacks) else c(callbacks)
  for (callback in callbacks) {
    expect_class(callback, "luz_callback", "callbacks", "callbacks; call a class to get one")
  }
  callbacks[order(vapply(callbacks, function(callback) callback$weight %||% 0, 0))]
}
