# The optimizers that only R's torch needs, written as a user's are.

#' Averaged SGD. The mean of a parameter's values from step `t0` on is `ax` in its state.
optim_asgd <- optimizer("optim_asgd",
  initialize = function(params, lr = 1e-2, lambda = 1e-4, alpha = 0.75, t0 = 1e6,
                        weight_decay = 0) {
    if (!isTRUE(lr >= 0 & weight_decay >= 0)) {
      refuse("value", "`lr` and `weight_decay` must not be negative")
    }
    super$initialize(params, mget(c("lr", "lambda", "alpha", "t0", "weight_decay")))
  },
  step = function(closure = NULL) {
    private$step_helper(closure, function(group, param, ...) {
      state <- self$state$get(param) %||% list(step = 0, ax = torch_zeros_like(param))
      rate <- group$lr / (1 + group$lambda * group$lr * state$step)^group$alpha
      change <- param$grad + (group$weight_decay + group$lambda) * param
      param$sub_(change, alpha = rate)
      state$ax$lerp_(param, 1 / max(1, state$step - group$t0))
      self$state$set(param, replace(state, "step", state$step + 1))
    })
  }
)

#' Resilient backpropagation: each element's step grows by `etas[2]` while its gradient keeps its
#' sign, and shrinks by `etas[1]` when that turns.
optim_rprop <- optimizer("optim_rprop",
  initialize = function(params, lr = 1e-2, etas = c(0.5, 1.2), step_sizes = c(1e-6, 50)) {
    if (!isTRUE(lr >= 0 & etas[[1]] > 0 & etas[[1]] < 1 & etas[[2]] > 1)) {
      refuse("value", "`lr` must not be negative, and `etas` must lie on either side of 1")
    }
    super$initialize(params, mget(c("lr", "etas", "step_sizes")))
  },
  step = function(closure = NULL) {
    private$step_helper(closure, function(group, param, ...) {
      state <- self$state$get(param) %||%
        list(prev = torch_zeros_like(param), step_size = torch_full_like(param, group$lr))
      agreement <- param$grad * state$prev
      factor <- torch_ones_like(param)$masked_fill_(agreement < 0, group$etas[[1]])
      state$step_size$mul_(factor$masked_fill_(agreement > 0, group$etas[[2]]))
      state$step_size$clamp_(group$step_sizes[[1]], group$step_sizes[[2]])
      state$prev <- param$grad$masked_fill(agreement < 0, 0)
      param$addcmul_(state$prev$sign(), state$step_size, value = -1)
      self$state$set(param, state)
    })
  }
)
