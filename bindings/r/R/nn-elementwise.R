# Activations and dropout as modules.

#' `nnf_relu` as a module.
nn_relu <- functional_layer("nn_relu", "relu",
  initialize = function(inplace = FALSE) keep_arguments(self)
)

#' `nnf_relu6` as a module.
nn_relu6 <- functional_layer("nn_relu6", "relu6",
  initialize = function(inplace = FALSE) keep_arguments(self)
)

#' `nnf_leaky_relu` as a module.
nn_leaky_relu <- functional_layer("nn_leaky_relu", "leaky_relu",
  initialize = function(negative_slope = 0.01, inplace = FALSE) keep_arguments(self)
)

#' `nnf_elu` as a module.
nn_elu <- functional_layer("nn_elu", "elu",
  initialize = function(alpha = 1, inplace = FALSE) keep_arguments(self)
)

#' `nnf_celu` as a module.
nn_celu <- functional_layer("nn_celu", "celu",
  initialize = function(alpha = 1, inplace = FALSE) keep_arguments(self)
)

#' `nnf_selu` as a module.
nn_selu <- functional_layer("nn_selu", "selu",
  initialize = function(inplace = FALSE) keep_arguments(self)
)

#' `nnf_gelu` as a module.
nn_gelu <- functional_layer("nn_gelu", "gelu",
  initialize = function(approximate = "none") keep_arguments(self)
)

#' `nnf_silu` as a module.
nn_silu <- functional_layer("nn_silu", "silu",
  initialize = function(inplace = FALSE) keep_arguments(self)
)

#' `nnf_mish` as a module.
nn_mish <- functional_layer("nn_mish", "mish",
  initialize = function(inplace = FALSE) keep_arguments(self)
)

#' `nnf_sigmoid` as a module.
nn_sigmoid <- functional_layer("nn_sigmoid", "sigmoid")

#' `nnf_logsigmoid` as a module.
nn_log_sigmoid <- functional_layer("nn_log_sigmoid", "logsigmoid")

#' `nnf_tanh` as a module.
nn_tanh <- functional_layer("nn_tanh", "tanh")

#' `nnf_tanhshrink` as a module.
nn_tanhshrink <- functional_layer("nn_tanhshrink", "tanhshrink")

#' `nnf_softsign` as a module.
nn_softsign <- functional_layer("nn_softsign", "softsign")

#' `nnf_softplus` as a module.
nn_softplus <- functional_layer("nn_softplus", "softplus",
  initialize = function(beta = 1, threshold = 20) keep_arguments(self)
)

#' `nnf_hardtanh` as a module.
nn_hardtanh <- functional_layer("nn_hardtanh", "hardtanh",
  initialize = function(min_val = -1, max_val = 1, inplace = FALSE) keep_arguments(self)
)

#' `nnf_hardsigmoid` as a module.
nn_hardsigmoid <- functional_layer("nn_hardsigmoid", "hardsigmoid")

#' `nnf_hardswish` as a module.
nn_hardswish <- functional_layer("nn_hardswish", "hardswish")

#' `nnf_hardshrink` as a module.
nn_hardshrink <- functional_layer("nn_hardshrink", "hardshrink",
  initialize = function(lambd = 0.5) keep_arguments(self)
)

#' `nnf_softshrink` as a module.
nn_softshrink <- functional_layer("nn_softshrink", "softshrink",
  initialize = function(lambd = 0.5) keep_arguments(self)
)

#' `nnf_threshold` as a module.
nn_threshold <- functional_layer("nn_threshold", "threshold",
  initialize = function(threshold, value, inplace = FALSE) keep_arguments(self)
)

#' `nnf_glu` as a module.
nn_glu <- functional_layer("nn_glu", "glu",
  initialize = function(dim = -1) keep_arguments(self)
)

#' `nnf_softmax` as a module.
nn_softmax <- functional_layer("nn_softmax", "softmax",
  initialize = function(dim) keep_arguments(self)
)

#' `nnf_log_softmax` as a module.
nn_log_softmax <- functional_layer("nn_log_softmax", "log_softmax",
  initialize = function(dim) keep_arguments(self)
)

#' `nnf_softmin` as a module.
nn_softmin <- functional_layer("nn_softmin", "softmin",
  initialize = function(dim) keep_arguments(self)
)

#' `nnf_dropout` while the module is training.
nn_dropout <- functional_layer("nn_dropout", "dropout",
  uses = c("p", "training", "inplace"),
  initialize = function(p = 0.5, inplace = FALSE) keep_arguments(self)
)

#' `nnf_dropout2d` while the module is training.
nn_dropout2d <- functional_layer("nn_dropout2d", "dropout2d",
  uses = c("p", "training", "inplace"),
  initialize = function(p = 0.5, inplace = FALSE) keep_arguments(self)
)

#' `nnf_dropout3d` while the module is training.
nn_dropout3d <- functional_layer("nn_dropout3d", "dropout3d",
  uses = c("p", "training", "inplace"),
  initialize = function(p = 0.5, inplace = FALSE) keep_arguments(self)
)

#' `nnf_prelu` with a `weight` that starts at `init`.
nn_prelu <- functional_layer("nn_prelu", "prelu",
  uses = "weight",
  initialize = function(num_parameters = 1, init = 0.25) {
    adopt_tensors(self, "nn_prelu", keep_arguments(self))
  }
)
