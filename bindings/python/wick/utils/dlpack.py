"""Sharing memory with other libraries."""

from __future__ import annotations

from typing import Any

from wick._creation import from_dlpack
from wick._tensor import Tensor

__all__ = ["from_dlpack", "to_dlpack"]


def to_dlpack(tensor: Tensor) -> Any:
    """A capsule that shares the memory of `tensor`."""
    return tensor.detach().__dlpack__()
