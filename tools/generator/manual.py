"""Write the reference manual."""

from __future__ import annotations

from .declarations import Group, Operation, Parameter
from .text import NOTICE

PYTHON_PREFIXES = {
    "function": "wick.",
    "method": "Tensor.",
    "functional": "F.",
    "linalg": "linalg.",
    "init": "nn.init.",
    "utils": "nn.utils.",
    "rnn": "nn.utils.rnn.",
}
OPENING = f"""# Reference

<!-- {NOTICE} -->

In C each name has the prefix `wk_`, and the arguments with defaults are members of its options
struct. `F` is `wick.nn.functional`. [Operations](operations.md) explains the types."""


def describe(parameter: Parameter) -> str:
    kind = "\\|".join(parameter.enum.members) if parameter.enum else parameter.type
    return f"{parameter.name}: {kind}" + (f" = {parameter.default}" if parameter.is_option else "")


def row(operation: Operation) -> str:
    parameters = ", ".join(map(describe, operation.c_parameters))
    result = f"({', '.join(operation.fields)})" if operation.fields else operation.result
    prefixes = [PYTHON_PREFIXES[name] for name in operation.namespaces if name in PYTHON_PREFIXES]
    names = ", ".join(f"`{prefix}{alias}`" for alias in operation.aliases for prefix in prefixes)
    in_place = f" In place: `{operation.name}_`." * bool(operation.flags & {"inplace", "pointwise"})
    doc = operation.doc.replace("|", "\\|")
    return f"| `{operation.name}({parameters}) -> {result}` | {doc}{in_place} | {names} |"


def files(groups: list[Group]) -> dict[str, str]:
    parts = [OPENING]
    for family in (family for group in groups for family in group.families):
        rows = [row(operation) for operation in family.operations if not operation.twin_of]
        table = ["| Function | What it does | In Python |", "|---|---|---|", *rows]
        parts += [f"## {family.title}", "\n".join(table)]
    return {"docs/reference.md": "\n\n".join(parts) + "\n"}
