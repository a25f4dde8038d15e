"""The switches and questions that scripts use at their top."""

from typing import Any

from wick.backends import cuda, cudnn, mps
from wick.errors import _missing

__all__ = ["cuda", "cudnn", "mps"]


def __getattr__(name: str) -> Any:
    raise _missing(__name__, name)
