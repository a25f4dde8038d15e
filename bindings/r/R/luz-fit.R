# Fitting, evaluating and predicting.

# Runs one of the C trainer's jobs. The model ends on the CPU, where no lost device can take it.
run_job <- function(job, ctx, data, valid_data = NULL, metrics = NULL, callbacks = NULL,
                    accelerator = NULL, verbose = NULL, dataloader_options = NULL, more = list()) {
  accelerator <- accelerator %||% accelerator()
  expect_class(accelerator, "luz_accelerator", "accelerator", "the result of `accelerator`")
  ctx$accelerator <- accelerator
  ctx$.device <- accelerator$device
  ctx$verbose <- verbose %||% interactive()
  ctx$callbacks <- callbacks <- as_callbacks(callbacks)
  ctx$.step <- if (job != "predict") step_for(ctx)
  if (any(vapply(callbacks, function(one) isTRUE(one$.mixes_loss), TRUE))) {
    ctx$loss_fn <- nn_mixup_loss(ctx$loss_fn)
  }
  users <- c(callbacks, list(ctx$model))
  on.exit(for (user in users) bind_context(user, NULL))
  for (user in users) bind_context(user, ctx)
  listeners <- c(metric_listeners(ctx, metrics), lapply(callbacks, callback_listener, ctx, job))
  is_training <- job %in% c("fit", "find_lr")
  batching <- batching_for(data, dataloader_options, is_training)
  is_split <- !is.null(more$valid_fraction)
  show_data(ctx, "train_data", if (is_training) data, batching, is_split)
  show_data(ctx, "valid_data", if (is_training) valid_data else data, batching["batch_size"],
            is_split)
  options <- c(
    batching, more,
    list(callbacks = listeners, device = accelerator$.request, verbose = as.logical(ctx$verbose),
         distributed = accelerator$distributed && job != "predict",
         columns = if (interactive() || isatty(stdout())) getOption("width"))
  )
  valid <- if (!is.null(valid_data)) data_for(ctx, valid_data, dataloader_options)
  learner <- learner_for(ctx, job)
  given <- data_for(ctx, data, dataloader_options)
  with_statuses(ctx, .Call(C_train, job, learner, given, valid, options))
}

context_for <- function(model, plan) {
  ctx <- new_context()
  ctx$model <- model
  ctx$loss_fn <- plan$loss %||% model$loss
  if (!is.null(plan$backward)) { # it is a method of the module
    enclosure <- list2env(list(self = self_of(model), ctx = ctx), NULL, environment(plan$backward))
    ctx$.backward <- `environment<-`(plan$backward, enclosure)
  }
  ctx$.opt_names <- plan$opt_names
  ctx$opt_name <- if (length(plan$opt_names) == 1) plan$opt_names
  ctx$hparams <- plan$hparams
  ctx$opt_hparams <- plan$opt_hparams
  ctx
}

training_context <- function(plan) {
  expect_class(plan, "luz_module_generator", "object", "the result of `setup`")
  model <- make_model(plan)
  optimizers <- make_optimizers(plan, model)
  ctx <- context_for(model, c(plan, list(opt_names = names(optimizers))))
  ctx$optimizers <- optimizers
  if (length(ctx$optimizers) == 1) ctx$opt <- ctx$optimizers[[1]]
  ctx
}

check_no_dots <- function(...) {
  if (...length() > 0) refuse("type", "unknown arguments: ", toString(names_of(list(...))))
}

#' Makes the module and trains it: `fit(object, data, epochs = 10, callbacks = NULL, valid_data =
#' NULL, accelerator = NULL, verbose = NULL, dataloader_options = NULL)`. Data is a list of the
#' input and the target, a dataset or a loader, and `valid_data` may be a fraction of it. `epochs`
#' may be a least and a most. `predict(fitted, newdata)` then gives the outputs, on the CPU.
fit <- function(object, ...) UseMethod("fit")

