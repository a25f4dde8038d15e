"""Making a program smaller for as long as it shows the same kind of difference."""

import re
from dataclasses import replace

import wick
from programs.program import Input, dtype_of, operands_of, results_of, run


def without_lines(program):
    lines = program.lines
    for count in range(1, len(lines)):
        yield program.with_lines(lines[:count])
    for at in reversed(range(len(lines))):
        yield program.with_lines(lines[:at] + lines[at + 1 :])


def bypassing_lines(program):
    """With an operand in place of a line's result."""
    for at, line in enumerate(program.lines):
        for result in results_of(line):
            for operand in dict.fromkeys(operands_of(line)):
                later = [
                    re.sub(rf"\b{result}\b", operand, text) for text in program.lines[at + 1 :]
                ]
                yield program.with_lines([*program.lines[:at], *later])


def inputs_for_lines(program):
    """With new inputs in place of a line's results."""
    variables = program.start(wick)
    for at, line in enumerate(program.lines):
        if any(name not in variables for name in operands_of(line)) or run(line, variables):
            continue
        results = {name: variables[name] for name in results_of(line)}
        inputs = [
            Input(name, tuple(t.shape), dtype_of(t), t.requires_grad, low=0, high=3)
            for name, t in results.items()
        ]
        larger = replace(program, inputs=(*program.inputs, *inputs))
        yield larger.with_lines(program.lines[:at] + program.lines[at + 1 :])


def smaller_sizes(program):
    """With one size replaced in every shape, and perhaps in the lines too."""
    for size in sorted({size for given in program.inputs for size in given.shape}, reverse=True):
        for smaller in range(1, min(size, 4)):
            inputs = tuple(
                replace(given, shape=tuple(smaller if n == size else n for n in given.shape))
                for given in program.inputs
            )
            yield replace(program, inputs=inputs)
            lines = (re.sub(rf"(?<![\w.]){size}(?![\w.])", str(smaller), s) for s in program.lines)
            yield replace(program, inputs=inputs, lines=tuple(lines))


def plainer_inputs(program):
    for at, given in enumerate(program.inputs):
        plainer = [replace(given, requires_grad=False), replace(given, step=given.step or 0.5)]
        plainer += [replace(given, shape=given.shape[1:])]
        for other in filter(given.__ne__, plainer):
            yield replace(program, inputs=(*program.inputs[:at], other, *program.inputs[at + 1 :]))


def shrink(program, difference, check):
    """The smallest program found, and its difference."""
    ways = without_lines, bypassing_lines, inputs_for_lines, smaller_sizes, plainer_inputs
    while True:
        for smaller in (candidate for way in ways for candidate in way(program)):
            found = check.difference(smaller)
            if found and found.kind == difference.kind:
                program, difference = smaller, found
                break
        else:
            return program, difference
