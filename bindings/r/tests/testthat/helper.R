expect_values <- function(tensor, expected, tolerance = 1e-6) {
  expect_equal(as_array(tensor), expected, tolerance = tolerance)
}

classifier <- nn_module("classifier",
  initialize = function(width = 16, rate = 0) {
    self$net <- nn_sequential(nn_linear(4, width), nn_relu(), nn_dropout(rate), nn_linear(width, 3))
  },
  forward = function(x) self$net(x)
)

flowers <- list(scale(iris[1:4]), iris$Species)

fit_flowers <- function(..., module = classifier, data = flowers, loss = nn_cross_entropy_loss(),
                        optimizer = optim_adam, metrics = NULL, epochs = 3, device = "cpu") {
  torch_manual_seed(1)
  setup(module, loss, optimizer, metrics) |>
    set_opt_hparams(lr = 0.03) |>
    fit(data, epochs, ..., accelerator = accelerator(device = device))
}

weights_of <- function(fitted) lapply(fitted$model$state_dict(), as_array)

bytes_in_use <- function() {
  gc()
  gc()
  torch_memory_usage()[["in_use"]]
}
