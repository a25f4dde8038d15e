"""Write each layer's public header, internal header and the functions that join them."""

from __future__ import annotations

from .declarations import INTEGERS, LISTS, OBJECTS, TENSORS, Group, Operation, Parameter
from .text import c_file, call, comment

SCALARS = {"float": ("double", "double"), "bool": ("wk_bool", "bool")}
SCALARS |= dict.fromkeys(INTEGERS, ("int64_t", "int64_t"))
MAYBE = {"double": "MaybeReal", "int64_t": "MaybeInt", "bool": "MaybeInt"}
ELEMENTS = {"tensors": "wk_tensor", "modules": "wk_module", "floats": "double"}
ELEMENTS |= dict.fromkeys(LISTS, "int64_t")
INTERNAL = {
    "dtype": "DType ",
    "device": "Device *",
    "text": "const char *",
    "enum": "int ",
    "tensors": "Tensors ",
    "modules": "Modules ",
    "floats": "Reals ",
    **dict.fromkeys(TENSORS, "Tensor *"),
    **dict.fromkeys(LISTS, "Ints "),
    **{kind: f"{kind.title()} *" for kind in OBJECTS},
}
HANDLE_RESULTS = {"tensor": "wk_tensor", "indices": "wk_tensor", "tensors": "wk_list"}
HANDLE_RESULTS |= {kind: f"wk_{kind}" for kind in OBJECTS}
VALUE_RESULTS = {
    "bool": "wk_bool",
    "int": "int64_t",
    "float": "double",
    "dtype": "wk_dtype",
}
INTERNAL_RESULTS = {
    **INTERNAL,
    **{kind: f"{internal} " for kind, (_, internal) in SCALARS.items()},
    "tensors": "List *",
    "self": "Tensor *",
    "tuple": "Results ",
    "None": "void ",
}


def has_flag(parameter: Parameter) -> bool:
    """Whether a `has_` member says if the option is present."""
    return parameter.nullable and parameter.type in SCALARS


def public_members(parameter: Parameter) -> list[str]:
    """How a parameter looks in a prototype or an options struct."""
    kind, name = parameter.type, parameter.name
    if kind in ELEMENTS:
        return [f"const {ELEMENTS[kind]} *{name}", f"int64_t {name}_count"]
    if kind in SCALARS:
        return [f"wk_bool has_{name}"] * has_flag(parameter) + [f"{SCALARS[kind][0]} {name}"]
    if kind == "text":
        return [f"const char *{name}"]
    if parameter.enum:
        return [f"wk_{parameter.enum.name} {name}"]
    return [f"wk_{'tensor' if kind in TENSORS else kind} {name}"]


def internal_parameter(parameter: Parameter) -> str:
    if parameter.type in SCALARS:
        internal = SCALARS[parameter.type][1]
        return f"{MAYBE[internal] if parameter.nullable else internal} {parameter.name}"
    return INTERNAL[parameter.type] + parameter.name


def internal_name(operation: Operation) -> str:
    return f"op_{operation.name}"


def prototype(operation: Operation, prefix: str, tail: str) -> str:
    parameters = [member for p in operation.required for member in public_members(p)]
    if operation.options:
        parameters.append(f"const {operation.options_type} *options")
    parameters += [f"wk_tensor *{field}_out" for field in operation.fields]
    if operation.result in VALUE_RESULTS:
        parameters.append(f"{VALUE_RESULTS[operation.result]} *result")
    result = HANDLE_RESULTS.get(operation.result, "wk_status")
    checked = "WK_CHECKED " if prefix and result == "wk_status" else ""
    return call(f"{prefix}{checked}{result} wk_{operation.name}", parameters or ["void"], tail)


def options_struct(operation: Operation) -> str:
    name = operation.options_type
    lines = [f"typedef struct {name} {{", "    int64_t size;"]
    for parameter in operation.options:
        lines += [f"    {member};" for member in public_members(parameter)]
        if parameter.default is not None:
            lines[-1] += f" /* {str(parameter.default).lower()} */"
    lines += [f"}} {name};", f"WK_API void {name}_init({name} *options, int64_t size);"]
    return "\n".join(lines)


