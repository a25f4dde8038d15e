# Loaders and samplers.

#' The batches of a dataset, which are fetched in this process whatever `num_workers` is. A
#' `sampler` is an instance of `sampler`, a vector of indices, or a function that gives one for each
#' pass. A `batch_sampler` is the same with a list of such vectors.
dataloader <- function(dataset, batch_size = 1, shuffle = FALSE, sampler = NULL,
                       batch_sampler = NULL, num_workers = 0, collate_fn = NULL, pin_memory = FALSE,
                       drop_last = FALSE, timeout = -1, worker_init_fn = NULL,
                       worker_globals = NULL, worker_packages = NULL) {
  expect_class(dataset, "dataset", "dataset", "an instance of a dataset")
  if (!is.numeric(batch_size) || !isTRUE(batch_size >= 1 & batch_size == trunc(batch_size))) {
    refuse("value", "`batch_size` must be a whole number of at least 1")
  }
  orders <- sum(shuffle, !is.null(sampler), !is.null(batch_sampler))
  if (orders > 1) refuse("value", "give only one of `shuffle`, `sampler` and `batch_sampler`")
  if (is_stream(dataset) && orders > 0) {
    refuse("value", "an iterable dataset cannot be shuffled or sampled")
  }
  loader <- list2env(mget(loader_fields))
  loader$.length <- function() length(loader)
  loader$.iter <- function() dataloader_make_iter(loader)
  `class<-`(loader, c("dataloader", "wick_object"))
}

loader_fields <- c(
  "dataset", "batch_size", "shuffle", "sampler", "batch_sampler", "collate_fn", "drop_last"
)

#' Whether `x` is a loader.
is_dataloader <- function(x) inherits(x, "dataloader")

batch_count <- function(loader, rows) {
  as.integer((if (loader$drop_last) floor else ceiling)(rows / loader$batch_size))
}

length.dataloader <- function(x) {
  count <- function(sampler) if (is.function(sampler)) NA_integer_ else length(sampler)
  if (!is.null(x$batch_sampler)) return(count(x$batch_sampler))
  batch_count(x, if (is.null(x$sampler)) x$dataset$.length() else count(x$sampler))
}

exhausted <- as.symbol(".__exhausted__.") # coro's sign for the end

#' Defines a class of samplers from `.length()` and `.iter()`, which returns a function that gives
#' the next index, and at the end `NULL` or `coro::exhausted()`.
sampler <- function(name = NULL, inherit = NULL, ..., private = NULL, active = NULL,
                    parent_env = parent.frame()) {
  new_class(name, inherit %||% sampler_base, dots(...), private, active, parent_env)
}

sampler_base <- new_class("wick_sampler", NULL, list(
  .length = function() NA_integer_
), NULL, NULL, environment())

length.wick_sampler <- function(x) x$.length()

# Up to `count` of what a function gives before it ends.
take <- function(next_item, count = Inf) {
  items <- list()
  while (length(items) < count && !identical(item <- next_item() %||% exhausted, exhausted)) {
    items[[length(items) + 1]] <- item
  }
  items
}

draw <- function(sampler) {
  if (inherits(sampler, "wick_sampler")) return(take(sampler$.iter()))
  if (is.function(sampler)) sampler() else sampler
}

index_batches <- function(loader) {
  if (!is.null(loader$batch_sampler)) return(lapply(draw(loader$batch_sampler), unlist))
  rows <- length(loader$dataset)
  order <- unlist(draw(loader$sampler)) %||%
    if (loader$shuffle) as.integer(torch_randperm(rows, device = "cpu")) + 1L else seq_len(rows)
  size <- loader$batch_size
  lapply(seq_len(batch_count(loader, length(order))), function(i) {
    order[((i - 1) * size + 1):min(i * size, length(order))]
  })
}

# Functions that give the next batch, or NULL.
read_rows <- function(loader) {
  batches <- index_batches(loader)
  done <- 0
  function() {
    done <<- done + 1
    if (done <= length(batches)) fetch_batch(loader$dataset, batches[[done]], loader$collate_fn)
  }
}

read_stream <- function(loader) {
  next_sample <- loader$dataset$.iter()
  is_over <- FALSE
  function() {
    samples <- if (!is_over) take(next_sample, loader$batch_size)
    is_over <<- length(samples) < loader$batch_size
    if (length(samples) > 0 && !(is_over && loader$drop_last)) {
      (loader$collate_fn %||% collate)(samples)
    }
  }
}

on_device <- function(tree, device) {
  if (is.null(device)) return(tree)
  fill_outline(outline_of(tree), lapply(tensors_in(tree), operate, .name = "to", device = device))
}

#' Starts a pass over a loader.
dataloader_make_iter <- function(dataloader) {
  expect_class(dataloader, "dataloader", "dataloader", "a loader")
  read <- if (is_stream(dataloader$dataset)) read_stream(dataloader) else read_rows(dataloader)
  list(.next = function(completed = exhausted) on_device(read(), dataloader$device) %||% completed)
}

#' The next batch of a pass, or `completed` after the last.
dataloader_next <- function(iter, completed = NULL) iter$.next(completed)
