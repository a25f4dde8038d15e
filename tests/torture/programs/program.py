"""A program is its inputs and some lines of Python, which either library can run as `torch`."""

import functools
import re
import zlib
from dataclasses import dataclass, replace

import numpy as np

VARIABLE = re.compile(r"\bv\d+\b")
REFUSALS = RuntimeError, ValueError, TypeError, IndexError, ArithmeticError, AssertionError
FLOATS = ("float16", "bfloat16", "float32", "float64")


@dataclass(frozen=True)
class Input:
    name: str
    shape: tuple[int, ...]
    dtype: str
    requires_grad: bool = False
    low: float = -2
    high: float = 2
    step: float = 0  # between possible values; a coarse one makes ties, zeros and exact sums

    def values(self, seed):
        rng = np.random.default_rng([seed, zlib.crc32(self.name.encode())])
        if not self.step:
            return rng.uniform(self.low, self.high, self.shape)
        steps = rng.integers(0, int((self.high - self.low) / self.step) + 1, self.shape)
        return np.asarray(self.low + self.step * steps, np.float64)

    def make(self, library, seed, device="cpu"):
        values = self.values(seed).reshape(-1)
        tensor = library.tensor(values).to(getattr(library, self.dtype)).reshape(self.shape)
        return tensor.to(device, copy=True).requires_grad_(self.requires_grad)

    def source(self, seed):
        values = self.values(seed)
        data = f"torch.tensor({values.tolist()}" if values.size else f"torch.empty({self.shape}"
        gradient = ", requires_grad=True" * self.requires_grad
        return f"{self.name} = {data}, dtype=torch.{self.dtype}, device=device{gradient})"


def results_of(line):
    """The variables that a line makes."""
    targets = re.search(r"(?:^|: )((?:v\d+,? )+)= ", line)
    return VARIABLE.findall(targets[1]) if targets else []


def target_of(line):
    """The variable that a line writes to, or None."""
    written = re.search(r"(?:^|: )(v\d+)(?:\.\w+_\(|\[.*\] \S?= )|\((v\d+),.*inplace=True", line)
    return written and (written[1] or written[2])


def differentiates(line):
    return "backward(" in line or "autograd.grad(" in line


def operands_of(line):
    results = results_of(line)
    return [name for name in VARIABLE.findall(line) if name not in results]


@dataclass(frozen=True)
class Program:
    seed: int
    inputs: tuple[Input, ...]
    lines: tuple[str, ...]

    def with_lines(self, lines):
        """Keeps those of `lines` whose operands exist, and the inputs that they use."""
        known, kept = {given.name for given in self.inputs}, []
        for line in lines:
            if known.issuperset(operands_of(line)):
                kept.append(line)
                known.update(results_of(line))
        used = set(VARIABLE.findall(" ".join(kept)))
        inputs = tuple(given for given in self.inputs if given.name in used)
        return replace(self, inputs=inputs, lines=tuple(kept))

    def start(self, library, device="cpu"):
        """A namespace that holds the inputs, for `run`."""
        inputs = {given.name: given.make(library, self.seed, device) for given in self.inputs}
        return namespace(library, device) | inputs

    def preamble(self, device):
        """The start of a script that runs this."""
        return [
            "import wick as torch",
            "",
            f"F, device = torch.nn.functional, {device!r}",
            *(given.source(self.seed) for given in self.inputs),
        ]


def namespace(library, device):
    return {"torch": library, "F": library.nn.functional, "device": device}


@functools.lru_cache(maxsize=256)
def compiled(line):
    return compile(line, "<program>", "exec")


def run(line, variables):
    """Runs a line, and returns the error with which the library refused it, or None."""
    try:
        exec(compiled(line), variables)
    except REFUSALS as error:
        return error.with_traceback(None)
    return None


def dtype_of(tensor):
    return str(tensor.dtype).removeprefix("torch.")


def values_of(tensor):
    """A copy of a tensor's elements, as float64 or int64."""
    tensor = tensor.detach().cpu()
    return np.array((tensor.double() if tensor.is_floating_point() else tensor.long()).numpy())


@dataclass(frozen=True)
class Difference:
    kind: str  # which a smaller program must show too
    text: str
    shown: str = ""  # an expression that shows it
