"""Restate in Mojo the constants of the hand-written C headers, and the structs that it passes."""

from __future__ import annotations

import re
from pathlib import Path

from .declarations import DeclarationError

STRUCTS = (
    "wk_host",
    "wk_tensor_info",
    "wk_index_item",
    "wk_device_info",
    "wk_value_info",
    "wk_learner",
    "wk_data",
    "wk_fit_options",
)
# Pointers, handles and wick's numeric types all have 64 bits.
MEMBER = re.compile(
    r"(?:[\w ]+\*?\(\*(?P<function>\w+)\)\(.*\)|[\w ]+\*(?P<pointer>\w+)"
    r"|(?P<type>int64_t|double|wk_\w+) (?P<names>\w+(?:, \w+)*)(?:\[(?P<length>\w+)\])?)"
)


def constants(header: str) -> list[str]:
    lines = []
    for body in re.findall(r"enum \{(.*?)\}", header):
        following = "0"
        for member in body.split(","):
            name, _, value = (part.strip() for part in member.partition("="))
            lines.append(f"comptime {name} = {value or following}")
            following = f"{name} + 1"
    return lines


def members(body: str) -> dict[str, str]:
    """Their Mojo types, by name."""
    found: dict[str, str] = {}
    for declaration in body.split(";")[:-1]:
        member = MEMBER.fullmatch(declaration.strip())
        if not member:
            raise DeclarationError(f"Mojo has no form for the struct member{declaration}")
        kind = "Float64" if member["type"] == "double" else "Int"
        kind = f"Array[{kind}, {member['length']}]" if member["length"] else kind
        names = member["function"] or member["pointer"] or member["names"]
        found |= dict.fromkeys(names.split(", "), kind)
    return found


def struct(name: str, header: str) -> str:
    """Its constructor sets `size`, and any other member that is not given to zero."""
    fields = members(header.partition(f"typedef struct {name} {{")[2].partition("}")[0])
    values = {field: f"{kind}(fill=0)" if "[" in kind else field for field, kind in fields.items()}
    if "size" in fields:
        values["size"] = "size_of[Self]()"
    parameters = [f"{field}: {fields[field]} = 0" for field in fields if values[field] == field]
    return "\n".join(
        [
            f"\nstruct {name}(Copyable):",
            *(f"    var {field}: {kind}" for field, kind in fields.items()),
            f"\n    def __init__(out self, *, {', '.join(parameters)}):",
            *(f"        self.{field} = {value}" for field, value in values.items()),
        ]
    )


def restate(folder: Path) -> str:
    paths = sorted(path for path in folder.glob("*.h") if not path.stem.endswith("_gen"))
    text = "".join(path.read_text(encoding="utf-8") for path in paths)
    header = " ".join(re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL).split())
    parts = [*constants(header), *(struct(name, header) for name in STRUCTS)]
    return "\n".join(["from std.sys import size_of\n", *parts]) + "\n"
