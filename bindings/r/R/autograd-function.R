# Operations with a gradient of the user's.

#' A function made of `forward(ctx, ...)` and `backward(ctx, ...)`. The second gets the gradient of
#' each output, or a list of those, and returns a list of gradients by the names of the arguments.
#' `ctx` has `save_for_backward(...)`, `saved_variables`, `needs_input_grad`, `mark_dirty(...)` and
#' `mark_non_differentiable(...)`.
autograd_function <- function(forward, backward) {
  expect_class(forward, "function", "forward", "a function")
  expect_class(backward, "function", "backward", "a function")
  collect <- forward
  formals(collect) <- formals(forward)[-1]
  body(collect) <- bquote(.(arguments_of_caller)(.(names(formals(collect)))))
  function(...) apply_function(forward, backward, collect(...))
}

# The values of a function's arguments, including defaults but not those that are missing.
arguments_of_caller <- function(names, frame = parent.frame()) {
  values <- mget(setdiff(names, "..."), frame)
  values <- values[!vapply(seq_along(values), is_empty_argument, TRUE, expressions = values)]
  if ("..." %in% names) c(values, eval(quote(list(...)), frame)) else values
}

new_function_context <- function() {
  ctx <- new.env(parent = emptyenv())
  ctx$save_for_backward <- function(...) ctx$saved_variables <- c(ctx$saved_variables, list(...))
  ctx$mark_dirty <- function(...) ctx$.dirty <- tensors_in(list(...))
  ctx$mark_non_differentiable <- function(...) ctx$.constant <- tensors_in(list(...))
  ctx
}

apply_function <- function(forward, backward, arguments) {
  inputs <- lapply(arguments, function(argument) if (is_tensor(argument)) argument)
  ctx <- new_function_context()
  ctx$needs_input_grad <- lapply(inputs, function(input) isTRUE(input$requires_grad))
  result <- with_no_grad(call_with(forward, c(list(ctx), arguments)))
  outputs <- tensors_in(result)
  held <- list(saved = ctx$saved_variables, dirty = ctx$.dirty, constant = ctx$.constant)
  ctx$saved_variables <- ctx$.dirty <- ctx$.constant <- NULL
  varies <- !(identities(outputs) %in% identities(held$constant))
  forms <- lapply(outputs, function(x) list(size = dim(x), dtype = x$dtype, device = x$device))
  step <- backward_step(backward, ctx, outline_of(held$saved), forms, varies)
  outputs[varies] <- .Call(
    C_record_function, inputs, outputs[varies], tensors_in(held$saved), held$dirty, step
  )
  fill_outline(outline_of(result), outputs)
}

identities <- function(tensors) vapply(tensors, function(tensor) .Call(C_identity, tensor), 0)

# The graph keeps this function, so it must reach no tensor, or that would never be freed.
backward_step <- function(backward, ctx, saved_outline, forms, varies) {
  list(backward, ctx, saved_outline, forms, varies) # forcing lets go of the caller's frame
  function(grads, saved) {
    ctx$saved_variables <- fill_outline(saved_outline, saved)
    on.exit(ctx$saved_variables <- NULL)
    grads <- replace(vector("list", length(forms)), varies, grads)
    grads <- Map(function(grad, form) grad %||% call_with(torch_zeros, form), grads, forms)
    takes_list <- length(formals(backward)) == 2 && names(formals(backward))[[2]] != "..."
    if (length(grads) > 1 && takes_list) grads <- list(grads)
    gradients_by_input(call_with(backward, c(list(ctx), grads)), ctx$needs_input_grad)
  }
}

gradients_by_input <- function(given, needs) {
  given <- as_tensor_list(given)
  by_position <- is.null(names(given))
  fits <- if (by_position) length(given) == length(needs) else all(names(given) %in% names(needs))
  if (!is.list(given) || !fits) {
    refuse("value", "`backward` must return a list of gradients named among: ",
           toString(names(needs)))
  }
  if (by_position) return(replace(given, !unlist(needs), list(NULL)))
  lacking <- setdiff(names(Filter(isTRUE, needs)), names(given))
  if (length(lacking) > 0) {
    refuse("value", "`backward` gave no gradient for `", lacking[[1]], "`; NULL stands for none")
  }
  replace(given[names(needs)], !unlist(needs), list(NULL))
}
