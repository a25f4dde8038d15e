# Mixed precision: products in a 16-bit dtype, and scaling the loss to keep small gradients.

#' Makes float32 products run in a shorter dtype: by default bfloat16 for "cpu", and otherwise
#' float16. Returns what `unset_autocast` needs to undo that.
set_autocast <- function(device_type, dtype = NULL, enabled = TRUE, cache_enabled = NULL) {
  dtype <- dtype %||% if (device_type == "cpu") torch_bfloat16() else torch_float16()
  is_reduced <- enabled && dtype != torch_float32() && torch_device_count(device_type) > 0
  invisible(.Call(C_mode, modes[["autocast"]], if (is_reduced) unclass(dtype) else 0L))
}

#' Undoes it.
unset_autocast <- function(context) invisible(.Call(C_mode, modes[["autocast"]], context))

#' Does the same until the calling function returns.
local_autocast <- function(device_type, dtype = NULL, enabled = TRUE, cache_enabled = NULL, ...,
                           .env = parent.frame()) {
  defer(unset_autocast, set_autocast(device_type, dtype, enabled), .env)
}

#' Does it for `code`.
with_autocast <- function(code, device_type = "cpu", dtype = NULL, enabled = TRUE,
                          cache_enabled = NULL) {
  local_autocast(device_type, dtype, enabled)
  code
}

#' Scales the loss up on any device, and skips a step and scales less when a gradient overflows. It
#' has `$scale(loss)`, `$unscale_(optimizer)`, `$step(optimizer)`, `$update()`, `$get_scale()`,
#' `$state_dict()` and `$load_state_dict()`.
cuda_amp_grad_scaler <- new_class("grad_scaler", NULL, list(
  initialize = function(init_scale = 2^16, growth_factor = 2, backoff_factor = 0.5,
                        growth_interval = 2000, enabled = TRUE) {
    if (!isTRUE(init_scale > 0 & growth_factor > 1 & backoff_factor > 0 & backoff_factor < 1)) {
      refuse("value", "`init_scale` must be above 0, `growth_factor` above 1, and ",
             "`backoff_factor` between 0 and 1")
    }
    list2env(mget(c("growth_factor", "backoff_factor", "growth_interval", "enabled")), private)
    private$state <- list(scale = init_scale, good_steps = 0)
  },
  get_scale = function() if (private$enabled) private$state$scale else 1,
  scale = function(outputs) {
    if (is.list(outputs)) lapply(outputs, self$scale) else outputs * self$get_scale()
  },
  unscale_ = function(optimizer) {
    if (!private$enabled) return(invisible())
    if (!is.null(private$record_of(optimizer))) {
      refuse("state", "`unscale_` was already called for this optimizer since the last `update`")
    }
    params <- grouped_parameters(optimizer$param_groups)
    are_finite <- operate("unscale_gradients", params, self$get_scale())
    record <- list(optimizer = optimizer, overflowed = !are_finite)
    private$unscaled <- c(private$unscaled, list(record))
  },
  step = function(optimizer, ...) {
    if (is.null(private$record_of(optimizer))) self$unscale_(optimizer)
    if (!isTRUE(private$record_of(optimizer)$overflowed)) optimizer$step(...)
  },
  update = function(new_scale = NULL) {
    overflowed <- any(vapply(private$unscaled, `[[`, TRUE, "overflowed"))
    good_steps <- operate("grad_scaler_good_steps", private$state$good_steps, overflowed,
                          private$growth_interval)
    scale <- operate("grad_scaler_scale", private$state$scale, good_steps, overflowed,
                     private$growth_factor, private$backoff_factor)
    private$state <- list(scale = as.double(new_scale %||% scale), good_steps = good_steps)
    private$unscaled <- NULL
  },
  state_dict = function() private$state,
  load_state_dict = function(state_dict) {
    private$state <- state_dict
    private$unscaled <- NULL
  }
), list(
  record_of = function(optimizer) {
    Find(function(record) identical(record$optimizer, optimizer), private$unscaled)
  }
), NULL, environment())
