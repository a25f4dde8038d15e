"""Tensors: their operators, their description, and data in and out."""

from std.ffi import external_call
from std.sys import size_of

from . import ops_gen
from ._call import ABSENT, Call, Handle, Ints, address, dtype_of, text_at
from ._header_gen import (
    WK_INDEX_INTEGER,
    WK_INDEX_SLICE,
    WK_INDEX_TENSOR,
    wk_index_item,
    wk_tensor_info,
)
from .methods_gen import Methods


struct Tensor(Boolable, ImplicitlyCopyable, Methods, Writable):
    """A tensor, or by default none. Numbers convert to it where one is wanted.

    A copy is the same tensor, as in Python; `clone` copies the elements.
    """

    var _handle: Handle

    def __init__(out self):
        self._handle = Handle()

    def __init__(out self, handle: Handle):
        self._handle = handle

    # Should memory run out, the failed handle is reported where it is used.
    @implicit
    def __init__(out self, number: Int):
        var bits = external_call["wk_integer", Int](number)
        self._handle = Handle(owned_bits=bits)

    @implicit
    def __init__(out self, number: Float64):
        self._handle = Handle(owned_bits=external_call["wk_real", Int](number))

    def _bits(self) -> Int:
        return self._handle.bits

    def _tensor(self) -> Tensor:
        return self

    def __bool__(self) -> Bool:
        """Whether there is a tensor, as there is not for a missing gradient."""
        return self._bits() != ABSENT

    def _info(self) raises -> wk_tensor_info:
        var info = wk_tensor_info()
        Call().check(
            external_call["wk_describe", Int](self._bits(), Pointer(to=info))
        )
        return info^

    def shape(self) raises -> List[Int]:
        var info = self._info()
        return [info.shape[dim] for dim in range(info.ndim)]

    def dim(self) raises -> Int:
        return self._info().ndim

    def numel(self) raises -> Int:
        return self._info().numel

    def size(self, dim: Int) raises -> Int:
        var call = Call()
        call.check(
            external_call["wk_size", Int](self._bits(), dim, call.out(0))
        )
        return call.got(0)

    def dtype(self) raises -> DType:
        return dtype_of(self._info().dtype)

    def device(self) raises -> String:
        """Its name, such as "cpu" or "cuda:0"."""
        var device = self._info().device
        var kind = text_at(external_call["wk_device_kind_name", Int](device))
        return kind if kind == "cpu" else String(kind, ":", device & 0xFFFF)

    def item(self) raises -> Float64:
        var call = Call()
        call.check(external_call["wk_item", Int](self._bits(), call.out(0)))
        return call.got_real(0)

    def int_item(self) raises -> Int:
        var call = Call()
        call.check(
            external_call["wk_item_integer", Int](self._bits(), call.out(0))
        )
        return call.got(0)

    def to_list[dtype: DType](self) raises -> List[Scalar[dtype]]:
        """The elements in row-major order, converted to `dtype`."""
        var call = Call()
        var values = List[Scalar[dtype]](
            length=self.numel(), fill=Scalar[dtype]()
        )
        var bytes = len(values) * size_of[Scalar[dtype]]()
        call.check(
            external_call["wk_to_data", Int](
                self._bits(), address(values), bytes, call.dtype(dtype)
            )
        )
        return values^

    def write_to(self, mut writer: Some[Writer]):
        try:
            writer.write(self._format() if self else "None")
        except error:
            writer.write("tensor(<", error, ">)")

    def _format(self) raises -> String:
        var call = Call()
        var bits = self._bits()
        call.check(external_call["wk_format", Int](bits, 0, 0, call.out(0), 0))
        var room = call.got(0) + 1
        var start = call.words(List[Int](length=room // 8 + 1, fill=0))
        var status = external_call["wk_format", Int](bits, start, room, 0, 0)
        var text = text_at(start)
        call.check(status)
        return text

    # Gradients

    def requires_grad(self) raises -> Bool:
        return self._info().requires_grad != 0

    def requires_grad_(self, requires_grad: Bool = True) raises -> Tensor:
        Call().check(
            external_call["wk_set_requires_grad", Int](
                self._bits(), Int(requires_grad)
            )
        )
        return self

    def grad(self) raises -> Tensor:
        var bits = external_call["wk_get_grad", Int](self._bits())
        return Tensor(Call().handle(bits))

    def backward(self) raises:
        var call = Call()
        call.check(external_call["wk_backward", Int](self._bits()))

    # Indexing

    def _index(self, items: List[wk_index_item]) raises -> Tensor:
        var call = Call()
        var bits = external_call["wk_index", Int](
            self._bits(), address(items), len(items)
        )
        return Tensor(call.handle(bits))

    def __getitem__(self, *positions: Int) raises -> Tensor:
        return self._index(
            [
                wk_index_item(kind=WK_INDEX_INTEGER, start=position)
                for position in positions
            ]
        )

    def __getitem__(self, *slices: Slice) raises -> Tensor:
        return self._index(
            [
                wk_index_item(
                    kind=WK_INDEX_SLICE,
                    start=part.start.or_else(0),
                    stop=part.end.or_else(Int.MAX),
                    step=part.step.or_else(1),
                )
                for part in slices
            ]
        )

    def __getitem__(self, *, by: Tensor) raises -> Tensor:
        """The rows at the positions in `by`, or where it is true."""
        return self._index(
            [wk_index_item(kind=WK_INDEX_TENSOR, tensor=by._bits())]
        )

    # Operators

    def __neg__(self) raises -> Tensor:
        return ops_gen.neg(self)

    def __invert__(self) raises -> Tensor:
        return ops_gen.bitwise_not(self)

    def __matmul__(self, other: Tensor) raises -> Tensor:
        return ops_gen.matmul(self, other)

    def __add__(self, other: Tensor) raises -> Tensor:
        return ops_gen.add(self, other)

    def __radd__(self, other: Tensor) raises -> Tensor:
        return ops_gen.add(other, self)

    def __iadd__(mut self, other: Tensor) raises:
        ops_gen.add_(self, other)

    def __sub__(self, other: Tensor) raises -> Tensor:
        return ops_gen.sub(self, other)

    def __rsub__(self, other: Tensor) raises -> Tensor:
        return ops_gen.sub(other, self)

    def __isub__(mut self, other: Tensor) raises:
        ops_gen.sub_(self, other)

    def __mul__(self, other: Tensor) raises -> Tensor:
        return ops_gen.mul(self, other)

    def __rmul__(self, other: Tensor) raises -> Tensor:
        return ops_gen.mul(other, self)

    def __imul__(mut self, other: Tensor) raises:
        ops_gen.mul_(self, other)

    def __truediv__(self, other: Tensor) raises -> Tensor:
        return ops_gen.div(self, other)

    def __rtruediv__(self, other: Tensor) raises -> Tensor:
        return ops_gen.div(other, self)

    def __itruediv__(mut self, other: Tensor) raises:
        ops_gen.div_(self, other)

    def __pow__(self, other: Tensor) raises -> Tensor:
        return ops_gen.pow(self, other)

    def __rpow__(self, other: Tensor) raises -> Tensor:
        return ops_gen.pow(other, self)

    def __floordiv__(self, other: Tensor) raises -> Tensor:
        return ops_gen.floor_divide(self, other)

    def __mod__(self, other: Tensor) raises -> Tensor:
        return ops_gen.remainder(self, other)

    def __and__(self, other: Tensor) raises -> Tensor:
        return ops_gen.bitwise_and(self, other)

    def __or__(self, other: Tensor) raises -> Tensor:
        return ops_gen.bitwise_or(self, other)

    def __eq__(self, other: Tensor) raises -> Tensor:
        return ops_gen.eq(self, other)

    def __ne__(self, other: Tensor) raises -> Tensor:
        return ops_gen.ne(self, other)

    def __lt__(self, other: Tensor) raises -> Tensor:
        return ops_gen.lt(self, other)

    def __le__(self, other: Tensor) raises -> Tensor:
        return ops_gen.le(self, other)

    def __gt__(self, other: Tensor) raises -> Tensor:
        return ops_gen.gt(self, other)

    def __ge__(self, other: Tensor) raises -> Tensor:
        return ops_gen.ge(self, other)


def tensor[
    dtype: DType, //
](
    values: List[Scalar[dtype]], shape: Ints = Ints(), device: String = "cpu"
) raises -> Tensor:
    """A copy of `values`, which fill `shape` in row-major order if given."""
    var call = Call()
    var count = call.words([len(values)])
    var bits = external_call["wk_from_data", Int](
        address(values), count, 1, call.dtype(dtype), call.device(device)
    )
    var flat = Tensor(call.handle(bits))
    return flat.view(shape) if address(shape) else flat


def tensors_of(list: Handle) raises -> List[Tensor]:
    var call = Call()
    call.check(external_call["wk_list_size", Int](list.bits, call.out(0)))
    return [
        Tensor(call.handle(external_call["wk_list_at", Int](list.bits, i)))
        for i in range(call.got(0))
    ]
