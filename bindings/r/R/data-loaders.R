# Loaders, and loops over them.

#' The batches of a dataset, which are fetched in this process whatever `num_workers` is. A
#' `sampler` is a vector of indices, or a function that gives one for each pass.
dataloader <- function(dataset, batch_size = 1, shuffle = FALSE, sampler = NULL,
                       batch_sampler = NULL, num_workers = 0, collate_fn = NULL, pin_memory = FALSE,
                       drop_last = FALSE, timeout = -1, worker_init_fn = NULL,
                       worker_globals = NULL, worker_packages = NULL) {
  expect_class(dataset, "dataset", "dataset", "an instance of a dataset")
  if (!is.numeric(batch_size) || !isTRUE(batch_size >= 1 & batch_size == trunc(batch_size))) {
    refuse("value", "`batch_size` must be a whole number of at least 1")
  }
  if (!is.null(batch_sampler)) refuse("unsupported", "`batch_sampler` is not supported")
  if (shuffle && !is.null(sampler)) refuse("value", "give `shuffle` or a `sampler`, not both")
  if (is_stream(dataset) && any(shuffle, !is.null(sampler))) {
    refuse("value", "an iterable dataset cannot be shuffled or sampled")
  }
  fields <- c("dataset", "batch_size", "shuffle", "sampler", "collate_fn", "drop_last")
  loader <- list2env(mget(fields))
  loader$.length <- function() length(loader)
  loader$.iter <- function() dataloader_make_iter(loader)
  `class<-`(loader, c("dataloader", "wick_object"))
}

#' Whether `x` is a loader.
is_dataloader <- function(x) inherits(x, "dataloader")

batch_count <- function(loader, rows) {
  as.integer((if (loader$drop_last) floor else ceiling)(rows / loader$batch_size))
}

length.dataloader <- function(x) {
  batch_count(x, if (is.numeric(x$sampler)) length(x$sampler) else x$dataset$.length())
}

exhausted <- as.symbol(".__exhausted__.") # coro's sign for the end

# Functions that give the next so many samples as a batch, or NULL.
read_rows <- function(loader) {
  rows <- length(loader$dataset)
  order <- if (is.function(loader$sampler)) loader$sampler() else loader$sampler
  order <- order %||% if (loader$shuffle) as.integer(torch_randperm(rows)) + 1L else seq_len(rows)
  done <- 0
  function(size) {
    if (done >= batch_count(loader, length(order))) return(NULL)
    done <<- done + 1
    places <- seq((done - 1) * size + 1, min(done * size, length(order)))
    fetch_batch(loader$dataset, order[places], loader$collate_fn)
  }
}

read_stream <- function(loader) {
  next_sample <- loader$dataset$.iter()
  is_over <- FALSE
  function(size) {
    samples <- list()
    while (!is_over && length(samples) < size) {
      sample <- next_sample() %||% exhausted
      is_over <<- identical(sample, exhausted)
      if (!is_over) samples[[length(samples) + 1]] <- sample
    }
    if (length(samples) >= if (loader$drop_last) size else 1) {
      (loader$collate_fn %||% collate)(samples)
    }
  }
}

#' Starts a pass over a loader.
dataloader_make_iter <- function(dataloader) {
  expect_class(dataloader, "dataloader", "dataloader", "a loader")
  read <- if (is_stream(dataloader$dataset)) read_stream(dataloader) else read_rows(dataloader)
  list(.next = function(completed = NULL) read(dataloader$batch_size) %||% completed)
}

#' The next batch of a pass, or `completed` after the last.
dataloader_next <- function(iter, completed = NULL) iter$.next(completed)

as_iterator.dataloader <- function(x) { # nolint: object_name_linter.
  iter <- dataloader_make_iter(x)
  function() dataloader_next(iter, exhausted)
}

#' `loop(for (batch in loader) ...)` fetches each batch as it is needed. `coro::loop` works too.
loop <- function(statement) {
  statement <- substitute(statement)
  if (!is_call_of(statement, "for")) refuse("value", "`loop` takes a `for` statement")
  frame <- parent.frame()
  iter <- dataloader_make_iter(eval(statement[[3]], frame))
  advance <- function() {
    batch <- dataloader_next(iter)
    if (!is.null(batch)) assign(as.character(statement[[2]]), batch, envir = frame)
    !is.null(batch)
  }
  do.call(`while`, list(as.call(list(advance)), statement[[4]]), envir = frame)
  invisible()
}
