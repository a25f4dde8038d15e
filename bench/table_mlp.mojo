"""Times an eager step of models.py's table_mlp, for comparing with steps.py."""

from std.time import perf_counter_ns

import wick
from wick import nn, optim

comptime STEPS = 2000


def main() raises:
    var layers: List[nn.Module] = [nn.Linear(12, 512), nn.ReLU()]
    layers += [nn.Dropout(0.4), nn.Linear(512, 4), nn.Softmax(1)]
    var model = nn.Sequential(layers)
    var optimizer = optim.AdamW(model.parameters())
    var x, y = wick.randn([32, 12]), wick.randint(0, 4, [32])
    var best = Int.MAX
    for _ in range(5):
        var start = perf_counter_ns()
        for _ in range(STEPS):
            optimizer.zero_grad()
            wick.cross_entropy(model(x), y).backward()
            optimizer.step()
        best = min(best, Int(perf_counter_ns() - start))
    print("table_mlp from Mojo:", best // STEPS // 1000, "µs a step")
