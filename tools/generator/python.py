"""Write the Python extension's table of operations."""

from __future__ import annotations

import json
from pathlib import Path

from . import stubs
from .c_api import ELEMENTS, HANDLE_RESULTS, VALUE_RESULTS
from .declarations import (
    BINDING_ONLY,
    INTEGERS,
    LISTS,
    OBJECTS,
    TENSORS,
    Group,
    Operation,
    Parameter,
)
from .text import c_file, call

MODULES = ("function", "functional", "linalg", "init", "utils", "rnn", "method")
KINDS = {
    "indices": "tensor",
    "modules": "handles",
    "None": "none",
    **dict.fromkeys(INTEGERS, "int"),
    **dict.fromkeys(LISTS, "ints"),
    **dict.fromkeys(OBJECTS, "handle"),
}

Exports = dict[tuple[str, str], list[Operation]]  # by namespace and name


def kind(type_name: str) -> str:
    return f"KIND_{KINDS.get(type_name, type_name).upper()}"


def required_words(operation: Operation) -> dict[str, int]:
    words, used = {}, 0
    for parameter in operation.required:
        words[parameter.name] = used
        used += 2 if parameter.type in ELEMENTS else 1
    return words


def parameter_row(operation: Operation, parameter: Parameter) -> str:
    flags = ["IS_REQUIRED"] * (not parameter.is_option)
    flags += ["IS_KEYWORD_ONLY"] * parameter.keyword_only + ["IS_NULLABLE"] * parameter.nullable
    if parameter.type in BINDING_ONLY:
        word = "0"
    elif parameter.is_option:
        word = f"OPTION({operation.options_type}, {parameter.name})"
    else:
        word = str(required_words(operation)[parameter.name])
    fields = [f'"{parameter.python_name}"', kind(parameter.type), " | ".join(flags) or "0", word]
    if parameter.enum:
        fields.append(f'"{" ".join(parameter.enum.members)}"')
    elif parameter.type == "unsupported":
        fields.append(json.dumps(repr(parameter.default)))
    return f"    {{{', '.join(fields)}}},"


def c_arguments(parameter: Parameter, word: int) -> list[str]:
    if parameter.type in ELEMENTS:
        return [f"words[{word}].pointer", f"words[{word + 1}].integer"]
    if parameter.type in TENSORS | OBJECTS:
        handle = "tensor" if parameter.type in TENSORS else parameter.type
        return [f"(wk_{handle}){{words[{word}].bits}}"]
    member = {"float": "real", "text": "pointer"}.get(parameter.type, "integer")
    return [f"words[{word}].{member}"]


def functions(operation: Operation) -> str:
    """The parameters of an operation, and the two functions that know its C types."""
    name, words = operation.name, required_words(operation)
    rows = [parameter_row(operation, parameter) for parameter in operation.parameters]
    lines = [f"static const Parameter {name}_parameters[] = {{", *(rows or ["    {0}"]), "};"]
    arguments = [text for p in operation.required for text in c_arguments(p, words[p.name])]
    options = f"({operation.options_type} *)&words[FIRST_OPTION]"
    if operation.options:
        arguments.append(options)
    if operation.options and not operation.twin_of:
        size = f"sizeof({operation.options_type})"
        lines += [
            f'_Static_assert({size} <= (WORD_COUNT - FIRST_OPTION) * sizeof(Word), "{name}");',
            f"static void {name}_defaults(Word *words)\n{{",
            call(f"    {operation.options_type}_init", [options, size], ";\n}"),
        ]
    arguments += [f"(wk_tensor *)&results[{i}]" for i in range(len(operation.fields))]
    if operation.result in VALUE_RESULTS:
        arguments.append(f"&results->{'real' if operation.result == 'float' else 'integer'}")
    lines.append(f"static wk_status {name}_call(Word *words UNUSED, Word *results UNUSED)\n{{")
    if operation.result in HANDLE_RESULTS:
        lines.append(
            call(f"    results->bits = wk_{name}", arguments, ".bits;\n    return WK_OK;\n}")
        )
    else:
        lines.append(call(f"    return wk_{name}", arguments, ";\n}"))
    return "\n".join(lines)


def signature(operation: Operation) -> str:
    parts: list[str] = []
    for parameter in operation.parameters:
        if parameter.keyword_only and "*" not in parts:
            parts.append("*")
        shown = "|".join(parameter.enum.members) if parameter.enum else parameter.type
        default = f" = {parameter.default!r}" if parameter.is_option else ""
        parts.append(f"{parameter.python_name}: {shown}{default}")
    return f"({', '.join(parts)})"


def declaration_row(operation: Operation) -> str:
    name = operation.name
    flags = ({"factory"}, {"compact"}, {"moves"}, {"inplace", "pointwise"})
    values = [
        f"{name}_parameters",
        str(len(operation.parameters)),
        str(operation.receiver),
        kind(operation.result),
        *(str(bool(operation.flags & wanted)).lower() for wanted in flags),
        "{" + (", ".join(map(json.dumps, operation.fields)) or "0") + "}",
        f"{(operation.twin_of or operation).name}_defaults" if operation.options else "NULL",
        f"{name}_call",
    ]
    doc = json.dumps(f"{signature(operation)}\n    {operation.doc}")
    return f'    {{"{name}", {doc},\n     {", ".join(values)}}},'


def exports_of(operations: list[Operation]) -> Exports:
    exports: Exports = {}
    for operation in operations:
        exports["ops", operation.name] = [operation]
        for namespace in (name for name in operation.namespaces if name in MODULES):
            for alias in operation.aliases:
                exports.setdefault((namespace, alias), []).append(operation)
    return exports


def table(operations: list[Operation], exports: Exports) -> str:
    positions = {operation.name: index for index, operation in enumerate(operations)}
    rows = [
        f'    {{"{name}", NAMESPACE_{namespace}, {len(overloads)}, '
        f"{{{', '.join(f'AT_{overload.name}' for overload in overloads)}}}}},"
        for (namespace, name), overloads in exports.items()
    ]
    parts = [
        '#include "declaration.h"',
        *map(functions, operations),
        "\n".join(
            ["enum {", *(f"    AT_{name}," for name in positions), "    DECLARATION_COUNT\n};"]
        ),
        "\n".join(
            ["const Declaration declarations[] = {", *map(declaration_row, operations), "};"]
        ),
        "\n".join(["const Export exports[] = {", *rows, "    {0},\n};"]),
        "PyObject *result_types[DECLARATION_COUNT];",
    ]
    return c_file("Every declared operation, as declaration.h describes them.", parts)


def files(groups: list[Group], root: Path) -> dict[str, str]:
    operations = [operation for group in groups for operation in group.operations]
    exports = exports_of(operations)
    written = {"bindings/python/src/declarations_gen.c": table(operations, exports)}
    for module in (*MODULES, "ops"):
        names = {name: found for (space, name), found in exports.items() if space == module}
        written[f"bindings/python/wick/_C/{module}.pyi"] = stubs.module(names, module == "method")
    package = "bindings/python/wick"
    written[f"{package}/_later.pyi"] = stubs.lazy_names(root / package / "_lazy.py")
    return written
