"""Streams of random numbers, which are the same on every device."""

from std.ffi import external_call

from ._call import Call, Handle


struct Generator(ImplicitlyCopyable):
    """A seed and a place in its stream, or by default the process's own."""

    var _handle: Handle

    def __init__(out self):
        self._handle = Handle()

    def __init__(out self, seed: Int) raises:
        var bits = external_call["wk_generator_new", Int](seed)
        self._handle = Call().handle(bits)

    def _bits(self) -> Int:
        return self._handle.bits


def manual_seed(seed: Int) raises:
    Call().check(external_call["wk_manual_seed", Int](seed))
