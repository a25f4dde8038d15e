"""Write a function for each sample of each operation, for `wick doctor` to run on two devices."""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass
from pathlib import Path

from .c_api import ELEMENTS, VALUE_RESULTS, has_flag
from .declarations import TENSORS, DeclarationError, Group, Operation, Parameter
from .text import c_file, call

RANGES = {"real": "-2, 2", "positive": "0.25, 2", "unit": "0.05, 0.95"}
MARKS = {"fixed", "on_cpu", "with_grad"}
OWNERS = {"module", "modules", "optimizer", "schedule", "trainer"}
USUAL_TENSOR = ast.parse("real(5, 7)", mode="eval").body


@dataclass(frozen=True)
class Sample:
    arguments: ast.Call
    is_unset: bool = False


def read_sample(text: str) -> Sample:
    arguments = ast.parse(f"f({text.removesuffix('-> unset')})", mode="eval").body
    assert isinstance(arguments, ast.Call)
    return Sample(arguments, text.endswith("-> unset"))


def read_samples(path: Path) -> dict[str, list[Sample]]:
    samples: dict[str, list[Sample]] = {}
    for line in re.sub(r"\n +", " ", path.read_text(encoding="utf-8")).splitlines():
        if line and not line.startswith("#"):
            names, _, text = line.partition(":")
            for name in names.split():
                samples.setdefault(name, []).append(read_sample(text))
    return samples


def computes(operation: Operation) -> bool:
    """Layers and schedules are left out, since they only call the others."""
    kinds = {p.type for p in operation.c_parameters}
    has_tensors = bool({*kinds, operation.result} & (TENSORS | {"tensors"}))
    return has_tensors and not kinds & OWNERS and operation.result not in ("module", "schedule")


def array(element: str, items: list[str]) -> list[str]:
    return [f"(const {element}[]){{{', '.join(items)}}}", str(len(items))]


def tensor(node: ast.expr) -> str:
    if not isinstance(node, ast.Call):
        number = ast.literal_eval(node)
        maker = "wk_real" if isinstance(number, float) else "wk_integer"
        return "WK_NONE" if number is None else f"{maker}({number})"
    name = ast.unparse(node.func)
    if name in MARKS:
        return f"{name}({tensor(node.args[0])})"
    numbers = [ast.unparse(argument) for argument in node.args]
    if name in RANGES:
        return f"reals(run, {RANGES[name]}, INTS({', '.join(numbers)}))"
    bound = f"{numbers.pop(0)}, " if name == "below" else ""
    return f"{name}(run, {bound}INTS({', '.join(numbers)}))"


def values(parameter: Parameter, node: ast.expr) -> list[str]:
    """What stands for a parameter in C: one expression, or an array and its count."""
    if parameter.type in TENSORS:
        return [tensor(node)]
    items = node.elts if isinstance(node, ast.Tuple | ast.List) else [node]
    if parameter.type in ELEMENTS:
        written = map(tensor if parameter.type == "tensors" else ast.unparse, items)
        return array(ELEMENTS[parameter.type], list(written))
    value = ast.literal_eval(node)
    if parameter.enum:
        return [parameter.enum.constant(value)]
    if parameter.type == "dtype":
        return [f"WK_{value.upper()}"]
    return [f'"{value}"' if parameter.type == "text" else repr(value).lower()]


def bind(operation: Operation, sample: Sample) -> dict[str, ast.expr]:
    """The sample's arguments by name."""
    names = [p.name for p in operation.c_parameters]
    given = {p.name: USUAL_TENSOR for p in operation.required if p.type in ("tensor", "operand")}
    given |= zip(names, sample.arguments.args, strict=False)
    given |= {str(keyword.arg): keyword.value for keyword in sample.arguments.keywords}
    missing = {p.name for p in operation.required} - given.keys()
    if wrong := missing | (given.keys() - set(names)):
        raise DeclarationError(
            f"cli/samples.txt: {operation.name} needs a sample that fits its declaration; "
            f"look at {', '.join(sorted(wrong))}"
        )
    return given


def option_lines(operation: Operation, given: dict[str, ast.expr]) -> list[str]:
    lines = [f"WK_OPTIONS({operation.options_type.removesuffix('_options')}, options);"]
    for option in operation.options:
        if option.type == "device":
            lines.append(f"options.{option.name} = run->device;")
        elif option.name in given:
            members = zip(("", "_count"), values(option, given[option.name]), strict=False)
            lines += [f"options.{option.name}{suffix} = {value};" for suffix, value in members]
            lines += [f"options.has_{option.name} = true;"] * has_flag(option)
    return lines


def body(operation: Operation, sample: Sample) -> list[str]:
    given = bind(operation, sample)
    lines = option_lines(operation, given) if operation.options else []
    arguments = [text for p in operation.required for text in values(p, given[p.name])]
    arguments += ["&options"] * bool(operation.options)
    result, count = operation.result, len(operation.fields)
    if result == "self":
        lines.append(f"wk_tensor target = wk_clone({arguments[0]});")
        arguments[0] = "target"
    elif result == "tuple":
        lines.append(f"wk_tensor results[{count}] = {{0}};")
        arguments += [f"&results[{i}]" for i in range(count)]
    elif result in VALUE_RESULTS:
        lines.append(f"{VALUE_RESULTS[result]} result = 0;")
        arguments.append("&result")
    notes = {"tensor": "tensor", "indices": "tensor", "tensors": "list", "optimizer": "optimizer"}
    note = "unset" if sample.is_unset else notes.get(result, "status")
    lines.append(call(f"    note_{note}(run, wk_{operation.name}", arguments, ");").lstrip())
    lines += ["note_tensor(run, target);"] * (result == "self")
    lines += [f"note_tensor(run, results[{i}]);" for i in range(count)]
    lines += ["note_tensor(run, wk_real((double)result));"] * (result in VALUE_RESULTS)
    return lines


def files(groups: list[Group], path: Path) -> dict[str, str]:
    samples = read_samples(path)
    operations = [o for group in groups for o in group.operations if computes(o)]
    if unknown := samples.keys() - {operation.name for operation in operations}:
        raise DeclarationError(f"cli/samples.txt: there is no operation {min(unknown)}")
    parts, rows = ['#include "sample.h"'], []
    for operation in operations:
        chosen = samples.get((operation.twin_of or operation).name, [read_sample("")])
        for number, sample in enumerate(chosen):
            function = f"call_{operation.name}{number}"
            lines = "\n    ".join(body(operation, sample))
            parts.append(f"static void {function}(Run *run)\n{{\n    {lines}\n}}")
            rows.append(f'    {{"{operation.name}", {function}}},\n')
    parts.append(f"const Sample samples[] = {{\n{''.join(rows)}    {{0}}\n}};")
    return {"cli/samples_gen.c": c_file("The calls that cli/samples.txt describes.", parts)}
