"""What all optimizers share: groups of parameters, and state that can be saved and loaded."""

from __future__ import annotations

import copy
import warnings
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

from wick._C import get_watcher, ops
from wick._tensor import Tensor

if TYPE_CHECKING:
    from wick._watching import Watcher
    from wick.nn.modules._hooks import Hook
    from wick.utils.hooks import RemovableHandle

_Group: TypeAlias = dict[str, Any]
ParamsT: TypeAlias = Iterable[Tensor] | Iterable[_Group] | Iterable[tuple[str, Tensor]]
StateDict: TypeAlias = dict[str, Any]

required = object()
"""As a subclass's default for a setting: each group must give its own value."""


class Optimizer:
    """A subclass passes its default settings to `__init__`, and defines `step`."""

    _follows_rates = False  # whether a replay of `step` can follow a schedule

    def __init__(self, params: ParamsT, defaults: dict[str, Any]) -> None:
        if isinstance(params, Tensor):
            raise TypeError("params must be an iterable of tensors or of dicts, not one tensor")
        items: list[Any] = list(params)
        if not items:
            raise ValueError("optimizer got an empty parameter list")
        self.defaults = defaults
        self.state: defaultdict[Tensor, Any] = defaultdict(dict)
        self.param_groups: list[_Group] = []
        for group in items if isinstance(items[0], dict) else [{"params": items}]:
            self.add_param_group(group)

    def add_param_group(self, param_group: _Group) -> None:
        """Adds `param_group["params"]`, with the defaults for the settings that it lacks."""
        if not isinstance(param_group, dict):
            raise TypeError(f"a group must be a dict, not {type(param_group).__name__}")
        parameters, names = _split_names(param_group["params"])
        if not set(parameters).isdisjoint(self._parameters()):
            raise ValueError("some parameters appear in more than one parameter group")
        for name, default in self.defaults.items():
            if default is required and name not in param_group:
                raise ValueError(f"the group must give a value for {name}, which has no default")
            param_group.setdefault(name, default)
        param_group["params"] = parameters
        if names:
            param_group["param_names"] = names
        self.param_groups.append(param_group)

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Updates the parameters. `closure` computes the gradients, and its loss is returned."""
        raise NotImplementedError(f"{type(self).__name__} must define step")

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Drops the gradients, or fills them with zeros."""
        if watcher := get_watcher():
            watcher.optimizer(self)
        for group in self.param_groups:
            ops.zero_grad(group["params"], bool(set_to_none))

    def state_dict(self) -> StateDict:
        """The settings and state, with numbers in place of parameters. It shares the tensors."""
        numbers = {parameter: number for number, parameter in enumerate(self._parameters())}
        return {
            "state": {numbers.get(key, key): value for key, value in self.state.items()},
            "param_groups": [
                {**group, "params": [numbers[parameter] for parameter in group["params"]]}
                for group in self.param_groups
            ],
        }

    def load_state_dict(self, state_dict: StateDict) -> None:
        """Takes a copy of `state_dict`, with its tensors moved to where the parameters are."""
        saved = copy.deepcopy(state_dict["param_groups"])
        own_sizes = [len(group["params"]) for group in self.param_groups]
        saved_sizes = [len(group["params"]) for group in saved]
        if saved_sizes != own_sizes:
            raise ValueError(
                f"the state's groups have {saved_sizes} parameters, but the optimizer's have "
                f"{own_sizes}; is it from another model?"
            )
        numbers = (number for group in saved for number in group["params"])
        parameters = dict(zip(numbers, self._parameters(), strict=True))
        state: defaultdict[Any, Any] = defaultdict(dict)
        for key, value in state_dict["state"].items():
            if key in parameters:
                state[parameters[key]] = _copy_for(parameters[key], value)
            else:
                state[key] = copy.deepcopy(value)
        groups = [
            {**own, **group, "params": own["params"]}
            for own, group in zip(self.param_groups, saved, strict=True)
        ]
        self.__setstate__({"state": state, "param_groups": groups})

    def register_step_pre_hook(self, hook: Callable[..., Any]) -> RemovableHandle:
        """Calls `hook(optimizer, args, kwargs)` before each step. It may return new arguments."""
        return self._add_step_hook(hook, "before")

    def register_step_post_hook(self, hook: Callable[..., Any]) -> RemovableHandle:
        """Calls `hook(optimizer, args, kwargs)` after each step."""
        return self._add_step_hook(hook, "after")

    def _add_step_hook(self, hook: Callable[..., Any], when: str) -> RemovableHandle:
        from wick.nn.modules._hooks import Hook, add

        if not isinstance(self.step, _HookedStep):
            vars(self)["step"] = _HookedStep(self)
        return add(getattr(self.step, when), Hook(hook))

    def _watch_with(self, watcher: Watcher) -> None:
        watcher.optimizer(self)

    def _parameters(self) -> list[Tensor]:
        return [parameter for group in self.param_groups for parameter in group["params"]]

    def __getstate__(self) -> dict[str, Any]:
        """A copy has no hooks."""
        return {name: value for name, value in vars(self).items() if name != "step"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)

    def __repr__(self) -> str:
        lines = [f"{type(self).__name__} ("]
        for index, group in enumerate(self.param_groups):
            lines += [""] * (index > 0) + [f"Parameter Group {index}"]
            lines += [f"    {name}: {group[name]}" for name in sorted(group) if name != "params"]
        return "\n".join([*lines, ")"])


