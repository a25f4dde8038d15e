# Linear, convolution and embedding layers.

reset_linear <- function() invisible(operate("reset_linear", self$weight, self$bias))

#' `nnf_linear` with a `weight` and a `bias`.
nn_linear <- functional_layer("nn_linear", "linear",
  uses = c("weight", "bias"),
  initialize = function(in_features, out_features, bias = TRUE) {
    adopt_tensors(self, "nn_linear", keep_arguments(self))
  },
  reset_parameters = reset_linear
)

#' `nnf_bilinear` with a `weight` and a `bias`.
nn_bilinear <- functional_layer("nn_bilinear", "bilinear",
  uses = c("weight", "bias"),
  initialize = function(in1_features, in2_features, out_features, bias = TRUE) {
    adopt_tensors(self, "nn_bilinear", keep_arguments(self))
  },
  reset_parameters = function() invisible(operate("reset_bilinear", self$weight, self$bias))
)

convolution_layer <- function(dims, initialize) {
  name <- paste0("conv", dims, "d")
  overloads <- c(name, paste0(name, "_padded"))
  builtin_module(paste0("nn_", name),
    initialize = initialize, reset_parameters = reset_linear, .constructor = paste0("nn_", name),
    forward = function(input) {
      padding <- self$padding
      if (self$padding_mode != "zeros") {
        input <- nnf_pad(input, rep(rev(rep_len(padding, dims)), each = 2), self$padding_mode)
        padding <- 0
      }
      operate(overloads, input, self$weight, self$bias, self$stride, padding, self$dilation,
              self$groups)
    }
  )
}

initialize_convolution <- function(in_channels, out_channels, kernel_size, stride = 1, padding = 0,
                                   dilation = 1, groups = 1, bias = TRUE, padding_mode = "zeros") {
  arguments <- keep_arguments(self)
  if (identical(padding_mode, "zeros") && is.character(padding)) arguments[["padding"]] <- NULL
  adopt_tensors(self, self$.constructor, arguments)
}

#' `nnf_conv1d` with a `weight` and a `bias`.
nn_conv1d <- convolution_layer(1, initialize_convolution)

#' `nnf_conv2d` with a `weight` and a `bias`.
nn_conv2d <- convolution_layer(2, initialize_convolution)

#' `nnf_conv3d` with a `weight` and a `bias`.
nn_conv3d <- convolution_layer(3, initialize_convolution)

transposed_layer <- function(operation, initialize) {
  functional_layer(paste0("nn_", operation), operation, initialize,
    uses = c("weight", "bias", "stride", "padding", "output_padding", "groups", "dilation"),
    reset_parameters = reset_linear, .constructor = paste0("nn_", operation)
  )
}

initialize_transposed <- function(in_channels, out_channels, kernel_size, stride = 1, padding = 0,
                                  output_padding = 0, groups = 1, bias = TRUE, dilation = 1,
                                  padding_mode = "zeros") {
  if (!identical(padding_mode, "zeros")) refuse("value", "`padding_mode` must be \"zeros\"")
  adopt_tensors(self, self$.constructor, keep_arguments(self, except = "padding_mode"))
}

#' `nnf_conv_transpose1d` with a `weight` and a `bias`.
nn_conv_transpose1d <- transposed_layer("conv_transpose1d", initialize_transposed)

#' `nnf_conv_transpose2d` with a `weight` and a `bias`.
nn_conv_transpose2d <- transposed_layer("conv_transpose2d", initialize_transposed)

#' `nnf_conv_transpose3d` with a `weight` and a `bias`.
nn_conv_transpose3d <- transposed_layer("conv_transpose3d", initialize_transposed)

#' `nnf_embedding` with a `weight`.
nn_embedding <- functional_layer("nn_embedding", "embedding",
  uses = c("weight", "padding_idx", "max_norm", "norm_type", "scale_grad_by_freq"),
  initialize = function(num_embeddings, embedding_dim, padding_idx = NULL, max_norm = NULL,
                        norm_type = 2, scale_grad_by_freq = FALSE, sparse = FALSE,
                        .weight = NULL) {
    arguments <- keep_arguments(self, except = c("sparse", ".weight"))
    adopt_tensors(self, "nn_embedding", arguments)
    if (!is.null(.weight)) self$load_state_dict(list(weight = .weight))
  },
  reset_parameters = function() invisible(operate("reset_embedding", self$weight, self$padding_idx))
)
