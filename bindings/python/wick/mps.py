"""A Mac's GPU."""

from __future__ import annotations

from typing import Any

import wick
from wick import _C, _devices
from wick.errors import _missing


def is_available() -> bool:
    return _devices.works("mps")


def device_count() -> int:
    return _devices.count("mps")


def synchronize() -> None:
    _C.synchronize(_C.parse_device("mps"))


def empty_cache() -> None:
    if device_count():
        _C.device_empty_cache(_C.parse_device("mps"))


def manual_seed(seed: int) -> None:
    """One generator serves every device, so this is `wick.manual_seed` if there is a GPU."""
    if device_count():
        wick.manual_seed(seed)


def __getattr__(name: str) -> Any:
    raise _missing(__name__, name)
