"""Showing a module's backward hooks the gradients of one call's inputs and outputs."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from wick._tensor import Tensor
from wick.autograd.function import Function
from wick.autograd.grad_mode import is_grad_enabled
from wick.errors import StateError, UnsupportedError
from wick.nn.modules import _hooks

if TYPE_CHECKING:
    from wick.nn.modules.module import Module

_Values = tuple[Any, ...]


class _Tap(Function):
    """Passes tensors on, and their gradients back through `callback`."""

    @staticmethod
    def forward(ctx: Any, callback: Callable[[_Values], _Values], *tensors: Tensor) -> _Values:
        ctx.callback = callback
        ctx.set_materialize_grads(False)
        return tensors

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> _Values:
        return None, *ctx.callback(grads)


def _tracked(values: _Values) -> list[int]:
    """The positions that backward can reach."""
    if not is_grad_enabled():
        return []
    return [
        i for i, value in enumerate(values) if isinstance(value, Tensor) and value.requires_grad
    ]


def _tap(values: _Values, callback: Callable[[_Values], _Values]) -> _Values:
    """`values`, whose gradients `callback` may replace. It sees None where there is none."""
    positions, count = _tracked(values), len(values)

    def spread(grads: _Values) -> _Values:
        known = dict(zip(positions, grads, strict=True))
        replaced = callback(tuple(known.get(i) for i in range(count)))
        return tuple(replaced[i] for i in positions)

    if not positions:
        return values
    tapped = dict(zip(positions, _Tap.apply(spread, *(values[i] for i in positions)), strict=True))
    return tuple(tapped.get(i, value) for i, value in enumerate(values))


def _replace(grads: _Values, result: Any) -> _Values:
    if result is None:
        return grads
    if not isinstance(result, (tuple, list)) or len(result) != len(grads):
        raise StateError(f"a backward hook must return None or a tuple of {len(grads)} gradients")
    return tuple(result)


class BackwardWatch:
    """Carries the outputs' gradients from where backward enters a call to where it leaves."""

    def __init__(self, module: Module) -> None:
        self._module = module
        self._pre_hooks = _hooks.functions(module._backward_pre_hooks)
        self._hooks = _hooks.functions(module._backward_hooks)
        self._grad_outputs: _Values | None = None

    def inputs(self, args: _Values) -> _Values:
        self._input_count, self._reaches_inputs = len(args), bool(_tracked(args))
        return _tap(args, self._leave) if self._hooks else args

    def outputs(self, results: _Values) -> _Values:
        return _tap(results, self._enter)

    def _enter(self, grads: _Values) -> _Values:
        for hook in self._pre_hooks:
            grads = _replace(grads, hook(self._module, grads))
        self._grad_outputs = grads if self._hooks else None
        if not self._reaches_inputs:
            unused = self._leave((None,) * self._input_count)
            if any(grad is not None for grad in unused):
                raise StateError("a backward hook returned a gradient, but no input requires one")
        return grads

    def _leave(self, grads: _Values) -> _Values:
        grad_outputs, self._grad_outputs = self._grad_outputs, None
        if grad_outputs is not None:  # a second derivative may come here by another way
            for hook in self._hooks:
                grads = _replace(grads, hook(self._module, grads, grad_outputs))
        return grads


class _Withheld:
    """Stands for `grad_input`, which in PyTorch belongs to whichever operation it ran last."""

    def refuse(self, *args: object) -> Any:
        raise UnsupportedError(
            "a hook from register_backward_hook can only read grad_output; "
            "use register_full_backward_hook to read or replace grad_input"
        )

    __getitem__ = __len__ = __repr__ = refuse


class OutputWatch:
    """A forward hook that has backward show `hook` the gradient of a call's first output."""

    def __init__(self, hook: Callable[..., Any]) -> None:
        self._hook = hook

    def __call__(self, module: Module, args: _Values, output: Any) -> None:
        def show(grad: Tensor) -> None:
            if self._hook(module, _Withheld(), (grad,)) is not None:
                _Withheld().refuse()

        while isinstance(output, (tuple, list)):
            output = output[0]
        if not isinstance(output, Tensor):
            raise StateError(f"a backward hook needs a tensor, not a {type(output).__name__}")
        if output.requires_grad:
            output.register_hook(show)
