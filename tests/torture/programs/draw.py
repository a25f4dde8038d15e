"""Drawing a program line by line. Each line is run as it is drawn, so the next knows the shapes."""

import itertools
import random
import re
from dataclasses import dataclass

import wick
from programs import forms
from programs.holes import Holes
from programs.program import FLOATS, Input, Program, dtype_of, namespace, run, target_of

INTEGERS = ("bool", "uint8", "int8", "int16", "int32", "int64")
MOST_ELEMENTS = 6000


@dataclass(frozen=True)
class Recipe:
    groups: list[list[str]]
    dtypes: tuple[str, ...] = FLOATS + INTEGERS
    refusals: float = 0.3  # how many of the lines that wick refuses are kept


class Refused(Exception):
    """wick refused a line, so the rest of its form has nothing to work on."""


class Draft:
    def __init__(self, seed, recipe):
        self.seed, self.rng, self.recipe = seed, random.Random(seed), recipe
        self.variables = namespace(wick, "cpu")
        self.names = (f"v{number}" for number in itertools.count())
        self.inputs, self.lines, self.operands = [], [], []
        self.siblings = []  # the tensors that are one of several results
        mixed = self.rng.sample(recipe.dtypes, 3)
        self.dtypes = self.rng.choice([["float32"], ["float32", mixed[0]], mixed])
        self.sizes = self.rng.choice([(2, 3, 4), (1, 2, 3, 5), (0, 1, 2, 3), (2, 7, 16, 45, 70)])

    def size(self):
        return self.rng.choice(self.sizes)

    def given(self, shape, dtype, **options):
        """A new input that only the line being drawn uses."""
        if wick.Size(shape).numel() > MOST_ELEMENTS:
            raise Refused
        if dtype in INTEGERS:
            low, high = {"bool": (0, 1), "uint8": (0, 6)}.get(dtype, (-4, 4))
            options = {"low": low, "high": high} | options | {"step": 1}
        given = Input(next(self.names), tuple(shape), dtype, **options)
        self.inputs.append(given)
        self.variables[given.name] = given.make(wick, self.seed)
        return given.name

    def operand(self, shape, dtype):
        """A new input that later lines may use too."""
        requires_grad = dtype in FLOATS and self.rng.random() < 0.6
        step = self.rng.choice([0, 0, 0.5])
        self.operands.append(self.given(shape, dtype, requires_grad=requires_grad, step=step))
        return self.operands[-1]

    def choose(self, fits):
        """A variable that fits, most likely a recent one, or None."""
        names = [name for name in self.operands if fits(self.variables[name])]
        return names[-1 - int(self.rng.expovariate(0.5)) % len(names)] if names else None

    def emit(self, text, prefix=""):
        """Adds a line, and returns its first new result if it has one."""
        is_statement = re.search(r" [-+*]?= ", text)
        if run(prefix + (text if is_statement else f"result = {text}"), self.variables):
            if self.rng.random() < self.recipe.refusals:
                self.lines.append(prefix + text)
            raise Refused
        result = self.variables.pop("result", None)
        is_tuple = isinstance(result, (tuple, list))
        tensors = list(result) if is_tuple else [] if result is None else [result]
        if any(tensor.numel() > MOST_ELEMENTS or tensor.ndim > 5 for tensor in tensors):
            raise Refused
        if not tensors or target_of(text):
            self.lines.append(prefix + text)
            return None
        names = [next(self.names) for _ in tensors]
        self.variables.update(zip(names, tensors, strict=True))
        self.operands += names
        self.siblings += tensors if is_tuple else []
        self.lines.append(f"{prefix}{', '.join(names)}{',' * is_tuple} = {text}")
        return names[0]

    def main_operand(self, kind, ndims):
        dtypes = {"f": FLOATS, "i": INTEGERS, "": FLOATS + INTEGERS}[kind]
        known = self.choose(lambda t: t.ndim in ndims and dtype_of(t) in dtypes)
        if known:
            return known
        usual = [dtype for dtype in self.dtypes if dtype in dtypes]
        dtype = self.rng.choice(usual or [d for d in self.recipe.dtypes if d in dtypes])
        return self.operand([self.size() for _ in range(self.rng.choice(ndims))], dtype)

    def add(self, form):
        kind, digits, text = re.fullmatch(r"(?:([fi]?)(\d*): )?(.*)", form).groups("")
        text = re.sub(r"<(.*?)>", lambda match: self.rng.choice(match[1].split("|")), text)
        text = text.replace("?", self.rng.choice(["", "_"]))
        x = self.main_operand(kind, [int(digit) for digit in digits or "01122233344"])
        is_parameter = self.variables[x].requires_grad and self.variables[x].is_leaf
        if is_parameter and re.search(r"_\(|= |inplace", text) and self.rng.random() < 0.8:
            x = self.emit(f"{x}.clone()")  # since the write would only be refused
        holes = Holes(self, text, x)
        prefix = "with torch.no_grad(): " * (self.rng.random() < 0.05)
        for step in text.split("; "):
            try:
                line = eval(f'f"{step}"', {}, holes)
            except wick.errors.Error as error:  # a subscript that is out of range selects nothing
                raise Refused from error
            if result := self.emit(line, prefix):
                holes.drawn["before"], holes.drawn["last"] = holes.drawn.get("last"), result


def draw(seed, recipe):
    draft = Draft(seed, recipe)
    rng, count = draft.rng, draft.rng.randint(2, 9)
    for position in range(count + 1):
        differentiates = position == count or (position > 1 and rng.random() < 0.15)
        group = forms.DIFFERENTIATING if differentiates else rng.choice(recipe.groups)
        try:
            draft.add(rng.choice(group))
        except Refused:
            continue
    return Program(seed, tuple(draft.inputs), ()).with_lines(draft.lines)
