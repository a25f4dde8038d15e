"""Every declared function, called with random and mostly wrong arguments, answers or raises.

WICK_TEST_SEED changes the arguments, and WICK_TEST_CALLS how many calls each function gets.
"""

import contextlib
import os
import random
import re

import pytest

import wick
from wick._C import ops

SEED, CALLS = os.environ.get("WICK_TEST_SEED", "0"), int(os.environ.get("WICK_TEST_CALLS", "60"))
NAMES = [name for name in vars(ops) if not name.startswith("_")]
DTYPES = (
    [wick.float32] * 8
    + [wick.int64] * 3
    + [wick.float64, wick.float16, wick.bool, wick.uint8, wick.int32]
)
INTS = [0, 1, 1, 1, 2, 2, 3, -1, -1, -2, 4, 7] * 3 + [17, 2**31, 2**62, 2**63 - 1, -(2**63)]
FLOATS = [0.0, 0.1, 0.5, 1.0, 2.0] * 3 + [-1.0, 1e-300, 1e300, float("inf"), float("nan")]


class Arguments:
    """Draws arguments. Tensors often share a rank and sizes, so that calls get past the checks."""

    def __init__(self, rng):
        self.rng, self.made = rng, []
        self.rank, self.sizes = (
            rng.choice([0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 16]),
            rng.sample([0, 1, 2, 2, 3, 3, 4], 2),
        )

    def tensor(self, dtype=None):
        rng = self.rng
        if self.made and rng.random() < 0.15:
            return rng.choice(self.made)
        rank = self.rank if rng.random() < 0.6 else rng.randrange(5)
        shape = [rng.choice(self.sizes) if dim < 5 else 1 for dim in range(rank)]
        tensor = (wick.rand(shape) * rng.choice([1, 2, 2, -3, 1e30])).to(
            dtype or rng.choice(DTYPES)
        )
        if rank and rng.random() < 0.3:
            tensor = tensor.transpose(0, -1) if rng.random() < 0.6 else tensor[:1].expand(shape)
        if tensor.is_floating_point() and rng.random() < 0.5:
            tensor = tensor.detach().requires_grad_().clone()
        self.made.append(tensor)
        return tensor

    def of(self, kind):
        rng = self.rng
        count = rng.choice([0, 1, 1, 2, 2, 2, 3, 4, self.rank, 17])
        draws = {
            "tensor": self.tensor,
            "indices": lambda: self.tensor(rng.choice([wick.int64] * 5 + [None])),
            "operand": lambda: self.tensor() if rng.random() < 0.7 else self.of("number"),
            "number": lambda: rng.choice(INTS + FLOATS + [True]),
            "tensors": lambda: [self.tensor() for _ in range(count)],
            "int dim index": lambda: rng.choice(INTS),
            "ints dims shape": lambda: rng.choices(INTS, k=count),
            "float": lambda: rng.choice(FLOATS),
            "floats": lambda: rng.choices(FLOATS, k=count),
            "bool inplace legacy": lambda: rng.random() < 0.5,
            "dtype": lambda: rng.choice(DTYPES),
            "device": lambda: "cpu",
            "text": lambda: "".join(
                rng.choices(["i", "j", "k", ",", "...", "->", ".", "é"], k=count)
            ),
            "generator": wick.Generator,
            "module": lambda: ops.nn_linear(2, 3),
            "modules": lambda: [ops.nn_relu()] * count,
            "optimizer": lambda: ops.adam([wick.ones(2, requires_grad=True)]),
            "schedule": lambda: ops.step_lr(2),
        }
        draw = next((draw for kinds, draw in draws.items() if kind in kinds.split()), None)
        return draw() if draw else rng.choice(kind.split("|"))


def parameters_of(function):
    """Names, kinds and whether each is required, from the first line of the documentation."""
    found = re.findall(r"(\w+): ([-\w|]+)( = )?", function.__doc__.splitlines()[0])
    return [(name, kind, not default) for name, kind, default in found if not kind.startswith("un")]


@pytest.fixture
def small_memory():
    wick.set_memory_limit(wick.memory_usage()["in_use"] + (4 << 20))
    yield
    wick.set_memory_limit(0)


def call_and_differentiate(function, arguments):
    result = function(**arguments)
    for output in result if isinstance(result, tuple) else (result,):
        if isinstance(output, wick.Tensor) and output.requires_grad and output.numel() < 10**6:
            output.sum().backward(retain_graph=True)


@pytest.mark.filterwarnings("ignore")
def test_every_function_survives_misuse(small_memory):
    answered = set()
    for name in NAMES:
        function, rng = getattr(ops, name), random.Random(f"{SEED} {name}")
        parameters = parameters_of(function)
        for _ in range(CALLS):
            source = Arguments(rng)
            chosen = [p for p in parameters if p[2] or rng.random() < 0.3]
            with contextlib.suppress(wick.errors.Error):
                call_and_differentiate(function, {key: source.of(kind) for key, kind, _ in chosen})
                answered.add(name)
    assert len(answered) > 0.7 * len(NAMES)  # or the arguments never get past the checks
