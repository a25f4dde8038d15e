"""Making backward stop at the first operation whose gradient has a NaN."""

from __future__ import annotations

from wick import _C
from wick._types import MODE_DETECT_ANOMALY

__all__ = ["detect_anomaly", "set_detect_anomaly"]


def is_anomaly_enabled() -> bool:
    return bool(_C.get_mode(MODE_DETECT_ANOMALY))


class set_detect_anomaly:
    """Switches detection at once. As a context, it switches back afterwards."""

    def __init__(self, mode: bool, check_nan: bool = True) -> None:
        self._before = is_anomaly_enabled()
        _C.set_mode(MODE_DETECT_ANOMALY, bool(mode and check_nan))

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        _C.set_mode(MODE_DETECT_ANOMALY, self._before)


class detect_anomaly(set_detect_anomaly):
    """Detects NaNs in the backward passes inside."""

    def __init__(self, check_nan: bool = True) -> None:
        self._check_nan = check_nan

    def __enter__(self) -> None:
        super().__init__(True, self._check_nan)
