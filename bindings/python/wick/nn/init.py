"""Initialisers. Each overwrites a tensor, and is not recorded for backward."""

from __future__ import annotations

import math

from wick._C.init import *  # noqa: F403
from wick.errors import ShapeError, _missing

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wick._tensor import Tensor
else:

    def __getattr__(name: str) -> object:
        if f"{name}_" in globals():  # the older spelling
            return globals()[f"{name}_"]
        raise _missing(__name__, name)


def _calculate_fan_in_and_fan_out(tensor: Tensor) -> tuple[int, int]:
    """Private in PyTorch, but many hand-written layers call it."""
    if tensor.ndim < 2:
        raise ShapeError(f"a fan needs 2 or more dimensions, not {tensor.ndim}")
    outputs, inputs, *kernel = tensor.shape
    return inputs * math.prod(kernel), outputs * math.prod(kernel)
