"""The short form of tests/torture/programs, and whether it notices and shrinks planted faults."""

from dataclasses import replace

import pytest

import wick
from programs import forms, trials


@pytest.mark.parametrize("name", trials.CHECKS)
def test_random_programs_agree(name):
    trial = trials.CHECKS[name](0, "opencl")
    scripts = [trials.report(trial, number) for number in range(trial.short_count)]
    assert not any(scripts), "\n\n".join(filter(None, scripts))
    assert int(trial.check.tally.split()[0]) > 3 * trial.short_count


def slightly_off(x, shift, dim):
    return wick.roll(x, shift, dim) * 1.00001 if x.is_floating_point() else wick.roll(x, shift, dim)


def with_gradient_unrolled(x, shift, dim):
    plain = wick.roll(x, 0, dim)
    return (
        wick.roll(x.detach(), shift, dim) + (plain - plain.detach())
        if x.requires_grad
        else (wick.roll(x, shift, dim))
    )


def without_second_derivative(x):
    return wick.sin(x.detach()) + (x - x.detach()) * x.detach().cos()


def not_copying(x, shift, dim):
    return wick.roll(x, shift, dim) if shift else x[...]


def otherwise_when_recorded(x, shift, dim):
    return wick.roll(x, shift + bool(wick._C.get_watcher()), dim)


ROLL = "f123: {x}.roll({whole}, {d})"
FAULTS = {
    "value": ("cpu", "roll", ROLL, slightly_off, 1, "but in PyTorch"),
    "gradient": ("cpu", "roll", ROLL, with_gradient_unrolled, 2, "but in PyTorch"),
    "second derivative": ("cpu", "sin", "f: {x}.sin()", without_second_derivative, 3, ".grad is"),
    "aliasing": ("cpu", "roll", ROLL, not_copying, 1, "same_memory"),
    "error": ("cpu", "roll", ROLL, lambda x, shift, dim: x.view(-2), 1, "only wick raises"),
    "replay": ("replay", "roll", ROLL, otherwise_when_recorded, 1, "gives tensor"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_wrong_operation_is_found_and_shrunk_to_a_script_that_runs(fault, monkeypatch, capsys):
    check, method, form, stand_in, most_lines, complaint = FAULTS[fault]
    monkeypatch.setattr(wick.Tensor, method, stand_in, raising=False)
    trial = trials.CHECKS[check](0, "cpu")
    groups, dtypes = (
        [[form], *forms.forms(forms.VIEWS, forms.WRITES)],
        ("float32", "float64", "int64"),
    )
    trial = replace(trial, recipe=replace(trial.recipe, groups=groups, dtypes=dtypes))
    found = next(filter(None, (trials.find(trial, number) for number in range(300))))
    program, difference = trials.shrunk(trial, *found)
    assert complaint in difference.text
    assert len(program.lines) <= most_lines < len(found[0].lines)
    assert any(f".{method}(" in line for line in program.lines)
    assert all(wick.Size(given.shape).numel() <= 9 for given in program.inputs)

    script = trials.script(trial, program, difference)
    monkeypatch.undo()
    exec(script, {})
    assert ("tensor(" in capsys.readouterr().out) == (fault != "error")
