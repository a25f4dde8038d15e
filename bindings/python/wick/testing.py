"""Assertions for tests."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import wick
from wick import Tensor
from wick.errors import _missing

_TOLERANCES = {  # relative and absolute
    wick.float16: (1e-3, 1e-5),
    wick.bfloat16: (1.6e-2, 1e-5),
    wick.float32: (1.3e-6, 1e-5),
    wick.float64: (1e-7, 1e-7),
}


def _pairs(actual: Any, expected: Any, place: str) -> list[tuple[str, Any, Any]]:
    """The corresponding leaves of two nests of mappings and sequences."""
    keys: Any
    if isinstance(actual, Mapping) and isinstance(expected, Mapping):
        if odd := actual.keys() ^ expected.keys():
            raise AssertionError(
                f"The keys of the mappings{place} differ in {sorted(map(str, odd))}"
            )
        keys = actual.keys()
    elif all(isinstance(x, Sequence) and not isinstance(x, str) for x in (actual, expected)):
        if len(actual) != len(expected):
            raise AssertionError(f"The lengths{place} differ: {len(actual)} != {len(expected)}")
        keys = range(len(actual))
    else:
        return [(place, actual, expected)]
    prefix = place or " at item "
    return [
        pair for key in keys for pair in _pairs(actual[key], expected[key], f"{prefix}[{key!r}]")
    ]


def _as_tensors(actual: Any, expected: Any) -> tuple[Tensor, Tensor]:
    if isinstance(actual, (int, float)) and isinstance(expected, (int, float)):
        a, b = (
            wick.tensor(x, dtype=wick.float64 if isinstance(x, float) else None)
            for x in (actual, expected)
        )
        return a, b
    are_related = isinstance(actual, Tensor) == isinstance(expected, Tensor)
    if not (are_related and hasattr(actual, "__array__") and hasattr(expected, "__array__")):
        raise TypeError(
            f"cannot compare a {type(actual).__name__} with a {type(expected).__name__}"
        )
    return wick.as_tensor(actual).detach(), wick.as_tensor(expected).detach()


def _difference(actual: Tensor, expected: Tensor, rtol: float, atol: float, equal_nan: bool) -> str:
    """How the values differ, or "" if they do not."""
    dtype = wick.promote_types(actual.dtype, expected.dtype)
    dtype = wick.float64 if dtype.is_floating_point else wick.int64
    a, b = actual.cpu().to(dtype), expected.cpu().to(dtype)
    wrong = ~wick.isclose(a, b, rtol, atol, equal_nan)
    if not wrong.any():
        return ""
    gaps = (a.double() - b.double()).abs().masked_fill(~wrong, 0)
    worst = tuple((wrong & ~(gaps < gaps.max())).nonzero()[0].tolist())
    return (
        "Tensor-likes are not close!\n\n"
        f"Mismatched elements: {wrong.sum().item()} / {wrong.numel()}\n"
        f"Greatest absolute difference: {gaps[worst].item()} at index {worst}, between "
        f"{a[worst].item()} and {b[worst].item()} (rtol={rtol} and atol={atol} allowed)"
    )


def assert_close(
    actual: Any,
    expected: Any,
    *,
    allow_subclasses: bool = True,
    rtol: float | None = None,
    atol: float | None = None,
    equal_nan: bool = False,
    check_device: bool = True,
    check_dtype: bool = True,
    check_layout: bool = True,
    check_stride: bool = False,
    msg: str | Callable[[str], str] | None = None,
) -> None:
    """Raises AssertionError unless two tensors, arrays, numbers or nests of them are close."""
    if (rtol is None) != (atol is None):
        raise ValueError("give both rtol and atol, or neither")
    for place, given, wanted in _pairs(actual, expected, ""):
        if given is None and wanted is None:
            continue
        if not allow_subclasses and type(given) is not type(wanted):
            raise TypeError(f"the types{place} differ: {type(given)} and {type(wanted)}")
        a, b = _as_tensors(given, wanted)
        facts = {
            "shape": (a.shape, b.shape, True),
            "dtype": (a.dtype, b.dtype, check_dtype and not isinstance(given, (int, float))),
            "device": (a.device, b.device, check_device),
            "stride()": (a.stride(), b.stride(), check_stride),
        }
        problems = [
            f"The values for attribute '{name}' do not match: {x} != {y}."
            for name, (x, y, is_checked) in facts.items()
            if is_checked and x != y
        ]
        usual = max(_TOLERANCES.get(tensor.dtype, (0.0, 0.0)) for tensor in (a, b))
        limits = usual if rtol is None or atol is None else (rtol, atol)
        if problem := (problems[0] if problems else _difference(a, b, *limits, equal_nan)):
            problem += f"\n\nThe failure occurred{place}" * bool(place)
            raise AssertionError(msg(problem) if callable(msg) else msg or problem)


def __getattr__(name: str) -> Any:
    raise _missing(__name__, name)
