# Steps that run in R: a module's own, and the one for what the C trainer's step cannot do.

# NULL if the trainer's own step will do.
step_for <- function(ctx) {
  scaler <- Find(function(callback) !is.null(callback$.scaler), ctx$callbacks)$.scaler
  if (is_method(ctx$model$step)) {
    if (!is.null(scaler)) refuse("unsupported", "in a `step` method, use `with_autocast` yourself")
    return(ctx$model$step)
  }
  if (all(length(ctx$.opt_names) <= 1, is.null(ctx$.backward), is.null(scaler))) return(NULL)
  for (callback in ctx$callbacks) {
    if (identical(callback$.operation, "accumulate_gradients")) {
      refuse("unsupported", "gradients cannot be accumulated with several optimizers, `backward` ",
             "or mixed precision")
    }
  }
  function() for (name in ctx$.opt_names) step_one(ctx, name, scaler)
}

# A forward pass and, in training, an update for the optimizer `name`.
step_one <- function(ctx, name, scaler) {
  notify <- function(event) ctx$call_callbacks(paste0("on_", phase_of(ctx), "_batch_", event))
  ctx$opt_name <- name
  ctx$opt <- ctx$optimizers[[name]]
  compute_loss <- function() {
    if (ctx$training && !is.null(scaler)) local_autocast(ctx$device$type)
    ctx$pred <- ctx$model(ctx$input)
    notify("after_pred")
    ctx$loss_fn(ctx$pred, ctx$target)
  }
  ctx$loss_grad <- compute_loss()
  ctx$.losses[[name]] <- ctx$loss_grad$detach()
  notify("after_loss")
  if (!ctx$training) return()
  notify("before_backward")
  ctx$opt$zero_grad() # the losses of other optimizers may have reached its parameters
  backward <- ctx$.backward %||% autograd_backward
  backward(if (is.null(scaler)) ctx$loss_grad else scaler$scale(ctx$loss_grad))
  if (!is.null(scaler)) scaler$unscale_(ctx$opt)
  notify("before_step")
  if (is.null(scaler)) {
    ctx$step_opt(ctx$opt)
  } else {
    scaler$step(ctx$opt)
    scaler$update()
  }
  notify("after_step")
}

run_step <- function(ctx) {
  ctx$.losses <- list()
  ctx$.step()
  losses <- tensors_in(ctx$.losses)
  if (length(losses) == 0) refuse("value", "`step` must put its losses into the list `ctx$loss`")
  ctx$loss_grad <- Reduce(`+`, lapply(losses, torch_detach))
}