fit.luz_module_generator <- function(object, data, epochs = 10, callbacks = NULL, valid_data = NULL,
                                     accelerator = NULL, verbose = NULL, ...,
                                     dataloader_options = NULL) {
  check_no_dots(...)
  if (!is.numeric(epochs) || !(length(epochs) %in% 1:2)) refuse("type", "`epochs` must be a number")
  started <- proc.time()[["elapsed"]]
  ctx <- training_context(object)
  ctx$min_epochs <- if (length(epochs) == 2) epochs[[1]] else 0
  is_fraction <- is.numeric(valid_data) && length(valid_data) == 1
  resumer <- Find(function(callback) !is.null(callback$.checkpoint), as_callbacks(callbacks))
  result <- run_job(
    "fit", ctx, data, if (!is_fraction) valid_data, object$metrics, callbacks, accelerator, verbose,
    dataloader_options,
    list(epochs = epochs[[length(epochs)]], min_epochs = ctx$min_epochs,
         valid_fraction = if (is_fraction) valid_data, checkpoint = resumer$.checkpoint)
  )
  ending <- c("completed", "stopped", "interrupted")[[result$ending + 1]]
  if (isFALSE(resumer$keep) && ending != "interrupted" && ctx$accelerator$rank == 0) {
    remove_checkpoints(resumer$.checkpoint)
  }
  structure(class = "luz_module_fitted", list(
    model = ctx$model, records = records_from(result$metrics, ctx), ending = ending,
    seconds = proc.time()[["elapsed"]] - started,
    ctx = c(object[intersect(c("hparams", "opt_hparams", "loss", "metrics"), names(object))],
            list(opt_names = ctx$.opt_names))
  ))
}

# Leaves anything else that the folder holds.
remove_checkpoints <- function(folder) {
  unlink(file.path(folder, c("checkpoint.pt", "previous.pt")), expand = FALSE)
  if (length(dir(folder, all.files = TRUE, no.. = TRUE)) == 0) file.remove(folder)
}

#' The loss and the metrics of a fitted module over `data`.
evaluate <- function(object, data, ..., metrics = NULL, callbacks = list(), accelerator = NULL,
                     verbose = NULL, dataloader_options = NULL) {
  check_no_dots(...)
  expect_class(object, "luz_module_fitted", "object", "the result of `fit`")
  ctx <- context_for(object$model, object$ctx)
  values <- run_job("evaluate", ctx, data, NULL, as_metric_set(metrics %||% object$ctx$metrics),
                    callbacks, accelerator, verbose, dataloader_options)
  names(values) <- sub("^valid_", "", names(values))
  values <- values[!(paste0("valid_", names(values)) %in% ctx$.hidden_metrics)]
  structure(list(model = object$model, records = list(metrics = list(valid = list(values)))),
            class = "luz_module_evaluation")
}

predict.luz_module_fitted <- function(object, newdata, ..., callbacks = list(), accelerator = NULL,
                                      verbose = NULL, dataloader_options = NULL) {
  check_no_dots(...)
  ctx <- context_for(object$model, object$ctx)
  outputs <- run_job("predict", ctx, newdata, NULL, NULL, callbacks, accelerator, verbose,
                     dataloader_options)
  fill_outline(ctx$.written$outputs$outline %||% tensor_mark, outputs)
}

#' A data frame of the loss at growing learning rates, which `plot` draws.
lr_finder <- function(object, data, steps = 100, start_lr = 1e-7, end_lr = 1e-1,
                      log_spaced_intervals = TRUE, accelerator = NULL, verbose = NULL,
                      dataloader_options = NULL) {
  if (!log_spaced_intervals) refuse("unsupported", "the rates always grow by a constant factor")
  ctx <- training_context(object)
  result <- run_job("find_lr", ctx, data, NULL, NULL, NULL, accelerator, verbose,
                    dataloader_options, list(steps = steps, start_lr = start_lr, end_lr = end_lr))
  structure(data.frame(lapply(result[c("lr", "loss", "smoothed_loss")], as.double)),
            class = c("luz_lr_records", "lr_records", "data.frame"), suggestion = result$suggestion)
}
