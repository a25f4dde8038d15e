"""Tensors that a module registers when they are assigned to it."""

from __future__ import annotations

from wick._C import ops
from wick._tensor import Tensor
from wick.errors import DTypeError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def _data_or_empty(cls: type, data: Tensor | None) -> Tensor:
    if data is not None and not isinstance(data, Tensor):
        raise DTypeError(f"{cls.__name__} takes a Tensor, not a {type(data).__name__}")
    return ops.zeros(0) if data is None else data


class Parameter(Tensor):
    """A leaf over the memory of `data`, which its module hands to optimizers."""

    _is_param = True

    def __new__(cls, data: Tensor | None = None, requires_grad: bool = True) -> Any:
        return Tensor._make_subclass(cls, _data_or_empty(cls, data), requires_grad)

    def __repr__(self) -> str:
        return f"Parameter containing:\n{super().__repr__()}"


class Buffer(Tensor):
    """State that is not trained. Unless `persistent`, it stays out of the state dict."""

    persistent: bool

    def __new__(cls, data: Tensor | None = None, *, persistent: bool = True) -> Any:
        data = _data_or_empty(cls, data)
        buffer = Tensor._make_subclass(cls, data, data.requires_grad)
        buffer.persistent = persistent
        return buffer
