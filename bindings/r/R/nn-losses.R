# Losses as modules.

#' `nnf_cross_entropy` as a module.
nn_cross_entropy_loss <- functional_layer("nn_cross_entropy_loss", "cross_entropy",
  initialize = function(weight = NULL, ignore_index = -100, reduction = "mean",
                        label_smoothing = 0) {
    keep_arguments(self)
  }
)

#' `nnf_nll_loss` as a module.
nn_nll_loss <- functional_layer("nn_nll_loss", "nll_loss",
  initialize = function(weight = NULL, ignore_index = -100, reduction = "mean") {
    keep_arguments(self)
  }
)

#' `nnf_mse_loss` as a module.
nn_mse_loss <- functional_layer("nn_mse_loss", "mse_loss",
  initialize = function(reduction = "mean") keep_arguments(self)
)

#' `nnf_l1_loss` as a module.
nn_l1_loss <- functional_layer("nn_l1_loss", "l1_loss",
  initialize = function(reduction = "mean") keep_arguments(self)
)

#' `nnf_smooth_l1_loss` as a module.
nn_smooth_l1_loss <- functional_layer("nn_smooth_l1_loss", "smooth_l1_loss",
  initialize = function(reduction = "mean", beta = 1) keep_arguments(self)
)

#' `nnf_huber_loss` as a module.
nn_huber_loss <- functional_layer("nn_huber_loss", "huber_loss",
  initialize = function(reduction = "mean", delta = 1) keep_arguments(self)
)

#' `nnf_binary_cross_entropy` as a module.
nn_bce_loss <- functional_layer("nn_bce_loss", "binary_cross_entropy",
  initialize = function(weight = NULL, reduction = "mean") keep_arguments(self)
)

#' `nnf_binary_cross_entropy_with_logits` as a module.
nn_bce_with_logits_loss <- functional_layer(
  "nn_bce_with_logits_loss", "binary_cross_entropy_with_logits",
  initialize = function(weight = NULL, reduction = "mean", pos_weight = NULL) keep_arguments(self)
)

#' `nnf_kl_div` as a module.
nn_kl_div_loss <- functional_layer("nn_kl_div_loss", "kl_div",
  initialize = function(reduction = "mean", log_target = FALSE) keep_arguments(self)
)

#' `nnf_poisson_nll_loss` as a module.
nn_poisson_nll_loss <- functional_layer("nn_poisson_nll_loss", "poisson_nll_loss",
  initialize = function(log_input = TRUE, full = FALSE, eps = 1e-8, reduction = "mean") {
    keep_arguments(self)
  }
)

#' `nnf_margin_ranking_loss` as a module.
nn_margin_ranking_loss <- functional_layer("nn_margin_ranking_loss", "margin_ranking_loss",
  initialize = function(margin = 0, reduction = "mean") keep_arguments(self)
)

#' `nnf_cosine_embedding_loss` as a module.
nn_cosine_embedding_loss <- functional_layer("nn_cosine_embedding_loss", "cosine_embedding_loss",
  initialize = function(margin = 0, reduction = "mean") keep_arguments(self)
)

#' `nnf_triplet_margin_loss` as a module.
nn_triplet_margin_loss <- functional_layer("nn_triplet_margin_loss", "triplet_margin_loss",
  initialize = function(margin = 1, p = 2, eps = 1e-6, swap = FALSE, reduction = "mean") {
    keep_arguments(self)
  }
)

#' `nnf_pairwise_distance` as a module.
nn_pairwise_distance <- functional_layer("nn_pairwise_distance", "pairwise_distance",
  initialize = function(p = 2, eps = 1e-6, keepdim = FALSE) keep_arguments(self)
)
