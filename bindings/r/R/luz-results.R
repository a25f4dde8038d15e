# Reading, showing and storing what a run gives.

#' A data frame of `set`, `metric`, `epoch` and `value`; for an evaluation, of `metric` and `value`.
get_metrics <- function(object, ...) {
  expect_class(object, c("luz_module_fitted", "luz_module_evaluation", "luz_context"), "object",
               "the result of `fit` or `evaluate`")
  sets <- object$records$metrics
  epochs <- unlist(unname(sets), recursive = FALSE)
  frame <- data.frame(
    set = rep(rep(as.character(names(sets)), lengths(sets)), lengths(epochs)),
    metric = as.character(unlist(lapply(epochs, names))),
    epoch = rep(sequence(lengths(sets)), lengths(epochs)),
    value = as.double(unlist(epochs))
  )
  if (inherits(object, "luz_module_evaluation")) frame[c("metric", "value")] else frame
}

show_last_epoch <- function(epochs) {
  values <- unlist(epochs[length(epochs)])
  cat(sprintf("%s: %.4f\n", names(values), values), sep = "")
}

print.luz_module_fitted <- function(x, ...) {
  sets <- x$records$metrics
  cat(sprintf("A `luz_module_fitted`, %s after %d epochs in %.1f s\n", x$ending,
              length(sets$train), x$seconds))
  for (set in names(sets)) {
    cat(c(train = "Training", valid = "Validation")[[set]], "in the last epoch:\n")
    show_last_epoch(sets[[set]])
  }
  print(x$model)
  invisible(x)
}

print.luz_module_evaluation <- function(x, ...) {
  cat("A `luz_module_evaluation`\n")
  show_last_epoch(x$records$metrics$valid)
  invisible(x)
}

plot.luz_module_fitted <- function(x, ...) {
  metrics <- get_metrics(x)
  before <- graphics::par(mfrow = c(1, length(unique(metrics$metric))))
  on.exit(graphics::par(before))
  for (name in unique(metrics$metric)) {
    own <- metrics[metrics$metric == name, ]
    sets <- unique(own$set)
    plot(own$epoch, own$value, type = "n", xlab = "epoch", ylab = name, ...)
    for (i in seq_along(sets)) {
      graphics::lines(own[own$set == sets[[i]], c("epoch", "value")], type = "o", col = i)
    }
    graphics::legend("top", sets, col = seq_along(sets), lty = 1, bty = "n")
  }
  invisible(x)
}

plot.luz_lr_records <- function(x, ...) {
  plot(x$lr, x$loss, log = "x", xlab = "learning rate", ylab = "loss", ...)
  graphics::lines(x$lr, x$smoothed_loss)
  invisible(x)
}

#' Saves a fitted module. `load_state_dict` and Python find its tensors under "state_dict".
luz_save <- function(obj, path, ...) {
  expect_class(obj, "luz_module_fitted", "obj", "the result of `fit`")
  save_object(obj, path, obj$model)
}

#' Reads it again. The file holds R code, so trust its source as you would for `readRDS`.
luz_load <- function(path) {
  object <- torch_load(path)
  if (!inherits(object, "luz_module_fitted")) refuse("format", path, " is not from luz_save")
  object
}

#' Saves the model's state alone, as PyTorch does.
luz_save_model_weights <- function(obj, path) torch_save(obj$model$state_dict(), path)

#' Copies a saved state into a fitted module.
luz_load_model_weights <- function(obj, path, ...) {
  obj$model$load_state_dict(load_state_dict(path), ...)
  invisible(obj)
}

#' The same, for a file of `luz_callback_model_checkpoint`.
luz_load_checkpoint <- function(obj, path, ...) luz_load_model_weights(obj, path, ...)
