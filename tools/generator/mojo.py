"""Write the Mojo package's functions and tensor methods, and a test that misuses each function."""

from __future__ import annotations

import textwrap
from pathlib import Path

from .c_api import VALUE_RESULTS, has_flag
from .declarations import INTEGERS, LISTS, OBJECTS, TENSORS, Group, Operation, Parameter
from .mojo_header import restate
from .text import NOTICE

RESERVED = {"var", "ref"}
HANDLES = {kind: kind.title() for kind in OBJECTS} | dict.fromkeys(TENSORS, "Tensor")
SCALARS = {"float": "Float64", "bool": "Bool"} | dict.fromkeys(INTEGERS, "Int")
SEQUENCES = {"floats": "Floats", "tensors": "List[Tensor]", "modules": "List[Module]"}
SEQUENCES |= dict.fromkeys(LISTS, "Ints")
NAMED = {"dtype": "DType", "device": "String", "text": "String", "enum": "String"}
TYPES = HANDLES | SCALARS | SEQUENCES | NAMED
RESULTS = TYPES | {"self": "", "None": ""}
IMPORTS = """from std.ffi import external_call
from std.utils.numerics import inf

from ._call import Call, Floats, Ints, address, dtype_of, word
from .hooks import Callback, Trainer
from .nn import Module
from .optim import Optimizer, Schedule
from .random import Generator
from .tensors import Tensor, tensors_of
"""
MISUSE_IMPORTS = """import wick
from wick import Generator, Tensor, Trainer
from wick._call import Handle
from wick.nn import Module
from wick.optim import Optimizer, Schedule

comptime Misuse = def(Tensor, Int, Handle) thin raises -> None
"""


def quoted(name: str) -> str:
    return f"`{name}`" if name in RESERVED else name


def function_name(operation: Operation) -> str:
    """`std` is taken, by Mojo's own library."""
    return "standard_deviation" if operation.name == "std" else quoted(operation.name)


def is_optional(parameter: Parameter) -> bool:
    return has_flag(parameter) or (parameter.type == "dtype" and parameter.nullable)


def default_of(parameter: Parameter) -> str:
    kind, value = parameter.type, parameter.default
    if value is None:
        return "None" if is_optional(parameter) else f"{TYPES[kind]}()"
    if kind == "dtype":
        return f"DType.{value}"
    if isinstance(value, str):
        return f'"{value}"'
    if isinstance(value, tuple):
        return str(list(value))
    return repr(value).replace("inf", "inf[DType.float64]()")


def signature(operation: Operation, receiver: Parameter | None) -> str:
    parts = ["self"] if receiver else []
    for parameter in (p for p in operation.c_parameters if p is not receiver):
        if parameter.keyword_only and "*" not in parts:
            parts.append("*")
        kind = TYPES[parameter.type]
        written = f"Optional[{kind}]" if is_optional(parameter) else kind
        part = f"{quoted(parameter.python_name)}: {written}"
        parts.append(f"{part} = {default_of(parameter)}" if parameter.is_option else part)
    if operation.fields:
        result = f"Tuple[{', '.join('Tensor' for _ in operation.fields)}]"
    else:
        result = RESULTS[operation.result]
    name = quoted(operation.name) if receiver else function_name(operation)
    return f"def {name}({', '.join(parts)}) raises{result and ' -> ' + result}:"


def words(parameter: Parameter) -> list[str]:
    """Its members in C. Each is 64 bits, so an options struct is a list of them."""
    kind, name = parameter.type, quoted(parameter.python_name)
    if kind in HANDLES:
        return [f"{name}._bits()"]
    if kind in SEQUENCES:
        return [f"address({name})", f"len({name})"]
    if has_flag(parameter):
        return [f"word(Bool({name}))", f"word({name}.or_else({TYPES[kind]}()))"]
    if kind in SCALARS:
        return [name if kind == "float" and not parameter.is_option else f"word({name})"]
    if parameter.enum:
        return [f'call.choice({name}, "{parameter.name}", "{" ".join(parameter.enum.members)}")']
    if kind == "text" and parameter.nullable:
        return [f"call.text({name}) if {name} else 0"]
    return [f"call.{kind}({name})"]


