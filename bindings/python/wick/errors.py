"""wick's exceptions.

PyTorch raises RuntimeError for some bad arguments and ValueError, TypeError or IndexError for
others of the same sort. These derive from both, so that a handler written for either one works.
"""

from __future__ import annotations


class Error(RuntimeError):
    """Any failure that wick's C library reports."""


class ArgumentError(Error, ValueError):
    """An argument's value is not allowed."""


class ShapeError(Error, ValueError):
    """Shapes do not fit together, or a size overflows."""


class DTypeError(Error, TypeError):
    """A dtype, or an argument's type, is not allowed here."""


class OutOfRangeError(Error, IndexError):
    """A dimension, index or label is out of range."""


class DivisionError(Error, ZeroDivisionError):
    """An integer was divided by zero."""


class StateError(Error):
    """The call is not allowed now, as with a second backward."""


class OutOfMemoryError(Error, MemoryError):
    """The memory limit, or the machine's or device's memory, is reached."""


class UnsupportedError(Error, NotImplementedError):
    """wick does not do this."""


class FormatError(Error, ValueError):
    """A file is damaged or of another format."""


class DeviceError(Error):
    """A device is missing or refused, or tensors are on different ones."""


class DeviceLostError(DeviceError):
    """A device's worker died or hung. Its tensors are gone; new ones start a fresh worker."""


_BY_STATUS = (
    Error,
    ArgumentError,
    ShapeError,
    DTypeError,
    OutOfRangeError,
    DivisionError,
    Error,
    StateError,
    OutOfMemoryError,
    UnsupportedError,
    OSError,
    FormatError,
    DeviceError,
    DeviceLostError,
    Error,
    KeyboardInterrupt,
)


def _missing(module: str, name: str) -> AttributeError:
    """What a module's `__getattr__` raises for a name that wick lacks."""
    return AttributeError(f"{module}.{name} does not exist: wick does not support it")
