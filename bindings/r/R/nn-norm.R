# Normalization layers.

reset_norm <- function() {
  invisible(operate("reset_norm", self$weight, self$bias, self$running_mean, self$running_var,
                    self$num_batches_tracked))
}

batch_norm_layer <- function(classname, dims) {
  force(dims)
  builtin_module(classname,
    initialize = function(num_features, eps = 1e-5, momentum = 0.1, affine = TRUE,
                          track_running_stats = TRUE) {
      if (is.null(momentum)) refuse("unsupported", "`momentum` must be a number")
      adopt_tensors(self, "nn_batch_norm", keep_arguments(self))
    },
    forward = function(input) {
      if (!(length(dim(input)) %in% dims)) {
        refuse("shape", classname, ": the input must have ", paste(dims, collapse = " or "),
               " dimensions, but has shape [", toString(dim(input)), "]")
      }
      output <- nnf_batch_norm(input, self$running_mean, self$running_var, self$weight, self$bias,
                               self$training || is.null(self$running_mean), self$momentum, self$eps)
      if (self$training && !is.null(self$num_batches_tracked)) self$num_batches_tracked$add_(1L)
      output
    },
    reset_parameters = reset_norm
  )
}

#' `nnf_batch_norm` with its parameters and running statistics. It takes `num_features, eps = 1e-5,
#' momentum = 0.1, affine = TRUE, track_running_stats = TRUE`.
nn_batch_norm1d <- batch_norm_layer("nn_batch_norm1d", 2:3)

#' The same for images.
nn_batch_norm2d <- batch_norm_layer("nn_batch_norm2d", 4)

#' The same for volumes.
nn_batch_norm3d <- batch_norm_layer("nn_batch_norm3d", 5)

#' `nnf_group_norm` with a `weight` and a `bias`.
nn_group_norm <- functional_layer("nn_group_norm", "group_norm",
  uses = c("num_groups", "weight", "bias", "eps"),
  initialize = function(num_groups, num_channels, eps = 1e-5, affine = TRUE) {
    adopt_tensors(self, "nn_group_norm", keep_arguments(self))
  },
  reset_parameters = reset_norm
)

#' `nnf_layer_norm` with a `weight` and a `bias`.
nn_layer_norm <- functional_layer("nn_layer_norm", "layer_norm",
  uses = c("normalized_shape", "weight", "bias", "eps"),
  initialize = function(normalized_shape, eps = 1e-5, elementwise_affine = TRUE) {
    adopt_tensors(self, "nn_layer_norm", keep_arguments(self))
  },
  reset_parameters = reset_norm
)

#' `nnf_rms_norm` with a `weight`.
nn_rms_norm <- functional_layer("nn_rms_norm", "rms_norm",
  uses = c("normalized_shape", "weight", "eps"),
  initialize = function(normalized_shape, eps = NULL, elementwise_affine = TRUE) {
    adopt_tensors(self, "nn_rms_norm", keep_arguments(self))
  },
  reset_parameters = reset_norm
)

# The length of each slice of `weight` along `dim`, or without one, of all of it.
slice_lengths <- function(weight, dim) {
  if (is.null(dim)) return(weight$norm())
  rows <- weight$movedim(dim, 1)$reshape(c(weight$size(dim), -1))
  rows$norm(dim = 2)$view(replace(rep(1, weight$ndim), along(seq_len(weight$ndim), dim), -1))
}

#' Splits the parameter `name` into a length `NAME_g` and a direction `NAME_v` for each slice along
#' `dim`, which is NULL or -1 for the whole tensor. `$apply(module)` does so, after which the weight
#' is computed whenever it is read, and `$remove(module)` undoes it.
nn_utils_weight_norm <- new_class("weight_norm", NULL, list(
  initialize = function(name = "weight", dim = 1) {
    self$name <- name
    self$dim <- if (!isTRUE(dim == -1)) dim
    self$parts <- paste0(name, c("_g", "_v"))
  },
  compute_weight = function(module) {
    direction <- module[[self$parts[[2]]]]
    direction * (module[[self$parts[[1]]]] / slice_lengths(direction, self$dim))
  },
  apply = function(module) {
    weight <- module[[self$name]]
    expect_class(weight, "nn_parameter", self$name, "a parameter of the module")
    module[[self$parts[[1]]]] <- nn_parameter(slice_lengths(weight, self$dim))
    module[[self$parts[[2]]]] <- nn_parameter(weight)
    drop_fields(self_of(module), self$name)
    makeActiveBinding(self$name, function() self$compute_weight(module), self_of(module))
    invisible(module)
  },
  recompute = function(module) invisible(module),
  call = function(module) invisible(module),
  remove = function(module) {
    weight <- nn_parameter(self$compute_weight(module))
    drop_fields(self_of(module), c(self$name, self$parts))
    module[[self$name]] <- weight
    invisible(module)
  }
), NULL, NULL, environment())
