"""A model trained in any language gives the same outputs in every other, and in PyTorch.

Each program here has the same model: an LSTM, a batch norm of its last output, and a linear layer.
`PROGRAM train FILE` trains and saves it, and `PROGRAM run FILE...` loads each file in turn. Both
print the model's outputs in evaluation mode, one number a line. `make test-interchange` builds the
programs and runs this.
"""

import subprocess
import sys
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
PROGRAMS = {
    "C": [ROOT / "build/interchange/c"],
    "Python": [sys.executable, HERE / "model.py", "wick"],
    "R": ["Rscript", HERE / "model.R"],
    "OCaml": [ROOT / "_build/default/tests/interchange/model.exe"],
    "Mojo": [ROOT / "build/interchange/mojo"],
    "PyTorch": [sys.executable, HERE / "model.py", "torch"],
}
TARGETS = np.cos(np.arange(8))


def outputs(language, *arguments):
    printed = subprocess.check_output([*PROGRAMS[language], *arguments], text=True)
    return np.array(printed.split(), float).reshape(-1, len(TARGETS))


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """By file, what its own language computes."""
    folder = tmp_path_factory.mktemp("models")
    paths = {language: folder / f"{language}.pth" for language in PROGRAMS}
    return {path: outputs(language, "train", path)[0] for language, path in paths.items()}


def test_the_models_have_learned_and_differ(trained):
    for path, own in trained.items():
        assert np.mean((own - TARGETS) ** 2) < 0.5 * np.mean(TARGETS**2), path.stem
    for first, second in combinations(trained.values(), 2):
        assert np.abs(first - second).max() > 1e-3


@pytest.mark.parametrize("language", PROGRAMS)
def test_every_model_gives_its_own_outputs(language, trained):
    loaded = outputs(language, "run", *trained)
    for (path, own), got in zip(trained.items(), loaded, strict=True):
        np.testing.assert_allclose(got, own, rtol=0, atol=1e-5, err_msg=path.stem)
