# Loops over loaders, as coro has them.

#' A function that gives the next item of a loader, an iterable dataset or a sampler, and at the end
#' `coro::exhausted()`.
as_iterator <- function(x) {
  if (is.function(x)) return(x)
  if (is_dataloader(x)) return(as_iterator.dataloader(x))
  expect_class(x, c("iterable_dataset", "wick_sampler"), "x", "a loader, a stream or a sampler")
  next_item <- x$.iter()
  function() next_item() %||% exhausted
}

as_iterator.dataloader <- function(x) dataloader_make_iter(x)$.next # nolint: object_name_linter.

#' `loop(for (batch in loader) ...)` fetches each batch as it is needed. `coro::loop` works too.
loop <- function(statement) {
  statement <- substitute(statement)
  if (!is_call_of(statement, "for")) refuse("value", "`loop` takes a `for` statement")
  frame <- parent.frame()
  next_item <- as_iterator(eval(statement[[3]], frame))
  advance <- function() {
    item <- next_item()
    goes_on <- !identical(item, exhausted)
    if (goes_on) assign(as.character(statement[[2]]), item, envir = frame)
    goes_on
  }
  do.call(`while`, list(as.call(list(advance)), statement[[4]]), envir = frame)
  invisible()
}

#' A list for `for (batch in enumerate(loader))`. Each batch is fetched when `[[` or `$` is used.
enumerate <- function(x, ...) {
  iter <- dataloader_make_iter(x)
  if (is.na(length(x))) refuse("unsupported", "the loader has no length; use `loop`")
  fetched <- 0
  batch <- NULL
  lapply(seq_len(length(x)), function(i) { # nolint: seq_linter.
    structure(class = "wick_batch", function() {
      if (i < fetched) refuse("state", "batch ", i, " is gone; `enumerate` goes forward only")
      while (fetched < i) {
        batch <<- dataloader_next(iter)
        fetched <<- fetched + 1
      }
      batch
    })
  })
}

`[[.wick_batch` <- function(x, name) x()[[name]]

`$.wick_batch` <- `[[.wick_batch`
