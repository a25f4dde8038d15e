"""Versions that scripts print. wick is built against no GPU toolkit."""

from wick._C import version as __version__

__all__ = ["__version__", "cuda", "hip"]

cuda: str | None = None
hip: str | None = None
