"""The tables of a module's parameters, buffers and children."""

from __future__ import annotations

from _weakref import ref

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Registry(dict[str, "Any"]):
    """A dict that repeats each change in its owner's `__dict__`.

    So `self.weight` is an ordinary attribute, and as quick as one, while code that edits
    `_parameters` or `_modules` directly still takes effect. The owner is held weakly, because a
    cycle would keep a dropped model's memory until the collector next runs.
    """

    __slots__ = ("_owner",)

    def __init__(self, owner: object, members: Any = ()) -> None:
        self._owner = ref(owner)
        if members:
            self.update(members)

    def _attributes(self) -> dict[str, Any]:
        return getattr(self._owner(), "__dict__", {})

    def __setitem__(self, name: str, member: Any) -> None:
        super().__setitem__(name, member)
        self._attributes()[name] = member

    def __delitem__(self, name: str) -> None:
        member, attributes = super().pop(name), self._attributes()
        if name in attributes and attributes[name] is member:
            del attributes[name]

    def update(self, members: Any = (), /, **named: Any) -> None:
        for name, member in dict(members, **named).items():
            self[name] = member

    def __ior__(self, members: Any) -> Registry:  # type: ignore[override, misc]
        self.update(members)
        return self

    def setdefault(self, name: str, default: Any = None, /) -> Any:
        if name not in self:
            self[name] = default
        return self[name]

    def pop(self, name: str, /, *default: Any) -> Any:
        if name not in self:
            return super().pop(name, *default)
        member = self[name]
        del self[name]
        return member

    def popitem(self) -> tuple[str, Any]:
        if not self:
            return super().popitem()
        name = next(reversed(self))
        return name, self.pop(name)

    def clear(self) -> None:
        for name in list(self):
            del self[name]

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)
