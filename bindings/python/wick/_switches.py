"""Process-wide switches that have nothing to switch in wick, but that scripts set."""

from __future__ import annotations

from wick import _types
from wick.errors import UnsupportedError


def use_deterministic_algorithms(mode: bool, *, warn_only: bool = False) -> None:
    """wick has no other kind."""


def are_deterministic_algorithms_enabled() -> bool:
    return True


def set_num_interop_threads(count: int) -> None:
    """Operations run in the order of the calls, so there are no such threads."""


def get_num_interop_threads() -> int:
    return 1


def get_default_device() -> _types.device:
    return _types.device("cpu")


def set_default_device(device: _types.device | str | None) -> None:
    if device is not None and _types.device(device).type != "cpu":
        raise UnsupportedError(
            "set_default_device supports only the cpu; pass device= or use .to()"
        )
