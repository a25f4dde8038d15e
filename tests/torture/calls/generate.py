"""Write a C function that calls each public function with drawn arguments, and a table of them.

The declarations describe most functions, and the prototypes in include/wick the rest. One whose
arguments cannot be drawn from their types needs a `CALL(name)` in a C file of this folder.
"""

from __future__ import annotations

import ast
import re
import sys
from dataclasses import dataclass, field
from pathlib import Path

from generator import doctor
from generator.c_api import ELEMENTS, HANDLE_RESULTS, VALUE_RESULTS, has_flag
from generator.declarations import OBJECTS, TENSORS, Enum, Operation, Parameter, read_groups
from generator.text import c_file

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[2]

LEFT_OUT = {"best_device": "it starts the workers of GPUs, which tests/gpu covers"}

# A function that matches is drawn so many times more rarely, since it is slow or has little to do.
RARITY = {
    r".*_options_init": 32,
    r"save|save_npy|save_safetensors": 12,
    r"fit|find_lr|evaluate|predict|load(_any|_npz|_from_memory)?|save_to_memory|empty_cache": 6,
    r"lstm|gru|rnn_tanh|rnn_relu|multi_head_attention_forward|init_orthogonal_|format": 3,
}

# These run one step after another, so that a later one may refuse what an earlier one has done.
STEPWISE = {"forward", "forward_all", "module_summary", "backward"}

# These give memory that nothing has written.
UNSET = {"empty", "empty_like", "new_empty", "resize_", "resize_as_"}

PROTOTYPE = re.compile(r"^WK_API (?:WK_CHECKED )?([\w ]+?[ *])wk_(\w+)\(([^;]*)\);", re.MULTILINE)
HANDLES = OBJECTS | {"list", "loan", "hook", "value", "capture", "reducer"}
SIMPLE = {"wk_tensor": "tensor", "int64_t": "int", "double": "float", "const char *": "text"}
SIMPLE |= {f"wk_{kind}": kind for kind in (*HANDLES, "bool", "dtype", "device")}
PUBLIC = {kind: c_type for c_type, kind in SIMPLE.items()}

Arguments = dict[str, ast.expr]


@dataclass
class Function:
    name: str
    theme: str  # its header, without "_gen"
    result: str  # a C type
    parameters: list[Parameter] = field(default_factory=list)
    places: list[tuple[str, str]] = field(default_factory=list)  # the type and name of each output
    options_type: str = ""
    writes_first: bool = False
    samples: list[Arguments] = field(default_factory=list)


def from_declaration(operation: Operation, theme: str) -> Function:
    places = [("wk_tensor", name) for name in operation.fields]
    if operation.result in VALUE_RESULTS:
        places.append((VALUE_RESULTS[operation.result], "result"))
    return Function(
        operation.name,
        theme,
        HANDLE_RESULTS.get(operation.result, "wk_status"),
        operation.c_parameters,
        places,
        operation.options_type if operation.options else "",
        operation.result == "self",
    )


def from_prototype(prototype: re.Match[str], theme: str, enums: dict[str, Enum]) -> Function | None:
    """None if an argument's type does not say how to draw it."""
    function = Function(prototype[2], theme, prototype[1].strip())
    written = re.sub(r"const wk_tensor \*(\w+), int64_t \w+", r"tensors \1", prototype[3])
    for c_type, name in re.findall(r" ?([^,]+?[ *])(\w+)(?:,|$)", " ".join(written.split())):
        c_type = c_type.strip()
        if c_type in enums:
            function.parameters.append(Parameter(name, "enum", enum=enums[c_type]))
        elif c_type in (*SIMPLE, "tensors") and not function.places:
            function.parameters.append(Parameter(name, SIMPLE.get(c_type, c_type)))
        elif re.fullmatch(r"(int64_t|double|wk_\w+|const \w+ \*) ?\*", c_type):
            function.places.append((c_type.removesuffix("*").strip(), name))
        else:
            return None
    return function


def usual_tensor(node: ast.expr) -> str:
    if not isinstance(node, ast.Call):
        number = ast.literal_eval(node)
        maker = "REAL_NUMBER" if isinstance(number, float) else "WHOLE_NUMBER"
        return "ABSENT" if number is None else f"{maker}({number})"
    name = ast.unparse(node.func)
    if name in doctor.MARKS:
        inner = usual_tensor(node.args[0])
        return inner if name == "on_cpu" else f"{name}({inner})"
    return f"{name.upper()}({', '.join(map(ast.unparse, node.args))})".removesuffix("()")


