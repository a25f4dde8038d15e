"""The Tensor class: Python's own protocols, over the operations that C provides."""

from __future__ import annotations

import builtins

from wick import _C, _creation, _printing, _types
from wick._C import ops
from wick.errors import ArgumentError, DTypeError, ShapeError, StateError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

    from typing_extensions import Self

    from wick._creation import Device
    from wick.autograd.graph import Node
    from wick.utils.hooks import RemovableHandle

_Format = _types.memory_format
_CHANNELS_LAST = {_types.channels_last: (0, 2, 3, 1), _types.channels_last_3d: (0, 2, 3, 4, 1)}


def _in_format(tensor: Tensor, memory_format: _Format | None) -> Tensor:
    """`tensor`, or a copy of it with its dimensions in that order in memory."""
    if memory_format is None or memory_format is _types.preserve_format:
        return tensor
    if memory_format is _types.contiguous_format:
        return ops.contiguous(tensor)
    order = _CHANNELS_LAST[memory_format]
    if tensor.ndim != len(order):
        raise ShapeError(f"{memory_format} needs {len(order)} dimensions, not {tensor.ndim}")
    if tensor.is_contiguous(memory_format):
        return tensor
    return ops.contiguous(tensor.permute(order)).movedim(-1, 1)


def _parse_to(
    args: tuple[Any, ...], device: Device, dtype: _types.dtype | None
) -> tuple[Device, _types.dtype | None, list[bool]]:
    """The device, dtype and flags of a call of `to`, whose arguments come in any order."""
    flags = []
    for value in args:
        if isinstance(value, bool):
            flags.append(value)
        elif isinstance(value, Tensor):
            device, dtype = value.device, value.dtype
        elif isinstance(value, (_types.dtype, type)):
            dtype = value  # type: ignore[assignment]
        elif value is not None:
            device = value
    return device, dtype, flags


def _converter(dtype: _types.dtype) -> Callable[..., Tensor]:
    def convert(self: Tensor, memory_format: _Format | None = None) -> Tensor:
        return _in_format(ops.to(self, None, dtype), memory_format)

    convert.__doc__ = f"This tensor as {dtype}."
    return convert


