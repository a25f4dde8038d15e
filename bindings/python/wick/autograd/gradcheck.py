"""Checking gradients against central differences."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import wick
from wick._tensor import Tensor


class GradcheckError(RuntimeError):
    """A gradient differs from its numerical estimate."""


def _as_tuple(value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, (tuple, list)) else (value,)


def _is_tracked(value: Any) -> bool:
    return isinstance(value, Tensor) and value.requires_grad


def _flat_output(func: Callable[..., Any], inputs: Sequence[Any]) -> Tensor:
    outputs = [
        x for x in _as_tuple(func(*inputs)) if isinstance(x, Tensor) and x.is_floating_point()
    ]
    return wick.cat([x.reshape(-1).double().cpu() for x in outputs] or [wick.zeros(0)])


def _numerical(
    func: Callable[..., Any], inputs: Sequence[Any], tensor: Tensor, eps: float
) -> Tensor:
    """The Jacobian [outputs, elements]. It nudges the tensor itself, which `func` may hold."""
    columns, data = [], tensor.detach()
    original = data.clone()
    try:
        for nudge in wick.eye(data.numel(), dtype=data.dtype, device=data.device) * eps:
            data.copy_(original + nudge.view(data.shape))
            above = _flat_output(func, inputs).detach()
            data.copy_(original - nudge.view(data.shape))
            columns.append((above - _flat_output(func, inputs).detach()) / (2 * eps))
    finally:
        data.copy_(original)
    return wick.stack(columns, 1)


def _analytical(output: Tensor, tensor: Tensor) -> Tensor:
    jacobian = wick.zeros(output.numel(), tensor.numel(), dtype=wick.float64)
    for row, element in enumerate(output if output.requires_grad else ()):
        (grad,) = wick.autograd.grad(element, tensor, retain_graph=True, allow_unused=True)
        if grad is not None:
            jacobian[row] = grad.reshape(-1).cpu()
    return jacobian


def gradcheck(
    func: Callable[..., Any],
    inputs: Any,
    *,
    eps: float = 1e-6,
    atol: float = 1e-5,
    rtol: float = 1e-3,
    raise_exception: bool = True,
    fast_mode: bool = False,
) -> bool:
    """Whether the gradient of `func` is right for each of `inputs` that requires one."""
    arguments = _as_tuple(inputs)
    if not any(map(_is_tracked, arguments)):
        raise ValueError("gradcheck needs an input that requires a gradient")
    for position, tensor in enumerate(arguments):
        if not _is_tracked(tensor) or tensor.numel() == 0:
            continue
        if tensor.dtype is not wick.float64:
            warnings.warn(f"input {position} is not float64, so the check may fail", stacklevel=2)
        analytical = _analytical(_flat_output(func, arguments), tensor)
        numerical = _numerical(func, arguments, tensor, eps)
        if wick.allclose(analytical, numerical, rtol, atol):
            continue
        if raise_exception:
            raise GradcheckError(
                f"Jacobian mismatch for input {position},\n"
                f"numerical:{numerical}\nanalytical:{analytical}"
            )
        return False
    return True


def gradgradcheck(
    func: Callable[..., Any], inputs: Any, grad_outputs: Any = None, **options: Any
) -> bool:
    """`gradcheck` for the gradient of `func`, and so for its second derivatives."""
    arguments = _as_tuple(inputs)
    if grad_outputs is None:
        outputs = filter(_is_tracked, _as_tuple(func(*arguments)))
        grad_outputs = [wick.randn_like(output, requires_grad=True) for output in outputs]

    def gradient(*both: Any) -> tuple[Any, ...]:
        given, weights = both[: len(arguments)], both[len(arguments) :]
        outputs = filter(_is_tracked, _as_tuple(func(*given)))
        wanted = filter(_is_tracked, given)
        return wick.autograd.grad(outputs, wanted, weights, create_graph=True, allow_unused=True)

    return gradcheck(gradient, arguments + _as_tuple(grad_outputs), **options)