def body(operation: Operation) -> list[str]:
    arguments = [text for parameter in operation.required for text in words(parameter)]
    if operation.options:
        members = (text for parameter in operation.options for text in words(parameter))
        arguments.append(f"call.options([{', '.join(members)}])")
    outs = len(operation.fields) or int(operation.result in VALUE_RESULTS)
    arguments += [f"call.out({at})" for at in range(outs)]
    lines = ["var call = Call()"]
    lines.append(f'var result = external_call["wk_{operation.name}", Int]({", ".join(arguments)})')
    if operation.result in HANDLES:
        return [*lines, f"return {HANDLES[operation.result]}(call.handle(result))"]
    if operation.result == "tensors":
        return [*lines, "return tensors_of(call.handle(result))"]
    lines.append("call.check(result)")
    if operation.fields:
        lines.append(f"return ({', '.join(f'Tensor(call.take({at}))' for at in range(outs))})")
    elif outs:
        forms = {"bool": "call.got(0) != 0", "int": "call.got(0)", "float": "call.got_real(0)"}
        lines.append(f"return {forms.get(operation.result, 'dtype_of(call.got(0))')}")
    return lines


def definition(operation: Operation, receiver: Parameter | None, lines: list[str]) -> str:
    doc = f"Gives {operation.doc}" if operation.doc[0].islower() else operation.doc
    inner = textwrap.indent("\n".join([f'"""{doc}"""', *lines]), "    ")
    return f"{signature(operation, receiver)}\n{inner}\n"


def method(operation: Operation) -> str:
    receiver = operation.parameters[operation.receiver]
    arguments = [
        f"{quoted(p.python_name)}={'self._tensor()' if p is receiver else quoted(p.python_name)}"
        for p in operation.c_parameters
    ]
    line = f"return ops_gen.{function_name(operation)}({', '.join(arguments)})"
    return textwrap.indent(definition(operation, receiver, [line]), "    ")


def is_method(operation: Operation) -> bool:
    return "method" in operation.flags or operation.name in ("to", "clone", "contiguous")


def misuse(operation: Operation) -> str:
    values = dict.fromkeys(TENSORS, "x") | dict.fromkeys(INTEGERS, "n")
    values |= dict.fromkeys(LISTS, "[n, n]") | {"tensors": "[x, x]", "modules": "[Module(dead)]"}
    values |= {"float": "Float64(n)", "floats": "[Float64(n)]", "bool": "True"}
    values |= {"dtype": "DType.bool", **dict.fromkeys(("text", "device", "enum"), '"?"')}
    values |= {kind: f"{kind.title()}(dead)" for kind in OBJECTS}
    numeric = [p for p in operation.options if p.type in INTEGERS | LISTS]
    given = [*operation.required, *numeric]
    arguments = ", ".join(f"{quoted(p.python_name)}={values[p.type]}" for p in given)
    return (
        f"def _{operation.name}(x: Tensor, n: Int, dead: Handle) raises:\n"
        f"    _ = wick.{function_name(operation)}({arguments})\n\n"
    )


def misuse_row(operation: Operation) -> str:
    takes_object = any(p.type in HANDLES or "List" in TYPES[p.type] for p in operation.required)
    return f'    visit("{operation.name}", {takes_object}, _{operation.name})\n'


def files(groups: list[Group], root: Path) -> dict[str, str]:
    operations = [o for group in groups for o in group.operations]
    head = f"# {NOTICE}\n# fmt: off\n"
    functions = "\n".join(definition(o, None, body(o)) for o in operations)
    methods = "\n".join(method(o) for o in operations if is_method(o))
    names = ",\n".join(f"    {function_name(o)}" for o in operations)
    return {
        "bindings/mojo/wick/_header_gen.mojo": (
            f'{head}"""The constants and structs of the C API."""\n\n'
            + restate(root / "include/wick")
        ),
        "bindings/mojo/wick/ops_gen.mojo": (
            f'{head}"""Every declared function, under its name in C."""\n\n{IMPORTS}\n{functions}'
        ),
        "bindings/mojo/wick/functions_gen.mojo": (
            f'{head}"""The names of the declared functions."""\n\n'
            f"from .ops_gen import (\n{names},\n)\n"
        ),
        "bindings/mojo/wick/methods_gen.mojo": (
            f'{head}"""The declared methods of tensors."""\n\n'
            "from std.utils.numerics import inf\n\nfrom . import ops_gen\n"
            "from ._call import Floats, Ints\nfrom .random import Generator\n"
            "from .tensors import Tensor\n\n"
            f"trait Methods:\n    def _tensor(self) -> Tensor:\n        ...\n\n{methods}"
        ),
        "bindings/mojo/tests/misuse_gen.mojo": (
            f'{head}"""Calls each function on given arguments, whether or not they suit it."""\n\n'
            f"{MISUSE_IMPORTS}\n{''.join(map(misuse, operations))}"
            "def for_each(visit: def(StaticString, Bool, Misuse) thin raises -> None) raises:\n"
            + "".join(map(misuse_row, operations))
        ),
    }
