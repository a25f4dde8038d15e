"""Checkpoints, in the formats that PyTorch reads and writes."""

from std.ffi import external_call

from ._call import ABSENT, Call, Handle, text_at
from ._header_gen import WK_VALUE_DICT, wk_value_info
from .tensors import Tensor


struct Value(ImplicitlyCopyable):
    """What a file holds: a tree of dicts, lists, numbers and tensors."""

    var _handle: Handle

    def __init__(out self, handle: Handle):
        self._handle = handle

    def _bits(self) -> Int:
        return self._handle.bits

    def __init__(out self) raises:
        """An empty dict."""
        var bits = external_call["wk_value_container", Int](WK_VALUE_DICT)
        self._handle = Call().handle(bits)

    @implicit
    def __init__(out self, tensor: Tensor) raises:
        var bits = external_call["wk_value_tensor", Int](tensor._bits())
        self._handle = Call().handle(bits)

    def _info(self) raises -> wk_value_info:
        var info = wk_value_info()
        Call().check(
            external_call["wk_value_describe", Int](
                self._bits(), Pointer(to=info)
            )
        )
        return info^

    def _text(self) raises -> String:
        var data = self._info().data
        if not data:
            raise Error("DTypeError: the dict has a key that is not text")
        return text_at(data)

    def length(self) raises -> Int:
        return self._info().length

    def keys(self) raises -> List[String]:
        var call = Call()
        var keys = List[String]()
        for i in range(self.length()):
            var bits = external_call["wk_value_key_at", Int](self._bits(), i)
            keys.append(Value(call.handle(bits))._text())
        return keys^

    def __getitem__(self, index: Int) raises -> Value:
        var bits = external_call["wk_value_at", Int](self._bits(), index)
        return Value(Call().handle(bits))

    def __getitem__(self, name: String) raises -> Value:
        var call = Call()
        var key = call.text(name)
        var bits = external_call["wk_value_get", Int](self._bits(), key)
        return Value(call.handle(bits))

    def set(self, name: String, item: Value) raises:
        var call = Call()
        var key = call.text(name)
        call.check(
            external_call["wk_value_set", Int](self._bits(), key, item._bits())
        )

    def tensor(self) raises -> Tensor:
        var bits = external_call["wk_value_to_tensor", Int](self._bits())
        return Tensor(Call().handle(bits))

    def number(self) raises -> Float64:
        var call = Call()
        call.check(
            external_call["wk_value_to_real", Int](self._bits(), call.out(0))
        )
        return call.got_real(0)

    def numbers(self) raises -> Dict[String, Float64]:
        """The entries of a dict of numbers."""
        return {name: self[name].number() for name in self.keys()}


def save(value: Value, path: String) raises:
    """Writes what `torch.load` reads. If it fails, an older file stays."""
    var call = Call()
    call.check(external_call["wk_save", Int](value._bits(), call.text(path)))


def save_safetensors(tensors: Value, path: String) raises:
    var call = Call()
    call.check(
        external_call["wk_save_safetensors", Int](
            tensors._bits(), ABSENT, call.text(path)
        )
    )


def load(path: String) raises -> Value:
    """Reads a checkpoint, safetensors, .npy, .npz or IDX file to the CPU."""
    var call = Call()
    var bits = external_call["wk_load_any", Int](call.text(path))
    return Value(call.handle(bits))
