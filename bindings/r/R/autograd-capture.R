# Captured steps.

#' A function that does what `step` does, by replaying the kernels of an earlier call where it can.
#' A replay runs no R code. It follows the values of tensors, and is recorded again when a shape, a
#' module, another argument or a variable that `step` names has changed.
capture <- function(step) {
  expect_class(step, "function", "step", "a function")
  handle <- .Call(C_capture)
  watched <- setdiff(all.vars(body(step)), c(names(formals(step)), assigned_names(body(step))))
  variants <- list()
  made <- 0
  variant_for <- function(key) {
    for (variant in variants) if (identical(variant$key, key)) return(variant)
    made <<- made + 1
    variant <- list2env(list(key = key, number = made))
    variants <<- c(variant, utils::head(variants, 15))
    variant
  }
  captured <- function(...) {
    arguments <- list(...)
    outline <- outline_of(arguments)
    variables <- mget(watched, environment(step), ifnotfound = list(NULL), inherits = TRUE)
    variant <- variant_for(list(outline, variables, changes$count))
    run <- function(inputs) {
      result <- call_with(step, fill_outline(outline, inputs))
      note_result(variant, outline_of(result), inputs)
      as.list(tensors_in(result))
    }
    inputs <- tensors_in(arguments)
    outputs <- .Call(C_capture_call, handle, run, inputs, variant$number)
    fill_outline(variant$results[[shapes_key(inputs)]], outputs)
  }
  structure(captured, class = "wick_capture", handle = handle)
}

# What a step returns beside tensors may depend on its inputs' shapes.
shapes_key <- function(inputs) paste(c("shapes", lapply(inputs, dim)), collapse = ";")

note_result <- function(variant, outline, inputs) {
  variant$results[shapes_key(inputs)] <- list(outline)
}

assigned_names <- function(expression) {
  if (!is.call(expression)) return(NULL)
  is_assignment <- is_call_of(expression, "<-") || is_call_of(expression, "=") ||
    is_call_of(expression, "for")
  own <- if (is_assignment && is.name(expression[[2]])) as.character(expression[[2]])
  c(own, unlist(lapply(Filter(is.call, as.list(expression)), assigned_names)))
}

# R holds on to the value that the last function with an `on.exit` returned, so this is one.
collect_temporaries <- function(nothing) {
  (function() on.exit(NULL))()
  gc(FALSE)
}

#' How many calls of a captured function have been replays.
capture_replays <- function(captured) .Call(C_capture_replays, attr(captured, "handle"))
