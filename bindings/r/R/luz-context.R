# `ctx`: what callbacks and a module's methods see of a run.

# In the order of the bits of wk_event.
event_names <- c(
  "begin", "epoch_begin", "pass_begin", "batch_begin", "after_forward", "after_loss",
  "before_update", "after_update", "batch_end", "pass_end", "epoch_end", "end", "save", "restore",
  "measure", "fetch", "list_tensors", "moved", "set_mode", "forward", "loss", "update", "set_rate",
  "step"
)

# A callback of the C trainer, from a list of functions by event. The trainer goes on after a lost
# device and ends in good order after an interrupt, so those two reach it as statuses.
new_listener <- function(name, ctx, handlers, is_builtin = FALSE) {
  handlers <- Filter(Negate(is.null), handlers)
  events <- match(names(handlers), event_names)
  by_event <- replace(vector("list", length(event_names)), events, handlers)
  listen <- function(trainer, event) {
    tryCatch(
      {
        ctx$.trainer <- trainer
        by_event[[event]]()
        0L
      },
      wick_device_lost_error = function(error) match("device_lost", error_kinds),
      interrupt = function(interrupt) match("interrupted", error_kinds)
    )
  }
  .Call(C_callback, name, sum(2^(events - 1)), `class<-`(listen, if (is_builtin) "builtin"))
}

ask <- function(ctx, name) operate("trainer_get", ctx$.trainer, name)

phase_of <- function(ctx) c("train", "valid", "predict")[[ask(ctx, "phase") + 1]]

# The trainer has flat lists of tensors, so `ctx` remembers the lists that they came in. Inputs and
# targets that the trainer has cut from tensors since then are in none.
read_slot <- function(ctx, slot) {
  written <- ctx$.written[[slot]]
  if (!is.list(written$outline) || !identical(written$moment, moment_for(ctx, slot))) {
    return(operate("trainer_tensor", ctx$.trainer, slot))
  }
  tensors <- operate("trainer_tensors", ctx$.trainer, slot)
  if (length(tensors) == written$count) fill_outline(written$outline, tensors) else tensors[1][[1]]
}

write_slot <- function(ctx, slot, value) {
  tensors <- as.list(tensors_in(value))
  written <- ctx$.written
  written[[slot]] <- if (is.list(value)) {
    list(outline = outline_of(value), count = length(tensors), moment = moment_for(ctx, slot))
  }
  operate("trainer_set_tensors", ctx$.trainer, slot, tensors)
}

moment_for <- function(ctx, slot) {
  if (slot != "outputs") vapply(c("epoch", "phase", "batch"), ask, 0, ctx = ctx)
}

slot_binding <- function(slot) {
  eval(bquote(function(value) {
    if (missing(value)) read_slot(self, .(slot)) else write_slot(self, .(slot), value)
  }))
}

# The trainer's history in luz's layout: by set, by epoch, by metric.
records_from <- function(history) {
  sets <- lapply(c(train = "train_", valid = "valid_"), function(prefix) {
    own <- history[startsWith(as.character(names(history)), prefix)]
    names(own) <- substring(names(own), nchar(prefix) + 1)
    lapply(seq_len(max(0, lengths(own))), function(epoch) {
      Filter(Negate(is.null), lapply(own, function(values) values[epoch][[1]]))
    })
  })
  list(metrics = Filter(length, sets))
}

new_context <- new_class("luz_context", NULL, list(
  initialize = function() self$.written <- new.env(),
  log_metric = function(name, value) {
    operate("trainer_log", self$.trainer, paste0(phase_of(self), "_", name), as.double(value))
    invisible(self)
  },
  get_metrics = function(set, epoch = NULL) {
    epochs <- self$records$metrics[[set]]
    epochs[epoch %||% length(epochs)][[1]]
  },
  get_metric = function(name, set, epoch = NULL) self$get_metrics(set, epoch)[[name]],
  get_metrics_df = function() get_metrics(self),
  stop = function() invisible(operate("trainer_stop", self$.trainer))
), NULL, list(
  epoch = function() as.integer(ask(self, "epoch")),
  iter = function() as.integer(ask(self, "batch")),
  max_epochs = function() as.integer(ask(self, "epochs")),
  training = function() phase_of(self) == "train",
  device = function() c(self$model$parameters, self$model$buffers)[1][[1]]$device %||% self$.device,
  records = function() records_from(.Call(C_trainer_history, self$.trainer)),
  input = slot_binding("inputs"),
  target = slot_binding("targets"),
  pred = slot_binding("outputs"),
  loss_grad = slot_binding("loss"),
  batch = function(value) {
    if (missing(value)) return(list(input = self$input, target = self$target))
    self$input <- value[[1]]
    self$target <- value[2][[1]]
  },
  loss = function(value) {
    if (!missing(value)) self$.losses <- value
    self$.losses %||% structure(list(self$loss_grad), names = names(self$optimizers)[1])
  }
), environment())

# Makes `ctx` a variable of an instance's methods, or with NULL takes it away.
bind_context <- function(instance, ctx) {
  for (enclosure in instance$.enclosures) enclosure$ctx <- ctx
}
