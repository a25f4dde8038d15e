"""What registering a hook returns."""

from __future__ import annotations

from itertools import count

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_keys = count()


class RemovableHandle:
    """Removes a hook from its table, when asked or at the end of a `with` block."""

    def __init__(self, hooks_dict: dict[int, Any]) -> None:
        """`id` is the key for the new hook. A loaded table may hold another run's keys."""
        self._hooks = hooks_dict
        self.id = next(key for key in _keys if key not in hooks_dict)

    def remove(self) -> None:
        self._hooks.pop(self.id, None)

    def __enter__(self) -> RemovableHandle:
        return self

    def __exit__(self, *exception: object) -> None:
        self.remove()
