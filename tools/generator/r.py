"""Write the R package's table of operations, and a function for each."""

from __future__ import annotations

import json
from dataclasses import replace
from pathlib import Path

from . import r_manual
from .c_api import HANDLE_RESULTS, VALUE_RESULTS, has_flag
from .declarations import BINDING_ONLY, OBJECTS, Group, Operation, Parameter
from .python import c_arguments, required_words
from .text import NOTICE, c_file

PACKAGE = "bindings/r"
PREFIXES = {
    "function": "torch_",
    "functional": "nnf_",
    "linalg": "linalg_",
    "init": "nn_init_",
    "utils": "nn_utils_",
}
KINDS = {
    "modules": "handles",
    "shape": "ints",
    "dim": "position",
    "index": "position",
    **dict.fromkeys(OBJECTS, "handle"),
}
RENAMED = {
    **{(name, "as_tuple"): "as_list" for name in ("nonzero", "nonzero_by_dim")},
    ("einsum", "operands"): "tensors",
    ("multi_head_attention_forward", "average_attn_weights"): "avg_weights",
    ("one_hot", "input"): "tensor",
    ("vector_norm", "x"): "A",
}
FACTORY_EXTRAS = (
    Parameter("requires_grad", "requires_grad", False, True),
    Parameter("pin_memory", "unused", None, True),
    *(Parameter(name, "unsupported", None, True) for name in ("layout", "memory_format")),
)
# The order of a factory's last arguments in R's torch, and then those that it lacks.
FACTORY_ORDER = "dtype layout device requires_grad memory_format pin_memory generator"
OTHER_ORDERS = {
    **dict.fromkeys(("randint", "normal"), "generator dtype layout device requires_grad"),
    **dict.fromkeys(("tril_indices", "triu_indices"), "dtype device layout"),
}

# Where R's torch counts otherwise than the declared type says. "" is the result.
COUNTING = {
    **{(loss, "target"): "labels" for loss in ("cross_entropy", "nll_loss")},
    **{(loss, "ignore_index"): "label" for loss in ("cross_entropy", "nll_loss")},
    **{(name, "indices"): "index_list" for name in ("index_put", "index_put_")},
    **{(name, ""): "tensor" for name in ("randperm", "searchsorted", "bucketize")},
    ("nonzero_by_dim", ""): "index_list",
    ("one_hot", "input"): "labels",
    ("bincount", "input"): "indices",
}
PATHS = {("csv_log", "path"): "path", ("tensorboard_log", "folder"): "path"}
HAND_WRITTEN = {"torch_arange"}


def parameters_of(operation: Operation) -> list[Parameter]:
    """Those that R has, which lacks what Python keeps only for old programs."""
    kept = [p for p in operation.parameters if p.type != "legacy" and not p.name.startswith("_")]
    if "factory" not in operation.flags:
        return kept
    named = {p.name: p for p in (*kept, *FACTORY_EXTRAS)}
    order = f"{OTHER_ORDERS.get(operation.aliases[0], '')} {FACTORY_ORDER}".split()
    last = [named.pop(name) for name in order if name in named]
    return [*named.values(), *last]


def name_of(operation: Operation, parameter: Parameter) -> str:
    return RENAMED.get((operation.name, parameter.name), parameter.name)


def spreads(operation: Operation, parameter: Parameter) -> bool:
    positional = [p for p in operation.parameters if not p.keyword_only and p.name != "input"]
    return positional == [parameter] and parameter.type in ("shape", "ints", "dims")


def kind(operation: Operation, name: str, declared: str) -> str:
    special = (COUNTING | PATHS).get((operation.name, name))
    return f"KIND_{(special or KINDS.get(declared, declared)).upper()}"


def parameter_row(operation: Operation, parameter: Parameter) -> str:
    flags = {
        "REQUIRED": not parameter.is_option,
        "NULLABLE": parameter.nullable,
        "FLAGGED": has_flag(parameter),
        "SPREAD": spreads(operation, parameter),
        "RECEIVER": parameter is operation.parameters[operation.receiver],
    }
    if parameter.type in BINDING_ONLY or parameter in FACTORY_EXTRAS:
        word = "0"
    elif parameter.is_option:
        word = f"OPTION({(operation.twin_of or operation).name}, {parameter.name})"
    else:
        word = str(required_words(operation)[parameter.name])
    fields = [
        json.dumps(name_of(operation, parameter)),
        kind(operation, parameter.name, parameter.type),
        "|".join(flag for flag, holds in flags.items() if holds) or "0",
        word,
        *([json.dumps(" ".join(parameter.enum.members))] if parameter.enum else []),
    ]
    return f"{{{', '.join(fields)}}}"


def c_functions(operation: Operation) -> str:
    words = required_words(operation)
    arguments = [text for p in operation.required for text in c_arguments(p, words[p.name])]
    arguments += ["OPTIONS"] * bool(operation.options)
    arguments += [f"(wk_tensor *)&results[{i}]" for i in range(len(operation.fields))]
    if operation.result in VALUE_RESULTS:
        arguments.append(f"&results->{'real' if operation.result == 'float' else 'integer'}")
    status = f"wk_{operation.name}({', '.join(arguments)})"
    if operation.result in HANDLE_RESULTS:
        status = f"HANDLE({status})"
    defaults = f"DEFAULTS({operation.name}) " * bool(operation.options and not operation.twin_of)
    return f"{defaults}CALL({operation.name}, {status})"


