# R's generics on modules.

`$.nn_module` <- function(x, name) .subset2(self_of(x), name)

`[[.nn_module` <- function(x, name) {
  if (is.character(name)) return(.subset2(self_of(x), name))
  x$children[[child_name(x, name)]]
}

child_name <- function(module, position) {
  names <- names(module$children)
  if (length(position) != 1 || !(position %in% seq_along(names))) {
    refuse("index", "there is no module ", toString(position), " among ", length(names),
           ", which count from 1")
  }
  names[[position]]
}

`$<-.nn_self` <- function(x, name, value) { # nolint: object_name_linter.
  set_field(x, name, value)
  x
}

`[[<-.nn_self` <- `$<-.nn_self`

`$<-.nn_module` <- function(x, name, value) { # nolint: object_name_linter.
  set_field(self_of(x), if (is.character(name)) name else child_name(x, name), value)
  x
}

`[[<-.nn_module` <- `$<-.nn_module`

names.nn_module <- function(x) ls(self_of(x))

.DollarNames.nn_module <- function(x, pattern = "") { # nolint: object_name_linter.
  grep(pattern, names(x), value = TRUE)
}

parameter_count <- function(module) {
  format(sum(vapply(module$parameters, length, 0)), big.mark = ",", scientific = FALSE)
}

print.nn_module <- function(x, ...) {
  cat("An `nn_module` containing ", parameter_count(x), " parameters.\n", sep = "")
  children <- x$children
  for (name in names(children)) {
    cat("- ", name, ": <", class(children[[name]])[[1]], "> #", parameter_count(children[[name]]),
        " parameters\n", sep = "")
  }
  invisible(x)
}
