# A module, its loss and its optimizers as the C trainer's learner.

# In the order of wk_loss.
builtin_losses <- c(
  nn_cross_entropy_loss = "nnf_cross_entropy", nn_nll_loss = "nnf_nll_loss",
  nn_mse_loss = "nnf_mse_loss", nn_l1_loss = "nnf_l1_loss",
  nn_bce_loss = "nnf_binary_cross_entropy",
  nn_bce_with_logits_loss = "nnf_binary_cross_entropy_with_logits"
)

# The members of wk_learner that describe a loss, and whether they are enough to compute it.
describe_loss <- function(loss) {
  if (!is_nn_module(loss)) {
    kind <- Position(function(name) identical(loss, get(name)), builtin_losses)
    if (is.na(kind)) return(list(is_complete = FALSE))
    loss <- get(names(builtin_losses)[[kind]])()
  }
  kind <- match(class(loss)[[1]], names(builtin_losses))
  if (is.na(kind) || !loss$.is_builtin) return(list(is_complete = FALSE))
  takes_classes <- !is.null(loss$ignore_index)
  weight <- if (!is.null(loss$weight)) torch_tensor(loss$weight)
  list(
    loss = kind, loss_is_sum = loss$reduction == "sum", ignore_index = loss$ignore_index,
    class_weights = if (takes_classes) weight,
    is_complete = all(loss$reduction %in% c("mean", "sum"), is.null(loss$pos_weight),
                      takes_classes || is.null(weight), loss$label_smoothing == 0)
  )
}

module_tensors <- function(module) {
  if (is_nn_module(module)) all_parts(self_of(module), function(x) is_tensor(x) && is_part(x))
}

# This runs for every batch, so one tensor in and out takes the shortest way.
forward_handler <- function(ctx, run_model) {
  written <- ctx$.written
  function() {
    trainer <- .subset2(ctx, ".trainer")
    input <- if (is.null(written$inputs)) .External(C_call, "trainer_tensor", trainer, "inputs")
    output <- run_model(if (is.null(input)) read_slot(ctx, "inputs") else input)
    if (typeof(output) != "externalptr" || !is.null(written$outputs)) {
      return(write_slot(ctx, "outputs", output))
    }
    .External(C_call, "trainer_set_tensors", trainer, "outputs", output)
  }
}

model_handlers <- function(ctx, run_model) {
  model <- ctx$model
  list(
    list_tensors = function() {
      sections <- list(model = module_tensors(model), loss = module_tensors(ctx$loss_fn))
      known <- identities(tensors_in(sections))
      trained <- tensors_in(lapply(ctx$optimizers, function(one) one$param_groups))
      others <- trained[!(identities(trained) %in% known)]
      sections$others <- structure(as.list(others), names = seq_along(others))
      .Call(C_trainer_set_state, ctx$.trainer, Filter(length, sections))
    },
    set_mode = function() model$train(ctx$training),
    forward = forward_handler(ctx, run_model)
  )
}

# For optimizers that the trainer does not own.
optimizer_handlers <- function(ctx) {
  optimizers <- ctx$optimizers
  list(
    update = function() optimizers[[1]]$step(),
    set_rate = function() {
      rate <- ask(ctx, "rate")
      for (one in optimizers) one$param_groups <- Map(replace, one$param_groups, "lr", rate)
    },
    save = function() save_state(ctx, lapply(optimizers, function(one) one$state_dict())),
    restore = function() {
      Map(function(one, state) one$load_state_dict(state), optimizers, restored_state(ctx))
    }
  )
}

save_state <- function(ctx, state) .Call(C_trainer_set_state, ctx$.trainer, pack_object(state))

restored_state <- function(ctx) unpack_object(.Call(C_trainer_state, ctx$.trainer))

learner_for <- function(ctx, job) {
  model <- ctx$model
  own_predict <- if (job == "predict" && is_method(model$predict)) model$predict
  has_step <- !is.null(ctx$.step)
  loss <- describe_loss(ctx$loss_fn)
  unseen <- if (!has_step) c("step_opt", if (loss$is_complete) "loss_fn") # by the trainer
  for (name in unseen) lockBinding(name, ctx)
  handle <- if (all(length(ctx$optimizers) == 1, !has_step)) stepping_handle(ctx$optimizers[[1]])
  hosts_optimizers <- all(is.null(handle), length(ctx$optimizers) > 0)
  is_known <- is.null(own_predict) && is_repeatable(model)
  handlers <- c(
    model_handlers(ctx, own_predict %||% model),
    if (hosts_optimizers) optimizer_handlers(ctx),
    loss = if (!loss$is_complete) function() ctx$loss_grad <- ctx$loss_fn(ctx$pred, ctx$target),
    step = if (has_step) function() run_step(ctx)
  )
  c(loss, list(
    host = new_listener("model", ctx, handlers, is_known), optimizer = handle,
    may_capture = all(is_known, loss$is_complete, !hosts_optimizers, !has_step),
    description = paste(vapply(model$modules, function(x) class(x)[[1]], ""), collapse = " ")
  ))
}
