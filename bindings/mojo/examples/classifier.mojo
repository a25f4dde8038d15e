"""Trains a small classifier on the best device, saves it, and asks a copy."""

from std.sys import argv

import wick
from wick import nn, optim


def network() raises -> nn.Module:
    var layers: List[nn.Module] = [nn.Linear(2, 5), nn.ReLU()]
    layers += [nn.Linear(5, 5), nn.ReLU(), nn.Linear(5, 2)]
    return nn.Sequential(layers).to("auto")


def main() raises:
    var path = String(argv()[1]) if len(argv()) > 1 else "model.pth"
    wick.manual_seed(1)
    var points = wick.randn([256, 2], device="auto")
    var sides = (points.select(1, 0) > points.select(1, 1)).to(
        dtype=DType.int64
    )

    var model = network()
    var optimizer = optim.Adam(model.parameters(), lr=0.01)
    for step in range(1, 201):
        optimizer.zero_grad()
        var loss = wick.cross_entropy(model(points), sides)
        loss.backward()
        optimizer.step()
        if step % 50 == 0:
            print("step", step, "loss", round(loss.item(), 4))
    wick.save(model.state_dict(), path)

    var restored = network()
    restored.load_state_dict(wick.load(path))
    with wick.no_grad():
        var query: List[Float32] = [1.5, -1.5]
        var logits = restored(wick.tensor(query, [1, 2], device="auto"))
        print("class", logits.argmax().int_item(), "on", logits.device())
        print("probabilities", logits.softmax(1))
