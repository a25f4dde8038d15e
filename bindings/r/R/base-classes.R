# The classes that users write: modules, datasets, optimizers, callbacks and metrics. An instance is
# an environment, which its methods know as `self`, beside `private` and `super`.

utils::globalVariables(c("self", ".."))

# Returns a function that makes instances. `build` turns a definition and arguments into one.
new_class <- function(name, inherit, members, private, active, env, build = new_instance) {
  if (!is.null(inherit)) expect_class(inherit, "wick_generator", "inherit", "a class of wick's")
  if (!all(nzchar(names_of(members)))) refuse("value", "every method and field needs a name")
  parent <- attr(inherit, "definition")
  definition <- list(
    classes = c(name, parent$classes), parent = parent, members = members, private = private,
    active = active, env = env
  )
  generator_for(definition, build)
}

generator_for <- function(definition, build) {
  force(build)
  structure(function(...) build(definition, dots(...)),
            class = "wick_generator", definition = definition)
}

is_method <- function(member) is.function(member) && !is.object(member) && !is.primitive(member)

# Adds the members of a class and of its ancestors to `self`, and returns them.
install_members <- function(definition, self, private = new.env()) {
  super <- if (!is.null(definition$parent)) install_members(definition$parent, self, private)
  enclosure <- list2env(list(self = self, private = private, super = super), NULL, definition$env)
  assign(".enclosures", c(self$.enclosures, enclosure), envir = self)
  bind <- function(member) if (is_method(member)) `environment<-`(member, enclosure) else member
  members <- lapply(definition$members, bind)
  rm(list = intersect(c(names(members), names(definition$active)), names(self)), envir = self)
  list2env(members, self)
  list2env(lapply(definition$private, bind), private)
  for (name in names(definition$active)) {
    makeActiveBinding(name, bind(definition$active[[name]]), self)
  }
  c(members, super[setdiff(names(super), names(members))])
}

initialize_instance <- function(self, arguments) {
  if (!is.null(self$initialize)) {
    call_with(self$initialize, arguments)
  } else if (length(arguments) > 0) {
    refuse("type", "there are arguments, but no `initialize` method to take them")
  }
}

new_instance <- function(definition, arguments) {
  self <- new.env(parent = emptyenv())
  install_members(definition, self)
  self$.definition <- definition
  class(self) <- c(definition$classes, "wick_object")
  initialize_instance(self, arguments)
  self
}

print.wick_generator <- function(x, ...) {
  cat("<", attr(x, "definition")$classes[[1]], "> generator\n", sep = "")
  invisible(x)
}

print.wick_object <- function(x, ...) {
  cat("<", class(x)[[1]], ">\n", sep = "")
  invisible(x)
}

# Counts the changes to modules and to users' optimizers, which a replayed step cannot see. `hooked`
# has the identities of parameters that have had a hook.
changes <- list2env(list(count = 0))

note_change <- function() changes$count <- changes$count + 1
