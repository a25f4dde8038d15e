"""Comparing wick on a device with PyTorch, line by line."""

import contextlib
import functools
import itertools
import re
from dataclasses import replace

import numpy as np
import torch
from torch.autograd.graph import saved_tensors_hooks

from programs import known, rounding
from programs.imitation import run_as_wick_would
from programs.program import Difference, differentiates, operands_of, results_of, values_of
from programs.states import states_of, tensors_after, tensors_of, trace

FACTS = ("shape", "dtype", "requires_grad", "is_leaf", "same_tensor", "same_memory")

# Neither library promises the strides of a result, and these depend on them.
FOLLOWS_LAYOUT = re.compile(r"\.(view|reshape|flatten|ravel|contiguous)")


def take_over(variables, states):
    """Gives PyTorch's floating-point tensors the values of wick's."""
    for name, tensor in tensors_of(variables).items():
        if name in states and tensor.is_floating_point():
            values = states[name].values
            if values_of(tensor).tobytes() != values.tobytes():
                rounding.overwrite(tensor, values)


def have_same_shapes(states, others):
    return all(states[name].shape == others[name].shape for name in states.keys() & others.keys())


def may_be_half_done(line, error):
    """A bad index or divisor is found by the kernel, and PyTorch's backward stops halfway."""
    return differentiates(line) or isinstance(error, (IndexError, ZeroDivisionError))


def has_changed(before, after):
    """A line that wick refuses must change nothing, but PyTorch may write and then refuse."""
    return not all(rounding.are_equal(before[n].values, after[n].values).all() for n in before)


class Comparison:
    """PyTorch following the steps that wick took. `agreed` has the lines that were compared."""

    def __init__(self, program, steps):
        self.program, self.steps, self.agreed = program, steps, []

    def with_graph_kept(self):
        """Nothing is freed in this one, so it ends where wick lacks a saved tensor."""
        steps = list(
            itertools.takewhile(lambda step: not known.needs_saved_tensor(step[0]), self.steps)
        )
        lines = [
            line.replace("graph=False", "graph=True") for line in self.program.lines[: len(steps)]
        ]
        return Comparison(replace(self.program, lines=tuple(lines)), steps)

    def values_after(self, position, name, mode):
        """A gradient also depends on what earlier lines saved, which cannot be taken over. NaN if
        `mode` makes a line go another way."""
        variables, lines = self.program.start(torch), self.program.lines[: position + 1]
        for at, line in enumerate(lines):
            error, states = self.steps[at]
            is_moved = at == position or differentiates(lines[-1])
            with mode if is_moved else contextlib.nullcontext():
                refusal = run_as_wick_would(line, variables)
            # Looking at a view also brings its history up to date, as in the first run.
            theirs = states_of(tensors_after(variables, line))
            if (refusal and not error) or not have_same_shapes(theirs, states):
                return np.nan
            take_over(variables, states if at < position else {})
        tensor = tensors_of(variables).get(name)
        return np.nan if tensor is None else values_of(tensor)

    def values_differ(self, position, name, got, wanted):
        dtype = getattr(torch, wanted.dtype)
        if rounding.are_close(got.values, wanted.values, dtype):
            return None
        compute = functools.partial(self.values_after, position, name)
        exact = compute(rounding.Widened()) if dtype.is_floating_point else np.nan
        references = [wanted.values] if np.isnan(exact).all() else [wanted.values, exact]
        for spread in itertools.chain([0], rounding.spreads(compute, wanted.values, dtype)):
            if any(rounding.are_close(got.values, each, dtype, spread) for each in references):
                return None
        text = (
            f"{name} is\n{got.values}\nbut in PyTorch, give or take {spread:.2g},\n{wanted.values}"
        )
        return Difference("values", text, name)

    def states_differ(self, position, states, compares_values):
        ours = self.steps[position][1]
        for name in [name for name in ours if name in states]:
            got, wanted = ours[name], states[name]
            for fact in FACTS:
                if (value := getattr(got, fact)) != (other := getattr(wanted, fact)):
                    return Difference(fact, f"{fact} of {name} is {value}, not {other}", name)
            if compares_values and (found := self.values_differ(position, name, got, wanted)):
                return found
        for name in sorted(ours.keys() ^ states.keys()):  # no gradient is as good as zeros
            if compares_values and "." in name and (ours | states)[name].values.any():
                owner = "wick" if name in ours else "PyTorch"
                return Difference("gradient", f"only {owner} has {name}", name)
        return None

    def errors_differ(self, lines, error, refusal, operands):
        if known.may_differ(lines, error, refusal, operands):
            return None
        text = f"only wick raises {error!r}" if error else f"only PyTorch raises {refusal!r}"
        return Difference(re.sub(r"\[.*?\]|\d", "", text)[:160], f"in `{lines[-1]}`, {text}")

    def difference(self):
        variables = self.program.start(torch)
        theirs = states_of(tensors_of(variables))
        for position, line in enumerate(self.program.lines):
            error, ours = self.steps[position]
            so_far = self.program.lines[: position + 1]
            operands = [theirs[name] for name in operands_of(line)]
            is_laid_alike = all(ours[n].strides == theirs[n].strides for n in operands_of(line))
            if known.has_no_reference(so_far, operands, variables) or (
                FOLLOWS_LAYOUT.search(line) and not is_laid_alike
            ):
                return None
            before = error and states_of(tensors_after(variables, line))
            refusal = run_as_wick_would(line, variables)
            if (error is None) != (refusal is None):
                return self.errors_differ(so_far, error, refusal, operands)
            if error and (results_of(line) or may_be_half_done(line, error)):
                return None
            if known.has_lost_history(variables):
                return None
            theirs |= (states := states_of(tensors_after(variables, line)))
            if known.may_have_overflowed(line, states.values()):
                return None
            # Where a function or its derivative is not finite, it has no one right gradient.
            is_defined = not differentiates(line) or all(
                np.isfinite(state.values).all() for state in states.values()
            )
            if found := self.states_differ(position, before or states, is_defined):
                return replace(found, text=f"after `{line}`, {found.text}")
            if error and has_changed(before, states):
                return None
            take_over(variables, ours)
            self.agreed += [line] * (is_defined and not error)
        return None


class BesideTorch:
    """Checks programs on one device."""

    def __init__(self, device):
        self.device, self.agreed = device, []

    @property
    def tally(self):
        passes = sum(map(differentiates, self.agreed))
        return f"{len(self.agreed)} lines agree with PyTorch, {passes} of them backward passes"

    def difference(self, program):
        comparison = Comparison(program, trace(program, self.device))
        found = comparison.difference()
        if found and found.kind.startswith("only PyTorch") and known.needs_saved_tensor(found.text):
            # It can check wick's gradient all the same, if it saves copies and keeps them.
            comparison = comparison.with_graph_kept()
            with saved_tensors_hooks(lambda saved: saved.detach().clone(), lambda copy: copy):
                found = comparison.difference()
        self.agreed += comparison.agreed
        return found

    def script(self, program, difference):
        shown = [f"print({difference.shown})"] if difference.shown else []
        return [*program.preamble(self.device), *program.lines, *shown]
