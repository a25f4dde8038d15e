"""Tensors under `copy` and `pickle`."""

from __future__ import annotations

import copy
from typing import Any

from wick import _C, _types
from wick._tensor import Tensor
from wick.errors import StateError


def rebuild(cls: type[Tensor], data: Tensor, requires_grad: bool, state: dict[str, Any]) -> Tensor:
    tensor: Tensor = Tensor._make_subclass(cls, data, requires_grad)
    tensor.__dict__.update(state)
    return tensor


def from_bytes(data: bytes, dtype: _types.dtype, shape: tuple[int, ...], device: str) -> Tensor:
    return _C.from_bytes(data, dtype).view(shape).to(device)


class _Elements:
    """Pickles as a plain tensor with these elements."""

    def __init__(self, tensor: Tensor) -> None:
        self.tensor = tensor

    def __reduce__(self) -> tuple[Any, ...]:
        tensor = self.tensor
        data = memoryview(_C.lend(tensor.detach().cpu().reshape(-1).contiguous())).tobytes()
        return from_bytes, (data, tensor.dtype, tuple(tensor.shape), str(tensor.device))


def reduce(tensor: Tensor) -> tuple[Any, ...]:
    """Only the tensor's own elements are pickled, not the rest of the memory that it views."""
    return rebuild, (type(tensor), _Elements(tensor), tensor.requires_grad, tensor.__dict__)


def deep_copy(tensor: Tensor, memo: dict[Any, Any]) -> Tensor:
    """Views of one storage that are copied together go on sharing their memory."""
    if not tensor.is_leaf:
        raise StateError("only leaves can be deep-copied, and this has a history; detach it first")
    key = ("storage", tensor._storage_id)
    if key not in memo:
        no_bytes = tensor.detach().as_strided((0,), (1,), 0).view(_types.uint8)
        whole = no_bytes.as_strided((tensor._storage_bytes,), (1,), 0)
        memo[key] = (whole, whole.clone())  # holding the original keeps its id from being reused
    data = (
        memo[key][1][:0]
        .view(tensor.dtype)
        .as_strided(tensor.shape, tensor.stride(), tensor.storage_offset())
    )
    result = memo[id(tensor)] = rebuild(type(tensor), data, tensor.requires_grad, {})
    result.grad = None if getattr(tensor, "_is_param", False) else copy.deepcopy(tensor.grad, memo)
    result.__dict__.update(copy.deepcopy(tensor.__dict__, memo))
    return result
