"""Write the Python extension's table of operations, and their type stubs."""

from __future__ import annotations

from .declarations import Group


def files(groups: list[Group]) -> dict[str, str]:
    return {}
