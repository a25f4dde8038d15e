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

# The same class, with the arguments of its `initialize` for `formals` to find.
with_formals <- function(.generator) {
  arguments <- formals(member_of(.generator, "initialize"))
  if (is.null(arguments) || "..." %in% names(arguments)) return(.generator)
  make <- function() call_with(.generator, mget(names_of(match.call()[-1]), environment()))
  formals(make) <- arguments
  `attributes<-`(make, attributes(.generator))
}

is_method <- function(member) is.function(member) && !is.object(member) && !is.primitive(member)

# The method or field of that name that a class has or inherits, or NULL.
member_of <- function(generator, name) {
  definition <- attr(generator, "definition")
  while (!is.null(definition) && is.null(definition$members[[name]])) {
    definition <- definition$parent
  }
  definition$members[[name]]
}

# Gives `target` the members and active fields of `own`, in place of those that it had.
overlay <- function(target, own) {
  rm(list = intersect(c(names(own$members), names(own$active)), names(target)), envir = target)
  list2env(own$members, target)
  for (name in names(own$active)) makeActiveBinding(name, own$active[[name]], target)
}

# Adds the members of a class and of its ancestors to `self`. Returns them, by class from the root.
install_members <- function(definition, self, private = new.env()) {
  inherited <- if (!is.null(definition$parent)) install_members(definition$parent, self, private)
  enclosure <- list2env(list(self = self, private = private), NULL, definition$env)
  delayedAssign("super", super_from(inherited), assign.env = enclosure)
  assign(".enclosures", c(self$.enclosures, enclosure), envir = self)
  bind <- function(member) if (is_method(member)) `environment<-`(member, enclosure) else member
  own <- list(members = lapply(definition$members, bind), active = lapply(definition$active, bind))
  overlay(self, own)
  list2env(lapply(definition$private, bind), private)
  c(inherited, list(own))
}

super_from <- function(inherited) {
  super <- list2env(list(initialize = function() NULL), parent = emptyenv())
  for (own in inherited) overlay(super, own)
  super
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

`$.wick_generator` <- function(x, name) {
  if (name != "new") refuse("value", "a class has no `", name, "`; call it to get an instance")
  x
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
