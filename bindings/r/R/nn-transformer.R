# The transformer's encoder.

#' Self-attention and a feed-forward network, each with a residual and a norm. It takes `(src,
#' src_mask, src_key_padding_mask, is_causal)`.
nn_transformer_encoder_layer <- nn_module("nn_transformer_encoder_layer",
  initialize = function(d_model, nhead, dim_feedforward = 2048, dropout = 0.1, activation = "relu",
                        layer_norm_eps = 1e-5, batch_first = FALSE, norm_first = FALSE,
                        bias = TRUE) {
    if (!bias) refuse("unsupported", "`bias` must be TRUE")
    self$self_attn <- nn_multihead_attention(d_model, nhead, dropout, batch_first = batch_first)
    self$linear1 <- nn_linear(d_model, dim_feedforward)
    self$dropout <- nn_dropout(dropout)
    self$linear2 <- nn_linear(dim_feedforward, d_model)
    self$norm1 <- nn_layer_norm(d_model, layer_norm_eps)
    self$norm2 <- nn_layer_norm(d_model, layer_norm_eps)
    self$norm_first <- norm_first
    self$activation <- if (is.function(activation)) activation else
      switch(activation, relu = nn_relu(), gelu = nn_gelu(),
             refuse("value", "`activation` must be \"relu\", \"gelu\" or a function"))
  },
  forward = function(src, src_mask = NULL, src_key_padding_mask = NULL, is_causal = FALSE) {
    if (is_causal) {
      if (!is.null(src_mask)) refuse("value", "give a mask or `is_causal`, not both")
      steps <- src$size(if (self$self_attn$batch_first) -2 else 1)
      src_mask <- torch_ones(steps, steps, dtype = torch_bool(), device = src$device)$triu(1)
    }
    attend <- function(x) self$self_attn(x, x, x, src_key_padding_mask, FALSE, src_mask)[[1]]
    feed <- function(x) self$linear2(self$dropout(self$activation(self$linear1(x))))
    add <- function(x, block, norm) {
      if (self$norm_first) x + self$dropout(block(norm(x))) else norm(x + self$dropout(block(x)))
    }
    add(add(src, attend, self$norm1), feed, self$norm2)
  }
)

#' Copies of such a layer, and then `norm`. It takes `(src, mask, src_key_padding_mask, is_causal)`.
nn_transformer_encoder <- nn_module("nn_transformer_encoder",
  initialize = function(encoder_layer, num_layers, norm = NULL) {
    self$layers <- nn_module_list(lapply(seq_len(num_layers), function(i) encoder_layer$clone()))
    self$norm <- norm
  },
  forward = function(src, mask = NULL, src_key_padding_mask = NULL, is_causal = FALSE) {
    for (layer in as.list(self$layers)) src <- layer(src, mask, src_key_padding_mask, is_causal)
    if (is.null(self$norm)) src else self$norm(src)
  }
)
