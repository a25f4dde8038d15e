# The callbacks that come with the package. Some are those of the C trainer.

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
luz_callback_gradient_clip <- luz_callback("gradient_clip",
  .operation = "clip_gradients",
  initialize = function(max_norm = 1, norm_type = 2) self$.settings <- list(max_norm, norm_type),
  on_train_batch_before_step = function() { # for step_one
    call_with(nn_utils_clip_grad_norm_, c(list(ctx$model$parameters), self$.settings))
  }
)

#' Makes one update of so many batches.
luz_callback_accumulate_gradients <- function(batches) {
  builtin_callback("accumulate_gradients", batches)
}

#' Computes the products of training in 16 bits, with a `cuda_amp_grad_scaler(...)`.
luz_callback_mixed_precision <- luz_callback("mixed_precision",
  initialize = function(...) self$.scaler <- cuda_amp_grad_scaler(...),
  state_dict = function() self$.scaler$state_dict(),
  load_state_dict = function(state) self$.scaler$load_state_dict(state)
)

#' Adds the seconds of the "fit" and of each "epoch", "train" and "valid" to `$records$profile`.
luz_callback_profile <- luz_callback("profile",
  .starts = list(),
  .start = function(name) self$.starts[[name]] <- proc.time()[["elapsed"]],
  .finish = function(name) {
    ctx$log("profile", name, proc.time()[["elapsed"]] - self$.starts[[name]])
  },
  on_fit_begin = function() self$.start("fit"),
  on_fit_end = function() self$.finish("fit"),
  on_epoch_begin = function() self$.start("epoch"),
  on_epoch_end = function() self$.finish("epoch"),
  on_train_begin = function() self$.start("train"),
  on_train_end = function() self$.finish("train"),
  on_valid_begin = function() self$.start("valid"),
  on_valid_end = function() self$.finish("valid")
)

#' These add nothing, since the trainer always does their work.
luz_callback_progress <- luz_callback_metrics <- luz_callback_train_valid <-
  luz_callback_interrupt <- function() callback_base()

#' Keeps the metrics in a CSV file, with a row for each epoch.
luz_callback_csv_logger <- function(path) builtin_callback("csv_log", path)

#' Writes the metrics for TensorBoard.
luz_callback_tfevents <- function(logdir = "logs", histograms = FALSE, ...) {
  if (histograms) raise_warnings("wick writes no histograms")
  builtin_callback("tensorboard_log", logdir)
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
  initialize = function(path, ..., restore_model_state = TRUE, restore_records = FALSE,
                        restore_optimizer_state = FALSE, restore_callbacks_state = FALSE) {
    if (any(!restore_model_state, restore_records, restore_optimizer_state,
            restore_callbacks_state)) {
      refuse("unsupported", "this restores the model alone; luz_callback_auto_resume restores all")
    }
    self$path <- path
  },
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
