"""Runs R's model in wick and in PyTorch, trains it a step further, and saves it for R."""

import sys
from pathlib import Path

import torch

import wick

folder = Path(sys.argv[1])
for library in (wick, torch):
    nn = library.nn
    layer = nn.TransformerEncoderLayer(3, 1, 5, batch_first=True)
    net = nn.Sequential(
        *(nn.Linear(4, 6), nn.BatchNorm1d(6), nn.Unflatten(1, (3, 2))),
        nn.Conv1d(3, 4, 2, padding=1, padding_mode="reflect"),
        nn.TransformerEncoder(layer, 2, enable_nested_tensor=False),
        *(nn.Flatten(), nn.Linear(12, 3)),
    )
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
