# `ctx`: what callbacks and a module's methods see of a run.

# In the order of the bits of wk_event.
event_names <- c(
  "begin", "epoch_begin", "pass_begin", "batch_begin", "after_forward", "after_loss",
  "before_update", "after_update", "batch_end", "pass_end", "epoch_end", "end", "save", "restore",
  "measure", "fetch", "list_tensors", "moved", "set_mode", "forward", "loss", "update", "set_rate",
  "step"
)

# A callback of the C trainer, from a list of functions by event.
new_listener <- function(name, ctx, handlers, is_builtin = FALSE) {
  .Call(C_callback, name, ctx, unname(as.list(handlers)[event_names]), is_builtin)
}

# The trainer goes on after a lost device and ends in good order after an interrupt. So when those
# two happen in a listener, they reach it as statuses.
with_statuses <- function(ctx, code) {
  callCC(function(leave) {
    hand_back <- function(kind) if (.Call(C_hand_back, ctx, match(kind, error_kinds))) leave(NULL)
    withCallingHandlers(code, wick_device_lost_error = function(error) hand_back("device_lost"),
                        interrupt = function(interrupt) hand_back("interrupted"))
  })
}

# `$` would first look for a method, and these run for every batch.
tell <- function(ctx, name, ...) .External(C_call, name, .subset2(ctx, ".trainer"), ...)

ask <- function(ctx, name) tell(ctx, "trainer_get", name)

phase_of <- function(ctx) c("train", "valid", "predict")[[ask(ctx, "phase") + 1]]

# The trainer has flat lists of tensors, so `ctx` remembers the lists that they came in. Inputs and
# targets that the trainer has cut from tensors since then are in none.
read_slot <- function(ctx, slot) {
  written <- .subset2(ctx, ".written")[[slot]]
  if (!is.list(written$outline) || !identical(written$moment, moment_for(ctx, slot))) {
    return(tell(ctx, "trainer_tensor", slot))
  }
  tensors <- tell(ctx, "trainer_tensors", slot)
  if (length(tensors) == written$count) fill_outline(written$outline, tensors) else tensors[1][[1]]
}

write_slot <- function(ctx, slot, value) {
  tensors <- if (is_tensor(value)) value else as.list(tensors_in(value))
  written <- .subset2(ctx, ".written")
  written[[slot]] <- if (is.list(value)) {
    list(outline = outline_of(value), count = length(tensors), moment = moment_for(ctx, slot))
  }
  tell(ctx, "trainer_set_tensors", slot, tensors)
}

# The trainer has only the input and the target, so the other parts come from what was fetched.
read_batch <- function(ctx) {
  fetched <- ctx$.written$batch
  if (!identical(fetched$moment, moment_for(ctx, "batch"))) {
    return(list(input = ctx$input, target = ctx$target))
  }
  known <- seq_len(min(2, length(fetched$parts)))
  others <- on_device(fetched$parts[-known], ctx$device)
  structure(c(list(ctx$input, ctx$target)[known], others), names = names(fetched$parts))
}

moment_for <- function(ctx, slot) {
  if (slot != "outputs") vapply(c("epoch", "phase", "batch"), ask, 0, ctx = ctx)
}

slot_binding <- function(slot) {
  eval(bquote(function(value) {
    if (missing(value)) read_slot(self, .(slot)) else write_slot(self, .(slot), value)
  }))
}

# The trainer's history in luz's layout, by set, epoch and metric, and what `ctx$log` has added.
records_from <- function(history, ctx) {
  history <- history[!(names(history) %in% ctx$.hidden_metrics)]
  sets <- lapply(c(train = "train_", valid = "valid_"), function(prefix) {
    own <- history[startsWith(as.character(names(history)), prefix)]
    names(own) <- substring(names(own), nchar(prefix) + 1)
    lapply(seq_len(max(0, lengths(own))), function(epoch) {
      Filter(Negate(is.null), lapply(own, function(values) values[epoch][[1]]))
    })
  })
  c(list(metrics = Filter(length, sets)), ctx$.logs)
}

new_context <- new_class("luz_context", NULL, list(
  buffers = list(),
  .logs = list(),
  initialize = function() self$.written <- new.env(),
  step_opt = function(opt) opt$step(),
  call_callbacks = function(name) {
    local_no_grad()
    for (callback in self$callbacks) if (!is.null(callback[[name]])) callback[[name]]()
  },
  log = function(what, set, value, index = NULL, append = TRUE) {
    if (what == "metrics") refuse("value", "metrics are logged by `log_metric`")
    sets <- as.list(self$.logs[[what]])
    entries <- as.list(sets[[set]])
    index <- index %||% (length(entries) + 1)
    entries[[index]] <- c(if (append) entries[index][[1]], value)
    self$.logs[[what]] <- replace(sets, set, list(entries))
    invisible(self)
  },
  get_log = function(what, set, index = NULL) {
    entries <- self$records[[what]][[set]]
    entries[index %||% length(entries)][[1]]
  },
  log_metric = function(name, value) {
    tell(self, "trainer_log", paste0(phase_of(self), "_", name), as.double(value))
    invisible(self)
  },
  get_metrics = function(set, epoch = NULL) self$get_log("metrics", set, epoch),
  get_metric = function(name, set, epoch = NULL) self$get_metrics(set, epoch)[[name]],
  get_metrics_df = function() get_metrics(self),
  stop = function() invisible(tell(self, "trainer_stop"))
), NULL, list(
  epoch = function() as.integer(ask(self, "epoch")),
  iter = function() as.integer(ask(self, "batch")),
  max_epochs = function() as.integer(ask(self, "epochs")),
  training = function() phase_of(self) == "train",
  device = function() device_of(self$model) %||% self$.device,
  records = function() records_from(.Call(C_trainer_history, self$.trainer), self),
  data = function() if (self$training) self$train_data else self$valid_data,
  input = slot_binding("inputs"),
  target = slot_binding("targets"),
  pred = slot_binding("outputs"),
  loss_grad = slot_binding("loss"),
  batch = function(value) {
    if (missing(value)) return(read_batch(self))
    self$input <- value[[1]]
    self$target <- value[2][[1]]
  },
  loss = function(value) {
    if (!missing(value)) self$.losses <- value
    self$.losses %||% structure(list(self$loss_grad), names = self$opt_name)
  }
), environment())

# Shows `ctx` to an instance's methods, or with NULL takes it away.
bind_context <- function(instance, ctx) {
  for (enclosure in instance$.enclosures) enclosure$ctx <- ctx
  if (is.environment(instance)) instance$ctx <- ctx
}
