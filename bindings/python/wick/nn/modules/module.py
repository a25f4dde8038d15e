"""The base class of layers and models."""

from __future__ import annotations

from collections import OrderedDict

from wick import _types
from wick._C import Forwarder, ops
from wick._tensor import Tensor, _parse_to
from wick.errors import DTypeError, UnsupportedError
from wick.nn.modules import _hooks, _loading
from wick.nn.modules._hooks import Hook
from wick.nn.modules._tree import Tree
from wick.utils.hooks import RemovableHandle

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any, ClassVar

    from typing_extensions import Self

    from wick._creation import Device
    from wick._watching import Watcher
    from wick.nn.modules._hooks import Hooks

    _Function = Callable[..., Any]

_IncompatibleKeys = _loading.IncompatibleKeys


def _indent(text: str) -> str:
    return text.replace("\n", "\n  ")


class Module(Tree, Forwarder):
    """Subclass this, assign layers and parameters in `__init__`, and define `forward`."""

    training: bool

    _version = 1  # of the state's layout, which a state dict records
    _versions_of_keys: ClassVar[dict[str, int]] = {}  # an older state dict may lack these
    _shown = ""  # the format of `extra_repr`, over the attributes
    _has_hooks = False  # until it is set, Forwarder passes a call straight to `forward`

    def __init__(self) -> None:
        super().__init__()
        vars(self).update(
            training=True,
            _forward_pre_hooks=OrderedDict(),
            _forward_hooks=OrderedDict(),
            _backward_pre_hooks=OrderedDict(),
            _backward_hooks=OrderedDict(),
            _state_dict_pre_hooks=OrderedDict(),
            _state_dict_hooks=OrderedDict(),
            _load_state_dict_pre_hooks=OrderedDict(),
            _load_state_dict_post_hooks=OrderedDict(),
        )

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} does not define forward")

    def _call_with_hooks(self, /, *args: Any, **kwargs: Any) -> Any:
        return _hooks.call(self, args, kwargs)

    def _watch_with(self, watcher: Watcher) -> None:
        watcher.module(self)

    def _overrides(self, method: str) -> bool:
        return getattr(type(self), method) is not getattr(Module, method)

    # Modes and gradients

    def apply(self, fn: Callable[[Module], object]) -> Self:
        """Calls `fn` with each descendant, children first, and last with this module."""
        for child in self.children():
            child.apply(fn)
        fn(self)
        return self

    def train(self, mode: bool = True) -> Self:
        if not isinstance(mode, bool):
            raise ValueError(f"the training mode must be True or False, not {mode!r}")
        vars(self)["training"] = mode
        for child in self.children():
            child.train(mode)
        return self

    def eval(self) -> Self:
        return self.train(False)

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        for parameter in self.parameters():
            parameter.requires_grad_(requires_grad)
        return self

    def zero_grad(self, set_to_none: bool = True) -> None:
        ops.zero_grad(list(self.parameters()), bool(set_to_none))

    # Hooks of a call

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if state.get("_is_full_backward_hook") is False and self._backward_hooks:
            raise UnsupportedError("the saved module has a hook from register_backward_hook")
        self._has_hooks |= _hooks.adopt_saved(state)

    def _add_hook(self, hooks: Hooks, hook: Hook, prepend: bool) -> RemovableHandle:
        self._has_hooks = True
        return _hooks.add(hooks, hook, prepend)

    def register_forward_pre_hook(
        self, hook: _Function, *, prepend: bool = False, with_kwargs: bool = False
    ) -> RemovableHandle:
        """`hook(module, args[, kwargs])` runs before `forward`, and may return other arguments."""
        return self._add_hook(self._forward_pre_hooks, Hook(hook, with_kwargs), prepend)

    def register_forward_hook(
        self,
        hook: _Function,
        *,
        prepend: bool = False,
        with_kwargs: bool = False,
        always_call: bool = False,
    ) -> RemovableHandle:
        """`hook(module, args[, kwargs], output)` runs after `forward`, and may replace the output.

        With `always_call` it also runs if the call raises.
        """
        return self._add_hook(self._forward_hooks, Hook(hook, with_kwargs, always_call), prepend)

    def register_full_backward_pre_hook(
        self, hook: _Function, prepend: bool = False
    ) -> RemovableHandle:
        """`hook(module, grad_outputs)` runs as backward enters a call, and may replace those."""
        return self._add_hook(self._backward_pre_hooks, Hook(hook), prepend)

    def register_full_backward_hook(
        self, hook: _Function, prepend: bool = False
    ) -> RemovableHandle:
        """`hook(module, grad_inputs, grad_outputs)` runs as it leaves; it may replace the first."""
        return self._add_hook(self._backward_hooks, Hook(hook), prepend)

    def register_backward_hook(self, hook: _Function) -> RemovableHandle:
        """The older kind, which here may only read the gradient of the first output."""
        from wick.nn.modules._backward_hooks import OutputWatch

        return self.register_forward_hook(OutputWatch(hook))

    # State

    def get_extra_state(self) -> Any:
        """Override this and `set_extra_state` to keep any object in the state dict."""
        raise NotImplementedError(f"{type(self).__name__} does not define get_extra_state")

    def set_extra_state(self, state: Any) -> None:
        raise NotImplementedError(f"{type(self).__name__} does not define set_extra_state")

    def register_state_dict_pre_hook(self, hook: _Function) -> RemovableHandle:
        """`hook(module, prefix, keep_vars)` runs before this module's state is collected."""
        return _hooks.add(self._state_dict_pre_hooks, Hook(hook))

    def register_state_dict_post_hook(self, hook: _Function) -> RemovableHandle:
        """`hook(module, state_dict, prefix, local_metadata)` may then edit the state dict."""
        return _hooks.add(self._state_dict_hooks, Hook(hook))

    _register_state_dict_hook = register_state_dict_post_hook

    def register_load_state_dict_pre_hook(self, hook: _Function) -> RemovableHandle:
        """`hook` gets the module and the arguments of `_load_from_state_dict`, before that."""
        return _hooks.add(self._load_state_dict_pre_hooks, Hook(hook))

    def register_load_state_dict_post_hook(self, hook: _Function) -> RemovableHandle:
        """`hook(module, incompatible_keys)` runs after loading, and may edit those lists."""
        return _hooks.add(self._load_state_dict_post_hooks, Hook(hook))

    def _persistent_tensors(self) -> dict[str, Tensor]:
        return {
            name: tensor
            for name, tensor in (self._parameters | self._buffers).items()
            if tensor is not None and name not in self._non_persistent_buffers_set
        }

    def _save_to_state_dict(
        self, destination: dict[str, Any], prefix: str, keep_vars: bool
    ) -> None:
        for name, tensor in self._persistent_tensors().items():
            destination[prefix + name] = tensor if keep_vars else tensor.detach()
        if self._overrides("get_extra_state"):
            destination[prefix + _loading.EXTRA_STATE] = self.get_extra_state()

    def state_dict(
        self, destination: Any = None, prefix: str = "", keep_vars: bool = False
    ) -> dict[str, Any]:
        """The parameters and persistent buffers by name. They share the module's memory."""
        if destination is None:
            destination = OrderedDict()
            destination._metadata = OrderedDict()
        metadata = {"version": self._version}
        getattr(destination, "_metadata", {})[prefix[:-1]] = metadata
        for hook in _hooks.functions(self._state_dict_pre_hooks):
            hook(self, prefix, keep_vars)
        self._save_to_state_dict(destination, prefix, keep_vars)
        for name, child in self._modules.items():
            if child is not None:
                path = f"{prefix}{name}."
                child.state_dict(destination=destination, prefix=path, keep_vars=keep_vars)
        for hook in _hooks.functions(self._state_dict_hooks):
            if (replacement := hook(self, destination, prefix, metadata)) is not None:
                destination = replacement
        return destination  # type: ignore[no-any-return]

    def _load_from_state_dict(
        self,
        state_dict: dict[str, Any],
        prefix: str,
        local_metadata: dict[str, Any],
        strict: bool,
        missing_keys: list[str],
        unexpected_keys: list[str],
        error_msgs: list[str],
    ) -> None:
        """Loads this module's own state. Override it to read an older layout."""
        keys = _IncompatibleKeys(missing_keys, unexpected_keys)
        for hook in _hooks.functions(self._load_state_dict_pre_hooks):
            hook(self, state_dict, prefix, local_metadata, strict, *keys, error_msgs)
        keys = keys if strict else _IncompatibleKeys([], [])
        for pair in _loading.match(self, state_dict, prefix, local_metadata, keys, error_msgs):
            _loading.write(*pair, local_metadata.get(_loading.ASSIGN, False))
        if self._overrides("set_extra_state") and prefix + _loading.EXTRA_STATE in state_dict:
            self.set_extra_state(state_dict[prefix + _loading.EXTRA_STATE])

    def load_state_dict(
        self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False
    ) -> _IncompatibleKeys:
        """Copies `state_dict` in, after checking all of it that no hook or override handles.

        With `assign`, each tensor takes the dtype and device of its new value.
        """
        if not hasattr(state_dict, "keys"):
            raise TypeError(f"state_dict must be a mapping, not a {type(state_dict).__name__}")
        return _loading.load(self, state_dict, strict, assign)

    # Printing

    def _get_name(self) -> str:
        return type(self).__name__

    def extra_repr(self) -> str:
        """What `repr` shows besides the children."""
        return self._shown.format_map(vars(self))

    def _child_lines(self) -> list[str]:
        return [f"({name}): {child!r}" for name, child in self._modules.items()]

    def __repr__(self) -> str:
        extra, children = self.extra_repr(), self._child_lines()
        if not children and "\n" not in extra:
            return f"{self._get_name()}({extra})"
        body = "".join(f"\n{line}" for line in [extra, *children] if line)
        return f"{self._get_name()}({_indent(body)}\n)"

    # Converting. A parameter stays the same tensor, so optimizers and ties still hold.

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        for child in self.children() if recurse else ():
            child._apply(fn)
        for parameter in self.parameters(recurse=False):
            data, grad = parameter.detach(), parameter.grad
            if (converted := fn(data)) is not data:
                moved = None if grad is None else fn(grad.detach())
                parameter.data = converted
                parameter.grad = moved
        for name, buffer in self._buffers.items():
            if buffer is not None:
                self._buffers[name] = fn(buffer)
        return self

    def to(
        self,
        *args: Any,
        device: Device = None,
        dtype: _types.dtype | None = None,
        non_blocking: bool = False,
        memory_format: _types.memory_format | None = None,
    ) -> Self:
        """Moves every tensor to `device`, and converts the floating-point ones to `dtype`."""
        device, chosen, _ = _parse_to(args, device, dtype)
        dtype = chosen and ops.zeros(0, dtype=chosen).dtype  # which may be Python's float
        if dtype is not None and not dtype.is_floating_point:
            raise DTypeError(f"Module.to takes a floating-point dtype, not {dtype}")

        def convert(tensor: Tensor) -> Tensor:
            return tensor.to(
                device=device,
                dtype=dtype if tensor.is_floating_point() else None,
                memory_format=memory_format if tensor.ndim in (4, 5) else None,
            )

        return self._apply(convert)

    def to_empty(self, *, device: Device, recurse: bool = True) -> Self:
        return self._apply(lambda tensor: ops.empty_like(tensor, device=device), recurse)

    def cpu(self) -> Self:
        return self.to("cpu")

    def cuda(self, device: Device = None) -> Self:
        return self._apply(lambda tensor: tensor.cuda(device))

    def half(self) -> Self:
        return self.to(_types.float16)

    def bfloat16(self) -> Self:
        return self.to(_types.bfloat16)

    def float(self) -> Self:
        return self.to(_types.float32)

    def double(self) -> Self:
        return self.to(_types.float64)

    def type(self, dst_type: Any) -> Self:
        """Converts every tensor, the integer ones too."""
        return self._apply(lambda tensor: tensor.type(dst_type))
