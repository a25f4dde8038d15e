# Prints the public names and arguments of the package whose sources are in the folder given.
folder <- commandArgs(trailingOnly = TRUE)
namespace <- parseNamespaceFile(basename(folder), dirname(folder))
package <- new.env()
for (file in sort(Sys.glob(file.path(folder, "R", "*.R")), method = "radix")) {
  sys.source(file, package, toplevel.env = package)
}

show <- function(name, value, hidden = 0) {
  if (!is.function(value)) return(writeLines(name))
  arguments <- as.list(formals(args(value)))
  arguments <- arguments[seq_along(arguments) > hidden]
  defaults <- vapply(arguments, deparse1, "")
  written <- paste0(names(arguments), ifelse(nzchar(defaults), "=", ""), defaults)
  writeLines(paste0(name, "(", toString(written), ")"))
}

# A class takes the arguments of the nearest `initialize`. Its members go by their own class's name.
# Only the trainer calls a callback's hooks, so which of them it has is not promised.
show_class <- function(name, definition) {
  initialize <- NULL
  while (!is.null(definition)) {
    members <- c(definition$members, lapply(definition$active, is.null))
    if (is.null(initialize)) initialize <- members$initialize
    for (member in grep("^(initialize$|on_|[.])", names(members), value = TRUE, invert = TRUE)) {
      show(paste0(definition$classes[[1]], "$", member), members[[member]])
    }
    definition <- definition$parent
  }
  show(name, if (is.null(initialize)) function() NULL else initialize)
}

for (name in namespace$exports) {
  definition <- attr(get(name, package), "definition")
  if (is.null(definition)) show(name, get(name, package)) else show_class(name, definition)
}
for (method in paste(namespace$S3methods[, 1], namespace$S3methods[, 2], sep = ".")) {
  show(method, get(method, package))
}
for (name in names(get("tensor_fields", package))) show(paste0("tensor$", name), NULL)
for (name in names(get("tensor_methods", package))) {
  show(paste0("tensor$", name), package$tensor_methods[[name]], hidden = 1)
}
