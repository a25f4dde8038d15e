"""What every call of the C library needs: handles, arguments and errors.

Mojo destroys a value right after its last use, which may be the reading of its
handle or address. So only borrowed arguments are read in that way, since their
owner outlives the call, and all else that C is to see belongs to a `Call`.
"""

from std.ffi import external_call
from std.memory import bitcast
from std.sys import size_of, stderr

from ._header_gen import WK_ERROR_DEVICE_LOST, WK_OK, wk_host

comptime ABSENT = -(2 << 56)


def at[T: AnyType](address: Int) -> Pointer[T, MutAnyOrigin]:
    return Pointer[T, MutAnyOrigin](unsafe_from_address=address)


def text_at(address: Int) -> String:
    return String(unsafe_from_utf8_ptr=at[UInt8](address))


def word(value: Int) -> Int:
    return value


def word(value: Bool) -> Int:
    return Int(value)


def word(value: Float64) -> Int:
    return Int(bitcast[DType.int64](value))


def function_word[F: Copyable](function: F) -> Int:
    return Pointer(to=function).unsafe_bitcast[Int]()[]


struct Handle(ImplicitlyCopyable):
    """One owner of an object of the library's, or of none."""

    var bits: Int

    def __init__(out self):
        self.bits = ABSENT

    def __init__(out self, *, owned_bits: Int):
        self.bits = owned_bits

    def __init__(out self, *, borrowed_bits: Int):
        self.bits = borrowed_bits
        _ = external_call["wk_handle_retain", Int](self.bits)

    def __init__(out self, *, copy: Self):
        self = Self(borrowed_bits=copy.bits)

    def __deinit__(deinit self):
        _ = external_call["wk_handle_release", Int](self.bits)


struct Numbers[T: ImplicitlyCopyable & Deinitable](Copyable, Sized):
    """A list, one number that stands for a list, or by default nothing."""

    var _values: List[Self.T]
    var _is_given: Bool

    def __init__(out self):
        self._values = []
        self._is_given = False

    @implicit
    def __init__(out self, value: Self.T):
        self._values = [value]
        self._is_given = True

    @implicit
    def __init__(out self, values: List[Self.T]):
        self._values = values.copy()
        self._is_given = True

    def __init__(out self, *values: Self.T, __list_literal__: NoneType):
        self._values = [value for value in values]
        self._is_given = True

    def __len__(self) -> Int:
        return len(self._values)


comptime Ints = Numbers[Int]
comptime Floats = Numbers[Float64]


def address(items: List) -> Int:
    return Int(items.unsafe_ptr())


def address(numbers: Numbers) -> Int:
    return address(numbers._values) if numbers._is_given else 0


def _dtypes() -> List[DType]:
    return [
        DType.bool,
        DType.uint8,
        DType.int8,
        DType.int16,
        DType.int32,
        DType.int64,
        DType.float16,
        DType.bfloat16,
        DType.float32,
        DType.float64,
    ]


def dtype_of(number: Int) -> DType:
    return _dtypes()[number - 1]


def _kind_of(status: Int) -> String:
    var kinds = String(
        "Value Shape DType Index ZeroDivision Handle State Memory Unsupported"
        " File Format Device DeviceLost Callback Interrupted"
    )
    return String(kinds.split()[status - 1], "Error")


def is_lost_device(error: Error) -> Bool:
    return String(error).startswith(_kind_of(WK_ERROR_DEVICE_LOST))


def _warn(context: Int, message: Int) abi("C"):
    print("wick warning:", text_at(message), file=stderr)


struct Call:
    """The memory of one call's arguments and results."""

    var _blocks: List[List[Int]]
    var _handles: List[Handle]
    var _outs: Array[Int, 4]

    def __init__(out self) raises:
        self._blocks = []
        self._handles = []
        self._outs = Array[Int, 4](fill=ABSENT)
        # Mojo has no start-up code for a package, so this is said each time.
        var host = wk_host(warn=function_word(_warn))
        self.check(external_call["wk_set_host", Int](Pointer(to=host)))

    def words(mut self, var words: List[Int]) -> Int:
        self._blocks.append(words^)
        return address(self._blocks[len(self._blocks) - 1])

    def keep[T: Copyable](mut self, c_struct: T) -> Int:
        """The address of a copy."""
        var start = self.words(List[Int](length=size_of[T]() // 8, fill=0))
        at[T](start).unsafe_write(c_struct.copy())
        return start

    def hold(mut self, handle: Handle) -> Int:
        self._handles.append(handle)
        return handle.bits

    def options(mut self, var members: List[Int]) -> Int:
        """A struct that begins with its size."""
        members.insert(0, 8 * (len(members) + 1))
        return self.words(members^)

    def text(mut self, text: String) raises -> Int:
        if "\0" in text:
            raise Error("ValueError: a name or path has a zero byte in it")
        var bytes = text.as_bytes()
        var start = self.words(List[Int](length=len(bytes) // 8 + 1, fill=0))
        for i in range(len(bytes)):
            at[UInt8](start + i)[] = bytes[i]
        return start

    def choice(
        self, given: String, name: StaticString, members: StaticString
    ) raises -> Int:
        for index, member in enumerate(members.split()):
            if member == given:
                return index
        raise Error(
            t'ValueError: {name} is "{given}", but must be one of: {members}'
        )

    def dtype(self, dtype: Optional[DType]) raises -> Int:
        if not dtype:
            return 0
        for index, known in enumerate(_dtypes()):
            if known == dtype.value():
                return index + 1
        raise Error(t"DTypeError: wick has no tensors of {dtype.value()}")

    def device(mut self, name: String) raises -> Int:
        if not name:
            return 0
        var text = self.text(name)
        self.check(external_call["wk_device_parse", Int](text, self.out(0)))
        return self.got(0)

    def out(mut self, index: Int) -> Int:
        """Where C is to put a result."""
        return Int(Pointer(to=self._outs[index]))

    def got(self, index: Int) -> Int:
        return self._outs[index]

    def got_real(self, index: Int) -> Float64:
        return bitcast[DType.float64](Int64(self.got(index)))

    def take(self, index: Int) -> Handle:
        return Handle(owned_bits=self.got(index))

    def check(self, status: Int) raises:
        if status != WK_OK:
            var message = text_at(external_call["wk_error_message", Int]())
            raise Error(_kind_of(status), ": ", message)

    def handle(self, bits: Int) raises -> Handle:
        """Takes over what a call has returned."""
        if bits >> 56 == -1:
            self.check(external_call["wk_handle_status", Int](bits))
        return Handle(owned_bits=bits)
