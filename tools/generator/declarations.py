"""Read declarations. docs/operations.md describes their language."""

from __future__ import annotations

import ast
import keyword
import re
from dataclasses import dataclass, replace
from pathlib import Path

TENSORS = {"tensor", "operand", "number", "indices"}
INTEGERS = {"int", "dim", "index"}
LISTS = {"ints", "dims", "shape"}
OBJECTS = {"generator", "module", "optimizer", "schedule", "callback", "trainer"}
HANDLE_LISTS = {"tensors", "modules"}
BINDING_ONLY = {"inplace", "legacy", "unused", "unsupported"}
OTHER_TYPES = {"float", "floats", "bool", "dtype", "device", "text"}
TYPES = TENSORS | INTEGERS | LISTS | OBJECTS | HANDLE_LISTS | BINDING_ONLY | OTHER_TYPES
RESULTS = {
    "tensor",
    "indices",
    "tensors",
    "bool",
    "int",
    "float",
    "dtype",
    "self",
    "None",
} | OBJECTS
NAMESPACES = (
    "function",
    "method",
    "functional",
    "linalg",
    "init",
    "utils",
    "rnn",
    "nn",
    "optim",
    "train",
)
FLAGS = {
    "inplace",
    "pointwise",
    "functional_",
    "factory",
    "compact",
    "moves",
    "autocast",
    "float32",
    *NAMESPACES,
}
REQUIRED = object()

ENUM = re.compile(r"enum (\w+): ([-\w ]+)")
OPERATION = re.compile(r"(\w+\(.*?\) -> (?:\w+|\(.*?\))) \[([^\]]*)\]\n(.+)", re.DOTALL)


class DeclarationError(Exception):
    """A declaration breaks a rule."""


@dataclass(frozen=True)
class Enum:
    name: str
    members: tuple[str, ...]

    def constant(self, member: str) -> str:
        return f"WK_{self.name}_{member}".upper().replace("-", "_")


@dataclass(frozen=True)
class Parameter:
    name: str
    type: str  # one of TYPES, or "enum"
    default: object = REQUIRED
    keyword_only: bool = False
    nullable: bool = False
    enum: Enum | None = None

    @property
    def is_option(self) -> bool:
        return self.default is not REQUIRED

    @property
    def python_name(self) -> str:
        return self.name + "_" * keyword.iskeyword(self.name)


@dataclass(frozen=True)
class Operation:
    name: str
    parameters: tuple[Parameter, ...]
    result: str  # one of RESULTS, or "tuple"
    fields: tuple[str, ...]  # the names in a tuple
    flags: frozenset[str]
    aliases: tuple[str, ...]  # what bindings call it
    doc: str
    twin_of: Operation | None = None  # for a generated in-place form

    @property
    def c_parameters(self) -> list[Parameter]:
        return [p for p in self.parameters if p.type not in BINDING_ONLY]

    @property
    def required(self) -> list[Parameter]:
        return [p for p in self.c_parameters if not p.is_option]

    @property
    def options(self) -> list[Parameter]:
        return [p for p in self.c_parameters if p.is_option]

    @property
    def receiver(self) -> int:
        """Which parameter a method's `self` is."""
        names = [p.name for p in self.parameters]
        return names.index("input") if "input" in names else 0

    @property
    def options_type(self) -> str:
        return f"wk_{(self.twin_of or self).name}_options"

    @property
    def namespaces(self) -> list[str]:
        return [name for name in NAMESPACES if name in self.flags]


@dataclass(frozen=True)
class Family:
    title: str
    enums: list[Enum]
    operations: list[Operation]


@dataclass(frozen=True)
class Group:
    """The families of one layer, such as src/ops."""

    name: str
    families: list[Family]

    @property
    def operations(self) -> list[Operation]:
        return [operation for family in self.families for operation in family.operations]


