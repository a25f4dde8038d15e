"""Write the OCaml library's functions, their interface, the C that they call, and their misuse."""

from __future__ import annotations

import re

from .c_api import ELEMENTS, HANDLE_RESULTS, VALUE_RESULTS, has_flag
from .declarations import INTEGERS, LISTS, OBJECTS, TENSORS, Enum, Group, Operation, Parameter
from .text import NOTICE, c_file

KEYWORDS = {"to", "end", "val", "module", "method", "type", "new", "open"}
# Switches that make no difference, and that ocaml-torch requires.
IGNORED = {"sparse_grad", "sorted", "sparse"}
UNLABELLED = {"input", "other", "tensor", "tensors", "params", "parameters", "modules", "module"}
UNLABELLED |= {"optimizer", "schedule", "trainer"}

# For each declared type: OCaml's, the function that makes it a Native.argument, and the test's
# supplier of bad values.
TYPES = {
    **dict.fromkeys(TENSORS, ("tensor", "handle", "tensor")),
    **dict.fromkeys(INTEGERS, ("int", "int", "int")),
    **dict.fromkeys(LISTS, ("int list", "ints", "ints")),
    **{kind: (kind, "handle", kind) for kind in OBJECTS},
    "module": ("module_", "handle", "module_"),
    "number": ("_ Scalar.t", "Codes.scalar", "scalar"),
    "tensors": ("tensor list", "handles", "tensors"),
    "modules": ("module_ list", "handles", "modules"),
    "float": ("float", "float", "float"),
    "floats": ("float list", "floats", "floats"),
    **dict.fromkeys(("bool", "unused"), ("bool", "bool", "bool")),
    "text": ("string", "text", "text"),
    "dtype": ("Kind.packed", "Codes.kind", "kind"),
    "device": ("Device.t", "Codes.device", "device"),
}
RESULTS = {"tensor": "Tensor", "indices": "Tensor", "tensors": "Tensors"}
RESULTS |= {"float": "Real", "bool": "Truth", "int": "Integer"}
RESULTS |= {"dtype": "Integer", "None": "Nothing", "self": "Nothing"}
TUPLES = {2: "Pair", 3: "Triple", 4: "Quadruple"}
# The public interface puts Tensor.t in its place, which the toplevel and messages then show.
TENSOR_TYPE = "  type nonrec tensor = tensor\n"


def identifier(name: str) -> str:
    return name.lower() + "_" * (name in KEYWORDS)


def function_name(operation: Operation) -> str:
    """A function called `t` would hide the usual variable wherever Tensor is opened."""
    return "tr" if operation.name == "t" else identifier(operation.name.removeprefix("nn_"))


def tags(enum: Enum) -> list[str]:
    return ["`" + member.capitalize().replace("-", "_") for member in enum.members]


def is_unlabelled(parameter: Parameter) -> bool:
    return parameter.name in UNLABELLED and not parameter.is_option


def ordered(operation: Operation) -> list[Parameter | None]:
    """Options first, then what is unlabelled. None is the `()` that ends a call with none such."""
    options = [p for p in operation.parameters if p in operation.options or p.name in IGNORED]
    required = operation.required
    bare = [p for p in required if is_unlabelled(p)]
    ending = [None] if not bare and (operation.options or not required) else []
    return [*options, *bare, *(p for p in required if p not in bare), *ending]


def label(parameter: Parameter) -> str:
    mark = "?" if parameter.is_option else "~"
    return "" if is_unlabelled(parameter) else mark + identifier(parameter.name)


def may_be_none(parameter: Parameter) -> bool:
    """Whether a required parameter is an option. A list holds undefined tensors instead."""
    return parameter.nullable and not parameter.is_option and parameter.type != "tensors"


def scalar_name(operation: Operation) -> str | None:
    """The name of the form whose second operand is a number, such as add_scalar."""
    required = operation.required
    if [p.name for p in required] not in (["input", "other"], ["input", "exponent"]):
        return None
    if required[1].type != "operand" or operation.name == "copy_":
        return None
    return operation.name.rstrip("_") + "_scalar" + "_" * (operation.result == "self")


def type_in(operation: Operation, name: str, parameter: Parameter) -> str:
    """The declared type of a parameter in the form of the operation that has this name."""
    is_second = parameter.type == "operand" and parameter.name != "input"
    return "number" if is_second and name == scalar_name(operation) else parameter.type


def declaration(operation: Operation, name: str) -> str:
    def typed(parameter: Parameter | None) -> str:
        if not parameter:
            return "unit"
        kind = type_in(operation, name, parameter)
        written = f"[ {' | '.join(tags(parameter.enum))} ]" if parameter.enum else TYPES[kind][0]
        prefix = label(parameter).removeprefix("~")
        return f"{prefix}{':' * bool(prefix)}{written}{' option' * may_be_none(parameter)}"

    special = {
        "self": "tensor",
        "None": "unit",
        "tuple": " * ".join("tensor" for _ in operation.fields),
    }
    result = special.get(operation.result) or TYPES[operation.result][0]
    return f"  val {name} : {' -> '.join([*map(typed, ordered(operation)), result])}"


def interface(operation: Operation) -> str:
    text = re.sub(r"`(.*?)`", r"[\1]", operation.doc)
    lines = [declaration(operation, function_name(operation)), f"  (** {text} *)\n"]
    if name := scalar_name(operation):
        lines.append(declaration(operation, name) + "\n")
    return "\n".join(lines)


