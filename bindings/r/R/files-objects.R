# Files. Lists of tensors and scalars are PyTorch's checkpoints. Any other object is a checkpoint
# with R's serialization of it beside its tensors.

object_format <- "wick R object"

is_plain <- function(x) {
  if (is.null(x) || is_tensor(x)) return(TRUE)
  if (is.list(x)) return(has_plain_names(x) && all(vapply(x, is_plain, TRUE)))
  is_bare <- is.null(attributes(x)) && typeof(x) %in% c("logical", "integer", "double", "character")
  is_bare && identical(is.na(x), FALSE)
}

has_plain_names <- function(x) {
  all(names(attributes(x)) == "names", nzchar(names(x)), !is.na(names(x)), !duplicated(names(x)))
}

pack_object <- function(object) {
  if (is_plain(object)) return(object)
  tensors <- list()
  places <- new.env()
  bytes <- serialize(object, NULL, refhook = function(reference) {
    if (typeof(reference) != "externalptr" || !is_tensor(reference)) return(NULL)
    key <- as.character(.Call(C_identity, reference))
    if (is.null(places[[key]])) {
      places[[key]] <- length(tensors) + 1L
      tensors[[places[[key]]]] <<- reference
    }
    c(places[[key]], class(reference))
  })
  list(format = object_format, version = 1L, object = bytes, tensors = tensors)
}

is_packed <- function(tree) is.list(tree) && identical(tree[["format"]], object_format)

unpack_object <- function(tree) {
  if (!is_packed(tree)) return(tree)
  if (!identical(tree$version, 1L)) refuse("unsupported", "the file is from a later wick; upgrade")
  unserialize(tree$object, refhook = function(place) {
    `class<-`(tree$tensors[[as.integer(place[[1]])]], place[-1])
  })
}

copy_object <- function(object) {
  packed <- pack_object(object)
  packed$tensors <- lapply(packed$tensors, function(x) {
    torch_tensor(x, requires_grad = x$requires_grad)
  })
  unpack_object(packed)
}

# Without a path, it returns the file's bytes.
save_object <- function(object, path, module = if (is_nn_module(object)) object) {
  if (inherits(object, c("torch_optimizer", "lr_scheduler"))) {
    refuse("unsupported", "save the `$state_dict()` of an optimizer or schedule instead")
  }
  packed <- pack_object(object)
  if (!is.null(module)) packed$state_dict <- module$state_dict()
  if (!inherits(path, "connection")) return(invisible(.Call(C_save, packed, path)))
  bytes <- .Call(C_save, packed, NULL)
  invisible(while_open(path, "wb", writeBin(bytes, path)))
}

while_open <- function(connection, mode, code) {
  if (!isOpen(connection)) {
    open(connection, mode)
    on.exit(close(connection))
  }
  code
}

read_tree <- function(source) {
  if (!inherits(source, "connection")) return(.Call(C_load, source))
  read_part <- function() if (length(part <- readBin(source, raw(), 2^20)) > 0) part
  .Call(C_load, as.raw(unlist(while_open(source, "rb", take(read_part)))))
}

#' Saves a tensor, a list, a module or any other object, atomically to a file, or to a connection.
#' Python reads lists of tensors and scalars as they are, and a module's under "state_dict".
torch_save <- function(obj, path, ..., compress = TRUE) {
  if (is.null(path)) refuse("type", "`path` must be a path or a connection")
  save_object(obj, path)
}

#' The bytes of such a file, which `torch_load` also reads.
torch_serialize <- function(obj, ...) (save_object(obj, NULL))

#' Reads such a file, or one of PyTorch's, safetensors, `.npy`, `.npz` or IDX. A saved module holds
#' R code, so trust its source as you would for `readRDS`.
torch_load <- function(path, device = "cpu") {
  tree <- read_tree(path)
  if (!is.null(device) && torch_device(device) != "cpu") {
    move_tensors(each_once(tensors_in(tree)), list(device = device))
  }
  unpack_object(tree)
}

#' The tensors of any of those files by name, for a module's `$load_state_dict`. It runs no code.
load_state_dict <- function(path, ...) {
  tree <- read_tree(path)
  if (is.list(tree) && is.list(tree[["state_dict"]])) return(tree[["state_dict"]])
  if (!is.list(tree) || is_packed(tree)) refuse("format", "the file holds no module's state")
  tree
}

#' Saves a named list of tensors as a safetensors file.
torch_save_safetensors <- function(tensors, path) {
  invisible(.Call(C_save_safetensors, tensors, path))
}

#' TorchScript is not supported, and these say so.
jit_trace <- jit_trace_module <- jit_compile <- jit_scalar <- jit_tuple <- jit_load <- jit_save <-
  jit_serialize <- jit_unserialize <- jit_save_for_mobile <- function(...) {
    refuse("unsupported", "wick has no TorchScript; for speed use `capture`, and to move a model ",
           "save its `$state_dict()`")
  }
