"""A module's hooks: keeping them, and calling it with them."""

from __future__ import annotations

from wick._tensor import Tensor
from wick.errors import StateError
from wick.utils.hooks import RemovableHandle

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections import OrderedDict
    from collections.abc import Callable
    from typing import Any

    from wick.nn.modules.module import Module

    Hooks = OrderedDict[int, "Hook"]

_TABLES = (
    "_forward_pre_hooks",
    "_forward_hooks",
    "_backward_pre_hooks",
    "_backward_hooks",
    "_state_dict_pre_hooks",
    "_state_dict_hooks",
    "_load_state_dict_post_hooks",
)


class Hook:
    """A user's function, and how it asked to be called."""

    def __init__(
        self, function: Callable[..., Any], with_kwargs: bool = False, always_call: bool = False
    ) -> None:
        self.function, self.with_kwargs, self.always_call = function, with_kwargs, always_call


def add(hooks: Hooks, hook: Hook, prepend: bool = False) -> RemovableHandle:
    handle = RemovableHandle(hooks)
    hooks[handle.id] = hook
    hooks.move_to_end(handle.id, last=not prepend)
    return handle


def adopt_saved(state: dict[str, Any]) -> bool:
    """Wraps the hooks in a module that PyTorch saved, which are bare functions with their options
    in other tables. Returns whether there were any."""
    has_bare_hooks = False
    for table in _TABLES:
        for key, function in list(state.get(table, {}).items()):
            if not isinstance(function, Hook):
                with_kwargs = key in state.get(f"{table}_with_kwargs", ())
                always_call = key in state.get(f"{table}_always_called", ())
                state[table][key] = Hook(function, with_kwargs, always_call)
                has_bare_hooks = True
    return has_bare_hooks


def functions(hooks: Hooks) -> list[Callable[..., Any]]:
    """A snapshot, since a hook may remove itself."""
    return [hook.function for hook in hooks.values()]


def _run_pre_hook(
    hook: Hook, module: Module, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    if not hook.with_kwargs:
        result = hook.function(module, args)
        if result is not None:
            args = result if isinstance(result, tuple) else (result,)
    elif (result := hook.function(module, args, kwargs)) is not None:
        if not (isinstance(result, tuple) and len(result) == 2):
            raise StateError(f"a pre-hook must return None or (args, kwargs), not {result!r}")
        args, kwargs = result
    return args, kwargs


def _run_hook(
    hook: Hook, module: Module, args: tuple[Any, ...], kwargs: dict[str, Any], output: Any
) -> Any:
    given = (args, kwargs) if hook.with_kwargs else (args,)
    result = hook.function(module, *given, output)
    return output if result is None else result


def call(module: Module, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """`module.forward`, between its hooks."""
    output, watch, called = None, None, []
    try:
        for hook in list(module._forward_pre_hooks.values()):
            args, kwargs = _run_pre_hook(hook, module, args, kwargs)
        if module._backward_hooks or module._backward_pre_hooks:
            from wick.nn.modules._backward_hooks import BackwardWatch

            watch = BackwardWatch(module)
            args = watch.inputs(args)
        output = module.forward(*args, **kwargs)
        for hook in list(module._forward_hooks.values()):
            called.append(hook)
            output = _run_hook(hook, module, args, kwargs, output)
    except Exception:
        for hook in list(module._forward_hooks.values()):
            if hook.always_call and hook not in called:
                _run_hook(hook, module, args, kwargs, output)
        raise
    if watch is None:
        return output
    if isinstance(output, Tensor):
        return watch.outputs((output,))[0]
    if not isinstance(output, tuple):
        kind = type(output).__name__
        raise StateError(f"backward hooks need a tensor or a tuple from forward, not a {kind}")
    return getattr(output, "_make", tuple)(watch.outputs(output))
