# What is to be trained, and where.

#' Joins a class of modules with a loss, an optimizer and metrics, for `fit`. The class may have the
#' methods `loss(input, target)`, `set_optimizers(...)` or `step()` instead. `backward(loss)`
#' replaces `loss$backward()`.
setup <- function(module, loss = NULL, optimizer = NULL, metrics = NULL, backward = NULL) {
  expect_class(module, "wick_generator", "module", "a class of modules, as `nn_module` returns")
  if (is.null(loss %||% member_of(module, "loss") %||% member_of(module, "step"))) {
    refuse("value", "there is no loss; give `loss`, or a `loss` or `step` method")
  }
  if (is.null(optimizer %||% member_of(module, "set_optimizers"))) {
    refuse("value", "there is no optimizer; give `optimizer`, or a `set_optimizers` method")
  }
  if (inherits(loss, "wick_generator")) refuse("type", "`loss` is a class; call it to get a loss")
  if (!is.null(loss)) expect_class(loss, c("function", "nn_module"), "loss", "a function or module")
  if (!is.null(backward)) expect_class(backward, "function", "backward", "a function")
  structure(class = "luz_module_generator", list(
    module = module, loss = loss, optimizer = optimizer, metrics = as_metric_set(metrics),
    backward = backward, hparams = attr(module, "hparams"),
    opt_hparams = attr(module, "opt_hparams")
  ))
}

with_arguments <- function(module, name, arguments) {
  if (inherits(module, "wick_generator")) return(`attr<-`(module, name, arguments))
  expect_class(module, "luz_module_generator", "module", "the result of `setup`")
  replace(module, name, list(arguments))
}

#' Gives the arguments of the module's `initialize`.
set_hparams <- function(module, ...) with_arguments(module, "hparams", dots(...))

#' Gives the arguments of the optimizer, or of `set_optimizers`.
set_opt_hparams <- function(module, ...) with_arguments(module, "opt_hparams", dots(...))

print.luz_module_generator <- function(x, ...) {
  cat("<luz_module_generator>\n")
  invisible(x)
}

#' Chooses the device: the CPU, `device`, or else the best one that passes its self-test. If
#' `distributed`, each batch is split over the processes that `mpirun` started, and `$rank` is this
#' one's, from 0. For a loop of your own, `$prepare(...)` puts modules and loaders on the device.
accelerator <- function(device_placement = TRUE, cpu = FALSE, cuda_index = NULL, device = NULL,
                        distributed = FALSE) {
  if (!device_placement) refuse("unsupported", "the trainer always places the model and the data")
  if (!is.null(cuda_index) && cuda_is_available()) device <- torch_device("cuda", cuda_index)
  request <- if (cpu) "cpu" else device %||% "auto" # without an index, each rank takes its own GPU
  device <- torch_device(request)
  structure(class = "luz_accelerator", list(
    device = device, .request = request, distributed = distributed,
    rank = if (distributed) .Call(C_rank) else 0L,
    prepare = function(...) lapply(list(...), place_on, device)
  ))
}

place_on <- function(object, device) {
  if (is_nn_module(object)) return(object$to(device = device))
  if (!is_dataloader(object)) return(object)
  loader <- call_with(dataloader, mget(loader_fields, object))
  loader$device <- device
  loader
}

# Packages pass on defaults from `formals`, which are still code.
evaluated <- function(arguments) {
  lapply(arguments, function(value) if (is.call(value) && !is.object(value)) eval(value) else value)
}

make_model <- function(plan) {
  model <- call_with(plan$module, evaluated(plan$hparams))
  self <- self_of(model)
  if (identical(body(self$forward), body(module_methods$forward))) self$forward <- identity
  if (!exists("device", self)) makeActiveBinding("device", device_binding(self), self)
  model
}

device_of <- function(module) c(module$parameters, module$buffers)[1][[1]]$device

# A field that follows the module's tensors, until something else is assigned to it.
device_binding <- function(self, assigned = NULL) {
  force(self)
  function(value) if (missing(value)) assigned %||% device_of(self) else assigned <<- value
}

make_optimizers <- function(plan, model) {
  settings <- evaluated(plan$opt_hparams)
  optimizers <- if (is.null(plan$optimizer)) {
    call_with(model$set_optimizers, settings)
  } else {
    call_with(plan$optimizer, c(list(model$parameters), settings))
  }
  if (is_optimizer(optimizers)) optimizers <- list(opt = optimizers)
  for (one in optimizers) expect_class(one, "torch_optimizer", "optimizer", "an optimizer")
  if (!has_plain_names(optimizers) || is.null(names(optimizers))) {
    refuse("value", "`set_optimizers` must return an optimizer, or a list of them with names")
  }
  optimizers
}
