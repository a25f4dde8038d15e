"""Data loading and DLPack."""

from __future__ import annotations

import importlib
from typing import Any

from wick.errors import _missing


def __getattr__(name: str) -> Any:
    if name not in ("data", "dlpack"):
        raise _missing(__name__, name)
    return importlib.import_module(f"{__name__}.{name}")
