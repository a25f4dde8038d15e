"""Treating a model's parameters, or their gradients, as one vector."""

from __future__ import annotations

from wick._C import ops
from wick._tensor import Tensor
from wick.errors import ShapeError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable


def _listed(parameters: Tensor | Iterable[Tensor]) -> list[Tensor]:
    return [parameters] if isinstance(parameters, Tensor) else list(parameters)


def clip_grad_norm_(
    parameters: Tensor | Iterable[Tensor],
    max_norm: float,
    norm_type: float | str = 2.0,
    error_if_nonfinite: bool = False,
    foreach: bool | None = None,
) -> Tensor:
    """Scales the gradients to a joint norm of at most `max_norm`, and returns their norm before."""
    return ops.clip_grad_norm_(_listed(parameters), max_norm, float(norm_type), error_if_nonfinite)


def clip_grad_value_(
    parameters: Tensor | Iterable[Tensor], clip_value: float, foreach: bool | None = None
) -> None:
    """Clamps each element of the gradients to `[-clip_value, clip_value]`."""
    ops.clip_grad_value_(_listed(parameters), clip_value)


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
