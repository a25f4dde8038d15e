# The pipe that scripts for torch and luz expect those to export.

# `right` with `left` as its first argument, unless `.` is one of them already.
piped <- function(left, right) {
  is_name <- !is.call(right) || any(vapply(c("$", "::", "("), is_call_of, TRUE, expression = right))
  if (is_name) return(as.call(list(right, left)))
  parts <- as.list(right)
  if (is_call_of(right, "{") || any(vapply(parts[-1], identical, TRUE, quote(.)))) return(right)
  as.call(c(parts[1], list(left), parts[-1]))
}

#' Passes `lhs` to the call `rhs`, as its first argument or as `.`.
`%>%` <- function(lhs, rhs) eval(piped(quote(.), substitute(rhs)), list(. = lhs), parent.frame())