def guess(parameter: Parameter, function: Function) -> str:
    """The usual value of an argument that the sample does not give."""
    kind, is_option = parameter.type, parameter.is_option
    if kind == "number":
        return "REAL_NUMBER(plain_real())"
    if kind in TENSORS or kind == "tensors":
        if is_option:
            return "FITTING"
        return "REAL(5, 7)" if function.theme in ("ops", "nn") else "RECENT"
    if kind in ("float", "floats"):
        return "plain_real()"
    if kind in ("int", "ints", "shape"):
        return "plain_int()" if is_option or function.theme != "nn" else "4"
    if parameter.enum:
        return f"below({len(parameter.enum.members)})"
    guesses = {"text": '"a|b|0.weight"', "bool": "one_in(2)", "dtype": "plain_dtype()"}
    return guesses.get(kind, "plain_position()")


def usual(parameter: Parameter, node: ast.expr) -> str:
    if parameter.type in TENSORS:
        return usual_tensor(node)
    if parameter.type in ELEMENTS:
        items = node.elts if isinstance(node, ast.Tuple | ast.List) else [node]
        return ", ".join(map(usual_tensor if parameter.type == "tensors" else ast.unparse, items))
    value = ast.literal_eval(node)
    if parameter.enum:
        return parameter.enum.constant(value)
    if parameter.type == "dtype":
        return f"WK_{value.upper()}"
    return f'"{value}"' if parameter.type == "text" else repr(value).lower()


def drawn(parameter: Parameter, value: str, count: str) -> str:
    """The expression that draws an argument around its usual `value`."""
    kind, name = parameter.type, f'"{parameter.name}"'
    if kind == "value":
        return (
            f"strays() ? draw_value({name}) : WK_NO_VALUE"
            if value == "none"
            else f"draw_value({name})"
        )
    if kind in HANDLES:
        return f"(wk_{kind}){{draw_handle({name}, HANDLE_{kind.upper()})}}"
    if kind == "modules":
        return f"draw_handles({name}, &{count}, HANDLE_MODULE)"
    if kind in ELEMENTS:
        what = {"tensors": "tensors", "floats": "reals", "dims": "dims"}.get(kind, "sizes")
        item = "Usual *" if kind == "tensors" else ELEMENTS[kind]
        return f"draw_{what}({name}, &{count}, LIST_OF({item}, {value}))"
    if kind == "device":
        return f"draw_device({name})"
    if parameter.name in ("path", "folder"):
        return f"draw_path({name}, {value})"
    drawers = {"int": "size", "float": "real", "text": "text", "dtype": "dtype"}
    return f"draw_{'tensor' if kind in TENSORS else drawers.get(kind, 'int')}({name}, {value})"


def c_type_of(parameter: Parameter) -> str:
    if parameter.type in ELEMENTS:
        return f"const {ELEMENTS[parameter.type]} *"
    return PUBLIC.get("tensor" if parameter.type in TENSORS else parameter.type, "int64_t")


def body(function: Function, given: Arguments) -> list[str]:
    lines = ["runs_step_by_step();"] * (function.name in STEPWISE)
    lines += ["gives_unset_memory();"] * (function.name in UNSET)
    arguments = []
    if function.options_type:
        lines.append(f"WK_OPTIONS({function.options_type.removesuffix('_options')}, options);")
    for position, parameter in enumerate(function.parameters):
        is_given = parameter.name in given
        value = usual(parameter, given[parameter.name]) if is_given else guess(parameter, function)
        if position == 0 and function.writes_first:
            value = f"written({value})"
        variable = f"options.{parameter.name}" if parameter.is_option else f"{parameter.name}_in"
        statement = f"{variable} = {drawn(parameter, value, f'{variable}_count')};"
        if parameter.is_option:
            statement += f" options.has_{parameter.name} = true;" * has_flag(parameter)
            lines.append(statement if is_given else f"if (tries_option()) {{ {statement} }}")
        else:
            counts = [f"{variable}_count"] * (parameter.type in ELEMENTS)
            lines += [f"int64_t {count};" for count in counts]
            lines.append(f"{c_type_of(parameter)} {statement}")
            arguments += [variable, *counts]
    if function.options_type:
        lines.append('const void *passed = draw_struct("options", &options);')
        arguments.append("passed")
    for c_type, name in function.places:
        is_struct = c_type.endswith(("_info", "_usage"))
        place = f'draw_struct("{name}", &({c_type}){{sizeof({c_type})}})'
        place = place if is_struct else f'draw_place("{name}", sizeof({c_type}))'
        lines.append(f"{c_type} *{name}_out = {place};")
        arguments.append(f"{name}_out")
    is_handle = SIMPLE.get(function.result) in (*HANDLES, "tensor")
    macro = {"wk_status": "STATUS", "const char *": "TEXT"}.get(function.result, "PLAIN")
    lines.append(f"{'HANDLE' if is_handle else macro}(wk_{function.name}({', '.join(arguments)}));")
    return lines + [f"take_result({n}_out);" for t, n in function.places if t == "wk_tensor"]


