"""Comparing a captured step's replays, on new inputs, with the same step run eagerly."""

import random

import wick
from programs import rounding
from programs.program import Difference, results_of, values_of

TURNS = 5

# Inputs that require a gradient are the parameters, and the others change with each turn.
SCRIPT = """
parameters = [{parameters}]
optimizer = torch.optim.{optimizer}(parameters or [torch.ones(1)], lr=0.125)

def step({arguments}):
    {zero_grad}
    {body}
    optimizer.step()
    return [result.detach() for result in [{shown}]]

def turn(step, number, arguments):
    torch.manual_seed(number)
    optimizer.param_groups[0]["lr"] = 0.125 / (1 + number // 2)
    results = step(*arguments)
    gradients = [p.grad for p in parameters if p.grad is not None]
    return [t.detach().clone() for t in [*results, *arguments, *parameters, *gradients]]
"""


def definitions(program):
    """Only some results are returned, so that a replay can drop and fuse the work of others."""
    rng = random.Random(program.seed)
    optimizer = rng.choice(["SGD", "Adam", "Adadelta"])
    zero_grad = rng.choice(["pass", "optimizer.zero_grad()", "optimizer.zero_grad(False)"])
    results = [name for line in program.lines for name in results_of(line)]
    shown = [name for name in results[:-1] if (int(name[1:]) + program.seed) % 4 == 0]
    return SCRIPT.format(
        parameters=", ".join(given.name for given in program.inputs if given.requires_grad),
        arguments=", ".join(given.name for given in program.inputs if not given.requires_grad),
        optimizer=optimizer,
        zero_grad=zero_grad,
        body="\n    ".join(program.lines),
        shown=", ".join(shown + results[-1:]),
    )


class Replayed:
    """On the CPU a replay must equal the eager step bit for bit."""

    replays = 0

    @property
    def tally(self):
        return f"{self.replays} replays equal the eager step"

    def turns(self, program, captures):
        """What each turn leaves, up to the first error."""
        variables = program.start(wick)
        exec(definitions(program), variables)
        step, results = wick.capture(variables["step"]) if captures else variables["step"], []
        for number in range(TURNS):
            changing = [given for given in program.inputs if not given.requires_grad]
            arguments = [given.make(wick, program.seed + number) for given in changing]
            try:
                results.append(variables["turn"](step, number, arguments))
            except wick.errors.Error as error:
                return results, error
        self.replays += step.replays if captures else 0
        return results, None

    def difference(self, program):
        (expected, refusal), (results, error) = (
            self.turns(program, False),
            self.turns(program, True),
        )
        if len(results) != len(expected):
            return Difference("error", f"captured: {error!r}; eager: {refusal!r}")
        for number, both in enumerate(zip(results, expected, strict=True)):
            if len(both[0]) != len(both[1]):
                return Difference("gradient", f"turn {number} leaves other gradients")
            for got, wanted in zip(*both, strict=True):
                is_alike = (got.shape, got.dtype) == (wanted.shape, wanted.dtype)
                if not (is_alike and rounding.are_equal(values_of(got), values_of(wanted)).all()):
                    return Difference("values", f"turn {number} gives {got}, not {wanted}")
        return None

    def script(self, program, difference):
        lines = [*program.preamble("cpu"), *definitions(program).splitlines(), ""]
        lines.append("step = torch.capture(step)  # without this line, it prints other values")
        for number in range(TURNS):
            changing = [given for given in program.inputs if not given.requires_grad]
            lines += [given.source(program.seed + number) for given in changing]
            lines.append(f"print(turn(step, {number}, [{', '.join(g.name for g in changing)}]))")
        return lines
