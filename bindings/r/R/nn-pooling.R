# Pooling, and layers that change shapes.

pooling_layer <- function(operation, initialize) {
  functional_layer(paste0("nn_", operation), operation, initialize)
}

initialize_max_pool <- function(kernel_size, stride = NULL, padding = 0, dilation = 1,
                                return_indices = FALSE, ceil_mode = FALSE) {
  keep_arguments(self)
}

initialize_avg_pool <- function(kernel_size, stride = NULL, padding = 0, ceil_mode = FALSE,
                                count_include_pad = TRUE, divisor_override = NULL) {
  keep_arguments(self)
}

initialize_adaptive_max_pool <- function(output_size, return_indices = FALSE) keep_arguments(self)

initialize_adaptive_avg_pool <- function(output_size) keep_arguments(self)

#' `nnf_max_pool1d` as a module.
nn_max_pool1d <- pooling_layer("max_pool1d", initialize_max_pool)

#' `nnf_max_pool2d` as a module.
nn_max_pool2d <- pooling_layer("max_pool2d", initialize_max_pool)

#' `nnf_max_pool3d` as a module.
nn_max_pool3d <- pooling_layer("max_pool3d", initialize_max_pool)

#' `nnf_avg_pool1d` as a module.
nn_avg_pool1d <- pooling_layer("avg_pool1d",
  initialize = function(kernel_size, stride = NULL, padding = 0, ceil_mode = FALSE,
                        count_include_pad = TRUE) {
    keep_arguments(self)
  }
)

#' `nnf_avg_pool2d` as a module.
nn_avg_pool2d <- pooling_layer("avg_pool2d", initialize_avg_pool)

#' `nnf_avg_pool3d` as a module.
nn_avg_pool3d <- pooling_layer("avg_pool3d", initialize_avg_pool)

#' `nnf_adaptive_max_pool1d` as a module.
nn_adaptive_max_pool1d <- pooling_layer("adaptive_max_pool1d", initialize_adaptive_max_pool)

#' `nnf_adaptive_max_pool2d` as a module.
nn_adaptive_max_pool2d <- pooling_layer("adaptive_max_pool2d", initialize_adaptive_max_pool)

#' `nnf_adaptive_max_pool3d` as a module.
nn_adaptive_max_pool3d <- pooling_layer("adaptive_max_pool3d", initialize_adaptive_max_pool)

#' `nnf_adaptive_avg_pool1d` as a module.
nn_adaptive_avg_pool1d <- pooling_layer("adaptive_avg_pool1d", initialize_adaptive_avg_pool)

#' `nnf_adaptive_avg_pool2d` as a module.
nn_adaptive_avg_pool2d <- pooling_layer("adaptive_avg_pool2d", initialize_adaptive_avg_pool)

#' `nnf_adaptive_avg_pool3d` as a module.
nn_adaptive_avg_pool3d <- pooling_layer("adaptive_avg_pool3d", initialize_adaptive_avg_pool)

#' `torch_flatten` as a module, which by default keeps the batch.
nn_flatten <- functional_layer("nn_flatten", "flatten",
  initialize = function(start_dim = 2, end_dim = -1) keep_arguments(self)
)

#' `torch_unflatten` as a module.
nn_unflatten <- builtin_module("nn_unflatten",
  initialize = function(dim, unflattened_size) keep_arguments(self),
  forward = function(input) torch_unflatten(input, self$dim, self$unflattened_size)
)

#' `nnf_interpolate` as a module.
nn_upsample <- functional_layer("nn_upsample", c("interpolate", "interpolate_by"),
  initialize = function(size = NULL, scale_factor = NULL, mode = "nearest", align_corners = NULL) {
    keep_arguments(self)
  }
)
