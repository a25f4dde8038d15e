"""Telling a difference in rounding from a wrong value.

After each line PyTorch takes over wick's values, so both start the next from the same bits. Errors
then never add up from line to line, and a tie or a threshold is the same in both. A result may be
off by a few units in its last place, and by a few times as much as PyTorch's own result moves when
the operands of its kernels are moved by one unit: that is how ill-conditioned the line is.
Where PyTorch's kernels lose digits of their own, what they give in float64 is a reference too.
"""

import contextlib

import numpy as np
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

UNITS = 4
TRIALS = 8

# These kernels and reductions do not round, and their gradients compare values for equality.
SELECTING = {"abs", "amax", "amin", "clone", "gather", "max", "min"}
# Nor do these, on which the shapes of later results depend.
SELECTING |= {"eq", "ne", "lt", "le", "gt", "ge", "_unique2"}


def are_equal(got, wanted):
    return (got == wanted) | ((got != got) & (wanted != wanted))


def are_close(got, wanted, dtype, spread=0.0):
    """Inputs are about 1 in size, so that is the least that an error is measured against."""
    if not dtype.is_floating_point:
        return are_equal(got, wanted).all()
    allowed = UNITS * (torch.finfo(dtype).eps * np.maximum(abs(wanted), 1) + spread)
    is_near = np.isfinite(wanted) & (abs(got - wanted) <= allowed)
    # PyTorch's composed operations overflow float16 on the way, where wick's work in float32.
    has_overflowed = (dtype is torch.float16) & np.isnan(wanted) & np.isfinite(got)
    return (are_equal(got, wanted) | is_near | has_overflowed).all()


def overwrite(tensor, values):
    """Sets a tensor's elements unseen by autograd, even if it is expanded."""
    bits = {2: torch.int16, 4: torch.int32, 8: torch.int64}[tensor.itemsize]
    tensor.detach().view(bits).numpy()[...] = (
        torch.tensor(values).to(tensor.dtype).view(bits).numpy()
    )


class _Mode(TorchDispatchMode):
    @classmethod
    def _should_skip_dynamo(cls):
        return False  # which would take seconds to import


class Widened(_Mode):
    """Works each kernel out in float64, and rounds its results once."""

    def __torch_dispatch__(self, kernel, types, args=(), kwargs=None):
        def widened(tensor):
            return tensor.to(torch.float64 if tensor.is_floating_point() else None, copy=True)

        wide_args, kwargs = tree_map_only(torch.Tensor, widened, args), kwargs or {}
        results = kernel(*args, **kwargs)
        if kernel.is_view or torch.Tag.inplace_view in kernel.tags:
            return results
        with contextlib.suppress(RuntimeError):  # some kernels take only their own dtype
            exact = kernel(*wide_args, **kwargs)
            for result, value in zip(tree_leaves(results), tree_leaves(exact), strict=True):
                if isinstance(result, torch.Tensor) and result.is_floating_point():
                    result.copy_(value)
        return results


class Jitter(_Mode):
    """Moves the operands of each kernel. If it spares round numbers, ties stay ties too."""

    def __init__(self, seed, spares_round_numbers):
        super().__init__()
        self.rng, self.spares_round_numbers = np.random.default_rng(seed), spares_round_numbers

    def __torch_dispatch__(self, kernel, types, args=(), kwargs=None):
        frequency, phase = self.rng.uniform(1e5, 1e6, 2)
        asked = (kwargs or {}).get("dtype")  # to which the operands are first rounded
        asked_eps = torch.finfo(asked).eps if asked is torch.float32 else 0

        def moved(tensor):
            if not tensor.is_floating_point():
                return tensor
            value = tensor.double()
            own = 0 if self.spares_round_numbers else torch.tensor(self.rng.random(value.shape) * 7)
            eps = max(torch.finfo(tensor.dtype).eps, asked_eps)
            change = value * eps * (value * frequency + phase + own).cos().sign()
            is_round = ((value * 4).frac() == 0) & (value.abs() <= 8)
            is_fixed = is_round & self.spares_round_numbers | ~value.isfinite()
            return torch.empty_like(tensor).copy_(value.where(is_fixed, value + change))

        names = [kernel.overloadpacket.__name__, *(arg for arg in args if isinstance(arg, str))]
        if not kernel.is_view and SELECTING.isdisjoint(names):
            written = kernel._schema.is_mutable
            args = (*args[:written], *tree_map_only(torch.Tensor, moved, args[written:]))
        return kernel(*args, **(kwargs or {}))


def spreads(compute, wanted, dtype):
    """How far from `wanted` the results of `compute(jitter)` have been, after each trial.

    Thresholds are round numbers, and a wrong choice at one must not pass for rounding. So half the
    trials leave those and ties alone, and in the others a jump does not count.
    """
    if not dtype.is_floating_point:
        return
    jump = torch.finfo(dtype).eps ** 0.5 * np.maximum(abs(wanted), 1)
    largest = 0.0
    for trial in range(TRIALS):
        spares_round_numbers = trial % 2 == 0
        distances = np.asarray(abs(compute(Jitter(trial, spares_round_numbers)) - wanted))
        counts = distances < (np.inf if spares_round_numbers else jump)
        largest = max(largest, distances[counts].max(initial=0))
        yield largest
