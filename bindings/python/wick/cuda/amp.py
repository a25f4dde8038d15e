"""`wick.amp` under its older names, which imply CUDA."""

from __future__ import annotations

from typing import Any

from wick import _types, amp


class autocast(amp.autocast):
    def __init__(
        self, enabled: bool = True, dtype: _types.dtype | None = None, cache_enabled: bool = True
    ) -> None:
        super().__init__("cuda", dtype, enabled)


class GradScaler(amp.GradScaler):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__("cuda", *args, **kwargs)
