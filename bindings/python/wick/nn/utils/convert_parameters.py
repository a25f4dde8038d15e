"""A model's parameters as one vector, and back."""

from __future__ import annotations

from wick._C import ops
from wick.errors import ShapeError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from wick._tensor import Tensor


def parameters_to_vector(parameters: Iterable[Tensor]) -> Tensor:
    """All their elements in one row, through which gradients flow."""
    return ops.cat([parameter.reshape(-1) for parameter in parameters])


def vector_to_parameters(vec: Tensor, parameters: Iterable[Tensor]) -> None:
    """Copies such a row back into them."""
    parameters = list(parameters)
    sizes = [parameter.numel() for parameter in parameters]
    if vec.shape != (sum(sizes),):
        raise ShapeError(f"vec has shape {list(vec.shape)}, but the parameters need [{sum(sizes)}]")
    for parameter, part in zip(parameters, vec.detach().split(sizes), strict=True):
        parameter.detach().copy_(part.reshape(parameter.shape))
