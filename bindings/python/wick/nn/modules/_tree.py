"""A module as a tree: registering its members, and walking them."""

from __future__ import annotations

from wick._tensor import Tensor
from wick.nn.modules._registry import Registry
from wick.nn.parameter import Buffer, Parameter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from wick.nn.modules.module import Module

_TABLES = ("_parameters", "_buffers", "_modules")


class Tree:
    """The part of `Module` that knows its parameters, buffers and children."""

    _parameters: Registry
    _buffers: Registry
    _modules: Registry
    _non_persistent_buffers_set: set[str]

    def __init__(self) -> None:
        tables = {table: Registry(self) for table in _TABLES}
        vars(self).update(tables, _non_persistent_buffers_set=set())

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    # Registering

    def _table_of(self, name: str) -> str | None:
        attributes = vars(self)
        for table in _TABLES:
            if name in attributes.get(table, ()):
                return table
        return None

    def _register(self, table: str, name: str, member: object) -> None:
        kind = {"_parameters": Parameter, "_buffers": Tensor, "_modules": Tree}[table]
        role = table[1:-1]
        if table not in vars(self):
            raise AttributeError(f"cannot assign a {role} before the call of Module.__init__()")
        if not isinstance(name, str):
            raise TypeError(f"a {role}'s name must be a string, not a {type(name).__name__}")
        if not name or "." in name:
            raise KeyError(f"a {role}'s name cannot be empty or contain a dot: {name!r}")
        if member is not None and not isinstance(member, kind):
            expected = "Module" if kind is Tree else kind.__name__
            raise TypeError(
                f"cannot assign a {type(member).__name__} as the {role} {name!r}; "
                f"it takes a {expected} or None"
            )
        if name not in vars(self)[table] and hasattr(self, name):
            raise KeyError(f"the attribute {name!r} already exists")
        vars(self)[table][name] = member

    def register_parameter(self, name: str, param: Parameter | None) -> None:
        if isinstance(param, Parameter) and not param.is_leaf:
            raise ValueError(f"the parameter {name!r} has a history; compute it in forward instead")
        self._register("_parameters", name, param)

    def register_buffer(self, name: str, tensor: Tensor | None, persistent: bool = True) -> None:
        self._register("_buffers", name, tensor)
        if persistent:
            self._non_persistent_buffers_set.discard(name)
        else:
            self._non_persistent_buffers_set.add(name)

    def add_module(self, name: str, module: Module | None) -> None:
        self._register("_modules", name, module)

    register_module = add_module

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _TABLES:
            members = dict(value)
            if name in vars(self):
                vars(self)[name].clear()
            vars(self)[name] = Registry(self, members)
            return
        table = held_in = self._table_of(name)
        if isinstance(value, Parameter):
            table = "_parameters"
        elif held_in != "_parameters" and isinstance(value, Tree):
            table = "_modules"
        elif held_in is None and isinstance(value, Buffer):
            table = "_buffers"
        if table != held_in and name in vars(self):
            Tree.__delattr__(self, name)
        if table == "_parameters":
            self.register_parameter(name, value)
        elif table == "_buffers":
            was_persistent = name not in vars(self).get("_non_persistent_buffers_set", ())
            persistent = value.persistent if isinstance(value, Buffer) else was_persistent
            self.register_buffer(name, value, persistent)
        elif table == "_modules":
            if held_in != table and table in vars(self):
                self._modules[name] = value  # even if the class has an attribute of this name
            else:
                self._register(table, name, value)
        else:
            super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        if table := self._table_of(name):
            del vars(self)[table][name]
            self._non_persistent_buffers_set.discard(name)
        else:
            super().__delattr__(name)

    def __getstate__(self) -> dict[str, Any]:
        state = {name: value for name, value in vars(self).items() if not self._table_of(name)}
        return state | {table: dict(state[table]) for table in _TABLES}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        for table in _TABLES:
            vars(self)[table] = Registry(self, state[table])
        self._non_persistent_buffers_set = set(self._non_persistent_buffers_set)

    def __dir__(self) -> list[str]:
        return [name for name in super().__dir__() if not name[0].isdigit()]

    # Finding

    def get_submodule(self, target: str) -> Module:
        module: Any = self
        for name in target.split(".") if target else ():
            module = getattr(module, name)
            if not isinstance(module, Tree):
                raise AttributeError(f"{name!r} of {target!r} is not a Module")
        return module  # type: ignore[no-any-return]

    def set_submodule(self, target: str, module: Module, strict: bool = False) -> None:
        """Replaces a descendant or, unless `strict`, adds it to a parent that exists."""
        if not target or not isinstance(module, Tree):
            raise ValueError("set_submodule takes a name that is not empty, and a Module")
        path, _, name = target.rpartition(".")
        parent = self.get_submodule(path)
        if strict or hasattr(parent, name):
            parent.get_submodule(name)
        setattr(parent, name, module)

    def _get_tensor(self, table: str, target: str) -> Any:
        path, _, name = target.rpartition(".")
        tensor = vars(self.get_submodule(path))[table].get(name)
        if tensor is None:
            raise AttributeError(f"{type(self).__name__} has no {table[1:-1]} {target!r}")
        return tensor

    def get_parameter(self, target: str) -> Parameter:
        return self._get_tensor("_parameters", target)  # type: ignore[no-any-return]

    def get_buffer(self, target: str) -> Tensor:
        return self._get_tensor("_buffers", target)  # type: ignore[no-any-return]

    # Walking. What is reached twice, as a tied weight is, comes once unless asked otherwise.

    def named_modules(
        self, memo: set[Any] | None = None, prefix: str = "", remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Module]]:
        memo = set() if memo is None else memo
        if self in memo:
            return
        if remove_duplicate:
            memo.add(self)
        yield prefix, self  # type: ignore[misc]
        for name, child in self._modules.items():
            if child is not None:
                path = f"{prefix}.{name}" if prefix else name
                yield from child.named_modules(memo, path, remove_duplicate)

    def named_children(self) -> Iterator[tuple[str, Module]]:
        seen = set()
        for name, child in self._modules.items():
            if child is not None and id(child) not in seen:
                seen.add(id(child))
                yield name, child

    def _named_tensors(
        self, table: str, prefix: str, recurse: bool, remove_duplicate: bool
    ) -> Iterator[tuple[str, Any]]:
        seen = set()
        modules = (
            self.named_modules(None, prefix, remove_duplicate) if recurse else [(prefix, self)]
        )
        for path, module in modules:
            for name, tensor in getattr(module, table).items():
                if tensor is not None and not (remove_duplicate and id(tensor) in seen):
                    seen.add(id(tensor))
                    yield f"{path}.{name}" if path else name, tensor

    def named_parameters(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Parameter]]:
        return self._named_tensors("_parameters", prefix, recurse, remove_duplicate)

    def named_buffers(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Tensor]]:
        return self._named_tensors("_buffers", prefix, recurse, remove_duplicate)

    def modules(self, remove_duplicate: bool = True) -> Iterator[Module]:
        return (module for _, module in self.named_modules(remove_duplicate=remove_duplicate))

    def children(self) -> Iterator[Module]:
        return (child for _, child in self.named_children())

    def parameters(self, recurse: bool = True) -> Iterator[Parameter]:
        return (parameter for _, parameter in self.named_parameters(recurse=recurse))

    def buffers(self, recurse: bool = True) -> Iterator[Tensor]:
        return (buffer for _, buffer in self.named_buffers(recurse=recurse))
