# The pipe that scripts for torch and luz expect those to export.

# A stage that mentions `.`, which is also its first argument unless it is another.
function_of_dot <- function(stage) {
  is_placed <- !is.call(stage) || is_call_of(stage, "{") ||
    any(vapply(as.list(stage)[-1], identical, TRUE, quote(.)))
  if (!is_placed) stage <- as.call(append(as.list(stage), quote(.), 1))
  bquote((function(.) .(stage)))
}

#' Passes `lhs` to the call `rhs`, as its first argument or as `.`.
`%>%` <- function(lhs, rhs) eval(.Call(C_nest, substitute(lhs), substitute(rhs)), parent.frame())
