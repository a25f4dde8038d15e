"""Tensors from Python's and NumPy's data."""

from __future__ import annotations

from wick import _C, _types
from wick._C import ops
from wick.errors import ArgumentError, DTypeError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from wick._tensor import Tensor

    Device = _types.device | str | int | None


def _from_array(array: Any) -> Tensor:
    """Shares the memory of a NumPy array or scalar where a tensor can, and else copies it."""
    array = array.__array__()  # also from a pandas object or another library's tensor
    steps_forward = all(
        stride >= 0 and stride % (array.itemsize or 1) == 0 for stride in array.strides
    )
    if not (steps_forward and array.flags.aligned and array.dtype.isnative):
        array = array.astype(array.dtype.newbyteorder("="), order="C")
    return from_numpy(array)


def _from_items(items: Any, dtype: _types.dtype | None, depth: int) -> Tensor:
    """From a sequence that holds tensors, arrays or other sequences."""
    if isinstance(items, (str, bytes, dict)) or not hasattr(items, "__getitem__"):
        raise DTypeError(f"a {type(items).__name__} cannot be made into a tensor; use numbers")
    if depth > 16:
        raise ArgumentError("the sequences are too deep for a tensor")
    if not isinstance(items, (list, tuple)):
        return _from_data(list(items), dtype, depth + 1)
    parts = [ops.detach(_from_data(item, dtype, depth + 1)) for item in items]
    if any(isinstance(item, _C.TensorBase) for item in items):
        parts = [part.view(()) if part.numel() == 1 else part for part in parts]
    return ops.stack([ops.to(part, "cpu", dtype) for part in parts])


def _from_data(data: Any, dtype: _types.dtype | None, depth: int = 0) -> Tensor:
    """A tensor that may be `data` or share its memory, and may not have `dtype` yet."""
    if isinstance(data, _C.TensorBase):
        return data  # type: ignore[return-value]
    if hasattr(data, "__array__"):
        return _from_array(data)
    made = _C.from_lists(data, dtype)
    return _from_items(data, dtype, depth) if made is None else made


def as_tensor(data: Any, dtype: _types.dtype | None = None, device: Device = None) -> Tensor:
    """`data` as a tensor, sharing its memory and history where that is possible."""
    return ops.to(_from_data(data, dtype), device, dtype)


def tensor(
    data: Any,
    *,
    dtype: _types.dtype | None = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """A new tensor with a copy of `data`: a number, nested sequences, an array or a tensor."""
    made = _from_data(data, dtype)
    if hasattr(data, "__array__"):
        made = ops.to(ops.detach(made), device, dtype, copy=True)
    elif device is not None:
        made = ops.to(made, device)
    if requires_grad:
        made.requires_grad = True
    return made


def from_numpy(ndarray: Any) -> Tensor:
    """A tensor that shares the memory of a NumPy array."""
    if not hasattr(ndarray, "__array_interface__"):
        raise DTypeError(f"from_numpy expects a NumPy array, not a {type(ndarray).__name__}")
    if ndarray.dtype.kind not in "biuf":
        raise DTypeError(f"an array of {ndarray.dtype} cannot be a tensor; convert it to numbers")
    return _C.from_buffer(ndarray)


def frombuffer(
    buffer: Any,
    *,
    dtype: _types.dtype,
    count: int = -1,
    offset: int = 0,
    requires_grad: bool = False,
) -> Tensor:
    """A flat tensor that shares the memory of an object such as a bytearray."""
    data = memoryview(buffer).cast("B")[offset:]
    if count * dtype.itemsize > len(data):
        raise ArgumentError(f"{count} elements of {dtype} do not fit in {len(data)} bytes")
    data = data if count < 0 else data[: count * dtype.itemsize]
    return _C.from_buffer(data).view(dtype).requires_grad_(requires_grad)


def _exported(producer: Any, **options: Any) -> Tensor:
    try:
        capsule = producer.__dlpack__(max_version=(1, 0), **options)
    except TypeError:  # the protocol's way of saying that the producer is older
        capsule = producer.__dlpack__()
    return _C.from_dlpack(capsule)


def from_dlpack(ext_tensor: Any, *, device: Device = None, copy: bool | None = None) -> Tensor:
    """A tensor that shares the memory of another library's, given that or its DLPack capsule.

    Unless `copy` is False, the other library is asked for a copy of what wick cannot view, such as
    memory on a GPU or with negative strides.
    """
    if copy is False and device is not None and _types.device(device).type != "cpu":
        raise BufferError(f"only CPU memory can be shared, so a tensor on {device} is a copy")
    if not hasattr(ext_tensor, "__dlpack__"):
        return ops.to(_C.from_dlpack(ext_tensor), device, copy=bool(copy))
    try:
        shared = _exported(ext_tensor, copy=False if copy is False else None)
    except BufferError:
        if copy is False:
            raise
        shared = _exported(ext_tensor, dl_device=(1, 0), copy=True)
    return ops.to(shared, device, copy=bool(copy))


def legacy(args: tuple[Any, ...], dtype: _types.dtype, device: Device) -> Tensor:
    """What `Tensor(...)`, `LongTensor(...)` and `x.new(...)` make: data, or an empty shape."""
    if len(args) == 1 and isinstance(args[0], _types.Size):
        args = args[0]
    elif len(args) == 1 and (hasattr(args[0], "__len__") or not hasattr(args[0], "__index__")):
        return as_tensor(args[0], dtype, device)
    elif not args:
        args = (0,)
    return ops.zeros(args, dtype=dtype, device=device)


class LegacyType(type):
    """The type of `FloatTensor` and its kind, which construct tensors and recognise them."""

    dtype: _types.dtype
    is_cuda: bool

    def __call__(cls, *args: Any, device: Device = None) -> Tensor:
        return legacy(args, cls.dtype, "cuda" if cls.is_cuda and device is None else device)

    def __instancecheck__(cls, value: Any) -> bool:
        kind = "cuda" if cls.is_cuda else "cpu"
        return isinstance(value, _C.TensorBase) and (value.dtype, value.device.type) == (
            cls.dtype,
            kind,
        )


def legacy_type(dtype: _types.dtype, is_cuda: bool = False) -> LegacyType:
    members = {"dtype": dtype, "is_cuda": is_cuda, "__module__": "wick.cuda" if is_cuda else "wick"}
    return LegacyType(f"{dtype._legacy_name}Tensor", (), members)
