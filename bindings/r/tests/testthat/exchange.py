"""Runs R's model in wick and in PyTorch, trains it a step further, and saves it for R."""

import sys
from pathlib import Path

import torch

import wick

folder = Path(sys.argv[1])
for library in (wick, torch):
    nn = library.nn
    net = nn.Sequential(nn.Linear(4, 5), nn.BatchNorm1d(5), nn.Tanh(), nn.Linear(5, 3))
    model = nn.ModuleDict({"net": net})
    model.load_state_dict(library.load(folder / "model.pt")["state_dict"])
    x = library.load(folder / "x.pt")
    first = net.eval()(x).detach()
    net.train()(x).square().mean().backward()
    with library.no_grad():
        for parameter in model.parameters():
            parameter -= 0.1 * parameter.grad
    results = {"first": first, "second": net.eval()(x).detach(), "state_dict": model.state_dict()}
    library.save(results, folder / f"{library.__name__}.pt")
