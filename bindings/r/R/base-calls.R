# Arguments, and calls of declared operations.

`%||%` <- function(value, otherwise) if (is.null(value)) otherwise else value

# Calls a declaration by its C name.
operate <- function(.name, ...) .External(C_call, .name, ...)

operate_on <- function(name, arguments) call_with(operate, c(list(name), arguments))

is_call_of <- function(expression, name) {
  is.call(expression) && is.name(expression[[1]]) && as.character(expression[[1]]) == name
}

is_empty_argument <- function(expressions, i) {
  is.name(expressions[[i]]) && !nzchar(expressions[[i]])
}

# What follows `!!!`, or NULL.
spliced <- function(expression) {
  for (i in 1:3) {
    if (!is_call_of(expression, "!")) return(NULL)
    expression <- expression[[2]]
  }
  expression
}

# `list(...)`, with `!!!` splicing and a trailing comma.
dots <- function(...) {
  expressions <- as.list(substitute(list(...)))[-1]
  values <- list()
  for (i in seq_along(expressions)) {
    if (is_empty_argument(expressions, i)) {
      if (i < length(expressions)) refuse("value", "argument ", i, " is empty")
      break
    }
    place <- if (!is.null(spliced(expressions[[i]]))) .Call(C_dot_place, environment(), i)
    values <- c(values, if (is.null(place)) {
      structure(list(...elt(i)), names = names(expressions)[i])
    } else {
      as.list(eval(spliced(expressions[[i]]), place))
    })
  }
  values
}

# `do.call`, without the values in the text of the call, which an error would print.
call_with <- function(callee, arguments) {
  places <- lapply(seq_along(arguments), function(i) call("[[", quote(arguments), i))
  eval(as.call(c(quote(callee), structure(places, names = names(arguments)))))
}

# Runs `undo(value)` when the function of `frame` returns.
defer <- function(undo, value, frame) {
  invisible(do.call(on.exit, list(as.call(list(undo, value)), TRUE, FALSE), envir = frame))
}

names_of <- function(x) names(x) %||% character(length(x))

as_tensor_list <- function(x) if (is_tensor(x)) list(x) else x

# The tensors in nested lists.
tensors_in <- function(tree) {
  if (is_tensor(tree)) return(list(tree))
  if (is.list(tree)) unlist(lapply(unname(tree), tensors_in), recursive = FALSE)
}

# The same lists with a mark in place of each tensor, and the way back.
outline_of <- function(tree) {
  if (is_tensor(tree)) return(tensor_mark)
  if (is.list(tree)) tree[] <- lapply(tree, outline_of)
  tree
}

fill_outline <- function(outline, tensors) {
  used <- 0L
  fill <- function(part) {
    if (identical(part, tensor_mark)) {
      used <<- used + 1L
      return(tensors[[used]])
    }
    if (is.list(part)) part[] <- lapply(part, fill)
    part
  }
  fill(outline)
}

tensor_mark <- structure(TRUE, class = "wick_tensor_mark")
