# Times models.py's table_mlp through `fit` in R and in Python, in turns: table_mlp.R [PYTHON]
#
# Each trains a class with a `forward` of its own, and a plain sequence where the language's `fit`
# takes one. The trainer captures R's first class and Python's sequence; the rest run eagerly.
library(wick)

rows <- 1024
epochs <- 300
rounds <- 5

table_mlp <- nn_module(
  initialize = function() {
    self$net <- nn_sequential(
      nn_linear(12, 512), nn_relu(), nn_dropout(0.4), nn_linear(512, 4), nn_softmax(2)
    )
  },
  forward = function(x) self$net(x)
)
opaque_mlp <- nn_module(inherit = table_mlp, forward = function(x) identity(self$net(x)))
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
class Opaque(nn.Module):
    def __init__(self, net):
        super().__init__()
        self.net = net
    def forward(self, x):
        return self.net(x)
data = wick.randn(%d, 12), wick.randint(0, 4, (%d,))
for model in table_mlp(wick, 1).model, Opaque(table_mlp(wick, 1).model):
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

times <- replicate(rounds, cbind(rbind(time_r(table_mlp), time_r(opaque_mlp)), time_python()))
step <- apply(times, 1:2, median) * 1e6 / (epochs * rows / 32)
cat(sprintf(
  "table_mlp, %s: R %.0f us a step, Python %.0f, ratio %.2f; R collects for %.1f%% of its time\n",
  c("captured", "eager"), step[, 1], step[, 3], step[, 1] / step[, 3],
  100 * rowSums(times[, 2, ]) / rowSums(times[, 1, ])
), sep = "")
