"""Switching the recording of gradients off and on, for a block or a function."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable, Generator
from typing import TYPE_CHECKING, Any, TypeVar, cast

from wick import _C
from wick._types import MODE_GRAD

if TYPE_CHECKING:
    from typing_extensions import Self

__all__ = ["enable_grad", "inference_mode", "no_grad", "set_grad_enabled"]

_Function = TypeVar("_Function", bound=Callable[..., Any])
_IS_GENERATOR = 0x20  # a code object's flag; `inspect`, which names it, is slow to import

_inference = threading.local()


def is_grad_enabled() -> bool:
    return bool(_C.get_mode(MODE_GRAD))


def is_inference_mode_enabled() -> bool:
    return getattr(_inference, "enabled", False)


class _Switch:
    """A context that gives one of the thread's modes a value, and is a decorator as well."""

    _mode = MODE_GRAD
    _value: int = False
    _before: tuple[int, ...] = ()  # a stack, so that one context may be entered inside itself

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        if len(args) == 1 and callable(args[0]):  # as a decorator without parentheses
            return cast("Self", cls()(args[0]))
        return super().__new__(cls)

    def __enter__(self) -> None:
        before = _C.get_mode(self._mode)
        _C.set_mode(self._mode, self._value)
        self._before += (before,)

    def __exit__(self, *exception: object) -> None:
        _C.set_mode(self._mode, self._before[-1])
        self._before = self._before[:-1]

    def _fresh(self) -> _Switch:
        """Another context like this, since calls of a decorated function may overlap."""
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__)
        return twin

    def _resume(self, generator: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        """Runs a generator with the mode switched only while it is running."""
        step: Callable[[Any], Any] = generator.send
        given: Any = None
        while True:
            try:
                with self._fresh():
                    value = step(given)
            except StopIteration as stop:
                return stop.value
            try:
                step, given = generator.send, (yield value)
            except BaseException as error:
                step, given = generator.throw, error

    def __call__(self, function: _Function) -> _Function:
        @functools.wraps(function)
        def switched(*args: Any, **kwargs: Any) -> Any:
            with self._fresh():
                return function(*args, **kwargs)

        @functools.wraps(function)
        def switched_generator(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
            return (yield from self._resume(function(*args, **kwargs)))

        is_generator = getattr(getattr(function, "__code__", None), "co_flags", 0) & _IS_GENERATOR
        return cast("_Function", switched_generator if is_generator else switched)


class no_grad(_Switch):
    """Operations inside are not recorded for backward."""


class enable_grad(_Switch):
    """Operations inside are recorded, even within `no_grad`."""

    _value = True


class set_grad_enabled(_Switch):
    """Switches recording at once. As a context or a decorator, it switches back afterwards."""

    def __init__(self, mode: bool) -> None:
        self._value = bool(mode)
        self._outside: int | None = _C.get_mode(MODE_GRAD)
        _C.set_mode(MODE_GRAD, self._value)

    def _undo_construction(self) -> None:
        if self._outside is not None:
            _C.set_mode(MODE_GRAD, self._outside)
        self._outside = None

    def __enter__(self) -> None:
        self._undo_construction()
        super().__enter__()

    def __call__(self, function: _Function) -> _Function:
        self._undo_construction()
        return super().__call__(function)


class inference_mode(_Switch):
    """The same as `no_grad`. Tensors that are made inside stay usable in gradients outside."""

    def __init__(self, mode: bool = True) -> None:
        self._value = not mode

    def __enter__(self) -> None:
        super().__enter__()
        self._was_inference = is_inference_mode_enabled()
        _inference.enabled = not self._value

    def __exit__(self, *exception: object) -> None:
        _inference.enabled = self._was_inference
        super().__exit__(*exception)