class Tensor(_C.TensorBase):
    """An array of numbers on a device, which can record how it was computed."""

    __module__ = "wick"
    __slots__ = ()
    __array_priority__ = 1000  # so that `array * tensor` is the tensor's to compute

    layout = _types.strided
    is_sparse = is_quantized = is_meta = is_nested = False

    def __new__(cls, *args: Any, device: Device = None) -> Any:
        if len(args) == 1 and isinstance(args[0], Tensor):
            return args[0].as_subclass(cls)
        return super().__new__(cls, _creation.legacy(args, _C.get_default_dtype(), device))

    @staticmethod
    def _make_subclass(cls: Any, data: Tensor, require_grad: builtins.bool = False) -> Any:
        """A new leaf of class `cls` over the memory of `data`."""
        return _C.TensorBase.__new__(cls, data).requires_grad_(require_grad)

    def as_subclass(self, cls: Any) -> Any:
        return _C.TensorBase.__new__(cls, self, True)

    # Questions

    @property
    def T(self) -> Tensor:
        return ops.reverse_dims(self)

    @property
    def mT(self) -> Tensor:
        return ops.matrix_transpose(self)

    @property
    def real(self) -> Tensor:
        return self

    @property
    def is_cpu(self) -> builtins.bool:
        return self.device.type == "cpu"

    @property
    def is_cuda(self) -> builtins.bool:
        return self.device.type == "cuda"

    @property
    def is_mps(self) -> builtins.bool:
        return self.device.type == "mps"

    @property
    def itemsize(self) -> builtins.int:
        return self.dtype.itemsize

    @property
    def nbytes(self) -> builtins.int:
        return self.numel() * self.dtype.itemsize

    ndimension = _C.TensorBase.dim
    nelement = _C.TensorBase.numel

    def element_size(self) -> builtins.int:
        return self.dtype.itemsize

    def is_floating_point(self) -> builtins.bool:
        return self.dtype.is_floating_point

    def is_signed(self) -> builtins.bool:
        return self.dtype.is_signed

    def is_complex(self) -> builtins.bool:
        return False

    def is_pinned(self) -> builtins.bool:
        return False

    def get_device(self) -> builtins.int:
        index = self.device.index
        return -1 if index is None else index

    def stride(self, dim: builtins.int | None = None) -> Any:
        return self._strides if dim is None else self._strides[dim]

    def storage_offset(self) -> builtins.int:
        return self._offset

    def data_ptr(self) -> builtins.int:
        """Equal for tensors that start at the same element. An address only on the CPU."""
        if self.is_cpu:
            return _C.lend(self).address
        return (self._storage_id << 40) + self._offset * self.dtype.itemsize

    def is_contiguous(self, memory_format: _Format = _types.contiguous_format) -> builtins.bool:
        order = _CHANNELS_LAST.get(memory_format)
        if order is None:
            return self._is_contiguous
        return self.ndim == len(order) and self.detach().permute(order)._is_contiguous

    # Converting

    def to(
        self,
        *args: Any,
        device: Device = None,
        dtype: _types.dtype | None = None,
        non_blocking: builtins.bool = False,
        copy: builtins.bool = False,
        memory_format: _Format | None = None,
    ) -> Tensor:
        """This tensor with another dtype or device, which may be given by another tensor."""
        device, dtype, flags = _parse_to(args, device, dtype)
        copy = flags[1] if len(flags) > 1 else copy
        return _in_format(ops.to(self, device, dtype, False, copy), memory_format)

    bool = _converter(_types.bool_)
    byte = _converter(_types.uint8)
    char = _converter(_types.int8)
    short = _converter(_types.int16)
    int = _converter(_types.int32)
    long = _converter(_types.int64)
    half = _converter(_types.float16)
    bfloat16 = _converter(_types.bfloat16)
    float = _converter(_types.float32)
    double = _converter(_types.float64)

    def cpu(self, memory_format: _Format | None = None) -> Tensor:
        return _in_format(ops.to(self, "cpu"), memory_format)

    def cuda(
        self,
        device: Device = None,
        non_blocking: builtins.bool = False,
        memory_format: _Format | None = None,
    ) -> Tensor:
        return _in_format(ops.to(self, "cuda" if device is None else device), memory_format)

    def type(self, dtype: Any = None, non_blocking: builtins.bool = False) -> Any:
        """The name of this tensor's old-style type or, given one or a dtype, the tensor as that."""
        if dtype is None:
            return f"torch.{'cuda.' * self.is_cuda}{self.dtype._legacy_name}Tensor"
        if isinstance(dtype, _types.dtype):
            return self.to(dtype)
        if dtype is Tensor:
            return self.to("cpu", _C.get_default_dtype())
        name = dtype if isinstance(dtype, str) else f"{dtype.__module__}.{dtype.__name__}"
        for known in _types.DTYPES:
            if name.endswith(f".{known._legacy_name}Tensor"):
                return self.to("cuda" if ".cuda." in name else "cpu", known)
        raise ArgumentError(f"{name!r} is not a tensor type; use a dtype such as float32")

    def type_as(self, other: Tensor) -> Tensor:
        return ops.to(self, other.device, other.dtype)

    def clone(self, *, memory_format: _Format | None = None) -> Tensor:
        return _in_format(ops.clone(self), memory_format)

    _in_format = _in_format  # for `contiguous`

    def set_(self, source: Tensor) -> Self:
        """Makes this tensor a view of the memory of `source`, with its shape."""
        if (self.requires_grad or source.requires_grad) and _C.get_mode(_types.MODE_GRAD):
            raise StateError("set_ cannot be differentiated; use it under no_grad")
        self.data = source
        return self

    def pin_memory(self) -> Tensor:
        return self

    def new(self, *args: Any, device: Device = None) -> Tensor:
        return _creation.legacy(args, self.dtype, self.device if device is None else device)

    def new_tensor(
        self, data: Any, *, dtype: _types.dtype | None = None, device: Device = None, **options: Any
    ) -> Tensor:
        device = self.device if device is None else device
        return _creation.tensor(data, dtype=dtype or self.dtype, device=device, **options)

    # Gradients

    @property
    def grad_fn(self) -> Node | None:
        from wick.autograd.graph import Node

        name = self._grad_fn_name
        return None if name is None else Node(name)

    def requires_grad_(self, requires_grad: builtins.bool = True) -> Self:
        self.requires_grad = requires_grad
        return self

    def backward(
        self,
        gradient: Tensor | None = None,
        retain_graph: builtins.bool | None = None,
        create_graph: builtins.bool = False,
        inputs: Any = None,
    ) -> None:
        """Adds this tensor's gradient to `grad` of each leaf that it depends on, or of `inputs`."""
        if inputs is None:
            retain = create_graph if retain_graph is None else retain_graph
            _C.run_backward((self,), (gradient,), (), retain, create_graph, True, True)
        else:
            from wick.autograd import backward

            backward(self, gradient, retain_graph, create_graph, inputs=inputs)

    def register_hook(self, hook: Callable[[Tensor], Tensor | None]) -> RemovableHandle:
        """Calls `hook` with this tensor's gradient, which a tensor that it returns replaces."""
        from wick.autograd.graph import _HookHandle

        return _HookHandle(_C.register_hook(self, hook))

    # Python's protocols

    def __repr__(self) -> str:
        return _printing.format_tensor(self)

    def __format__(self, specification: str) -> str:
        if self.ndim == 0:
            return format(self.item(), specification)
        return object.__format__(self, specification)

    def __iter__(self) -> Iterator[Tensor]:
        if self.ndim == 0:
            raise TypeError("iteration over a 0-d tensor")
        return iter(self.unbind(0))

    def __reversed__(self) -> Tensor:
        return self.flip(0) if self.ndim else self

    def __contains__(self, element: Any) -> builtins.bool:
        return builtins.bool(self.eq(element).any())

    def __deepcopy__(self, memo: dict[Any, Any]) -> Tensor:
        from wick._copying import deep_copy

        return deep_copy(self, memo)

    def __copy__(self) -> Tensor:
        from wick._copying import rebuild

        return rebuild(type(self), self, self.requires_grad, self.__dict__)

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        from wick._copying import reduce

        return reduce(self)

    def numpy(self, *, force: builtins.bool = False) -> Any:
        """A NumPy array that shares this tensor's memory. With `force`, a copy if need be."""
        import numpy

        if force:
            return self.detach().cpu().numpy()
        if self.requires_grad and _C.get_mode(_types.MODE_GRAD):
            raise StateError("numpy() would lose the gradient; use tensor.detach().numpy()")
        if self.dtype is _types.bfloat16:
            raise DTypeError("NumPy has no bfloat16; use tensor.float().numpy()")
        if not self.is_cpu:
            raise DTypeError(f"the tensor is on {self.device}; use tensor.cpu().numpy()")
        return numpy.asarray(memoryview(_C.lend(self)))

    def __array__(self, dtype: Any = None, copy: builtins.bool | None = None) -> Any:
        array = self.numpy()
        if copy is False and dtype is not None and array.dtype != dtype:
            raise ArgumentError(
                f"a tensor of {self.dtype} must be copied to be an array of {dtype}"
            )
        return array.astype(array.dtype if dtype is None else dtype, copy=builtins.bool(copy))

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: Any = False) -> Tensor:
        return _creation.as_tensor(array)

    def __dlpack__(
        self,
        *,
        stream: Any = None,
        max_version: tuple[builtins.int, builtins.int] | None = None,
        dl_device: tuple[builtins.int, builtins.int] | None = None,
        copy: builtins.bool | None = None,
    ) -> Any:
        if self.requires_grad:
            raise BufferError("exporting the tensor would lose its gradient; use tensor.detach()")
        if stream is not None:
            raise ArgumentError(f"the memory is shared on the CPU, which has no stream {stream!r}")
        if (dl_device and dl_device != self.__dlpack_device__()) or (
            copy is False and not self.is_cpu
        ):
            raise BufferError("only CPU memory can be shared; a tensor on a GPU is copied there")
        source = ops.to(self, "cpu", None, False, builtins.bool(copy))
        return _C.to_dlpack(
            source, max_version is not None and max_version[0] >= 1, source is not self
        )

    def __dlpack_device__(self) -> tuple[builtins.int, builtins.int]:
        return (1, 0)
