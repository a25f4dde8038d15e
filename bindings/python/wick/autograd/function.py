"""Operations whose gradient the user writes."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from wick import _C
from wick._tensor import Tensor
from wick.autograd.grad_mode import is_grad_enabled, no_grad
from wick.errors import DTypeError, StateError


class FunctionCtx:
    """What a function's `forward` leaves for its `backward`, as attributes of any name."""

    needs_input_grad: tuple[bool, ...] = ()
    _saved: tuple[Tensor | None, ...] | None = ()
    _dirty: tuple[Tensor, ...] = ()
    _non_differentiable: tuple[Tensor, ...] = ()
    _materializes = True

    def save_for_backward(self, *tensors: Tensor | None) -> None:
        for tensor in tensors:
            if tensor is not None and not isinstance(tensor, Tensor):
                name = type(tensor).__name__
                raise DTypeError(
                    f"only tensors can be saved; keep the {name} as an attribute of ctx"
                )
        self._saved = tensors

    @property
    def saved_tensors(self) -> tuple[Any, ...]:
        if self._saved is None:
            raise StateError("saved_tensors can be read only while backward is running")
        return self._saved

    def mark_dirty(self, *args: Tensor) -> None:
        self._dirty = args

    def mark_non_differentiable(self, *args: Tensor) -> None:
        self._non_differentiable = args

    def set_materialize_grads(self, value: bool) -> None:
        self._materializes = value


class _Backward:
    """What the graph calls. It refers to no tensor, so it makes no cycle by itself."""

    def __init__(
        self,
        function: type[Function],
        ctx: FunctionCtx,
        outputs: tuple[Any, ...],
        tracked: list[int],
    ) -> None:
        self.function, self.ctx, self.tracked = function, ctx, tracked
        self.likes = [
            (x.shape, x.dtype, x.device) if isinstance(x, Tensor) else None for x in outputs
        ]

    def __call__(self, grads: tuple[Any, ...], saved: tuple[Any, ...]) -> tuple[Any, ...]:
        ctx, given = self.ctx, dict(zip(self.tracked, grads, strict=True))
        arguments = [given.get(position) for position in range(len(self.likes))]
        for position, like in enumerate(self.likes):
            if arguments[position] is None and like and ctx._materializes:
                arguments[position] = _C.ops.zeros(like[0], dtype=like[1], device=like[2])
        before, ctx._saved = ctx._saved, saved
        try:
            result = self.function.backward(ctx, *arguments)
        finally:
            ctx._saved = before
        results = result if isinstance(result, tuple) else (result,)
        count = len(ctx.needs_input_grad)
        if len(results) < count or any(extra is not None for extra in results[count:]):
            raise StateError(
                f"{self.function.__name__}.backward returned {len(results)} gradients, but forward "
                f"took {count} arguments; return one for each, with None where there is none"
            )
        return results


class Function:
    """Subclass this with static `forward(ctx, ...)` and `backward(ctx, ...)`, and call `apply`."""

    @staticmethod
    def forward(*args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError("a Function must define forward")

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> Any:
        """If a subclass defines this, its `forward` takes no `ctx`, and this fills it in."""

    @staticmethod
    def backward(ctx: Any, *grad_outputs: Any) -> Any:
        raise NotImplementedError("a Function must define backward to be differentiated")

    @classmethod
    def apply(cls, *args: Any) -> Any:
        inputs = [value if isinstance(value, Tensor) else None for value in args]
        ctx = FunctionCtx()
        ctx.needs_input_grad = tuple(x is not None and x.requires_grad for x in inputs)
        with no_grad():
            if cls.setup_context is Function.setup_context:
                result = cls.forward(ctx, *args)
            else:
                result = cls.forward(*args)
                cls.setup_context(ctx, args, result)
        if not (is_grad_enabled() and any(ctx.needs_input_grad)):
            return result

        outputs = result if isinstance(result, tuple) else (result,)
        constant = {id(tensor) for tensor in ctx._non_differentiable}
        tracked = [
            i for i, x in enumerate(outputs) if isinstance(x, Tensor) and id(x) not in constant
        ]
        saved, dirty = ctx.saved_tensors, ctx._dirty
        ctx._saved, ctx._dirty, ctx._non_differentiable = None, (), ()
        backward = _Backward(cls, ctx, outputs, tracked)
        recorded = _C.record_function(backward, inputs, [outputs[i] for i in tracked], saved, dirty)
        results = [x.detach() if id(x) in constant else x for x in outputs]
        for position, tensor in zip(tracked, recorded, strict=True):
            results[position] = tensor
        return tuple(results) if isinstance(result, tuple) else results[0]


class _NotDifferentiable(Function):
    """Passes its first `count` tensors on, and fails if backward ever reaches it."""

    @staticmethod
    def forward(ctx: Any, count: int, *tensors: Any) -> Any:
        return tensors[:count]

    @staticmethod
    def backward(ctx: Any, *grad_outputs: Any) -> Any:
        raise StateError("a function marked once_differentiable cannot be differentiated twice")


def once_differentiable(fn: Callable[..., Any]) -> Callable[..., Any]:
    """Marks a `backward` that autograd cannot follow, so that a second derivative is an error."""

    @functools.wraps(fn)
    def guarded(ctx: Any, *grads: Any) -> Any:
        with no_grad():
            result = fn(ctx, *grads)
        results = result if isinstance(result, tuple) else (result,)
        return _NotDifferentiable.apply(len(results), *results, *grads, *ctx.saved_tensors)

    return guarded
