# Callbacks: the user's, and those of the C trainer.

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
  for (name in setdiff(in_phases(patterns, phase_of(ctx)), skipped)) {
    if (!is.null(callback[[name]])) callback[[name]]()
  }
  if (changes$count != before) operate("trainer_recapture", ctx$.trainer)
}

callback_listener <- function(callback, ctx, job) {
  if (!is.null(callback$.operation)) {
    return(.Call(C_call, callback$.operation, NULL, callback$.settings))
  }
  phases <- c("train", "valid", "predict")
  known <- in_phases(unlist(event_methods), phases)
  unknown <- setdiff(grep("^on_", names(callback), value = TRUE), known)
  if (length(unknown) > 0) refuse("value", "there is no event for the method `", unknown[[1]], "`")
  events <- event_methods[job == "fit" | !(names(event_methods) %in% c("begin", "end"))]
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

builtin_callback <- function(operation, ...) {
  structure(list(.operation = operation, .settings = list(...)), class = "luz_callback")
}

#' Stops when `monitor` has not improved by more than `min_delta` for `patience` epochs.
luz_callback_early_stopping <- function(monitor = "valid_loss", min_delta = 0, patience = 0,
                                        mode = "min", baseline = NULL) {
  builtin_callback("early_stopping", monitor = monitor, min_delta = min_delta, patience = patience,
                   mode = mode, baseline = baseline)
}

#' At the end, puts back the model of the epoch with the best `monitor`.
luz_callback_keep_best_model <- function(monitor = "valid_loss", mode = "min", min_delta = 0) {
  builtin_callback("keep_best_model", monitor = monitor, mode = mode, min_delta = min_delta)
}

#' Limits the norm of the gradients before each update.
luz_callback_gradient_clip <- function(max_norm = 1, norm_type = 2) {
  builtin_callback("clip_gradients", max_norm, norm_type)
}

#' Makes one update of so many batches.
luz_callback_accumulate_gradients <- function(batches) {
  builtin_callback("accumulate_gradients", batches)
}

#' Keeps the metrics in a CSV file, with a row for each epoch.
luz_callback_csv_logger <- function(path) builtin_callback("csv_log", path.expand(path))

#' Writes the metrics for TensorBoard.
luz_callback_tfevents <- function(logdir = "logs") {
  builtin_callback("tensorboard_log", path.expand(logdir))
}

#' Keeps checkpoints in the folder `path`, and goes on from the one that is there. It is removed
#' when the run has finished, unless `keep` is true.
luz_callback_auto_resume <- luz_callback("auto_resume",
  initialize = function(path = "./state.pt", keep = FALSE) {
    self$.checkpoint <- path.expand(path)
    self$keep <- keep
  }
)

#' Starts from the model in a file, or in the last file by name in a folder.
luz_callback_resume_from_checkpoint <- luz_callback("resume_from_checkpoint",
  initialize = function(path) self$path <- path,
  on_fit_begin = function() {
    path <- if (dir.exists(self$path)) utils::tail(dir(self$path, full.names = TRUE), 1) else
      self$path
    if (length(path) == 1 && file.exists(path)) {
      ctx$model$load_state_dict(load_state_dict(path))
    } else {
      raise_warnings(paste("there is no checkpoint at", self$path, "so training starts afresh"))
    }
  }
)

#' Steps the schedule `lr_scheduler(optimizer, ...)` at `call_on`. A plateau gets the validation
#' loss, or else the training loss.
luz_callback_lr_scheduler <- luz_callback("lr_scheduler",
  initialize = function(lr_scheduler, ..., call_on = "on_epoch_end", opt_name = NULL) {
    arguments <- list(...)
    self$make <- function(optimizer) call_with(lr_scheduler, c(list(optimizer), arguments))
    self$opt_name <- opt_name
    self[[call_on]] <- self$step
  },
  on_fit_begin = function() {
    optimizers <- if (is.null(self$opt_name)) ctx$optimizers else ctx$optimizers[self$opt_name]
    if (length(optimizers) != 1) refuse("value", "there are several optimizers; give `opt_name`")
    self$scheduler <- self$make(optimizers[[1]])
  },
  step = function() {
    if (!inherits(self$scheduler, "reduce_lr_on_plateau")) return(self$scheduler$step())
    self$scheduler$step(ctx$get_metric("loss", "valid") %||% ctx$get_metric("loss", "train"))
  },
  state_dict = function() self$scheduler$state_dict(),
  load_state_dict = function(state) self$scheduler$load_state_dict(state)
)

#' Saves the model's state after each epoch, or after each that improves `monitor`. `path` is a
#' folder, or a file's name in which `{epoch:02d}` and `{monitor:.3f}` or the like are filled in.
luz_callback_model_checkpoint <- luz_callback("model_checkpoint",
  initialize = function(path, monitor = "valid_loss", save_best_only = FALSE, mode = "min",
                        min_delta = 0) {
    if (!grepl("\\.[[:alnum:]]+$", path) || dir.exists(path)) {
      path <- file.path(path, paste0("epoch-{epoch:02d}-", monitor, "-{monitor:.3f}.pt"))
    }
    self$sign <- switch(mode, min = 1, max = -1, refuse("value", "`mode` is \"min\" or \"max\""))
    list2env(mget(c("path", "monitor", "save_best_only", "min_delta")), self)
  },
  on_fit_begin = function() self$best <- Inf,
  on_epoch_end = function() {
    value <- ctx$get_metric(sub("^[^_]*_", "", self$monitor), sub("_.*", "", self$monitor)) %||%
      refuse("value", "there is no metric \"", self$monitor, "\" to monitor")
    improves <- isTRUE(self$sign * value < self$best - self$min_delta)
    if (improves) self$best <- self$sign * value
    if (self$save_best_only && !improves) return()
    path <- fill_in(fill_in(self$path, "epoch", ctx$epoch), "monitor", value)
    dir.create(dirname(path), showWarnings = FALSE, recursive = TRUE)
    torch_save(ctx$model$state_dict(), path)
  },
  state_dict = function() self$best,
  load_state_dict = function(state) self$best <- state
)

fill_in <- function(text, name, value) {
  places <- gregexpr(paste0("\\{", name, "(:[^}]+)?\\}"), text)
  formats <- sub("^[^:]*:?", "", sub("\\}$", "", regmatches(text, places)[[1]]))
  regmatches(text, places) <- list(sprintf(sub("^", "%", sub("^$", "s", formats)), value))
  text
}
