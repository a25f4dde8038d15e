# Taking gradients, and the switches that govern them.

modes <- c(grad = 0L, detect_anomaly = 1L, autocast = 2L)

with_mode <- function(mode, value, code) {
  before <- .Call(C_mode, modes[[mode]], value)
  on.exit(.Call(C_mode, modes[[mode]], before))
  code
}

local_grad_mode <- function(enabled, frame) {
  defer(autograd_set_grad_mode, .Call(C_mode, modes[["grad"]], enabled), frame)
}

#' Runs `code` without recording it for `backward`.
with_no_grad <- function(code) with_mode("grad", FALSE, code)

#' Runs `code` with recording on.
with_enable_grad <- function(code) with_mode("grad", TRUE, code)

#' Turns recording off until the calling function returns.
local_no_grad <- function(.env = parent.frame()) local_grad_mode(FALSE, .env)

#' Turns it on until then.
local_enable_grad <- function(.env = parent.frame()) local_grad_mode(TRUE, .env)

#' Turns recording on or off.
autograd_set_grad_mode <- function(enabled) invisible(.Call(C_mode, modes[["grad"]], enabled))

#' Whether it is on.
autograd_is_enabled <- function() .Call(C_mode, modes[["grad"]], NULL) != 0

#' Makes `backward` within `code` stop at the first step that gives a NaN.
with_detect_anomaly <- function(code) with_mode("detect_anomaly", TRUE, code)

differentiate <- function(outputs, inputs, weights, ...) {
  .Call(C_differentiate, as_tensor_list(outputs), as_tensor_list(inputs), as_tensor_list(weights),
        list(...))
}

#' Adds the gradients of `tensors` to the leaves that they depend on, or only to `inputs`.
autograd_backward <- function(tensors, grad_tensors = NULL, retain_graph = create_graph,
                              create_graph = FALSE, inputs = NULL) {
  invisible(differentiate(tensors, inputs, grad_tensors, retain_graph = retain_graph,
                          create_graph = create_graph, allow_unused = FALSE, accumulate = TRUE))
}

#' A list of the gradients of `outputs` for each of `inputs`.
autograd_grad <- function(outputs, inputs, grad_outputs = NULL, retain_graph = create_graph,
                          create_graph = FALSE, allow_unused = FALSE) {
  differentiate(outputs, inputs, grad_outputs, retain_graph = retain_graph,
                create_graph = create_graph, allow_unused = allow_unused, accumulate = FALSE)
}