def definition(function: Function) -> str:
    bodies = ["\n        ".join(body(function, given)) for given in function.samples]
    cases = "".join(
        f"    if (sample == {i}) {{\n        {b}\n    }}\n" for i, b in enumerate(bodies)
    )
    return f"CALL({function.name})\n{{\n    int64_t sample = below({len(bodies)});\n{cases}}}"


def initialiser(name: str) -> str:
    return (
        f"CALL({name})\n{{\n    int64_t size = sizeof(wk_{name.removesuffix('_init')});\n"
        f"    void *room = draw_room(&size);\n    PLAIN(wk_{name}(room, size));\n}}"
    )


def bind(function: Function, sample: doctor.Sample) -> Arguments:
    names = [parameter.name for parameter in function.parameters]
    given = dict(zip(names, sample.arguments.args, strict=False))
    given |= {str(keyword.arg): keyword.value for keyword in sample.arguments.keywords}
    if unknown := given.keys() - set(names):
        sys.exit(f"samples.txt: {function.name} has no argument {min(unknown)}")
    return given


def read_enums(headers: str) -> dict[str, Enum]:
    found = re.findall(r"typedef int64_t (wk_\w+);\nenum {(.*?)};", headers, re.DOTALL)
    enums = {name: Enum(name, tuple(re.findall(r"WK_\w+", text))) for name, text in found}
    return {name: enum for name, enum in enums.items() if name not in SIMPLE}


def main(output: Path) -> None:
    operations = {o.name: o for group in read_groups(ROOT / "src") for o in group.operations}
    samples = doctor.read_samples(ROOT / "cli/samples.txt")
    for name, more in doctor.read_samples(HERE / "samples.txt").items():
        samples.setdefault(name, []).extend(more)
    sources = "".join(path.read_text(encoding="utf-8") for path in HERE.glob("*.c"))
    by_hand = set(re.findall(r"^CALL\((\w+)\)", sources, re.MULTILINE))
    headers = {
        path.stem: re.sub(r"/\*.*?\*/", "", path.read_text(encoding="utf-8"), flags=re.DOTALL)
        for path in sorted(ROOT.glob("include/wick/*.h"))
    }
    enums = read_enums("".join(headers.values()))

    parts, rows = ['#include "draw.h"'], []
    for stem, text in headers.items():
        theme = stem.removesuffix("_gen")
        prototypes = list(PROTOTYPE.finditer(text))
        if len(prototypes) != len(re.findall(r"^WK_API", text, re.MULTILINE)):
            sys.exit(f"include/wick/{stem}.h has a prototype that {__file__} cannot read")
        for prototype in prototypes:
            name = prototype[2]
            operation = operations.get(name)
            if name in LEFT_OUT:
                continue
            if name in by_hand:
                parts.append(f"void try_{name}(void);")
            elif name.endswith("_options_init"):
                parts.append(initialiser(name))
            else:
                function = (
                    from_declaration(operation, theme)
                    if operation
                    else from_prototype(prototype, theme, enums)
                )
                if not function:
                    sys.exit(f"nothing calls wk_{name}: write CALL({name}) in {HERE}")
                shared = operation.twin_of.name if operation and operation.twin_of else name
                function.samples = [bind(function, s) for s in samples.get(shared, [])] or [{}]
                parts.append(definition(function))
            rarity = next((n for names, n in RARITY.items() if re.fullmatch(names, name)), 1)
            is_generated = str(name not in by_hand).lower()
            rows.append(
                f'{{"{name}", try_{name}, THEME_{theme.upper()}, {rarity}, {is_generated}}}'
            )
    parts.append("const Function functions[] = {\n    " + ",\n    ".join(rows) + "\n};")
    parts.append("const int function_count = COUNT_OF(functions);")
    output.write_text(c_file("The random calls.", parts), encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
