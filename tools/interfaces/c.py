"""Read the C ABI, as clang sees the headers: functions, types, constants and layouts."""

from __future__ import annotations

import json
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

LAYOUT = re.compile(r"\| struct (wk_\w+)\n(.*?)\[sizeof=(\d+)", re.DOTALL)
MEMBER = re.compile(r"^ *(\S+) \|   (\S.*) (\w+)$", re.MULTILINE)


def clang(include: Path, *options: str) -> str:
    command = ["clang", *options, f"-I{include}", "-xc", f"{include}/wick/wick.h"]
    return subprocess.check_output(command, text=True)


def enumerators(enum: dict[str, Any]) -> Iterator[str]:
    value = -1
    for constant in enum["inner"]:
        node = next((n for n in constant.get("inner", []) if n["kind"] != "FullComment"), None)
        while node and node["kind"] != "ConstantExpr":
            node = node["inner"][0]
        value = int(node["value"]) if node else value + 1
        if constant["kind"] == "EnumConstantDecl":
            yield f"{constant['name']} = {value}"


def declarations(include: Path, exported: set[str]) -> Iterator[str]:
    for node in json.loads(clang(include, "-fsyntax-only", "-Xclang", "-ast-dump=json"))["inner"]:
        name, written = node.get("name", ""), node.get("type", {}).get("qualType", "")
        if node["kind"] == "EnumDecl":
            yield from enumerators(node)
        elif node["kind"] == "FunctionDecl" and name in exported:
            result, _, arguments = written.partition("(")
            yield f"{name}({arguments} -> {result.strip()}"
        elif node["kind"] == "TypedefDecl" and name.startswith("wk_") and name not in written:
            yield f"{name}: {written}"


def layouts(include: Path) -> Iterator[str]:
    """A struct that starts with its own size may grow, so that size is not promised."""
    dump = clang(include, "-fsyntax-only", "-Xclang", "-fdump-record-layouts-complete")
    for name, body, size in LAYOUT.findall(dump):
        members = MEMBER.findall(body)
        yield from (f"{name}.{member}: {kind} at {offset}" for offset, kind, member in members)
        if members[0][2] != "size":
            yield f"{name}: {size} bytes"


def macros(include: Path) -> Iterator[str]:
    for name, body in re.findall(
        r"#define ((?:WK|wk)_\w+(?:\(.*?\))?) (.+)", clang(include, "-E", "-dM")
    ):
        if name not in ("WK_API", "WK_CHECKED", "WK_VERSION"):
            yield f"{name} = {body}"


def read(include: Path, library: Path) -> Iterator[str]:
    symbols = subprocess.check_output(["nm", "-gP", library], text=True)
    yield from declarations(include, set(re.findall(r"(wk_\w+) T ", symbols)))
    yield from layouts(include)
    yield from macros(include)
