# Errors and warnings as classed conditions.

# In the order of wk_status.
error_kinds <- c(
  "value", "shape", "type", "index", "zero_division", "handle", "state", "memory", "unsupported",
  "file", "format", "device", "device_lost", "callback", "interrupted"
)

refuse <- function(kind, ...) {
  stop(errorCondition(paste0(...), class = c(paste0("wick_", kind, "_error"), "wick_error")))
}

# -2147483648 is POSITION_ZERO of src/binding.h.
raise_failure <- function(failure) {
  message <- failure[[2]]
  if (grepl("-2147483648", message, fixed = TRUE, useBytes = TRUE)) {
    message <- paste0(sub("-2147483648", "0", message, fixed = TRUE), " (indices count from 1)")
  }
  refuse(error_kinds[[failure[[1]]]], message)
}

raise_warnings <- function(messages) {
  for (message in messages) warning(warningCondition(message, class = "wick_warning"))
}

describe_value <- function(value) {
  if (is.null(value)) {
    "NULL"
  } else if (is_tensor(value)) {
    "a tensor"
  } else if (is.vector(value)) {
    sprintf("a %s of length %.0f", if (is.list(value)) "list" else
              paste(class(value)[[1]], "vector"), length(value))
  } else {
    paste("an object of class", class(value)[[1]])
  }
}

expect_class <- function(value, class, name, expectation) {
  if (!inherits(value, class)) {
    refuse("type", "`", name, "` must be ", expectation, ", not ", describe_value(value))
  }
}
