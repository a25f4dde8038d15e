"""Decide whether an interface still serves the programs that were written to an older one.

An interface is a set of lines. One of the form `name(a, b=1, *, c=2) -> result` may gain optional
arguments where no call is disturbed, and defaults. Any other must stay as it is.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

CALLABLE = re.compile(r"([^(]+)\((.*)\)( -> .*)?")


def split(text: str, separator: str) -> list[str]:
    """At each separator that is outside all brackets."""
    parts: list[str] = []
    depth = 0
    for piece in text.split(separator):
        if depth:
            parts[-1] += separator + piece
        else:
            parts.append(piece)
        depth += sum(map(piece.count, "([{")) - sum(map(piece.count, ")]}"))
    return [part for part in parts if part]


@dataclass(frozen=True)
class Signature:
    ends: tuple[str, str | None]
    positional: list[str]
    named: list[str]


def parse(entry: str) -> Signature | None:
    if not (found := CALLABLE.fullmatch(entry)):
        return None
    signature = Signature((found[1], found[3]), [], [])
    are_named = False
    for argument in split(found[2], ", "):
        if argument != "*":
            is_named = are_named or argument.startswith("**")
            (signature.named if is_named else signature.positional).append(argument)
        are_named |= argument.startswith(("*", "..."))
    return signature


def serves(new: Signature, old: Signature) -> bool:
    def takes(argument: str, recorded: str) -> bool:
        return argument == recorded or argument.startswith(f"{recorded}=")

    count = len(old.positional)
    if new.ends != old.ends or len(new.positional) < count:
        return False
    others = new.positional[count:] + new.named
    added = [one for one in others if not any(takes(one, name) for name in old.named)]
    return (
        all(map(takes, new.positional, old.positional))
        and len(others) - len(added) == len(old.named)
        and all("=" in one or one.startswith(("*", "...")) for one in added)
    )


def name_of(entry: str) -> str:
    return re.split(r"\(|: | = ", entry, maxsplit=1)[0]


def breaks(recorded: Iterable[str], current: set[str]) -> list[str]:
    """A message for each recorded entry that no current one stands for."""
    by_name = defaultdict(list)
    for entry in sorted(current):
        by_name[name_of(entry)].append(entry)
    found = []
    for entry in sorted(set(recorded) - current):
        old, namesakes = parse(entry), by_name[name_of(entry)]
        if not namesakes:
            found.append(f"removed  {entry}")
        elif not (old and any(new and serves(new, old) for new in map(parse, namesakes))):
            found.append("\n       to  ".join([f"changed  {entry}", *namesakes]))
    return found
