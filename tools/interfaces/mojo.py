"""Read the Mojo package through `mojo doc`, following the imports that make a name public."""

from __future__ import annotations

import json
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Node = dict[str, Any]

IMPORT = re.compile(r"^from \.(\w*) import (\([^)]*\)|.*)", re.MULTILINE)
PRIVATE_ARGUMENT = re.compile(r": Handle\b|\b_\w+:")


def contents(node: Node) -> dict[str, Node]:
    kinds = ("aliases", "fields", "functions", "structs", "traits")
    return {one["name"]: one for kind in kinds for one in node.get(kind, [])}


def signature(overload: Node) -> str:
    text: str = overload["signature"].partition(overload["name"])[2].replace(" = ", "=")
    return re.sub(r"(, )?__list_literal__=NoneType\(None\)", "", text)


def describe(name: str, node: Node) -> Iterator[str]:
    if "overloads" in node:
        texts = map(signature, node["overloads"])
        yield from (name + text for text in texts if not PRIVATE_ARGUMENT.search(text))
    else:
        yield f"{name}: {node['type']}" if node.get("kind") == "field" else name
    for trait in node.get("parentTraits", []):
        if "_gen/" not in trait["path"]:
            yield f"{name} is {trait['name']}"
    for member, content in contents(node).items():
        yield from describe(f"{name}.{member}", content)


def read(package: Path) -> Iterator[str]:
    documented = json.loads(subprocess.check_output(["mojo", "doc", package]))["decl"]["modules"]
    modules = {module["name"]: contents(module) for module in documented}

    def exports(module: str) -> dict[str, Node]:
        """A submodule's imports are for its own use, except those of generated functions."""
        names = dict(modules[module])
        text = (package / f"{module}.mojo").read_text(encoding="utf-8")
        for home, listed in IMPORT.findall(text):
            if module != "__init__" and home != "ops_gen":
                continue
            for name, alias in re.findall(r"(\w+|\*)(?: as (\w+))?", listed):
                if not home:
                    names |= {f"{name}.{inner}": node for inner, node in exports(name).items()}
                elif name == "*":
                    names |= exports(home)
                else:
                    names[alias or name] = modules.get(home, {}).get(name, {})
        return names

    for name, node in exports("__init__").items():
        yield from describe(f"{package.name}.{name}", node)
        for trait in node.get("parentTraits", []):
            home = trait["path"].split("/")[-2]
            if home.endswith("_gen"):
                yield from describe(f"{package.name}.{name}", modules[home][trait["name"]])
