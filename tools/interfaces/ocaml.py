"""Read the compiled interface of the OCaml library, as ocamlc prints it."""

from __future__ import annotations

import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from .entries import split


def items_of(module: str, compiled: Path) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "user.ml")
        source.write_text(f"include {module}", encoding="utf-8")
        command = ["ocamlc", "-short-paths", "-i", "-I", str(compiled), str(source)]
        text = re.sub(r"\bWick(__\.?|\.)", "", subprocess.check_output(command, text=True))
    text = text.replace("Native.tensor", "Tensor.t")
    return [" ".join(item.split()) for item in re.split(r"\n(?=[a-z])", text.strip())]


def value(name: str, written: str) -> str:
    """Optional arguments go last, since their place does not matter to a call."""
    *arguments, result = split(written, " -> ")
    required = [argument for argument in arguments if not argument.startswith("?")]
    optional = [f"{argument[1:]}=" for argument in arguments if argument.startswith("?")]
    listed = ", ".join(required + ["*"] * bool(optional) + optional)
    return f"{name}({listed}) -> {result}" if arguments else f"{name}: {result}"


def read(compiled: Path, module: str = "Wick") -> Iterator[str]:
    """`compiled` is the folder of the .cmi files."""
    for item in items_of(module, compiled):
        if found := re.fullmatch(r"(?:val|external) (\(.*?\)|\S+) : (.*?)( = \".*)?", item):
            yield value(f"{module}.{found[1].strip('( )')}", found[2])
        elif found := re.match(r"module ([A-Z]\w*)", item):
            yield from read(compiled, f"{module}.{found[1]}")
        elif found := re.fullmatch(r"(?:type|and) (.*?) = ([^=]*)(?: = (.*))?", item):
            name, is_itself = f"{module} type {found[1]}", re.fullmatch(r"('a )?[\w.]+", found[2])
            yield name if is_itself else value(name, found[2])
            yield from (f"{name}: {case}" for case in split(found[3] or "", " | "))
        else:
            yield f"{module} {item}"
