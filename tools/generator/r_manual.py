"""Write the R package's help pages and NAMESPACE.

A definition in R/PAGE-*.R that follows a `#'` comment is exported, and described on that page.
It may have several names, as in `a <- b <- function()`.
"""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from pathlib import Path

from .text import NOTICE

TITLES = {
    "operations": "Operations on tensors",
    "methods": "Methods of tensors",
    "functional": "Layers as functions, losses, initialisers and clipping",
    "autograd": "Gradients and capture",
    "data": "Datasets and loaders",
    "distr": "Probability distributions",
    "files": "Saving and loading",
    "luz": "The trainer",
    "nn": "Modules",
    "optim": "Optimizers and schedules",
    "tensor": "Tensors, dtypes and devices",
}
COUNTING = (
    "Dimensions, indices and class labels count from 1, and negative ones from the end. The texts "
    "of declared operations serve every language, so a position within one counts from 0."
)
NAME = r"[\w.%>]+"
DOCUMENTED = re.compile(
    rf"((?:^#' .*\n)+)((?:`?{NAME}`? <-\s+)+)(.*\n(?:[ )}}].*\n)*)", re.MULTILINE
)
METHOD = re.compile(
    r"^`?([^\s`]+)\.((?:torch|nn|luz|wick)_\w+|dataset|dataloader)`? <- ", re.MULTILINE
)
FOREIGN = {"as_iterator": "coro::as_iterator"}  # registered if that package is ever loaded
IMPORTS = ("importFrom(stats, predict)", "importFrom(utils, .DollarNames, head, str, tail)")


@dataclass(frozen=True)
class Topic:
    name: str  # empty if it is not exported
    usage: str
    text: str


def arguments_in(definition: str, source: str) -> str:
    """Those of a function, or of a class's `initialize`, which it may share as `initialize_*`."""
    if shared := re.search(r"initialize_\w+", definition):
        definition = source.partition(f"{shared[0]} <- ")[2]
    found = re.match(r"function\(", definition) or re.search(r"initialize = function\(", definition)
    if not found:
        return "..."
    depth, end = 1, found.end()
    while depth:
        depth += {"(": 1, ")": -1}.get(definition[end], 0)
        end += 1
    return " ".join(definition[found.end() : end - 1].split())


def topics_in(source: str) -> list[Topic]:
    return [
        Topic(
            name,
            f"{name}({arguments_in(definition, source)})",
            " ".join(text.replace("#'", "").split()),
        )
        for text, names, definition in DOCUMENTED.findall(source)
        for name in re.findall(NAME, names)
    ]


def escaped(text: str) -> str:
    return re.sub(r"([\\%{}])", r"\\\1", text)


def item(topic: Topic) -> str:
    text = re.sub(r"`([^`]+)`", r"\\verb{\1}", escaped(topic.text))
    return f"\\item{{\\code{{{escaped(topic.usage)}}}}}{{{text}}}"


def page(name: str, topics: list[Topic]) -> str:
    aliases = dict.fromkeys([f"wick-{name}", *(topic.name for topic in topics if topic.name)])
    lines = [
        f"% {NOTICE}",
        f"\\name{{wick-{name}}}",
        *(f"\\alias{{{escaped(alias)}}}" for alias in aliases),
        f"\\title{{{TITLES[name]}}}",
        f"\\description{{{COUNTING}}}",
        "\\details{\\describe{",
        *map(item, topics),
        "}}",
    ]
    return "\n".join(lines) + "\n"


def files(declared: dict[str, list[Topic]], folder: Path) -> dict[str, str]:
    pages, methods = dict(declared), []
    for path in sorted(folder.glob("*.R")):
        source, name = path.read_text(encoding="utf-8"), path.stem.partition("-")[0]
        methods += METHOD.findall(source)
        if topics := topics_in(source):
            pages[name] = pages.get(name, []) + topics
    exported = sorted({topic.name for topics in pages.values() for topic in topics} - {""})
    namespace = [
        f"# {NOTICE}",
        'useDynLib(wick, .registration = TRUE, .fixes = "C_")',
        *IMPORTS,
        *(
            f"S3method({FOREIGN.get(generic) or json.dumps(generic)}, {kind})"
            for generic, kind in methods
        ),
        *(f'export("{name}")' for name in exported),
    ]
    written = {f"man/{name}_gen.Rd": page(name, topics) for name, topics in pages.items()}
    return {**written, "NAMESPACE": "\n".join(namespace) + "\n"}
