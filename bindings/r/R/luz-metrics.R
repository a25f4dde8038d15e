# Metrics. Each is recorded under its `abbrev` in lower case.

#' Defines a class of metrics from `abbrev`, `initialize`, `update(preds, target)` and `compute()`.
#' Calling the result gives a metric for `setup`, which is made anew for each pass.
luz_metric <- function(name = NULL, ..., private = NULL, active = NULL, parent_env = parent.frame(),
                       inherit = NULL) {
  build <- function(definition, arguments) {
    structure(list(new = function() new_instance(definition, arguments)), class = "luz_metric")
  }
  new_class(c(name, "metric"), inherit, dots(...), private, active, parent_env, build)
}

builtin_metric <- function(kind, name, threshold = NULL) {
  structure(list(kind = kind, name = name, threshold = threshold), class = "luz_metric")
}

#' "acc": the share of rows whose highest score is their label's.
luz_metric_accuracy <- function() builtin_metric("accuracy", "acc")

#' "acc" for probabilities.
luz_metric_binary_accuracy <- function(threshold = 0.5) {
  builtin_metric("binary_accuracy", "acc", threshold)
}

#' "acc" for logits. `threshold` is still a probability.
luz_metric_binary_accuracy_with_logits <- function(threshold = 0.5) {
  builtin_metric("binary_accuracy", "acc", stats::qlogis(threshold))
}

#' "auc": the area under the ROC curve. It is exact, so the arguments are unused.
luz_metric_binary_auroc <- function(num_thresholds = 200, thresholds = NULL, from_logits = FALSE) {
  builtin_metric("auroc", "auc")
}

#' "auc" of each class against the rest. Only `average = "macro"`, their mean, is supported.
luz_metric_multiclass_auroc <- function(num_thresholds = 200, thresholds = NULL,
                                        from_logits = FALSE, average = "micro") {
  if (!identical(average, "macro")) refuse("unsupported", "only `average = \"macro\"` is supported")
  builtin_metric("auroc", "auc")
}

#' "mae": the mean absolute error.
luz_metric_mae <- function() builtin_metric("mae", "mae")

#' "mse": the mean squared error.
luz_metric_mse <- function() builtin_metric("mse", "mse")

#' "rmse": its root.
luz_metric_rmse <- function() builtin_metric("rmse", "rmse")

#' Metrics for both sets, for training alone, and for validation alone.
luz_metric_set <- function(metrics = NULL, train_metrics = NULL, valid_metrics = NULL) {
  tagged <- function(given, sets) {
    lapply(if (inherits(given, "luz_metric")) list(given) else c(given), function(metric) {
      expect_class(metric, "luz_metric", "metrics", "metrics, such as `luz_metric_accuracy()`")
      replace(metric, "sets", list(sets))
    })
  }
  all <- c(tagged(metrics, c("train", "valid")), tagged(train_metrics, "train"),
           tagged(valid_metrics, "valid"))
  structure(unname(all), class = "luz_metric_set")
}

as_metric_set <- function(metrics) {
  if (inherits(metrics, "luz_metric_set")) metrics else luz_metric_set(metrics)
}

# The trainer measures a built-in metric in both sets, and the records leave out the unwanted one.
metric_listeners <- function(ctx, metrics) {
  builtin <- Filter(function(metric) !is.null(metric$kind), metrics)
  settings <- lapply(builtin, `[`, c("kind", "name", "threshold"))
  measured <- unique(settings)
  names <- make.unique(vapply(measured, `[[`, "", "name"))
  listeners <- Map(function(metric, name) {
    wanted <- unlist(lapply(builtin[vapply(settings, identical, TRUE, metric)], `[[`, "sets"))
    hidden <- sprintf("%s_%s", setdiff(c("train", "valid"), wanted), name)
    ctx$.hidden_metrics <- c(ctx$.hidden_metrics, hidden)
    operate("metric", metric$kind, name, metric$threshold)
  }, measured, names)
  custom <- Filter(function(metric) is.null(metric$kind), metrics)
  c(listeners, lapply(custom, custom_metric_listener, ctx))
}

custom_metric_listener <- function(metric, ctx) {
  force(metric)
  current <- NULL
  new_listener("metric", ctx, list(
    pass_begin = function() {
      current <<- if (phase_of(ctx) %in% metric$sets) metric$new()
      bind_context(current, ctx)
    },
    batch_end = function() {
      if (!is.null(current)) with_no_grad(current$update(ctx$pred, ctx$target))
    },
    pass_end = function() {
      if (is.null(current)) return()
      ctx$log_metric(tolower(current$abbrev %||% class(current)[[1]]), current$compute())
    }
  ))
}
