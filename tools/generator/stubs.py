"""Write the type stubs of the declared operations."""

from __future__ import annotations

import ast
from pathlib import Path

from .declarations import INTEGERS, LISTS, OBJECTS, Operation, Parameter
from .text import NOTICE

NUMBER = "builtins.float"
ANNOTATIONS = {
    "tensor": "Tensor",
    "indices": "Tensor",
    "operand": f"Tensor | {NUMBER}",
    "number": f"Tensor | {NUMBER}",
    "tensors": "Sequence[Tensor]",
    "modules": "Sequence[Handle]",
    "float": NUMBER,
    "floats": f"{NUMBER} | Sequence[{NUMBER}]",
    "bool": "builtins.bool",
    "inplace": "builtins.bool",
    "dtype": "_types.dtype",
    "device": "_types.device | str | builtins.int",
    "text": "str",
    "enum": "str",
    "legacy": "builtins.bool",
    "unused": "object",
    "unsupported": "object",
    **dict.fromkeys(INTEGERS, "builtins.int"),
    **dict.fromkeys(LISTS, "builtins.int | Sequence[builtins.int]"),
    **dict.fromkeys(OBJECTS, "Handle"),
    "generator": "Generator",
}
RESULTS = {"tensors": "tuple[Tensor, ...]", "self": "Tensor", "None": "None"}
OPENING = f"""# {NOTICE}
# mypy: disable-error-code="overload-overlap, overload-cannot-match"
import builtins
from collections.abc import Sequence
from typing import Any, NamedTuple, overload

from wick import _types
from wick._C import Handle
from wick._tensor import Tensor
from wick.random import Generator
"""


def annotation(parameter: Parameter) -> str:
    if parameter.type == "tensors" and parameter.nullable:
        return "Sequence[Tensor | None]" + " | None" * parameter.is_option
    takes_none = parameter.nullable or (parameter.enum and "none" in parameter.enum.members)
    return ANNOTATIONS[parameter.type] + " | None" * bool(takes_none)


def tuple_name(fields: tuple[str, ...]) -> str:
    return "_" + "".join(field.title().replace("_", "") for field in fields)


def result(operation: Operation) -> str:
    if operation.fields:
        return "Any" if "compact" in operation.flags else tuple_name(operation.fields)
    return RESULTS.get(operation.result) or ANNOTATIONS[operation.result]


def signatures(operation: Operation, is_method: bool) -> list[str]:
    """The call as declared and, if its list may be spread out, that form too."""
    parameters = list(operation.parameters)
    if is_method:
        del parameters[operation.receiver]
    positional = [p for p in parameters if not p.keyword_only]
    named = [p for p in parameters if p.keyword_only]

    def written(chosen: list[Parameter]) -> list[str]:
        return [f"{p.python_name}: {annotation(p)}{' = ...' * p.is_option}" for p in chosen]

    keywords = written(named)
    if operation.result in ("tensor", "indices", "tuple") and not is_method:
        keywords.append("out: Any = ...")
    if "factory" in operation.flags:
        keywords += ["requires_grad: builtins.bool = ...", "pin_memory: builtins.bool = ..."]
        keywords += ["layout: object = ...", "memory_format: object = ..."]
    forms = [written(positional) + ["*"] * bool(keywords)]
    if len(positional) == 1 and positional[0].type in LISTS:
        forms.append([f"*{positional[0].name}: builtins.int"])
    elif 0 < len(positional) <= 2 and positional[-1].type == "tensors":
        forms.append([*written(positional[:-1]), f"*{positional[-1].name}: Tensor"])
    return [
        f"({', '.join(['self'] * is_method + form + keywords)}) -> {result(operation)}: ..."
        for form in forms
    ]


def module(names: dict[str, list[Operation]], is_method: bool) -> str:
    lines = [OPENING]
    for fields in sorted({o.fields for overloads in names.values() for o in overloads if o.fields}):
        lines += [
            f"class {tuple_name(fields)}(NamedTuple):",
            *(f"    {f}: Tensor" for f in fields),
            "",
        ]
    indent = "    " * is_method
    lines += ["class Methods:"] * is_method
    for name, overloads in names.items():
        forms = [form for operation in overloads for form in signatures(operation, is_method)]
        for form in forms:
            lines += [f"{indent}@overload"] * (len(forms) > 1) + [f"{indent}def {name}{form}"]
    return "\n".join(lines) + "\n"


def lazy_names(tables: Path) -> str:
    """The imports that the package puts off, given the file with their two tables."""
    submodules, names_by_module = (
        ast.literal_eval(node.value)
        for node in ast.parse(tables.read_text(encoding="utf-8")).body
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) != "TYPE_CHECKING"
    )
    sources = {"wick": submodules} | {f"wick.{key}": own for key, own in names_by_module.items()}
    imports = (f"from {key} import {n} as {n}" for key, own in sources.items() for n in own.split())
    return "\n".join([f"# {NOTICE}", *imports, ""])
