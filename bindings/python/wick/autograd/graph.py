"""What Python sees of the graph, which lives in C."""

from __future__ import annotations

from typing import Any

from wick import _C
from wick.errors import _missing
from wick.utils.hooks import RemovableHandle


class Node:
    """A tensor's `grad_fn`. It has a name, and does not lead to the rest of the graph."""

    def __init__(self, operation: str) -> None:
        """Only wick makes these."""
        self._operation = operation

    def name(self) -> str:
        return self._operation.title().replace("_", "") + "Backward0"

    def __repr__(self) -> str:
        return f"<{self.name()}>"

    def __getattr__(self, name: str) -> Any:
        raise _missing("grad_fn", name)


class _HookHandle(RemovableHandle):
    """That of a tensor's hook, whose table is in C."""

    def __init__(self, handle: _C.Handle) -> None:
        self._handle = handle

    def remove(self) -> None:
        _C.remove_hook(self._handle)