class _HookedStep:
    """Stands in for the `step` of an optimizer that has hooks, so that others pay nothing."""

    def __init__(self, optimizer: Optimizer) -> None:
        self.optimizer, self.step = optimizer, optimizer.step
        self.before: OrderedDict[int, Hook] = OrderedDict()
        self.after: OrderedDict[int, Hook] = OrderedDict()

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        args = (self.optimizer, *args)
        for hook in list(self.before.values()):
            args, kwargs = hook.function(self.optimizer, args, kwargs) or (args, kwargs)
        loss = self.step(*args[1:], **kwargs)
        for hook in list(self.after.values()):
            hook.function(self.optimizer, args, kwargs)
        return loss


def _split_names(params: Any) -> tuple[list[Tensor], list[str]]:
    """A group's parameters, each once, and their names if it has any."""
    if isinstance(params, set):
        raise TypeError("parameters must be in a list: the order of a set changes between runs")
    items = [params] if isinstance(params, Tensor) else list(params)
    names: dict[Tensor, str | None] = {}
    for item in items:
        name, parameter = item if isinstance(item, tuple) else (None, item)
        if not isinstance(parameter, Tensor):
            raise TypeError(f"only tensors can be optimized, not {type(parameter).__name__}")
        if not parameter.is_leaf:
            raise ValueError("can't optimize a non-leaf Tensor; optimize what it is computed from")
        names.setdefault(parameter, name)
    if len(names) < len(items):
        warnings.warn("a group has duplicate parameters; each is updated once", stacklevel=3)
    given = [name for name in names.values() if name is not None]
    if given and len(given) < len(names):
        raise ValueError("either all parameters of a group have names, or none has")
    return list(names), given


def _copy_for(parameter: Tensor, value: Any, name: object = None) -> Any:
    """A copy of part of a parameter's state. Single values, such as counts, keep their dtype."""
    if isinstance(value, Tensor):
        is_single = name == "step" or (value.ndim == 0 and parameter.ndim > 0)
        follows = value.is_floating_point() and parameter.is_floating_point() and not is_single
        dtype = parameter.dtype if follows else value.dtype
        return value.detach().to(device=parameter.device, dtype=dtype, copy=True)
    if isinstance(value, Mapping):
        return {key: _copy_for(parameter, item, key) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_copy_for(parameter, item) for item in value)
    return copy.deepcopy(value)
