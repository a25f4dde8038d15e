# Times models.py's table_mlp through `fit` in R and in Python, in turns: table_mlp.R [PYTHON]
#
# The trainer captures the first model in each language. The others run eagerly: Python's since it
# is a class of the user's, and R's since they call a function of the user's.
library(wick)

rows <- 1024
epochs <- 100
rounds <- 5

with_forward <- function(forward) {
  nn_module(forward = forward, initialize = function() {
    self$hidden <- nn_linear(12, 512)
    self$dropout <- nn_dropout(0.4)
    self$output <- nn_linear(512, 4)
  })
}
shares <- function(x) nnf_softmax(x, 2)
modules <- lapply(FUN = with_forward, list(
  "captured" = function(x) nnf_softmax(self$output(self$dropout(nnf_relu(self$hidden(x)))), 2),
  "eager, with calls" = function(x) shares(self$output(self$dropout(nnf_relu(self$hidden(x))))),
  "eager, with pipes" = function(x) {
    x %>%
      self$hidden() %>%
      nnf_relu() %>%
      self$dropout() %>%
      self$output() %>%
      shares()
  },
  "eager, with a method" = function(x) shares(self$output(self$dropout(self$hidden(x)$relu())))
))
data <- list(torch_randn(rows, 12), torch_randint(1, 5, rows))

time_r <- function(module) {
  plan <- setup(module, nn_cross_entropy_loss(), optim_adamw)
  collecting <- gc.time()[[3]]
  seconds <- system.time(fit(plan, data, epochs, accelerator = accelerator(cpu = TRUE)), FALSE)
  c(seconds[["elapsed"]], gc.time()[[3]] - collecting)
}

python_program <- sprintf("
import time, wick
from wick import nn
from models import table_mlp
class Eager(nn.Module):
    def __init__(self):
        super().__init__()
        self.hidden = nn.Linear(12, 512)
        self.dropout = nn.Dropout(0.4)
        self.output = nn.Linear(512, 4)
    def forward(self, x):
        return self.output(self.dropout(self.hidden(x).relu())).softmax(1)
data = wick.randn(%d, 12), wick.randint(0, 4, (%d,))
for model in table_mlp(wick, 1).model, Eager():
    options = dict(loss=nn.CrossEntropyLoss(), optimizer=wick.optim.AdamW(model.parameters()))
    start = time.perf_counter()
    wick.fit(model, data, epochs=%d, device='cpu', verbose=False, **options)
    print(time.perf_counter() - start)
", rows, rows, epochs)

time_python <- function() {
  python <- c(commandArgs(trailingOnly = TRUE), "python3")[[1]]
  env <- c("LD_LIBRARY_PATH=", "PYTHONPATH=bench:$PYTHONPATH")
  as.double(system2(python, "-", stdout = TRUE, input = python_program, env = env))
}

times <- replicate(rounds, cbind(t(sapply(modules, time_r)), time_python()[c(1, 2, 2, 2)]))
step <- apply(times, 1:2, median) * 1e6 / (epochs * rows / 32)
cat(sprintf(
  "table_mlp, %s: R %.0f us a step, Python %.0f, ratio %.2f; R collects for %.1f%% of its time\n",
  names(modules), step[, 1], step[, 3], step[, 1] / step[, 3],
  100 * rowSums(times[, 2, ]) / rowSums(times[, 1, ])
), sep = "")
