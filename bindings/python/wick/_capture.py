"""`wick.capture`: replaying what a step launches, in place of calling it."""

from __future__ import annotations

from enum import Enum
from functools import update_wrapper
from itertools import count
from numbers import Number
from types import MethodType
from typing import TYPE_CHECKING, Any, Generic, ParamSpec, TypeVar

from wick import _C, _types
from wick._tensor import Tensor
from wick._watching import Watcher

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

_P = ParamSpec("_P")
_R = TypeVar("_R")

_MOST_VARIANTS = 16
_VALUES = (Number, str, bytes, type(None), Enum, _types.dtype, _types.device)
_ONLY_TENSOR = frozenset([Tensor])
_numbers = count()


def _flatten(value: Any, tensors: list[Tensor]) -> Any:
    """Moves the tensors in `value` to `tensors`, and returns what `_rebuild` needs for the rest."""
    if isinstance(value, Tensor):
        tensors.append(value)
        return Tensor
    if isinstance(value, (tuple, list)):
        return type(value), [_flatten(item, tensors) for item in value]
    if isinstance(value, dict):
        return type(value), [(key, _flatten(item, tensors)) for key, item in value.items()]
    if isinstance(value, _VALUES) or callable(value) or hasattr(value, "_watch_with"):
        return None, type(value), value
    raise TypeError(
        f"a captured step cannot take or return a {type(value).__name__}, since a replay would "
        "miss what changes in it; use tensors, numbers, and lists, tuples or dicts of those"
    )


def _rebuild(form: Any, tensors: Iterator[Tensor], watcher: Watcher | None = None) -> Any:
    if form is Tensor:
        return next(tensors)
    kind, *parts = form
    if kind is None:
        if watcher:
            watcher.value(parts[1])
        return parts[1]
    if issubclass(kind, dict):
        return kind({key: _rebuild(item, tensors, watcher) for key, item in parts[0]})
    return getattr(kind, "_make", kind)([_rebuild(item, tensors, watcher) for item in parts[0]])


class _Variant:
    """One state of Python's objects and of the other arguments, for which C keeps recordings."""

    def __init__(self, key: object) -> None:
        self.number, self.key, self.watcher = next(_numbers), key, Watcher()
        self.result_form: Any = None


class CapturedStep(Generic[_P, _R]):
    """What `capture` returns. `replays` counts the calls that did not run the function."""

    def __init__(self, function: Callable[_P, _R]) -> None:
        if not callable(function):
            raise TypeError(f"capture takes a function, not a {type(function).__name__}")
        update_wrapper(self, function, updated=())
        self._function = function
        self._handle = _C.capture_new()
        self._variants: list[_Variant] = []
        self._results_vary_with_shapes = False

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    @property
    def replays(self) -> int:
        return _C.capture_replays(self._handle)

    def _variant_for(self, key: object) -> _Variant:
        for variant in self._variants:
            if variant.key == key and variant.watcher.holds():
                return variant
        others = [variant for variant in self._variants if not variant.watcher.is_spoiled]
        self._variants = [variant := _Variant(key), *others[: _MOST_VARIANTS - 1]]
        return variant

    def __call__(self, *args: _P.args, **kwargs: _P.kwargs) -> _R:
        if outer := _C.get_watcher():
            return outer.call(self._function, args, kwargs)  # type: ignore[no-any-return]
        tensors: Any = args
        form = None  # for the usual call, with nothing but tensors
        if kwargs or not _ONLY_TENSOR.issuperset(map(type, args)):
            form = _flatten((args, kwargs), tensors := [])
        shapes = self._results_vary_with_shapes and [tensor.shape for tensor in tensors]
        variant = self._variant_for((form or len(args), shapes))
        result_form = variant.result_form

        def run(inputs: tuple[Tensor, ...]) -> list[Tensor]:
            nonlocal result_form
            watcher = variant.watcher
            given: Any = _rebuild(form, iter(inputs), watcher) if form else (inputs, {})
            outputs: list[Tensor] = []
            result = watcher.call(self._function, *given)
            result_form = _flatten(result, outputs)
            watcher.finish()
            if variant.result_form not in (None, result_form):
                watcher.is_spoiled = self._results_vary_with_shapes = True
            variant.result_form = result_form
            return outputs

        outputs = _C.capture_call(self._handle, run, tensors, variant.number)
        result = outputs[0] if result_form is Tensor else _rebuild(result_form, iter(outputs))
        return result  # type: ignore[return-value]


def capture(function: Callable[_P, _R]) -> CapturedStep[_P, _R]:
    """Does what `function` does, mostly by replaying the kernels of an earlier call.

    Every call does exactly one step. A replay runs no Python, so it neither prints nor counts. It
    follows the inputs, parameters, random draws and learning rate. Other shapes, or a change to a
    module, an optimizer or a variable that `function` names, make a new recording. Results are
    new tensors with no history. Reading a tensor's value within `function` is an error.
    """
    return CapturedStep(function)
