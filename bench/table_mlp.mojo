"""The table_mlp step of models.py, for bindings.py.

For each line "eager COUNT" or "captured COUNT" that it reads, it does so many
steps, and prints the seconds for one.
"""

from std.time import perf_counter

import wick
from wick import Tensor, nn, optim


@fieldwise_init
struct Training(ImplicitlyCopyable, wick.Step):
    var model: nn.Module
    var optimizer: optim.Optimizer

    def step(mut self, inputs: List[Tensor]) raises -> List[Tensor]:
        self.optimizer.zero_grad()
        var loss = wick.cross_entropy(self.model(inputs[0]), inputs[1])
        loss.backward()
        self.optimizer.step()
        return [loss]


def next_line() -> String:
    try:
        return input()
    except:
        return ""


def main() raises:
    var layers: List[nn.Module] = [nn.Linear(12, 512), nn.ReLU()]
    layers += [nn.Dropout(0.4), nn.Linear(512, 4), nn.Softmax(1)]
    var model = nn.Sequential(layers)
    var eager = Training(model, optim.AdamW(model.parameters(), eps=1e-5))
    var captured = wick.Captured(eager)
    var batch: List[Tensor] = [wick.randn([32, 12]), wick.randint(0, 4, [32])]
    var line = next_line()
    while line:
        var is_eager, count = line.startswith("eager"), Int(line.split()[1])
        var start = perf_counter()
        for _ in range(count):
            _ = eager.step(batch) if is_eager else captured(batch)
        print((perf_counter() - start) / Float64(count), flush=True)
        line = next_line()