def declaration_row(operation: Operation) -> str:
    rows = [parameter_row(operation, parameter) for parameter in parameters_of(operation)]
    values = [
        f'"{operation.name}"',
        f"{operation.name}_call",
        f"{(operation.twin_of or operation).name}_defaults" if operation.options else "NULL",
        kind(operation, "", "compact" if "compact" in operation.flags else operation.result),
        "{" + (", ".join(map(json.dumps, operation.fields)) or "0") + "}",
        f"(const Parameter[]){{{', '.join([*rows, '{0}'])}}}",
    ]
    return f"    {{{', '.join(values)}}},"


def table(operations: list[Operation]) -> str:
    rows = map(declaration_row, sorted(operations, key=lambda operation: operation.name))
    parts = [
        '#include "declaration.h"',
        "\n".join(map(c_functions, operations)),
        "\n".join(["const Declaration declarations[] = {", *rows, "};"]),
        "const size_t declaration_count = sizeof declarations / sizeof *declarations;",
    ]
    return c_file("Every declared operation, as declaration.h describes them.", parts)


def literal(value: object, type_name: str) -> str:
    if isinstance(value, tuple):
        return f"c({', '.join(literal(item, type_name) for item in value)})"
    if value is None or isinstance(value, bool):
        return "NULL" if value is None else str(value).upper()
    if isinstance(value, str):
        return f"torch_{value}()" if type_name == "dtype" else json.dumps(value)
    if type_name in ("dim", "dims", "index") and isinstance(value, int) and value >= 0:
        return str(value + 1)
    return repr(value).removesuffix(".0").replace("inf", "Inf")


def formals(operation: Operation, namespace: str) -> list[Parameter]:
    """R's torch calls the first tensor of most `torch_` functions `self`."""
    keeps_input = operation.name.endswith("_like") or operation.name.startswith("conv_transpose")
    has_self = namespace == "function" and not keeps_input
    listed = [
        replace(p, name="self" if has_self and p.name == "input" else name_of(operation, p))
        for p in parameters_of(operation)
    ]
    if namespace == "method":
        del listed[operation.receiver]
    return listed


def signature(operation: Operation, namespace: str) -> str:
    return ", ".join(
        p.name + (f" = {literal(p.default, p.type)}" if p.is_option else "")
        for p in formals(operation, namespace)
    )


def names_of(overloads: list[Operation]) -> str:
    quoted = ", ".join(json.dumps(operation.name) for operation in overloads)
    return f"c({quoted})" if len(overloads) > 1 else quoted


def function(name: str, namespace: str, overloads: list[Operation]) -> str:
    first = overloads[0]
    head = arguments = "..."
    if len(overloads) == 1 and not any(spreads(first, p) for p in first.parameters):
        head = signature(first, namespace)
        arguments = ", ".join(p.name for p in formals(first, namespace))
    body = f".External({', '.join(filter(None, ['C_call', names_of(overloads), arguments]))})"
    is_quiet = first.result in ("self", "None")
    return f"{name} <- function({head}) {f'invisible({body})' if is_quiet else body}"


def overloads_in(operations: list[Operation], namespace: str) -> dict[str, list[Operation]]:
    found: dict[str, list[Operation]] = {}
    for operation in (operation for operation in operations if namespace in operation.flags):
        for alias in operation.aliases:
            found.setdefault(PREFIXES.get(namespace, "") + alias, []).append(operation)
    return {name: overloads for name, overloads in found.items() if name not in HAND_WRITTEN}


def topics(operations: list[Operation], namespace: str) -> list[r_manual.Topic]:
    shown = "x$" if namespace == "method" else ""
    return [
        r_manual.Topic(
            "" if shown else name,
            f"{shown}{name}({signature(operation, namespace)})",
            operation.doc,
        )
        for name, overloads in overloads_in(operations, namespace).items()
        for operation in overloads
    ]


def files(groups: list[Group], root: Path) -> dict[str, str]:
    operations = [operation for group in groups for operation in group.operations]
    lines = [f"# Every declared function and method. {NOTICE}"]
    for namespace in PREFIXES:
        found = overloads_in(operations, namespace).items()
        lines += [function(name, namespace, overloads) for name, overloads in found]
    methods = overloads_in(operations, "method").items()
    rows = ",\n".join(f"  `{name}` = {names_of(overloads)}" for name, overloads in methods)
    lines.append(f"declared_methods <- list2env(list(\n{rows}\n), parent = emptyenv())")
    pages = {
        "operations": topics(operations, "function") + topics(operations, "linalg"),
        "methods": topics(operations, "method"),
        "functional": [
            topic
            for space in ("functional", "init", "utils")
            for topic in topics(operations, space)
        ],
    }
    written = {
        "src/declarations_gen.c": table(operations),
        "R/operations_gen.R": "\n".join(lines) + "\n",
        **r_manual.files(pages, root / PACKAGE / "R"),
    }
    return {f"{PACKAGE}/{name}": text for name, text in written.items()}
