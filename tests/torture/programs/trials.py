"""The three comparisons, each with the programs that it draws."""

import contextlib
import warnings
from dataclasses import dataclass

import numpy as np
import torch

from programs import forms
from programs.draw import Recipe, draw
from programs.reference import BesideTorch
from programs.replay import Replayed
from programs.shrink import shrink


@dataclass(frozen=True)
class Trial:
    check: BesideTorch | Replayed
    recipe: Recipe
    seed: int
    short_count: int
    long_count: int


def on_cpu(seed, device):
    return Trial(BesideTorch("cpu"), Recipe(forms.EAGER), seed, 400, 6000)


def replayed(seed, device):
    return Trial(Replayed(), Recipe(forms.CAPTURED, refusals=0), seed, 300, 4000)


def on_device(seed, device):
    """With the dtypes that every device has. Tensors this small need only the general kernels,
    which the self-test has compiled."""
    recipe = Recipe(forms.EAGER, ("float32", "float16", "bool", "uint8", "int64"))
    return Trial(BesideTorch(device), recipe, seed, 100, 1200)


CHECKS = {"cpu": on_cpu, "replay": replayed, "device": on_device}


@contextlib.contextmanager
def quietly():
    """Both libraries warn of odd arguments, and programs overflow."""
    torch.set_num_threads(1)
    # With oneDNN, what PyTorch accepts would depend on the dtype and the processor.
    without_onednn = torch.backends.mkldnn.flags(enabled=False, allow_tf32=None)
    with (
        warnings.catch_warnings(),
        np.errstate(all="ignore"),
        without_onednn,
    ):
        warnings.simplefilter("ignore")
        yield


@quietly()
def find(trial, number):
    """A trial's program and its difference, or None if it has none."""
    program = draw(trial.seed * 10**6 + number, trial.recipe)
    difference = trial.check.difference(program)
    return difference and (program, difference)


@quietly()
def shrunk(trial, program, difference):
    return shrink(program, difference, trial.check)


def script(trial, program, difference):
    comment = [f"# {line}" for line in difference.text.splitlines()]
    return "\n".join(comment + trial.check.script(program, difference))


def report(trial, number):
    """None if a trial's program goes right, and else a small script that shows what is wrong."""
    found = find(trial, number)
    return found and script(trial, *shrunk(trial, *found))
