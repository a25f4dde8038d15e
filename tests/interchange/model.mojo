"""The model of test_interchange.py in Mojo."""

from std.sys import argv

import wick
from wick import Tensor, nn, optim


struct Network(nn.Model):
    var recurrent: nn.Module
    var norm: nn.Module
    var head: nn.Module

    def __init__(out self) raises:
        self.recurrent = nn.LSTM(3, 5, batch_first=True)
        self.norm = nn.BatchNorm1d(5)
        self.head = nn.Linear(5, 2)

    def parts(self) raises -> nn.Module:
        return nn.Sequential(
            [self.recurrent, self.norm, self.head], names="recurrent norm head"
        )

    def __call__(self, input: Tensor) raises -> Tensor:
        var steps = self.recurrent.forward_all([input])[0]
        return self.head(self.norm(steps.select(1, -1)))


def main() raises:
    wick.manual_seed(4)
    var model = Network()
    var parts = model.parts()
    var x = wick.arange_to(72.0).sin().view([4, 6, 3])
    var y = wick.arange_to(8.0).cos().view([4, 2])
    for at in range(2, len(argv())):
        var path = String(argv()[at])
        if argv()[1] == "train":
            var adam = optim.Adam(parts.parameters(), lr=0.02)
            for _ in range(60):
                adam.zero_grad()
                wick.mse_loss(model(x), y).backward()
                adam.step()
            wick.save(parts.state_dict(), path)
        else:
            parts.load_state_dict(wick.load(path))
        parts.eval()
        for value in model(x).to_list[DType.float64]():
            print(value)
