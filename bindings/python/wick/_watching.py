"""What a recorded step relies on among Python's objects, which C cannot see for itself."""

from __future__ import annotations

from itertools import chain
from weakref import ref

from wick import _C
from wick._creation import tensor
from wick._tensor import Tensor
from wick._types import float64
from wick._variables import LONGEST_WATCHED, named_by

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from wick._variables import Fact
    from wick.nn import Module
    from wick.optim import Optimizer

_TABLES = ("_parameters", "_buffers", "_modules")


class Rates:
    """A group's learning rate and momentum as tensors, so that a replay follows a schedule."""

    NAMES = ("lr", "momentum", "betas")

    def __init__(self, group: dict[str, Any]) -> None:
        self._group = group
        self._values = self._read()
        self.tensors = [tensor(value or 0.0, dtype=float64) for value in self._values[:2]]

    def _read(self) -> tuple[Any, ...]:
        group = self._group
        lr = None if isinstance(group["lr"], Tensor) else group["lr"]
        others = map(float, group["betas"]) if "betas" in group else [group.get("momentum", 0.0)]
        return (lr, *others)

    def facts(self) -> list[Fact]:
        """These stop holding when a value changes, unless it is within a list or a tensor."""
        found = [(name, self._group[name]) for name in self.NAMES if name in self._group]
        parts = [part for name, value in found if name == "betas" for part in (value, *value)]
        is_sealed = not any(isinstance(part, (list, Tensor)) for part in parts)
        return [(self._group, *pair) for pair in found] if is_sealed else [()]

    def are_unchanged(self) -> bool:
        return self._read() == self._values

    def follow(self) -> bool:
        """Updates the tensors, unless the new values need another recording or a complaint."""
        new, old = self._read(), self._values
        if new == old:
            return True
        takes_lr = new[0] == old[0] or (None not in (new[0], old[0]) and new[0] >= 0)
        takes_momentum = new[1] == old[1] or (0 < new[1] < 1 and old[1] > 0)
        if not (takes_lr and takes_momentum and new[2:] == old[2:]):
            return False
        for own, value in zip(self.tensors, new, strict=False):
            own.fill_(value or 0.0)
        self._values = new
        return True


class Watcher:
    """Collects facts about the layers, optimizers and variables that a step uses."""

    def __init__(self) -> None:
        self.is_spoiled = False
        self._facts: list[Fact | ref[object]] = []
        self._rates: dict[int, Rates] = {}
        self._rate_facts: list[Fact] = []  # a quick way to tell that there is nothing to follow
        self._seen: set[int] = set()
        self._functions: list[object] = []
        self._met: list[object] = []  # these two last for one call
        self._variables: list[Fact] = []

    def holds(self) -> bool:
        if self.is_spoiled or not _C.facts_hold(self._facts):
            return False
        return _C.facts_hold(self._rate_facts) or self._follow_rates()

    def _follow_rates(self) -> bool:
        self._rate_facts = [()]  # which never holds
        if not all(map(Rates.follow, self._rates.values())):
            return False
        self._rate_facts = [fact for rates in self._rates.values() for fact in rates.facts()]
        return True

    def _is_new(self, value: object) -> bool:
        is_new = id(value) not in self._seen
        if is_new:
            self._seen.add(id(value))
            self._met.append(value)
        return is_new

    def _contents(self, container: Any) -> None:
        is_dict = isinstance(container, dict)
        self._facts.append((container, tuple(chain(*container.items()) if is_dict else container)))

    def _attributes(self, module: Module) -> None:
        """These repeat its tables of members, and `_has_hooks` guards its tables of hooks."""
        self._contents(vars(module))
        for name, value in vars(module).items():
            is_covered = name in _TABLES or (name.endswith("_hooks") and not module._has_hooks)
            if isinstance(value, (dict, list)) and len(value) <= LONGEST_WATCHED and not is_covered:
                self._contents(value)

    def module(self, root: Module) -> None:
        """Called with each module before its forward pass."""
        for module in root.modules() if id(root) not in self._seen else ():
            if self._is_new(module):
                self._attributes(module)
                self._function(getattr(module, "forward", None))

    def optimizer(self, optimizer: Optimizer) -> None:
        """Called before an optimizer is used."""
        if not self._is_new(optimizer):
            return
        self._contents(vars(optimizer))
        self._contents(optimizer.param_groups)
        followed = Rates.NAMES if optimizer._follows_rates else ()
        for group in optimizer.param_groups:
            self._contents(group["params"])
            self._facts += [
                (group, name, value)
                for name, value in group.items()
                if name not in followed or isinstance(value, Tensor)
            ]
            if followed:
                rates = self._rates[id(group)] = Rates(group)
                self._rate_facts += rates.facts()
        if not followed:
            self.state_of(optimizer)

    def rates_for(self, optimizer: Optimizer) -> list[Tensor] | None:
        """The rate and momentum of each group in turn, unless the step has changed them."""
        self.optimizer(optimizer)
        found = [self._rates.get(id(group)) for group in optimizer.param_groups]
        current = [rates for rates in found if rates and rates.are_unchanged()]
        self.is_spoiled |= len(current) < len(found)
        return None if self.is_spoiled else [own for rates in current for own in rates.tensors]

    def state_of(self, optimizer: Optimizer) -> None:
        self._contents(optimizer.state)
        for own in optimizer.state.values():
            if isinstance(own, (dict, list)):
                self._contents(own)

    def value(self, value: object) -> None:
        """Watches `value` if it is a module or an optimizer."""
        if watch := getattr(type(value), "_watch_with", None):
            watch(value, self)

    def _function(self, function: object) -> None:
        facts, values = named_by(function)
        self._variables += facts
        for value in values:
            self.value(value)

    def call(self, function: Any, args: Any, kwargs: Any) -> Any:
        """Calls `function`, and watches what it uses."""
        if function not in self._functions:
            self._functions.append(function)
            self._function(function)
        outer = _C.set_watcher(self)
        try:
            return function(*args, **kwargs)
        finally:
            _C.set_watcher(outer)

    def finish(self) -> None:
        """Called when the step has returned. What it has itself assigned is a side effect."""
        self._facts += [fact for fact in self._variables if _C.facts_hold([fact])]
        self._variables.clear()
        self.is_spoiled |= not all(map(Rates.are_unchanged, self._rates.values()))
        references = {id(value): ref(value) for value in self._met}
        self._met.clear()
        for number, reference in references.items():
            if reference() is None:  # the step made it for this once
                self._seen.remove(number)
            else:  # if it goes, something has taken its place
                self._facts.append(reference)
