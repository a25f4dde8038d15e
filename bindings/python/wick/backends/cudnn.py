"""cuDNN's switches. Only `allow_tf32` matters: convolutions are always deterministic, and use cuDNN
wherever it is found."""

from __future__ import annotations

import sys
from types import ModuleType

from wick import _C

enabled = True
benchmark = False
deterministic = False
allow_tf32: bool


def is_available() -> bool:
    return version() is not None


def version() -> int | None:
    """That of the cuDNN which the first CUDA device uses, as in 91900."""
    from wick import _devices

    libraries = _devices.device_info("cuda").libraries if _devices.count("cuda") else ""
    return int(libraries.partition("cuDNN ")[2]) if "cuDNN" in libraries else None


class _Module(ModuleType):
    @property
    def allow_tf32(self) -> bool:
        return _C.get_allow_convolution_tf32()

    @allow_tf32.setter
    def allow_tf32(self, allow: bool) -> None:
        _C.set_allow_convolution_tf32(bool(allow))


sys.modules[__name__].__class__ = _Module
