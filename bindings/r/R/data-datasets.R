# Datasets.

dataset_base <- new_class("dataset", NULL, list(
  .length = function() refuse("unsupported", "the dataset has no `.length` method")
), NULL, NULL, environment())

#' Defines a class of datasets from `initialize`, `.length`, and either `.getitem(i)` for one sample
#' or `.getbatch(indices)` for many.
dataset <- function(name = NULL, inherit = NULL, ..., private = NULL, active = NULL,
                    parent_env = parent.frame()) {
  new_class(name, inherit %||% dataset_base, dots(...), private, active, parent_env)
}

#' Defines a class of streams from `.iter()`, which returns a function that gives the next sample,
#' and at the end `NULL` or `coro::exhausted()`. `.length` is optional.
iterable_dataset <- function(name = NULL, inherit = NULL, ..., private = NULL, active = NULL,
                             parent_env = parent.frame()) {
  new_class(name, inherit %||% stream_base, dots(...), private, active, parent_env)
}

stream_base <- new_class("iterable_dataset", dataset_base, list(
  .length = function() NA_integer_
), NULL, NULL, environment())

is_stream <- function(x) inherits(x, "iterable_dataset")

length.dataset <- function(x) x$.length()

`[.dataset` <- function(x, i) {
  i <- as.vector(if (is.list(i)) unlist(i) else i)
  if (!is.numeric(i) || !isTRUE(all(i >= 1 & i <= length(x)))) {
    refuse("index", "the dataset has ", length(x), " samples, which count from 1")
  }
  if (length(i) == 1 && !is.null(x$.getitem)) x$.getitem(i) else fetch_batch(x, i)
}

`[[.dataset` <- function(x, i) {
  if (is.character(i)) return(.subset2(x, i))
  if (length(i) != 1) refuse("index", "`[[` takes one index; use `[` for several")
  sample <- x[i]
  if (!is.null(x$.getitem)) return(sample)
  fill_outline(outline_of(sample), lapply(tensors_in(sample), torch_select, 1, 1))
}

fetch_batch <- function(dataset, indices, collate_fn = NULL) {
  if (!is.null(dataset$.getbatch) && (is.null(collate_fn) || is.null(dataset$.getitem))) {
    return((collate_fn %||% as_tensors)(dataset$.getbatch(indices)))
  }
  if (is.null(dataset$.getitem)) refuse("unsupported", "the dataset has no `.getitem` method")
  (collate_fn %||% collate)(lapply(indices, dataset$.getitem))
}

is_array <- function(x) is.numeric(x) || is.logical(x) || is.factor(x)

as_tensors <- function(x) {
  if (is_array(x) || is.data.frame(x)) return(torch_tensor(x))
  if (is.list(x)) lapply(x, as_tensors) else x
}

# Stacks samples along a new first dimension, part by part.
collate <- function(samples) {
  first <- samples[[1]]
  if (is.list(first)) {
    if (any(lengths(samples) != length(first))) refuse("value", "samples differ in their parts")
    parts <- lapply(seq_along(first), function(i) collate(lapply(samples, `[[`, i)))
    return(structure(parts, names = names(first)))
  }
  if (is_tensor(first)) return(torch_stack(samples))
  if (!is_array(first)) return(unlist(samples))
  if (all(lengths(samples) == 1) && !is.array(first)) return(torch_tensor(unlist(samples)))
  torch_stack(lapply(samples, torch_tensor))
}

#' The rows of tensors, whose first dimensions must be equal.
tensor_dataset <- dataset("tensor_dataset",
  initialize = function(...) {
    self$tensors <- as_tensors(list(...))
    for (tensor in self$tensors) expect_class(tensor, "torch_tensor", "...", "tensors or arrays")
    rows <- vapply(self$tensors, function(tensor) tensor$size(1), 0)
    if (length(unique(rows)) != 1) {
      refuse("shape", "the tensors must have equally many rows, but have [", toString(rows), "]")
    }
  },
  .length = function() self$tensors[[1]]$size(1),
  .getitem = function(index) lapply(self$tensors, torch_select, 1, index),
  .getbatch = function(indices) lapply(self$tensors, torch_index_select, 1, indices)
)

#' The samples of `dataset` at `indices`.
dataset_subset <- dataset("dataset_subset",
  initialize = function(dataset, indices) {
    indices <- as.vector(indices)
    if (!is.numeric(indices) || !isTRUE(all(indices >= 1 & indices <= length(dataset)))) {
      refuse("index", "`indices` must count from 1 to ", length(dataset))
    }
    self$dataset <- dataset
    self$indices <- indices
    if (!is.null(dataset$.getitem)) self$.getitem <- function(i) dataset$.getitem(indices[[i]])
    if (!is.null(dataset$.getbatch)) self$.getbatch <- function(i) dataset$.getbatch(indices[i])
  },
  .length = function() length(self$indices)
)