def definition(operation: Operation) -> str:
    def variable(parameter: Parameter) -> str:
        return "_" if parameter.name in IGNORED else f"a{operation.c_parameters.index(parameter)}"

    def argument(parameter: Parameter) -> str:
        convert = f"of_{parameter.enum.name}" if parameter.enum else TYPES[parameter.type][1]
        optional = parameter.is_option or may_be_none(parameter)
        return f"{'maybe ' * optional}{convert} {variable(parameter)}"

    name = function_name(operation)
    head = " ".join(
        f"{label(p)}:{variable(p)}".lstrip(":") if p else "()" for p in ordered(operation)
    )
    result = TUPLES.get(len(operation.fields)) or RESULTS.get(operation.result, "Object")
    arguments = "; ".join(map(argument, operation.c_parameters))
    body = f'call {result} "{operation.name}" [| {arguments} |]'
    body += {"self": "; a0", "dtype": " |> Codes.to_kind"}.get(operation.result, "")
    lines = [f"  let {name} {head} = {body}"]
    if twin := scalar_name(operation):
        lines.append(f"  let {twin} {head} = let a1 = Scalar.to_tensor a1 in {name} {head}")
    return "\n".join(lines)


def converter(enum: Enum) -> str:
    cases = " | ".join(f"{tag} -> int {number}" for number, tag in enumerate(tags(enum)))
    return f"let of_{enum.name} = function {cases}"


def c_values(parameter: Parameter, at: int) -> list[str]:
    """What stands for a parameter in C, in the order of c_api.public_members."""
    if parameter.type in ELEMENTS:
        return [f"in[{at}].pointer", f"in[{at}].count"]
    if parameter.type in TENSORS | OBJECTS:
        return [f"AS({'tensor' if parameter.type in TENSORS else parameter.type}, {at})"]
    member = {"float": "real", "text": "pointer"}.get(parameter.type, "integer")
    return [f"in[{at}].{member}"]


def c_function(operation: Operation) -> str:
    position = operation.c_parameters.index
    arguments = [text for p in operation.required for text in c_values(p, position(p))]
    steps = []
    if operation.options:
        steps.append(f"WK_OPTIONS({operation.options_type.removesuffix('_options')}, o);")
        arguments.append("&o")
    for option in operation.options:
        members = zip(
            (option.name, f"{option.name}_count"), c_values(option, position(option)), strict=False
        )
        stores = [f"o.{member} = {value}" for member, value in members]
        stores += [f"o.has_{option.name} = 1"] * has_flag(option)
        steps.append(f"if (in[{position(option)}].is_given) {{ {'; '.join(stores)}; }}")
    arguments += [f"&out->tensors[{at}]" for at in range(len(operation.fields))]
    if operation.result in VALUE_RESULTS:
        arguments.append("&out->real" if operation.result == "float" else "&out->integer")
    called = f"wk_{operation.name}({', '.join(arguments)})"
    steps.append(
        f"return GIVE({called});" if operation.result in HANDLE_RESULTS else f"return {called};"
    )
    return f"FUNCTION({operation.name}) {{ {' '.join(steps)} }}"


def misuse(module: str, operation: Operation, name: str) -> str:
    def supplied(parameter: Parameter | None) -> str:
        if not parameter:
            return "()"
        enum, kind = parameter.enum, type_in(operation, name, parameter)
        supplier = f"(one_of [ {'; '.join(tags(enum))} ])" if enum else TYPES[kind][2]
        optional = parameter.is_option or may_be_none(parameter)
        return f"{label(parameter)}:({'maybe ' * optional}{supplier} ())".lstrip(":")

    needs = any(p.type in TENSORS - {"number"} and not p.nullable for p in operation.required)
    called = " ".join([f"{module}.{name}", *map(supplied, ordered(operation))])
    return f'  "{module}.{name}", {str(needs).lower()}, (fun () -> ignore ({called}));'


def files(groups: list[Group]) -> dict[str, str]:
    operations = sorted((op for group in groups for op in group.operations), key=lambda op: op.name)
    enums = {p.enum.name: p.enum for op in operations for p in op.c_parameters if p.enum}
    source, signature = [*map(converter, enums.values())], []
    for group in groups:
        module = group.name.title()
        source += [f"\nmodule {module} = struct", TENSOR_TYPE]
        source += [*map(definition, group.operations), "end"]
        signature += [f"module {module} : sig", TENSOR_TYPE]
        signature += [*map(interface, group.operations), "end\n"]
    misuses = [
        misuse(group.name.title(), operation, name)
        for group in groups
        for operation in group.operations
        for name in (function_name(operation), scalar_name(operation))
        if name
    ]
    rows = "\n".join(f"    ENTRY({operation.name})," for operation in operations)
    stubs = [
        '#include "binding.h"',
        "\n".join(map(c_function, operations)),
        f"const Entry declared_functions[] = {{\n{rows}\n}};",
        f"const size_t declared_function_count = {len(operations)};",
    ]

    def file(opened: str, lines: list[str]) -> str:
        return "\n".join([f"(* {NOTICE} *)\n\n{opened}\n", *lines]).rstrip() + "\n"

    return {
        "bindings/ocaml/wick/declared_gen.ml": file("open Native", source),
        "bindings/ocaml/wick/declared_gen.mli": file("open Native", signature),
        "bindings/ocaml/stubs/declared_gen.c": c_file("The declared functions, by name.", stubs),
        "bindings/ocaml/test/calls_gen.ml": file(
            "open Wick\nopen Hostile", ["let all = [", *misuses, "]"]
        ),
    }
