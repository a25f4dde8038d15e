# `[` and `[<-`. An index becomes a tensor, or the four numbers of a wk_index_item.

far_end <- 2^62
whole_item <- c(1, 0, far_end, 1)
new_axis_item <- c(2, 0, 0, 0)
ellipsis_item <- c(3, 0, 0, 0)

check_positions <- function(positions) {
  if (!is.numeric(positions) || anyNA(positions) || any(positions != trunc(positions))) {
    refuse("index", "an index must be whole numbers or logicals without NA, or a tensor")
  }
  if (any(positions == 0)) refuse("index", "an index is 0, but indices count from 1")
}

from_zero <- function(position) max(-far_end, min(position - (position > 0), far_end))

#' The index `start:end:step` as a value. It includes `end`; -1 and `Inf` are the last position.
slc <- function(start, end, step = 1) {
  if (any(lengths(list(start, end, step)) != 1)) refuse("index", "a range needs single numbers")
  check_positions(c(start, end, step))
  stop <- if (end == -1) far_end else from_zero(end) + 1
  `class<-`(c(1, from_zero(start), stop, max(-far_end, min(step, far_end))), "wick_slice")
}

# In a range, `N` is the last position unless the caller has a number of that name.
range_index <- function(expression, env) {
  bound <- function(part) {
    if (is.numeric(part)) return(part)
    eval(part, list(N = get0("N", env, "numeric", ifnotfound = Inf)), env)
  }
  left <- expression[[2]]
  if (is_call_of(left, ":")) return(slc(bound(left[[2]]), bound(left[[3]]), bound(expression[[3]])))
  start <- bound(left)
  end <- bound(expression[[3]])
  range <- slc(start, end)
  if (end > 0 && start > end && is.finite(start)) start:end else range
}

as_item <- function(index) {
  if (is.null(index)) return(new_axis_item)
  if (is_tensor(index)) return(index)
  if (inherits(index, "wick_slice")) return(unclass(index))
  if (identical(index, TRUE)) return(whole_item)
  if (is.logical(index)) return(torch_tensor(index, device = "cpu"))
  check_positions(index)
  if (length(index) == 1) c(0, from_zero(index), 0, 0) else torch_tensor(index, "int64", "cpu")
}

index_items <- function(...) {
  items <- as.vector(substitute(list(...)), "list")[-1]
  for (i in seq_along(items)) {
    word <- if (is.name(items[[i]])) as.character(items[[i]]) else "value"
    place <- if (word == "value" && is_call_of(items[[i]], ":")) {
      .Call(C_dot_place, environment(), i)
    }
    items[[i]] <- if (!nzchar(word)) whole_item else switch(word,
      .. = ellipsis_item,
      newaxis = new_axis_item,
      as_item(if (is.null(place)) ...elt(i) else range_index(items[[i]], place))
    )
  }
  items
}

is_integer_item <- function(item) !is_tensor(item) && item[[1]] == 0

is_mask <- function(item) is_tensor(item) && item$dtype == torch_bool()

# R crosses index vectors where PyTorch pairs them, and leaves their dimensions in place. So all
# other items are applied first, which gives a view, and then the vectors. Returns the view and the
# items for it.
select_view <- function(x, items) {
  are_vectors <- vapply(items, function(item) is_tensor(item) && item$ndim > 0, TRUE)
  if (!any(are_vectors) || length(items) == 1) return(list(x, items))
  covers <- vapply(items, function(item) if (is_mask(item)) max(item$ndim, 1L) else 1L, 1L)
  view <- .Call(C_index, x, rep(replace(items, are_vectors, list(whole_item)), covers))
  stays <- are_vectors | vapply(items, function(item) !is_tensor(item) && item[[1]] != 0, TRUE)
  are_ellipses <- vapply(items, identical, TRUE, ellipsis_item)
  left <- view$ndim - sum(covers[stays & !are_ellipses])
  rest <- replace(items, !are_vectors, list(whole_item))
  rest <- rep(rest, ifelse(are_ellipses, left, stays))
  list(view, if (sum(are_vectors) > 1) crossed(rest, dim(view)) else rest)
}

crossed <- function(items, sizes) {
  lapply(seq_along(sizes), function(i) {
    item <- if (i <= length(items) && is_tensor(items[[i]])) items[[i]] else
      torch_tensor(seq_len(sizes[[i]]), device = "cpu")
    if (item$ndim != 1 || (is_mask(item) && length(item) != sizes[[i]])) {
      refuse("index", "beside other index vectors, each must have one dimension, and logicals ",
             "the length of theirs")
    }
    if (is_mask(item)) item <- item$nonzero()
    item$reshape(replace(rep(1, length(sizes)), i, length(item)))
  })
}

`[.torch_tensor` <- function(x, ..., drop = TRUE) {
  items <- index_items(...)
  if (!drop) {
    after <- vapply(items, is_integer_item, TRUE)
    items <- rep(items, after + 1)
    items[cumsum(after + 1)[after]] <- list(new_axis_item)
  }
  if (is.double(unlist(items))) return(.Call(C_index, x, items))
  selection <- select_view(x, items)
  .Call(C_index, selection[[1]], selection[[2]])
}

`[<-.torch_tensor` <- function(x, ..., value) {
  selection <- select_view(x, index_items(...))
  value <- if (is_tensor(value)) value$to(x$dtype) else torch_tensor(value, x$dtype, x$device)
  .Call(C_index_assign, selection[[1]], selection[[2]], value)
  x
}

#' The elements at a list of positions or masks, one for each leading dimension. Unlike `[`, it
#' pairs them: element `k` is `self[indices[[1]][k], indices[[2]][k]]`.
torch_index <- function(self, indices) {
  item_for <- function(index) if (is.null(index)) whole_item else as_item(index)
  .Call(C_index, self, lapply(as_tensor_list(indices), item_for))
}

#' `torch_index_put` in place.
torch_index_put_ <- function(self, indices, values, accumulate = FALSE) {
  self$index_put_(indices, values, accumulate)
}
