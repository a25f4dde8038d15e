# Mixup: training on blends of two samples.

#' Moves each row of `x` towards a random other by its `weight`. Returns `x`, and as `y` the two
#' targets and the weights.
nnf_mixup <- function(x, y, weight) {
  others <- torch_randperm(nrow(y), device = y$device) + 1L
  blend <- torch_lerp(x, x[others, ..], weight$view(c(-1, rep(1, x$ndim - 1))))
  list(x = blend, y = list(ys = list(y1 = y, y2 = y[others, ..]), weight = weight))
}

#' Blends a loss in the same way. A plain target gets the plain loss.
nn_mixup_loss <- function(loss) {
  by_row <- if (is_nn_module(loss)) loss$clone() else loss
  if (is_nn_module(loss)) by_row$reduction <- "none"
  nn_module("nn_mixup_loss",
    initialize = function() {
      self$loss <- loss
      self$by_row <- by_row
    },
    forward = function(input, target) {
      if (!is.list(target)) return(self$loss(input, target)$mean())
      losses <- lapply(target[[1]], function(one) self$by_row(input, one))
      weight <- target[[2]]$view(c(-1, rep(1, max(losses[[1]]$ndim - 1, 0))))
      torch_lerp(losses[[1]], losses[[2]], weight)$mean()
    }
  )()
}

#' Applies `nnf_mixup` to each training batch, with weights from a beta distribution. It needs
#' `nn_mixup_loss`, which `auto_loss` puts around the loss.
luz_callback_mixup <- luz_callback("mixup",
  initialize = function(alpha = 0.4, ..., run_valid = FALSE, auto_loss = FALSE) {
    self$alpha <- alpha
    self$.mixes_loss <- auto_loss
    if (run_valid) self$on_valid_batch_begin <- self$on_train_batch_begin
  },
  on_train_batch_begin = function() {
    drawn <- stats::rbeta(nrow(ctx$target), self$alpha, self$alpha)
    weight <- torch_tensor(pmax(drawn, 1 - drawn), ctx$input$dtype, ctx$input$device)
    ctx$batch <- nnf_mixup(ctx$input, ctx$target, weight)
  }
)
