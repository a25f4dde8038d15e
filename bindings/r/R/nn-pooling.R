# Pooling, and layers that change shapes.

#' `nnf_max_pool1d` as a module.
nn_max_pool1d <- functional_layer("nn_max_pool1d", "max_pool1d",
  initialize = function(kernel_size, stride = NULL, padding = 0, dilation = 1,
                        return_indices = FALSE, ceil_mode = FALSE) {
    keep_arguments(self)
  }
)

#' `nnf_avg_pool1d` as a module.
nn_avg_pool1d <- functional_layer("nn_avg_pool1d", "avg_pool1d",
  initialize = function(kernel_size, stride = NULL, padding = 0, ceil_mode = FALSE,
                        count_include_pad = TRUE) {
    keep_arguments(self)
  }
)

#' `nnf_adaptive_max_pool1d` as a module.
nn_adaptive_max_pool1d <- functional_layer("nn_adaptive_max_pool1d", "adaptive_max_pool1d",
  initialize = function(output_size, return_indices = FALSE) keep_arguments(self)
)

#' `nnf_adaptive_avg_pool1d` as a module.
nn_adaptive_avg_pool1d <- functional_layer("nn_adaptive_avg_pool1d", "adaptive_avg_pool1d",
  initialize = function(output_size) keep_arguments(self)
)

#' `nnf_max_pool2d` as a module.
nn_max_pool2d <- functional_layer("nn_max_pool2d", "max_pool2d",
  initialize = function(kernel_size, stride = NULL, padding = 0, dilation = 1,
                        return_indices = FALSE, ceil_mode = FALSE) {
    keep_arguments(self)
  }
)

#' `nnf_avg_pool2d` as a module.
nn_avg_pool2d <- functional_layer("nn_avg_pool2d", "avg_pool2d",
  initialize = function(kernel_size, stride = NULL, padding = 0, ceil_mode = FALSE,
                        count_include_pad = TRUE, divisor_override = NULL) {
    keep_arguments(self)
  }
)

#' `nnf_adaptive_max_pool2d` as a module.
nn_adaptive_max_pool2d <- functional_layer("nn_adaptive_max_pool2d", "adaptive_max_pool2d",
  initialize = function(output_size, return_indices = FALSE) keep_arguments(self)
)

#' `nnf_adaptive_avg_pool2d` as a module.
nn_adaptive_avg_pool2d <- functional_layer("nn_adaptive_avg_pool2d", "adaptive_avg_pool2d",
  initialize = function(output_size) keep_arguments(self)
)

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
