"""The model of test_interchange.py in Python. The first argument is "wick" or "torch"."""

import importlib
import sys

library, mode, *paths = sys.argv[1:]
t = importlib.import_module(library)


class Model(t.nn.Module):
    def __init__(self):
        super().__init__()
        self.recurrent = t.nn.LSTM(3, 5, batch_first=True)
        self.norm = t.nn.BatchNorm1d(5)
        self.head = t.nn.Linear(5, 2)

    def forward(self, x):
        return self.head(self.norm(self.recurrent(x)[0][:, -1]))


t.manual_seed(1)
model = Model()
x, y = t.arange(72.0).sin().view(4, 6, 3), t.arange(8.0).cos().view(4, 2)
for path in paths:
    if mode == "train":
        adam = t.optim.Adam(model.parameters(), lr=0.02)
        for _ in range(60):
            adam.zero_grad()
            t.nn.functional.mse_loss(model(x), y).backward()
            adam.step()
        t.save(model.state_dict(), path)
    else:
        model.load_state_dict(t.load(path))
    print(*model.eval()(x).flatten().tolist(), sep="\n")
