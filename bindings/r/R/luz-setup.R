# What is to be trained, and where.

#' Joins a class of modules with a loss, an optimizer and metrics, for `fit`. The class may have the
#' methods `loss(input, target)`, `set_optimizers(...)` or `step()` instead.
setup <- function(module, loss = NULL, optimizer = NULL, metrics = NULL, backward = NULL) {
  expect_class(module, "wick_generator", "module", "a class of modules, as `nn_module` returns")
  if (is.null(loss) && !defines(module, "loss") && !defines(module, "step")) {
    refuse("value", "there is no loss; give `loss`, or a `loss` or `step` method")
  }
  if (is.null(optimizer) && !defines(module, "set_optimizers")) {
    refuse("value", "there is no optimizer; give `optimizer`, or a `set_optimizers` method")
  }
  if (inherits(loss, "wick_generator")) refuse("type", "`loss` is a class; call it to get a loss")
  if (!is.null(loss)) expect_class(loss, c("function", "nn_module"), "loss", "a function or module")
  if (!is.null(backward)) refuse("unsupported", "instead of `backward`, write a `step` method")
  metrics <- as_metric_set(metrics)
  plan <- list(module = module, loss = loss, optimizer = optimizer, metrics = metrics)
  structure(plan, class = "luz_module_generator")
}

defines <- function(generator, name) {
  definition <- attr(generator, "definition")
  while (!is.null(definition) && is.null(definition$members[[name]])) {
    definition <- definition$parent
  }
  !is.null(definition)
}

with_arguments <- function(module, name, arguments) {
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

#' Chooses the device: the CPU, `device`, or else the best one that passes its self-test.
accelerator <- function(device_placement = TRUE, cpu = FALSE, cuda_index = NULL, device = NULL) {
  if (!device_placement) refuse("unsupported", "the trainer always places the model and the data")
  if (!is.null(cuda_index) && cuda_is_available()) device <- torch_device("cuda", cuda_index)
  structure(list(device = torch_device(if (cpu) "cpu" else device %||% "auto")),
            class = "luz_accelerator")
}

make_optimizers <- function(plan, model) {
  optimizers <- if (is.null(plan$optimizer)) {
    call_with(model$set_optimizers, plan$opt_hparams)
  } else {
    call_with(plan$optimizer, c(list(model$parameters), plan$opt_hparams))
  }
  if (is_optimizer(optimizers)) optimizers <- list(opt = optimizers)
  for (one in optimizers) expect_class(one, "torch_optimizer", "optimizer", "an optimizer")
  if (length(optimizers) != 1 && !is.function(model$step)) {
    refuse("unsupported", "a module with several optimizers needs a `step` method")
  }
  optimizers
}