def public_header(group: Group) -> str:
    parts = [
        "#include <wick/tensor.h>" if group.name == "ops" else f"#include <wick/{group.name}.h>"
    ]
    for enum in (enum for family in group.families for enum in family.enums):
        constants = ",\n".join(f"    {enum.constant(member)}" for member in enum.members)
        parts.append(f"typedef int64_t wk_{enum.name};\nenum {{\n{constants}\n}};")
    for family in group.families:
        parts.append(comment(family.title))
        for operation in family.operations:
            if operation.options and not operation.twin_of:
                parts.append(options_struct(operation))
            parts.append(f"{comment(operation.doc)}\n{prototype(operation, 'WK_API ', ';')}")
    job = "Options may be NULL for the defaults; WK_OPTIONS declares a struct that holds them."
    return c_file(job, parts, f"WICK_{group.name.upper()}_GEN_H")


def internal_declaration(operation: Operation) -> str:
    """A prototype for the family's file to define, or a form that follows from another."""
    parameters = [internal_parameter(p) for p in operation.c_parameters]
    names = [p.name for p in operation.c_parameters]
    head = INTERNAL_RESULTS[operation.result] + internal_name(operation)
    twin = operation.twin_of

    def inline(body: str) -> str:
        return call(f"static inline {head}", parameters, f"\n{{\n{body}\n}}")

    if twin and "pointwise" in twin.flags:
        return inline(call(f"    return {internal_name(twin)}_into", [names[0], *names], ";"))
    if twin:
        tensors = [p.name for p in operation.c_parameters if p.type in TENSORS]
        inputs = f"TENSORS({', '.join(tensors)})"
        before = f"    Tensor *before = in_place_input({names[0]}, {inputs});\n"
        head_of_call = f"    return in_place_result({names[0]}, {internal_name(twin)}"
        return inline(before + call(head_of_call, ["before", *names[1:]], ");"))
    if "pointwise" in operation.flags:
        into = call(f"{head}_into", ["Tensor *into", *parameters], ";\n")
        return into + inline(
            call(f"    return {internal_name(operation)}_into", ["NULL", *names], ";")
        )
    return call(head, parameters or ["void"], ";")


def internal_header(group: Group) -> str:
    parts = [f'#include <wick/{group.name}_gen.h>\n\n#include "{group.name}/types.h"']
    for family in group.families:
        lines = [comment(family.title), *map(internal_declaration, family.operations)]
        parts.append("\n".join(lines))
    job = "The declared functions as the inside calls them, with every argument in place."
    return c_file(job, parts, f"WICK_{group.name.upper()}_{group.name.upper()}_GEN_H")


def default_initializers(parameter: Parameter) -> list[str]:
    kind, name, value = parameter.type, parameter.name, parameter.default
    if kind in TENSORS | OBJECTS:
        return [f".{name} = {{WK_ABSENT}}"]
    if parameter.enum:
        return [f".{name} = {parameter.enum.constant(str(value))}"]
    if value is None:
        return []
    if kind in ELEMENTS:
        items = value if isinstance(value, tuple) else (value,)
        array = f"(const {ELEMENTS[kind]}[]){{{', '.join(map(repr, items)) or 0}}}"
        return [f".{name} = {array}", f".{name}_count = {len(items)}"]
    if kind == "dtype":
        return [f".{name} = WK_{str(value).upper()}"]
    return [f".{name} = {repr(value).lower().replace('inf', 'INFINITY')}"]


def options_functions(operation: Operation) -> str:
    name = operation.options_type
    values = [
        f"sizeof({name})",
        *(text for p in operation.options for text in default_initializers(p)),
    ]
    return (
        f"static const {name} {operation.name}_defaults = {{\n    "
        + ",\n    ".join(values)
        + "};\n\n"
        f"void {name}_init({name} *options, int64_t size)\n{{\n"
        f"    give_defaults(options, size, &{operation.name}_defaults);\n}}"
    )


