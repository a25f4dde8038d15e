"""Models travel between OCaml, Python's wick and PyTorch. `make test-ocaml` builds the program."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
import torch

import wick
import wick.safetensors

PROGRAM = Path(__file__).parents[3] / "_build/default/bindings/ocaml/test/exchange.exe"


@pytest.mark.parametrize("library", [torch, wick])
def test_a_model_gives_the_same_outputs_there_and_back(library, tmp_path):
    nn = library.nn
    model = nn.Sequential(nn.Linear(3, 16), nn.ReLU(), nn.Linear(16, 2))
    rows = np.random.default_rng(0).standard_normal((5, 3), np.float32)
    np.save(tmp_path / "input.npy", rows)
    library.save(model.state_dict(), tmp_path / "theirs.pt")
    subprocess.run([PROGRAM, tmp_path], check=True)

    def agrees_with(name):
        expected = library.load(tmp_path / name)
        return library.allclose(model(library.from_numpy(rows)), expected, atol=1e-6)

    assert agrees_with("before.pt")
    assert not agrees_with("after.pt")
    model.load_state_dict(library.load(tmp_path / "ours.pt"))
    assert agrees_with("after.pt")
    for name, tensor in wick.safetensors.load_file(tmp_path / "ours.safetensors").items():
        assert tensor.tolist() == model.state_dict()[name].tolist()
