# Data as the C trainer takes it. A batch's first part is the input, and its second the target.

as_dataset <- function(x) {
  if (inherits(x, "dataset")) return(x)
  if (is_array(x) || is.data.frame(x) || is_tensor(x)) return(tensor_dataset(x))
  if (is.list(x)) return(call_with(tensor_dataset, x))
  refuse("type", "data must be arrays, tensors, a dataset or a loader, not ", describe_value(x))
}

#' A loader over a dataset, an array, a tensor or a list of those.
as_dataloader <- function(x, ..., batch_size = 32) {
  if (is_dataloader(x)) x else dataloader(as_dataset(x), batch_size = batch_size, ...)
}

give_batch <- function(ctx, batch) {
  batch <- as_tensor_list(batch)
  assign("batch", list(parts = batch, moment = moment_for(ctx, "batch")), envir = ctx$.written)
  write_slot(ctx, "inputs", batch[1][[1]])
  write_slot(ctx, "targets", batch[2][[1]])
}

loader_source <- function(ctx, loader) {
  force(loader)
  iter <- NULL
  fetch <- function() {
    if (ctx$iter == 1) iter <<- dataloader_make_iter(loader)
    give_batch(ctx, dataloader_next(iter))
  }
  batches <- length.dataloader(loader)
  list(source = new_listener("loader", ctx, list(fetch = fetch)),
       batches = if (!is.na(batches)) batches)
}

# The members of wk_data.
data_for <- function(ctx, data, options) {
  if (is_stream(data)) data <- call_with(as_dataloader, c(list(data), options))
  collate_fn <- options$collate_fn
  if (is_dataloader(data)) return(loader_source(ctx, data))
  data <- as_dataset(data)
  if (length(data) == 0) refuse("value", "the data has no rows")
  is_plain <- identical(data$.definition, attr(tensor_dataset, "definition"))
  if (is_plain && length(data$tensors) <= 2 && is.null(collate_fn)) {
    return(list(inputs = data$tensors[1], targets = data$tensors[-1]))
  }
  fetch <- function() {
    indices <- as.integer(read_slot(ctx, "indices")) + 1L
    give_batch(ctx, fetch_batch(data, indices, collate_fn))
  }
  list(source = new_listener("dataset", ctx, list(fetch = fetch)), rows = length(data))
}

# What `ctx$train_data` and `ctx$valid_data` show. The trainer makes its own batches.
show_data <- function(ctx, name, data, batching, is_split) {
  delayedAssign(name, assign.env = ctx, {
    if (is_split) refuse("unsupported", "`ctx$", name, "` needs `valid_data` that is no fraction")
    if (!is.null(data)) call_with(as_dataloader, c(list(data), Filter(length, batching)))
  })
}

# The members of wk_fit_options that `dataloader_options` gives, with luz's defaults.
batching_for <- function(data, options, is_training) {
  if (is_dataloader(data) && !is.null(options)) {
    refuse("value", "`dataloader_options` would have no effect, since the data is a loader")
  }
  known <- setdiff(names(formals(dataloader)), c("dataset", "sampler", "batch_sampler"))
  unknown <- setdiff(names_of(options), known)
  if (length(unknown) > 0) refuse("value", "`dataloader_options` cannot have `", unknown[[1]], "`")
  list(batch_size = options$batch_size, shuffle = options$shuffle,
       drop_last = is_training && !is_dataloader(data) && (options$drop_last %||% TRUE))
}
