"""Replaying what a step launches, in place of calling it."""

from std.ffi import external_call
from std.memory import OwnedPointer

from ._call import Call, Handle, address, at, function_word
from ._header_gen import WK_ERROR_CALLBACK, WK_OK
from .tensors import Tensor, tensors_of


trait Step(Deinitable, Movable):
    def step(mut self, inputs: List[Tensor]) raises -> List[Tensor]:
        ...


@fieldwise_init
struct _Context[S: Step](Movable):
    var step: Self.S
    var error: Optional[Error]


def _append(list: Int, tensor: Tensor) raises:
    Call().check(external_call["wk_list_append", Int](list, tensor._bits()))


def _run[
    S: Step
](context: Int, inputs: Int, count: Int, outputs: Int) abi("C") -> Int:
    ref own = at[_Context[S]](context)[]
    try:
        var given = [
            Tensor(Handle(borrowed_bits=at[Int](inputs + 8 * i)[]))
            for i in range(count)
        ]
        for output in own.step.step(given):
            _append(outputs, output)
        return WK_OK
    except error:
        own.error = error^
        return WK_ERROR_CALLBACK


struct Captured[S: Step](Movable):
    """Each call does one step, mostly without running the step's own code."""

    var _context: OwnedPointer[_Context[Self.S]]
    var _handle: Handle

    def __init__(out self, var step: Self.S) raises:
        self._context = OwnedPointer(_Context(step^, None))
        var bits = external_call["wk_capture_new", Int](
            function_word(_run[Self.S]), Int(Pointer(to=self._context[])), 0
        )
        self._handle = Call().handle(bits)

    def __call__(
        mut self, inputs: List[Tensor], variant: Int = 0
    ) raises -> List[Tensor]:
        """A replay stands only for a call with the same `variant`."""
        var call = Call()
        var bits = external_call["wk_capture_call", Int](
            self._handle.bits, address(inputs), len(inputs), variant
        )
        if self._context[].error:
            raise self._context[].error.take()
        return tensors_of(call.handle(bits))

    def replays(self) raises -> Int:
        var call = Call()
        call.check(
            external_call["wk_capture_replays", Int](
                self._handle.bits, call.out(0)
            )
        )
        return call.got(0)