def taken(parameter: Parameter) -> str:
    """The expression that checks an argument and gives its internal value."""
    kind, name = parameter.type, f'"{parameter.name}"'
    prefix = "chosen." if parameter.is_option else ""
    value = prefix + parameter.name
    optional = "optional_" if parameter.nullable else ""
    if has_flag(parameter):
        return f"{{{prefix}has_{parameter.name} != 0, {value}}}"
    if kind in SCALARS:
        return f"{value} != 0" if kind == "bool" else value
    if kind in OBJECTS:
        return f"take_{optional}object({value}.bits, &{kind}_type, {name})"
    if parameter.enum:
        return f"take_choice({value}, {len(parameter.enum.members)}, {name})"
    if kind == "tensors":
        may_be_absent = str(parameter.nullable).lower()
        return f"take_tensors({value}, {value}_count, {may_be_absent}, {name})"
    if kind == "modules":
        objects = f"take_objects({value}, {value}_count, &module_type, false, {name})"
        return f"{{{objects}, {value}_count}}"
    if kind in ELEMENTS:
        what = "reals" if kind == "floats" else "ints"
        return f"take_{optional}{what}({value}, {value}_count, {name})"
    if kind == "device":
        return f"take_optional_device({value})" if optional else f"device_open({value})"
    if kind == "text":
        return value if optional else f"(take_pointer({value}, {name}), {value})"
    return f"take_{optional}{'tensor' if kind in TENSORS else kind}({value}, {name})"


def wrapper(operation: Operation) -> str:
    lines = ["    Call call;", f'    library_enter(&call, "{operation.aliases[0]}");']
    if operation.options:
        defaults = f"{(operation.twin_of or operation).name}_defaults"
        lines.append(f"    {operation.options_type} chosen = {defaults};")
        lines.append("    take_options(&chosen, sizeof chosen, options);")
    cast = next(iter(operation.flags & {"autocast", "float32"}), None)
    for parameter in operation.c_parameters:
        value = taken(parameter)
        if cast and parameter.type in ("tensor", "tensors"):
            many = "_all" if parameter.type == "tensors" else ""
            value = f"autocast{many}({value}, {str(cast == 'float32').lower()})"
        lines.append(f"    {internal_parameter(parameter)}_in = {value};")

    arguments = [f"{p.name}_in" for p in operation.c_parameters]
    name, result = internal_name(operation), operation.result
    if result in HANDLE_RESULTS:
        lines.append(call(f"    void *result = failed() ? NULL : {name}", arguments, ";"))
        lines.append(f"    return ({HANDLE_RESULTS[result]}){{leave_with(&call, result)}};")
    elif result == "tuple":
        count, places = (
            len(operation.fields),
            ", ".join(f"{f}_out" for f in operation.fields),
        )
        lines.append(
            call(
                f"    Results results = failed() ? (Results){{0}} : {name}",
                arguments,
                ";",
            )
        )
        lines.append(f"    wk_tensor *const places[] = {{{places}}};")
        lines.append(f"    return leave_with_all(&call, (Tensors){{results.at, {count}}}, places);")
    else:
        returns_value = result in VALUE_RESULTS
        lines.append(
            '    if (take_pointer(result, "result"))' if returns_value else "    if (!failed())"
        )
        lines.append(call(f"        {'*result = ' * returns_value}{name}", arguments, ";"))
        lines.append("    return leave(&call);")
    return "\n".join([prototype(operation, "", ""), "{", *lines, "}"])


def wrappers(group: Group) -> str:
    parts = [
        f'#include <math.h>\n\n#include "api/api.h"\n#include "{group.name}/{group.name}_gen.h"'
    ]
    for operation in group.operations:
        if operation.options and not operation.twin_of:
            parts.append(options_functions(operation))
        parts.append(wrapper(operation))
    return c_file(f"The functions of <wick/{group.name}_gen.h>.", parts)


def files(groups: list[Group]) -> dict[str, str]:
    written = {}
    for group in groups:
        written[f"include/wick/{group.name}_gen.h"] = public_header(group)
        written[f"src/{group.name}/{group.name}_gen.h"] = internal_header(group)
        written[f"src/api/{group.name}_gen.c"] = wrappers(group)
    return written
