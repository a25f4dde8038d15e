"""The small values that describe a tensor: dtypes, devices, sizes and layouts."""

from __future__ import annotations

import builtins
import math
import operator

from wick import _C
from wick.errors import ArgumentError, DTypeError

TYPE_CHECKING = False  # importing `typing` would take longer than importing wick
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any, SupportsIndex


class _Constant:
    """A value that exists once, under its name in the package."""

    def __init__(self, name: str) -> None:
        """Only wick makes these."""
        self._name = name

    def __repr__(self) -> str:
        return f"torch.{self._name}"  # programs compare and parse this text

    def __reduce__(self) -> str:
        return self._name


class dtype(_Constant):
    """The type of a tensor's elements."""

    __module__ = "wick"
    is_complex = False

    def __init__(self, name: str, itemsize: int, legacy_name: str) -> None:
        """Only wick makes these."""
        super().__init__(name)
        self._legacy_name = legacy_name
        self.itemsize = itemsize
        self.is_floating_point = "float" in name
        self.is_signed = name not in ("bool", "uint8")


class layout(_Constant):
    """How a tensor's elements are stored. There is only `strided`."""

    __module__ = "wick"


class memory_format(_Constant):
    """The order of a tensor's dimensions in memory."""

    __module__ = "wick"


bool_ = dtype("bool", 1, "Bool")
uint8 = dtype("uint8", 1, "Byte")
int8 = dtype("int8", 1, "Char")
int16 = dtype("int16", 2, "Short")
int32 = dtype("int32", 4, "Int")
int64 = dtype("int64", 8, "Long")
float16 = dtype("float16", 2, "Half")
bfloat16 = dtype("bfloat16", 2, "BFloat16")
float32 = dtype("float32", 4, "Float")
float64 = dtype("float64", 8, "Double")
DTYPES = (bool_, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64)  # as in C

strided = layout("strided")
contiguous_format = memory_format("contiguous_format")
preserve_format = memory_format("preserve_format")
channels_last = memory_format("channels_last")
channels_last_3d = memory_format("channels_last_3d")


class finfo:
    """The limits of a floating-point dtype."""

    def __init__(self, type: dtype | builtins.type[float] | None = None) -> None:
        chosen = float64 if type is float else type or _C.get_default_dtype()
        if not isinstance(chosen, dtype):
            raise DTypeError(f"finfo needs a dtype, not {chosen}")
        self.dtype, self.bits = chosen._name, 8 * chosen.itemsize
        self.eps = _C.ops.dtype_real_limit(chosen, "eps")
        self.max = _C.ops.dtype_real_limit(chosen, "max")
        self.min = -self.max
        self.tiny = self.smallest_normal = _C.ops.dtype_real_limit(chosen, "tiny")
        self.resolution = _C.ops.dtype_real_limit(chosen, "resolution")

    def __repr__(self) -> str:
        return f"finfo(min={self.min:g}, max={self.max:g}, eps={self.eps:g}, dtype={self.dtype})"


class iinfo:
    """The limits of an integer dtype."""

    def __init__(self, type: dtype | builtins.type[int]) -> None:
        chosen = int64 if type is int else type
        if not isinstance(chosen, dtype):
            raise DTypeError(f"iinfo needs a dtype, not {chosen}")
        self.dtype, self.bits = chosen._name, 8 * chosen.itemsize
        self.max = _C.ops.dtype_integer_limit(chosen, "max")
        self.min = _C.ops.dtype_integer_limit(chosen, "min")

    def __repr__(self) -> str:
        return f"iinfo(min={self.min}, max={self.max}, dtype={self.dtype})"


class device:
    """Where a tensor lives: `device("cuda")`, `device("cuda:1")` or `device("cuda", 1)`."""

    __module__ = "wick"
    __slots__ = ("_id", "index", "type")
    _id: int
    index: int | None
    type: str

    def __init__(self, type: device | str | int, index: int | None = None) -> None:
        name = f"cuda:{type}" if isinstance(type, int) else str(type)
        if index is not None and ":" in name:
            raise ArgumentError(
                f"the device {name!r} has an index already, so {index} is one too many"
            )
        name = name if index is None else f"{name}:{index}"
        self._id = _C.parse_device(name)
        self.type = _C.device_kind_name(self._id)
        has_index = ":" in name or self.type not in (name, "cpu")
        self.index = self._id - _C.parse_device(self.type) if has_index else None

    def __str__(self) -> str:
        return self.type if self.index is None else f"{self.type}:{self.index}"

    def __repr__(self) -> str:
        index = "" if self.index is None else f", index={self.index}"
        return f"device(type={self.type!r}{index})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, device) and (self.type, self.index) == (other.type, other.index)

    def __hash__(self) -> int:
        return self._id

    def __reduce__(self) -> tuple[Any, ...]:
        return device, (self.type, self.index)


_devices: dict[int, device] = {}


def device_of(number: int) -> device:
    """The device that C knows by `number`."""
    if number not in _devices:
        kind = _C.device_kind_name(number)
        _devices[number] = device(kind, None if kind == "cpu" else number - _C.parse_device(kind))
    return _devices[number]


def device_id(value: object) -> int | None:
    """The number by which C knows a device, or None if `value` does not name one."""
    if isinstance(value, device):
        return value._id
    return (
        device(value)._id if isinstance(value, (str, int)) and not isinstance(value, bool) else None
    )


class Size(tuple[int, ...]):
    """A tensor's shape."""

    __module__ = "wick"
    __slots__ = ()

    def __new__(cls, sizes: Iterable[SupportsIndex] = (), /) -> Size:
        return super().__new__(cls, map(operator.index, sizes))

    def numel(self) -> int:
        return math.prod(self)

    def __getitem__(self, key: Any) -> Any:
        item = tuple.__getitem__(self, key)
        return tuple.__new__(Size, item) if isinstance(key, slice) else item

    def __add__(self, other: Any) -> Any:
        joined = tuple.__add__(self, other)
        return Size(joined) if all(isinstance(size, int) for size in other) else joined

    def __repr__(self) -> str:
        return f"torch.Size({list(self)})"


def can_cast(from_: dtype, to: dtype) -> bool:
    """Whether a result of one dtype may be stored in a tensor of the other."""
    return to.is_floating_point or from_ is bool_ or not (from_.is_floating_point or to is bool_)


MODE_GRAD, MODE_DETECT_ANOMALY, MODE_AUTOCAST = range(3)  # as in C
