# Recurrent layers, attention, and sequences of unequal lengths.

recurrent_layer <- function(classname, initialize) {
  builtin_module(classname,
    initialize = initialize,
    forward = function(input, hx = NULL) {
      packed <- if (inherits(input, "nn_packed_sequence")) input
      operation <- switch(classname, nn_lstm = "lstm", nn_gru = "gru",
                          paste0("rnn_", self$nonlinearity))
      result <- operate(
        operation, packed$data %||% input, hx %||% if (operation == "lstm") list(),
        mget(self$.weights, self), self$bias, self$num_layers, self$dropout, self$training,
        self$bidirectional, self$batch_first, packed$batch_sizes, packed$sorted_indices
      )
      output <- if (is.null(packed)) result$output else replace(packed, "data", list(result$output))
      list(output, if (operation == "lstm") list(result$h_n, result$c_n) else result$h_n)
    },
    flatten_parameters = function() invisible(), # the kernels take the weights where they lie
    reset_parameters = function() {
      invisible(operate("reset_recurrent", self$parameters, self$hidden_size))
    }
  )
}

#' From `(input, list(h_0, c_0))` to `list(output, list(h_n, c_n))`. The state is optional.
nn_lstm <- recurrent_layer("nn_lstm",
  initialize = function(input_size, hidden_size, num_layers = 1, bias = TRUE, batch_first = FALSE,
                        dropout = 0, bidirectional = FALSE, proj_size = 0) {
    self$.weights <- adopt_tensors(self, classname, keep_arguments(self), NULL)
  }
)

#' From `(input, h_0)` to `list(output, h_n)`.
nn_gru <- recurrent_layer("nn_gru",
  initialize = function(input_size, hidden_size, num_layers = 1, bias = TRUE, batch_first = FALSE,
                        dropout = 0, bidirectional = FALSE) {
    self$.weights <- adopt_tensors(self, classname, keep_arguments(self), NULL)
  }
)

#' The same with a plain "tanh" or "relu" cell.
nn_rnn <- recurrent_layer("nn_rnn",
  initialize = function(input_size, hidden_size, num_layers = 1, nonlinearity = "tanh", bias = TRUE,
                        batch_first = FALSE, dropout = 0, bidirectional = FALSE) {
    self$.weights <- adopt_tensors(self, classname, keep_arguments(self), NULL)
  }
)

#' Joins a list of sequences, padded to the longest.
nn_utils_rnn_pad_sequence <- function(sequences, batch_first = FALSE, padding_value = 0) {
  operate("pad_sequence", sequences, batch_first, padding_value)
}

#' Leaves out the padding, for a recurrent layer.
nn_utils_rnn_pack_padded_sequence <- function(input, lengths, batch_first = FALSE,
                                              enforce_sorted = TRUE) {
  if (!is_tensor(lengths)) lengths <- torch_tensor(lengths, torch_int64(), "cpu")
  structure(operate("pack_padded_sequence", input, lengths, batch_first, enforce_sorted),
            class = "nn_packed_sequence")
}

#' The same for a list of sequences.
nn_utils_rnn_pack_sequence <- function(sequences, enforce_sorted = TRUE) {
  nn_utils_rnn_pack_padded_sequence(nn_utils_rnn_pad_sequence(sequences),
                                    vapply(sequences, nrow, 0), enforce_sorted = enforce_sorted)
}

#' Undoes that, and returns a list of the padded tensor and the lengths.
nn_utils_rnn_pad_packed_sequence <- function(sequence, batch_first = FALSE, padding_value = 0,
                                             total_length = NULL) {
  operate("pad_packed_sequence", sequence$data, sequence$batch_sizes, sequence$unsorted_indices,
          batch_first, padding_value, total_length)
}

#' From `(query, key, value, key_padding_mask, need_weights, attn_mask, avg_weights)` to
#' `list(output, weights)`.
nn_multihead_attention <- builtin_module("nn_multihead_attention",
  initialize = function(embed_dim, num_heads, dropout = 0, bias = TRUE, add_bias_kv = FALSE,
                        add_zero_attn = FALSE, kdim = NULL, vdim = NULL, batch_first = FALSE) {
    adopt_tensors(self, "nn_multihead_attention", keep_arguments(self), NULL)
    self$out_proj <- nn_linear(embed_dim, embed_dim, bias)
    self$out_proj$weight <- self$out_proj.weight
    self$out_proj$bias <- self$out_proj.bias
    self$out_proj.weight <- self$out_proj.bias <- NULL
  },
  forward = function(query, key, value, key_padding_mask = NULL, need_weights = TRUE,
                     attn_mask = NULL, avg_weights = TRUE) {
    nnf_multi_head_attention_forward(
      query, key, value, self$embed_dim, self$num_heads, self$in_proj_weight, self$in_proj_bias,
      self$bias_k, self$bias_v, self$add_zero_attn, self$dropout, self$out_proj$weight,
      self$out_proj$bias, self$training, key_padding_mask, need_weights, attn_mask,
      is.null(self$in_proj_weight), self$q_proj_weight, self$k_proj_weight, self$v_proj_weight,
      avg_weights = avg_weights, batch_first = self$batch_first
    )
  }
)
