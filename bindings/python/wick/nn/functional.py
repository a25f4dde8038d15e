"""The layers and losses as functions."""

from __future__ import annotations

from wick._C import ops as _ops
from wick._C.functional import *  # noqa: F403
from wick.errors import _missing

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from wick._tensor import Tensor

    _OutputSize = int | Sequence[int | None]
else:

    def __getattr__(name: str) -> object:
        raise _missing(__name__, name)


def _filled_in(output_size: _OutputSize, input: Tensor, axes: int) -> Any:
    """`output_size` with the input's own size in place of None."""
    if not isinstance(output_size, (tuple, list)) or len(output_size) != axes or input.ndim < axes:
        return output_size
    pairs = zip(output_size, input.shape[-axes:], strict=True)
    return [own if given is None else given for given, own in pairs]


def adaptive_avg_pool2d(input: Tensor, output_size: _OutputSize) -> Tensor:  # type: ignore[no-redef]
    """The means of `output_size` windows that cover the input evenly; None keeps a size."""
    return _ops.adaptive_avg_pool2d(input, _filled_in(output_size, input, 2))


def adaptive_max_pool2d(  # type: ignore[no-redef]
    input: Tensor, output_size: _OutputSize, return_indices: bool = False
) -> Any:
    """The maxima of `output_size` windows that cover the input evenly; None keeps a size."""
    return _ops.adaptive_max_pool2d(input, _filled_in(output_size, input, 2), return_indices)


def adaptive_avg_pool3d(input: Tensor, output_size: _OutputSize) -> Tensor:  # type: ignore[no-redef]
    """The means of `output_size` windows that cover the input evenly; None keeps a size."""
    return _ops.adaptive_avg_pool3d(input, _filled_in(output_size, input, 3))


def adaptive_max_pool3d(  # type: ignore[no-redef]
    input: Tensor, output_size: _OutputSize, return_indices: bool = False
) -> Any:
    """The maxima of `output_size` windows that cover the input evenly; None keeps a size."""
    return _ops.adaptive_max_pool3d(input, _filled_in(output_size, input, 3), return_indices)
