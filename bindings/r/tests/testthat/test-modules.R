test_that("modules nest, inherit, splice and name their parts as PyTorch does", {
  base <- nn_module("base",
    initialize = function(width, unused) {
      self$scale <- nn_parameter(torch_ones(width))
      self$seen <- nn_buffer(torch_zeros(1))
    },
    forward = function(x) x * self$scale * private$factor,
    private = list(factor = 2),
    active = list(width = function() length(self$scale)),
  )
  child <- nn_module("child", inherit = base,
    initialize = function(...) {
      super$initialize(2)
      self$steps <- nn_sequential(...)
    },
    forward = function(x) self$steps(super$forward(x) + 1)
  )
  layers <- list(nn_relu(), last = nn_linear(2, 1, bias = FALSE))
  model <- child(nn_identity(), !!!layers, )
  expect_s3_class(model, c("child", "base", "nn_module"), exact = TRUE)
  expect_named(model$parameters, c("scale", "steps.last.weight"))
  expect_named(model$state_dict(), c("scale", "seen", "steps.last.weight"))
  expect_length(model$steps, 3)
  expect_equal(model$width, 2)
  nn_init_ones_(model$steps[[3]]$weight)
  expect_values(model(torch_tensor(c(1, -4))), 3)
  expect_false(model$eval()$steps$last$training)
  expect_true(model$to(dtype = torch_double())$seen$dtype == torch_double())
  expect_output(print(model), "4 parameters")
  expect_error(model$steps[[0]], "count from 1")
  expect_warning(model$hidden <- list(nn_linear(1, 1)), "nn_module_list")
})

test_that("a tied weight is one parameter, and a clone shares none", {
  model <- nn_module_list(list(nn_linear(2, 2), nn_linear(2, 2)))
  model[[2]]$weight <- model[[1]]$weight
  expect_named(model$parameters, c("0.weight", "0.bias", "1.bias"))
  copy <- model$clone()
  nn_init_constant_(copy[[1]]$weight, 5)
  expect_values(copy[[2]]$weight, matrix(5, 2, 2))
  expect_lt(max(model[[2]]$weight)$item(), 1)
})

test_that("a state that does not fit changes nothing", {
  model <- nn_linear(2, 3)
  before <- as_array(model$weight)
  state <- list(weight = torch_zeros(3, 2), bias = torch_zeros(1))
  expect_error(model$load_state_dict(state), "`bias` has shape \\[1\\]")
  expect_error(model$load_state_dict(state[1]), "lacks \\[bias\\]")
  expect_values(model$weight, before)
})

test_that("every layer runs, with the shapes that it should give", {
  shapes <- function(layer, ...) lapply(tensors_in(layer(torch_rand(...))), dim)
  activations <- paste0("nn_", c(
    "relu", "relu6", "leaky_relu", "elu", "celu", "selu", "gelu", "silu", "mish", "sigmoid", "tanh",
    "log_sigmoid", "tanhshrink", "softsign", "softplus", "hardtanh", "hardsigmoid", "hardswish",
    "hardshrink", "softshrink", "prelu", "dropout", "dropout2d"
  ))
  keeping <- c(lapply(activations, do.call, list()), list(
    nn_threshold(0, 1), nn_softmax(2), nn_log_softmax(2), nn_softmin(2), nn_batch_norm2d(3),
    nn_group_norm(1, 3), nn_layer_norm(6), nn_rms_norm(c(4, 6)),
    nn_conv2d(3, 3, 3, padding = "same"),
    nn_conv2d(3, 3, c(3, 5), padding = 1:2, padding_mode = "reflect"), nn_conv_transpose2d(3, 3, 1)
  ))
  for (layer in keeping) expect_equal(shapes(layer, 2, 3, 4, 6), list(c(2, 3, 4, 6)))
  halving <- list(nn_max_pool2d(2), nn_avg_pool2d(2), nn_adaptive_max_pool2d(2:3),
                  nn_adaptive_avg_pool2d(2:3), nn_upsample(2:3), nn_upsample(scale_factor = 0.5))
  for (layer in halving) expect_equal(shapes(layer, 2, 3, 4, 6), list(c(2, 3, 2, 3)))
  halving <- list(nn_max_pool3d(2), nn_avg_pool3d(2), nn_adaptive_max_pool3d(1:3),
                  nn_adaptive_avg_pool3d(1:3), nn_conv3d(3, 3, 2, 2))
  for (layer in halving) expect_equal(shapes(layer, 2, 3, 2, 4, 6), list(c(2, 3, 1, 2, 3)))
  expect_equal(shapes(nn_conv_transpose3d(3, 1, 2, 2), 2, 3, 1, 2, 3), list(c(2, 1, 2, 4, 6)))
  halving <- list(nn_max_pool1d(2), nn_avg_pool1d(2), nn_adaptive_max_pool1d(2), nn_glu(),
                  nn_adaptive_avg_pool1d(2), nn_conv1d(3, 3, 2, 2))
  for (layer in halving) expect_equal(shapes(layer, 2, 3, 4), list(c(2, 3, 2)))
  expect_equal(shapes(nn_sequential(nn_flatten(), nn_unflatten(2, c(6, 2))), 2, 3, 4),
               list(c(2, 6, 2)))
  expect_equal(shapes(nn_lstm(4, 5, 2), 7, 3, 4), list(c(7, 3, 5), c(2, 3, 5), c(2, 3, 5)))
  expect_equal(shapes(nn_gru(4, 5, batch_first = TRUE), 7, 3, 4), list(c(7, 3, 5), c(1, 7, 5)))
  expect_equal(shapes(nn_rnn(4, 5, bidirectional = TRUE), 7, 3, 4), list(c(7, 3, 10), c(2, 3, 5)))
  attention <- nn_multihead_attention(4, 2)
  expect_equal(shapes(function(x) attention(x, x, x), 7, 3, 4), list(c(7, 3, 4), c(3, 7, 7)))
  expect_named(attention$parameters,
               c("in_proj_weight", "in_proj_bias", "out_proj.weight", "out_proj.bias"))
  expect_equal(shapes(function(x) nn_bilinear(4, 4, 2)(x, x), 3, 4), list(3:2))
  expect_values(nn_embedding(3, 2, padding_idx = 1)(torch_tensor(1L)), matrix(0, 1, 2))
})

