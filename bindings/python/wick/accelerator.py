"""The machine's GPU, of whichever kind."""

from __future__ import annotations

from typing import Any

from wick import _C, _devices, _types
from wick.errors import _missing


def current_accelerator(check_available: bool = False) -> _types.device | None:
    """The kind of the best GPU that passes its self-test, or None."""
    kind = _types.device("auto").type
    return None if kind == "cpu" else _types.device(kind)


def is_available() -> bool:
    return current_accelerator() is not None


def device_count() -> int:
    device = current_accelerator()
    return _devices.count(device.type) if device else 0


def synchronize(device: _types.device | str | None = None) -> None:
    _C.synchronize(_types.device(device or current_accelerator() or "cpu")._id)


def __getattr__(name: str) -> Any:
    raise _missing(__name__, name)