def read_parameter(
    node: ast.arg, default: ast.expr | None, keyword_only: bool, enums: dict[str, Enum]
) -> Parameter:
    written = ast.unparse(node.annotation) if node.annotation else ""
    kind = written.removesuffix(" | None")
    value = ast.literal_eval(default) if default else REQUIRED
    enum = enums.get(kind)
    if kind not in TYPES and not enum:
        raise ValueError(f"{node.arg} has the unknown type {written!r}")
    if enum and value is not REQUIRED and value not in enum.members:
        raise ValueError(f"the default of {node.arg} is not one of {enum.members}")
    if kind in TENSORS | OBJECTS | HANDLE_LISTS | {"text"} and value not in (
        None,
        REQUIRED,
    ):
        raise ValueError(f"the default of {node.arg} can only be None")
    if kind != written and kind not in {"tensor", "operand", "tensors"}:
        raise ValueError(f"{node.arg} cannot be `| None`; give it the default None")
    nullable = value is None or kind != written
    name = node.arg.removesuffix("_")  # which only keeps it from being a keyword
    return Parameter(name, "enum" if enum else kind, value, keyword_only, nullable, enum)


def read_operation(paragraph: str, enums: dict[str, Enum]) -> Operation:
    match = OPERATION.fullmatch(re.sub(r"\n +\[", " [", paragraph, count=1))
    if not match:
        raise ValueError("expected `name(parameters) -> result [flags]` and a line of text")
    signature, words = match[1], match[2].split()
    head, _, result = signature.rpartition(" -> ")
    function = ast.parse(f"def {head}: pass").body[0]
    assert isinstance(function, ast.FunctionDef)
    given = function.args
    defaults = [None] * (len(given.args) - len(given.defaults)) + given.defaults
    parameters = [
        read_parameter(*pair, False, enums) for pair in zip(given.args, defaults, strict=True)
    ]
    parameters += [
        read_parameter(*pair, True, enums)
        for pair in zip(given.kwonlyargs, given.kw_defaults, strict=True)
    ]
    flags = frozenset(word for word in words if not word.startswith("as="))
    aliases = [name for word in words if word.startswith("as=") for name in word[3:].split(",")]
    fields = tuple(re.findall(r"(\w+): *(?:tensor|indices)", result))
    if flags - FLAGS or not (fields or result in RESULTS):
        raise ValueError(f"unknown flag or result in {sorted(flags - FLAGS)}, {result}")
    return Operation(
        function.name,
        tuple(parameters),
        "tuple" if fields else result,
        fields,
        flags,
        tuple(aliases or [function.name]),
        " ".join(match[3].split()),
    )


def in_place_form(operation: Operation) -> Operation:
    first, *rest = operation.parameters
    namespaces = {flag.rstrip("_") for flag in operation.flags & {"method", "functional_"}}
    return replace(
        operation,
        name=f"{operation.name}_",
        parameters=(
            replace(first, type="tensor"),
            *(p for p in rest if p.type != "inplace"),
        ),
        result="self",
        flags=frozenset(namespaces),
        aliases=tuple(f"{alias}_" for alias in operation.aliases),
        doc=f"`{operation.name}`, written into `{first.name}`.",
        twin_of=operation,
    )


def paragraphs_of(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8").strip().split("\n\n")


def read_enum(paragraph: str) -> Enum | None:
    match = ENUM.fullmatch(paragraph)
    return Enum(match[1], tuple(match[2].split())) if match else None


def read_family(path: Path, enums: dict[str, Enum]) -> Family:
    title, *paragraphs = paragraphs_of(path)
    family = Family(title.removeprefix("# "), [], [])
    for paragraph in paragraphs:
        if enum := read_enum(paragraph):
            family.enums.append(enum)
            continue
        try:
            operation = read_operation(paragraph, enums)
        except (SyntaxError, ValueError) as error:
            raise DeclarationError(f"{path}: {paragraph.partition('(')[0]}: {error}") from error
        family.operations.append(operation)
        if operation.flags & {"inplace", "pointwise"}:
            family.operations.append(in_place_form(operation))
    return family


def read_groups(source: Path) -> list[Group]:
    """The groups from the lowest layer up."""
    paths = sorted(source.glob("*/*.ops"), key=lambda path: (path.parent.name != "ops", path))
    found = (read_enum(paragraph) for path in paths for paragraph in paragraphs_of(path))
    enums = {enum.name: enum for enum in found if enum}
    groups: dict[str, Group] = {}
    for path in paths:
        name = path.parent.name
        groups.setdefault(name, Group(name, [])).families.append(read_family(path, enums))
    return list(groups.values())