test_that("a packed sequence ends at its own length", {
  gru <- nn_gru(2, 3)
  x <- torch_randn(4, 2, 2)
  result <- gru(nn_utils_rnn_pack_padded_sequence(x, c(2, 4), enforce_sorted = FALSE))
  expect_values(result[[2]][, 1], as_array(gru(x[1:2, 1])[[2]]), 1e-5)
  expect_values(nn_utils_rnn_pad_packed_sequence(result[[1]])[[2]], c(2L, 4L))
})

test_that("each loss is its function", {
  x <- torch_rand(3, 2)
  y <- torch_rand(3, 2)
  for (name in c("mse_loss", "l1_loss", "smooth_l1_loss", "huber_loss", "poisson_nll_loss")) {
    expect_values(get(paste0("nn_", name))(reduction = "sum")(x, y),
                  get(paste0("nnf_", name))(x, y, reduction = "sum")$item())
  }
  expect_values(nn_bce_with_logits_loss()(x, y), nn_bce_loss()(x$sigmoid(), y)$item())
  labels <- torch_tensor(c(1L, 2L, 2L))
  weight <- torch_tensor(c(1, 3))
  expect_values(nn_cross_entropy_loss(weight)(x, labels),
                nn_nll_loss(weight)(x$log_softmax(2), labels)$item())
})

test_that("a sequence frees no tensor that its user can reach", {
  kept <- list()
  keeper <- nn_module(forward = function(x) (kept[[length(kept) + 1]] <<- x * 1))
  watcher <- nn_module(forward = function(x) (kept[[length(kept) + 1]] <<- x) * 1)
  x <- torch_ones(2)
  nn_sequential(nn_identity(), nn_relu(inplace = TRUE), nn_relu(), nn_sequential(watcher()),
                keeper(), nn_identity(), nn_relu(), nn_relu())(x)
  for (tensor in c(x, kept)) expect_values(tensor, c(1, 1))
})

test_that("containers can be edited, and a shared module is listed once", {
  relu <- nn_relu()
  layers <- nn_module_list(list(relu, relu))
  layers$insert(2, nn_tanh())
  expect_identical(vapply(layers$modules, function(one) one$.classes[[1]], "", USE.NAMES = FALSE),
                   c("nn_module_list", "nn_relu", "nn_tanh"))
  expect_s3_class(layers[[3]], "nn_relu")
  expect_error(relu$forward <- identity, "inherits")
  expect_values(nn_prune_head(nn_sequential(relu, nn_tanh()))(torch_tensor(c(-1, 4))), c(0, 4))
  own <- nn_module(inherit = nn_linear, count = function() length(super$parameters))
  expect_equal(own(2, 3)$count(), 2)
  expect_values(nn_embedding(2, 1, .weight = torch_tensor(rbind(3, 4)))(2L), rbind(4))
})

test_that("a causal encoder does not look ahead", {
  layer <- nn_transformer_encoder_layer(4, 2, 3, dropout = 0, batch_first = TRUE)
  x <- torch_randn(2, 5, 4)
  early <- layer(x[, 1:3], is_causal = TRUE)
  expect_values(layer(x, is_causal = TRUE)[, 1:3], as_array(early), 1e-5)
})

test_that("weight normalisation trains a length and a direction", {
  layer <- nn_linear(3, 2)
  weight <- as_array(layer$weight)
  norm <- nn_utils_weight_norm$new("weight", 1)
  norm$apply(layer)
  expect_named(layer$parameters, c("bias", "weight_g", "weight_v"))
  expect_values(layer$weight_g, cbind(sqrt(rowSums(weight^2))))
  with_no_grad({
    layer$weight_g$mul_(2)
    layer$weight_v$mul_(5)
  })
  expect_values(layer$clone()$weight, 2 * weight)
  sum(layer(torch_ones(3)))$backward()
  expect_values(layer$weight_g$grad, cbind(rowSums(weight) / sqrt(rowSums(weight^2))), 1e-5)
  norm$remove(layer)
  expect_values(layer$parameters$weight, 2 * weight)
})
