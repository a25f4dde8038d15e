"""Automatic differentiation."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from wick import _C
from wick._tensor import Tensor
from wick.autograd import functional
from wick.autograd.anomaly_mode import detect_anomaly, set_detect_anomaly
from wick.autograd.function import Function
from wick.autograd.grad_mode import enable_grad, inference_mode, no_grad, set_grad_enabled
from wick.autograd.gradcheck import gradcheck, gradgradcheck
from wick.errors import ArgumentError, UnsupportedError, _missing

__all__ = [
    "Function",
    "Variable",
    "backward",
    "detect_anomaly",
    "enable_grad",
    "functional",
    "grad",
    "gradcheck",
    "gradgradcheck",
    "inference_mode",
    "no_grad",
    "set_detect_anomaly",
    "set_grad_enabled",
]

_Tensors = Tensor | Iterable[Tensor]
_Weights = Tensor | Iterable[Tensor | None] | None


def _as_tuple(tensors: Any, count: int = 0) -> tuple[Any, ...]:
    if tensors is None:
        return (None,) * count
    return (tensors,) if isinstance(tensors, Tensor) else tuple(tensors)


def backward(
    tensors: _Tensors,
    grad_tensors: _Weights = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    *,
    inputs: _Tensors | None = None,
) -> None:
    """Adds the gradient of `tensors` to `grad` of each leaf that they depend on, or of `inputs`."""
    outputs, wanted = _as_tuple(tensors), _as_tuple(inputs)
    if inputs is not None and not wanted:
        raise ArgumentError("inputs is empty; name some tensors, or leave it out")
    weights = _as_tuple(grad_tensors, len(outputs))
    retain = create_graph if retain_graph is None else retain_graph
    _C.run_backward(outputs, weights, wanted, retain, create_graph, True, True)


def grad(
    outputs: _Tensors,
    inputs: _Tensors,
    grad_outputs: _Weights = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    only_inputs: bool = True,
    allow_unused: bool | None = None,
    is_grads_batched: bool = False,
    materialize_grads: bool = False,
) -> tuple[Any, ...]:
    """The gradient of `outputs` with respect to each of `inputs`. No tensor's `grad` changes."""
    if is_grads_batched:
        raise UnsupportedError("grad does not support is_grads_batched; loop over the batch")
    roots, wanted = _as_tuple(outputs), _as_tuple(inputs)
    weights = _as_tuple(grad_outputs, len(roots))
    retain = create_graph if retain_graph is None else retain_graph
    lenient = materialize_grads if allow_unused is None else allow_unused
    grads = _C.run_backward(roots, weights, wanted, retain, create_graph, lenient, False)
    return tuple(
        _C.ops.zeros_like(tensor) if found is None and materialize_grads else found
        for tensor, found in zip(wanted, grads, strict=True)
    )


class _VariableType(type):
    def __instancecheck__(cls, value: object) -> bool:
        return isinstance(value, Tensor)

    def __call__(cls, data: Tensor, requires_grad: bool = False) -> Any:
        return data.detach().requires_grad_(requires_grad)


class Variable(metaclass=_VariableType):
    """What older programs wrap tensors in. It makes a leaf that shares the tensor's memory."""


def __getattr__(name: str) -> Any:
    raise _missing(__name__, name)
