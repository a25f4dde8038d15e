"""Read a Python package's public names by importing it. Functions in C are read from its stubs."""

from __future__ import annotations

import ast
import importlib
import inspect
import pkgutil
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

Stubs = dict[tuple[str, str], list[str]]  # the arguments of each overload, by module and name

# Methods that no caller depends on by name, or that only some versions of Python add.
MACHINERY = re.compile(r"__(annotate\w*|\w*buffer|getnewargs|init\w*|new|reduce\w*|replace|repr)__")
PRIVATE_CONSTRUCTOR = "Only wick makes these."  # the docstring of one that is not promised


def read_stubs(package: ModuleType) -> Stubs:
    stubs = defaultdict(list)
    for path in Path(package.__path__[0]).glob("_C/*.pyi"):
        module = "" if path.stem in ("__init__", "method") else path.stem
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.FunctionDef):
                for argument in ast.walk(node.args):
                    if isinstance(argument, ast.arg):
                        argument.annotation = None
                stubs[module, node.name].append(f"({ast.unparse(node.args)})")
    return stubs


def signatures(value: Any, stubs: Stubs) -> list[str]:
    if inspect.isclass(value):
        written = (vars(base).get(m) for base in value.__mro__ for m in ("__init__", "__new__"))
        functions = (getattr(one, "__func__", one) for one in written)
        constructor = next(filter(inspect.isfunction, functions), None)
        if constructor and constructor.__doc__ == PRIVATE_CONSTRUCTOR:
            return [""]
        return signatures(constructor.__get__(value), stubs) if constructor else ["()"]
    if not inspect.isfunction(value) and not inspect.ismethod(value):
        module = str(getattr(value, "__module__", "")).partition("._C.")[2]
        key = module.replace("method", ""), getattr(value, "__name__", "")
        return stubs.get(key, [""]) if callable(value) else [""]
    parameters = [
        one.replace(annotation=one.empty, default=shown(one.default))
        for one in inspect.signature(value).parameters.values()
    ]
    return [str(inspect.Signature(parameters)).replace("Ellipsis", "...")]


def shown(default: object) -> object:
    """Without an address or a path, which differ from run to run and machine to machine."""
    return ... if " at 0x" in repr(default) or inspect.ismodule(default) else default


def exports(module: ModuleType) -> list[str]:
    """As for type checkers, an imported name is public only in `__all__` or as `x as x`."""
    if hasattr(module, "__all__"):
        return list(module.__all__)
    imported = {
        (alias.asname or alias.name).partition(".")[0]
        for node in ast.walk(ast.parse(inspect.getsource(module)))
        if isinstance(node, ast.Import | ast.ImportFrom)
        for alias in node.names
        if alias.asname != alias.name
    }
    return [name for name in dir(module) if name not in {*imported, "TYPE_CHECKING"}]


def members(cls: type, stubs: Stubs) -> set[str]:
    package, found = cls.__module__.partition(".")[0], set()
    for base in cls.__mro__:
        for name in vars(base) if base.__module__.partition(".")[0] == package else ():
            value = getattr(cls, name, None)
            is_protocol = name.endswith("__") and callable(value) and not MACHINERY.fullmatch(name)
            if is_protocol or not name.startswith("_"):
                found |= {name + signature for signature in signatures(value, stubs)}
    return found


def describe_class(cls: type, names: dict[int, str], stubs: Stubs) -> Iterator[str]:
    """Its public bases, and the members that it does not share with those."""
    own = members(cls, stubs)
    for base in cls.__mro__[1:]:
        if id(base) in names:
            own -= members(base, stubs)
            yield f"{names[id(cls)]} is a {names[id(base)]}"
        elif base.__module__ == "builtins" and base not in (object, BaseException):
            yield f"{names[id(cls)]} is a {base.__name__}"
    yield from (f"{names[id(cls)]}.{member}" for member in own)


def public_values(package: ModuleType) -> dict[str, Any]:
    """By dotted name, the shortest first."""
    found = pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
    paths = [package.__name__, *(one.name for one in found if "._" not in one.name)]
    values = {}
    for module in map(importlib.import_module, sorted(paths, key=lambda p: (p.count("."), p))):
        for name in exports(module):
            if not name.startswith("_"):
                values[f"{module.__name__}.{name}"] = getattr(module, name)
    return values


def read(package_name: str) -> Iterator[str]:
    package = importlib.import_module(package_name)
    stubs, values = read_stubs(package), public_values(package)
    classes = {id(v): name for name, v in reversed(values.items()) if inspect.isclass(v)}
    for name, value in values.items():
        if classes.get(id(value), name) != name:
            yield f"{name} = {classes[id(value)]}"
            continue
        yield from (name + signature for signature in signatures(value, stubs))
        if inspect.isclass(value):
            yield from describe_class(value, classes, stubs)
