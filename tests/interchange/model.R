# The model of test_interchange.py in R.
library(wick)

network <- nn_module(
  initialize = function() {
    self$recurrent <- nn_lstm(3, 5, batch_first = TRUE)
    self$norm <- nn_batch_norm1d(5)
    self$head <- nn_linear(5, 2)
  },
  forward = function(x) self$head(self$norm(self$recurrent(x)[[1]][, 6, ]))
)

arguments <- commandArgs(trailingOnly = TRUE)
torch_manual_seed(2)
model <- network()
x <- torch_tensor(sin(0:71))$view(c(4, 6, 3))
y <- torch_tensor(cos(0:7))$view(c(4, 2))
for (path in arguments[-1]) {
  if (arguments[1] == "train") {
    adam <- optim_adam(model$parameters, lr = 0.02)
    for (step in 1:60) {
      adam$zero_grad()
      nnf_mse_loss(model(x), y)$backward()
      adam$step()
    }
    torch_save(model$state_dict(), path)
  } else {
    model$load_state_dict(load_state_dict(path))
  }
  model$eval()
  writeLines(sprintf("%.9g", as.numeric(model(x)$flatten())))
}
