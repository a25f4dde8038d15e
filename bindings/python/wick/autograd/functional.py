"""Derivatives of a function of tensors: whole, or multiplied by a vector.

`inputs` is a tensor or a tuple of them, and so is what the function returns. Results are nested in
the same way, outputs first. Without `create_graph` they have no history. With `strict`, an output
that does not depend on an input is an error, instead of having a derivative of zero.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import wick
from wick._tensor import Tensor
from wick.autograd.grad_mode import enable_grad
from wick.errors import ArgumentError, DTypeError, ShapeError, StateError

__all__ = ["hessian", "hvp", "jacobian", "jvp", "vhp", "vjp"]

_Function = Callable[..., Any]
_Tensors = tuple[Tensor, ...]


def _tensors(value: Any, what: str) -> _Tensors:
    tensors = value if isinstance(value, tuple) else (value,)
    if not all(isinstance(tensor, Tensor) for tensor in tensors):
        raise DTypeError(f"{what} must be a tensor or a tuple of them, not {value!r:.80}")
    return tensors


def _like(model: Any, items: Sequence[Any]) -> Any:
    return tuple(items) if isinstance(model, tuple) else items[0]


def _vector(v: Any, shaped_as: _Tensors) -> _Tensors:
    if v is None and [tensor.numel() for tensor in shaped_as] != [1]:
        raise ArgumentError("v can be left out only where it would have one element")
    vector = (wick.ones_like(shaped_as[0]),) if v is None else _tensors(v, "v")
    shapes, wanted = ([list(tensor.shape) for tensor in each] for each in (vector, shaped_as))
    if shapes != wanted:
        raise ShapeError(f"v has the shapes {shapes}, but it must have {wanted}")
    return vector


class _Call:
    """A function's outputs at its own variables, which no other use of the inputs reaches."""

    def __init__(self, func: _Function, inputs: Any, create_graph: bool, strict: bool) -> None:
        self.create_graph, self.strict = create_graph, strict
        self.inputs = tuple(
            x.clone() if create_graph and x.requires_grad else x.detach().requires_grad_()
            for x in _tensors(inputs, "inputs")
        )
        self.returned = func(*self.inputs)
        self.outputs = _tensors(self.returned, "the function's result")

    def pull_back(
        self, outputs: _Tensors, inputs: _Tensors, weights: _Tensors, create_graph: bool
    ) -> _Tensors:
        pairs = [pair for pair in zip(outputs, weights, strict=True) if pair[0].requires_grad]
        grads: Sequence[Tensor | None] = [None] * len(inputs)
        if pairs:
            roots, given = zip(*pairs, strict=True)
            grads = wick.autograd.grad(roots, inputs, given, True, create_graph, allow_unused=True)
        if self.strict and (len(pairs) < len(outputs) or any(grad is None for grad in grads)):
            raise StateError("an output does not depend on an input; for zeros, leave strict out")
        both = zip(grads, inputs, strict=True)
        return tuple(wick.zeros_like(x) if grad is None else grad for grad, x in both)

    def shown(self, model: Any, tensors: Sequence[Tensor]) -> Any:
        return _like(model, [t if self.create_graph else t.detach() for t in tensors])

    def derivatives_of(self, output: Tensor) -> list[Tensor]:
        """By each input, with one backward pass for each element of `output`."""
        one = output.new_ones(())
        rows = [
            self.pull_back((y,), self.inputs, (one,), self.create_graph) for y in output.ravel()
        ]
        return [
            (wick.stack([row[i] for row in rows]) if rows else x.new_zeros(0)).view(
                output.shape + x.shape
            )
            for i, x in enumerate(self.inputs)
        ]

    def gradient(self) -> _Tensors:
        if isinstance(self.returned, tuple) or self.returned.numel() != 1:
            raise ShapeError("for a Hessian, the function must return one tensor of one element")
        return self.pull_back(self.outputs, self.inputs, _vector(None, self.outputs), True)

    def push_forward(self, outputs: _Tensors, v: Any) -> _Tensors:
        """A pull-back is linear in its weights, so its own pull-back is the product with `v`."""
        weights = tuple(wick.zeros_like(y, requires_grad=y.requires_grad) for y in outputs)
        pulled = self.pull_back(outputs, self.inputs, weights, True)
        tracked = tuple(weight for weight in weights if weight.requires_grad)
        pushed = iter(self.pull_back(pulled, tracked, _vector(v, self.inputs), self.create_graph))
        return tuple(next(pushed) if weight.requires_grad else weight for weight in weights)


@enable_grad()
def vjp(
    func: _Function, inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False
) -> tuple[Any, Any]:
    """The function's result, and `v` times its Jacobian."""
    call = _Call(func, inputs, create_graph, strict)
    product = call.pull_back(call.outputs, call.inputs, _vector(v, call.outputs), create_graph)
    return call.shown(call.returned, call.outputs), call.shown(inputs, product)


@enable_grad()
def jvp(
    func: _Function, inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False
) -> tuple[Any, Any]:
    """The function's result, and its Jacobian times `v`. This takes two backward passes."""
    call = _Call(func, inputs, create_graph, strict)
    product = call.push_forward(call.outputs, v)
    return call.shown(call.returned, call.outputs), call.shown(call.returned, product)


@enable_grad()
def vhp(
    func: _Function, inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False
) -> tuple[Any, Any]:
    """The result of a function with one value, and `v` times its Hessian."""
    call = _Call(func, inputs, create_graph, strict)
    product = call.pull_back(call.gradient(), call.inputs, _vector(v, call.inputs), create_graph)
    return call.shown(call.returned, call.outputs), call.shown(inputs, product)


@enable_grad()
def hvp(
    func: _Function, inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False
) -> tuple[Any, Any]:
    """The result of a function with one value, and its Hessian times `v`. `vhp` is quicker."""
    call = _Call(func, inputs, create_graph, strict)
    product = call.push_forward(call.gradient(), v)
    return call.shown(call.returned, call.outputs), call.shown(inputs, product)


@enable_grad()
def jacobian(
    func: _Function,
    inputs: Any,
    create_graph: bool = False,
    strict: bool = False,
    vectorize: bool = False,
    strategy: str = "reverse-mode",
) -> Any:
    """Each output's derivative by each input, in the shape of the one followed by the other's.

    It takes a backward pass for each element of the outputs, whatever the last two arguments say.
    """
    call = _Call(func, inputs, create_graph, strict)
    return _like(call.returned, [call.shown(inputs, call.derivatives_of(y)) for y in call.outputs])


@enable_grad()
def hessian(
    func: _Function,
    inputs: Any,
    create_graph: bool = False,
    strict: bool = False,
    vectorize: bool = False,
    outer_jacobian_strategy: str = "reverse-mode",
) -> Any:
    """The Jacobian of the gradient of a function with one value."""
    call = _Call(func, inputs, create_graph, strict)
    return _like(inputs, [call.shown(inputs, call.derivatives_of(y)) for y in call.gradient()])
