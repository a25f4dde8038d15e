# Trains a classifier of irises on the best device, saves it, loads it and asks it about a flower.
library(wick)

torch_manual_seed(1)
features <- scale(iris[1:4])

classifier <- nn_module(
  initialize = function(width) {
    self$net <- nn_sequential(nn_linear(4, width), nn_relu(), nn_linear(width, 3))
  },
  forward = function(x) self$net(x)
)

fitted <- classifier |>
  setup(nn_cross_entropy_loss(), optim_adam, metrics = list(luz_metric_accuracy())) |>
  set_hparams(width = 32) |>
  set_opt_hparams(lr = 0.01) |>
  fit(list(features, iris$Species), epochs = 50, valid_data = 0.2,
      callbacks = list(luz_callback_keep_best_model()))
print(fitted)

path <- tempfile(fileext = ".pt")
luz_save(fitted, path)
scores <- predict(luz_load(path), features[1, , drop = FALSE])
species <- levels(iris$Species)[as.integer(scores$argmax(dim = 2))]
cat("The first flower is a", species, "\n")
stopifnot(species == iris$Species[[1]])
