"""Functions that take lists of lists, which a declaration cannot."""

from __future__ import annotations

from wick._C import ops as _ops

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from wick._tensor import Tensor
    from wick._types import Size


def tensordot(
    a: Tensor,
    b: Tensor,
    dims: int | tuple[Sequence[int], ...] | list[Sequence[int]] = 2,
    out: Tensor | None = None,
) -> Tensor:
    """Contracts the last `dims` dimensions of `a` with the first of `b`, or two lists of them."""
    if isinstance(dims, (tuple, list)):
        dims_a, dims_b = dims
        return _ops.tensordot_along(a, b, dims_a, dims_b, out=out)
    return _ops.tensordot(a, b, dims, out=out)


def broadcast_shapes(*shapes: int | Sequence[int]) -> Size:
    """The shape that tensors of these shapes broadcast to."""
    point = _ops.empty(())
    return _ops.broadcast_tensors([point, *(point.expand(shape) for shape in shapes)])[0].shape
