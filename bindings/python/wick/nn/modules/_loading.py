"""Loading a state dict into a tree of modules."""

from __future__ import annotations

from collections import namedtuple

from wick._C import ops
from wick._tensor import Tensor
from wick.errors import ArgumentError
from wick.nn.modules import _hooks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from wick.nn.modules.module import Module

EXTRA_STATE = "_extra_state"
ASSIGN = "assign_to_params_buffers"  # PyTorch's key, which overriding methods read


class IncompatibleKeys(namedtuple("IncompatibleKeys", "missing_keys unexpected_keys")):
    """What the module has and the state dict lacks, and the other way round."""

    __slots__ = ()

    def __repr__(self) -> str:
        return f"_{super().__repr__()}" if any(self) else "<All keys matched successfully>"


def match(
    module: Module,
    state: Mapping[str, Any],
    prefix: str,
    metadata: dict[str, Any],
    keys: IncompatibleKeys,
    errors: list[str],
) -> list[tuple[Tensor, Tensor]]:
    """Pairs a module's own tensors with their values in `state`, and notes what does not fit."""
    own, pairs = module._persistent_tensors(), []
    for name, tensor in own.items():
        key = prefix + name
        if key not in state:
            if metadata.get("version", 0) >= module._versions_of_keys.get(name, 0):
                keys.missing_keys.append(key)
        elif not isinstance(value := state[key], Tensor):
            errors.append(f"{key} is a {type(value).__name__} in the checkpoint, not a Tensor.")
        elif value.shape == tensor.shape or (tensor.ndim == 0 and value.shape == (1,)):
            pairs.append((tensor, value.detach().reshape(tensor.shape)))
        else:
            errors.append(
                f"size mismatch for {key}: the checkpoint has shape {list(value.shape)}, "
                f"but the model has {list(tensor.shape)}."
            )
    has_extra = module._overrides("set_extra_state")
    if has_extra and prefix + EXTRA_STATE not in state:
        keys.missing_keys.append(prefix + EXTRA_STATE)
    for key in state:
        if key.startswith(prefix):
            name, dot, _ = key[len(prefix) :].partition(".")
            is_own = name in own or (has_extra and name == EXTRA_STATE)
            if module._modules.get(name) is None if dot else not is_own:
                keys.unexpected_keys.append(key)
    return pairs


def write(tensor: Tensor, value: Tensor, assign: bool) -> None:
    """Copies `value` in. With `assign`, the tensor takes its dtype and device too."""
    if assign:
        tensor.data = ops.clone(value)
        tensor.grad = None
    else:
        tensor.detach().copy_(value)


class _Walk:
    """One pass over the tree, which either only checks or also writes."""

    def __init__(self, metadata: Mapping[str, Any], assign: bool, writes: bool) -> None:
        self.metadata, self.assign, self.writes = metadata, assign, writes
        self.keys = IncompatibleKeys([], [])
        self.errors: list[str] = []

    def visit(self, module: Module, state: dict[str, Any], prefix: str) -> None:
        metadata = {**self.metadata.get(prefix[:-1], {}), ASSIGN: self.assign}
        if self.writes:
            module._load_from_state_dict(state, prefix, metadata, True, *self.keys, self.errors)
        elif (
            module._load_state_dict_pre_hooks
            or module._load_state_dict_post_hooks
            or module._overrides("_load_from_state_dict")
        ):
            return  # the user's code decides what fits here, and may run only once
        else:
            match(module, state, prefix, metadata, self.keys, self.errors)
        for name, child in module._modules.items():
            if child is not None:
                start = f"{prefix}{name}."
                self.visit(child, {k: v for k, v in state.items() if k.startswith(start)}, start)
        for hook in _hooks.functions(module._load_state_dict_post_hooks):
            hook(module, self.keys)

    def complaints(self, strict: bool) -> list[str]:
        lines = []
        for kind, keys in zip(("Missing", "Unexpected"), self.keys, strict=True):
            if strict and keys:
                quoted = ", ".join(f'"{key}"' for key in keys)
                lines.append(f"{kind} key(s) in state_dict: {quoted}.")
        return lines + self.errors


def load(module: Module, state: Mapping[str, Any], strict: bool, assign: bool) -> IncompatibleKeys:
    for writes in (False, True):
        walk = _Walk(getattr(state, "_metadata", None) or {}, assign, writes)
        walk.visit(module, dict(state), "")
        if lines := walk.complaints(strict):
            outcome = "What fits was loaded." if writes else "Nothing was loaded."
            title = f"Error(s) in loading state_dict for {type(module).__name__}:"
            raise ArgumentError("\n\t".join([title, *lines, outcome]))
    return walk.keys
