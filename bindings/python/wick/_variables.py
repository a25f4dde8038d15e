"""Finding the variables, attributes and items that a function's code names."""

from __future__ import annotations

from types import CodeType, FunctionType, MethodType

from wick._tensor import Tensor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    Fact = tuple[Any, ...]
    """(dict, key, value), or (dict, list or cell, a tuple of its items)."""

LONGEST_WATCHED = 256
"""A longer list or dict is data, and checking it would slow every replay."""


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
        elif isinstance(constant, str):
            yield constant


def _package(function: FunctionType) -> str:
    return str(function.__module__).partition(".")[0]


def _cells(function: FunctionType) -> Iterator[Fact]:
    for cell in function.__closure__ or ():
        try:
            yield cell, (cell.cell_contents,)
        except ValueError:  # it has not been assigned yet
            continue


def _named_within(value: Any, names: set[str]) -> list[Fact]:
    if isinstance(value, list):
        return [(value, tuple(value))] if len(value) <= LONGEST_WATCHED else []
    table = value if isinstance(value, dict) else getattr(value, "__dict__", None)
    if not isinstance(table, dict) or isinstance(value, Tensor):
        return []
    return [(table, name, table[name]) for name in names if name in table]


def _values(fact: Fact) -> tuple[Any, ...]:
    return fact[2:] or fact[1]


def _walk(function: FunctionType, owner: object) -> tuple[list[Fact], list[Any]]:
    names = set(_names(function.__code__))
    facts = [*_named_within(function.__globals__, names), *_cells(function)]
    values = [owner, *(value for fact in facts for value in _values(fact))]
    seen = set()
    for value in values:  # which grows
        if id(value) in seen or len(facts) > LONGEST_WATCHED:
            continue
        seen.add(id(value))
        inner = _named_within(value, names)
        facts += inner
        values += [item for fact in inner for item in _values(fact)]
        values += value if isinstance(value, tuple) and len(value) <= LONGEST_WATCHED else ()
        methods = (getattr(type(value), name, None) for name in names)
        if not isinstance(value, MethodType):
            values += [MethodType(f, value) for f in methods if isinstance(f, FunctionType)]
    return facts, values


def named_by(function: object) -> tuple[list[Fact], list[Any]]:
    """Facts about what `function` names, and the values that it so reaches.

    This goes on into the functions that it names, as long as they are of its own package.
    """
    facts: list[Fact] = []
    values: list[Any] = [function]
    package, seen = None, set()
    for value in values:  # which grows
        owner = value.__self__ if isinstance(value, MethodType) else None
        plain = value.__func__ if isinstance(value, MethodType) else value
        if not isinstance(plain, FunctionType) or (plain, id(owner)) in seen:
            continue
        seen.add((plain, id(owner)))
        package = package or _package(plain)
        values.append(owner)
        if _package(plain) == package != "wick":
            own_facts, own_values = _walk(plain, owner)
            facts += own_facts
            values += own_values
    return facts, values
