"""Helpers for writing a distribution."""

from __future__ import annotations

import wick
from wick import Tensor


def broadcast_all(*values: Tensor | float) -> tuple[Tensor, ...]:
    """Tensors of one shape, where numbers take the dtype and device of the first tensor."""
    like = next((value for value in values if isinstance(value, Tensor)), wick.zeros(()))
    dtype = like.dtype if like.is_floating_point() else wick.get_default_dtype()
    tensors = [
        x if isinstance(x, Tensor) else wick.tensor(x, dtype=dtype, device=like.device)
        for x in values
    ]
    return wick.broadcast_tensors(*tensors)


def clamp_probs(probs: Tensor) -> Tensor:
    """Keeps chances off 0 and 1, so that their logarithms are finite."""
    eps = wick.finfo(probs.dtype).eps
    return probs.clamp(eps, 1 - eps)
