"""What the trainer calls, and the run as such code sees it."""

from std.ffi import external_call
from std.memory import ArcPointer, OwnedPointer

from . import ops_gen
from ._call import Call, Handle, at, function_word, is_lost_device
from ._header_gen import WK_ERROR_CALLBACK, WK_ERROR_DEVICE_LOST, WK_OK
from .files import Value
from .tensors import Tensor

# In the order of their bits in a wk_event.
comptime _EVENTS = (
    "begin epoch_begin pass_begin batch_begin after_forward after_loss"
    " before_update after_update batch_end pass_end epoch_end end save restore"
    " measure"
)


struct Trainer(ImplicitlyCopyable):
    """One call of `fit` or `evaluate`, as a hook sees it."""

    var _handle: Handle

    def __init__(out self, handle: Handle):
        self._handle = handle

    def _bits(self) -> Int:
        return self._handle.bits

    def __getitem__(self, name: String) raises -> Float64:
        """A count such as "epoch", "batch" or "updates"."""
        return ops_gen.trainer_get(self, name)

    def tensor(self, slot: String) raises -> Tensor:
        """The batch's "inputs", "targets", "outputs" or "loss"."""
        return ops_gen.trainer_tensor(self, slot)

    def set_tensor(self, slot: String, tensor: Tensor) raises:
        """Replaces one of those, or gives a metric's "measure"."""
        ops_gen.trainer_set_tensors(self, slot, [tensor])

    def metrics(self) raises -> Dict[String, Float64]:
        """The latest value of each."""
        var bits = external_call["wk_trainer_metrics", Int](self._bits())
        return Value(Call().handle(bits)).numbers()

    def log(self, name: String, value: Float64) raises:
        """Adds a value for this epoch to the history."""
        ops_gen.trainer_log(self, name, value)

    def stop(self) raises:
        """Ends training once this epoch is validated and recorded."""
        ops_gen.trainer_stop(self)

    def set_state(self, state: Value) raises:
        """At "save": gives what the checkpoint is to hold for this hook."""
        Call().check(
            external_call["wk_trainer_set_state", Int](
                self._bits(), state._bits()
            )
        )

    def state(self) raises -> Value:
        """At "restore": what was saved."""
        var bits = external_call["wk_trainer_state", Int](self._bits())
        return Value(Call().handle(bits))


trait Hook(Deinitable, Movable):
    def on(mut self, event: String, trainer: Trainer) raises:
        """An error ends the run, and is raised from there."""
        ...


comptime _Raised = ArcPointer[Optional[Error]]


@fieldwise_init
struct _Listener[H: Hook](Movable):
    var hook: Self.H
    var events: Dict[Int, String]
    var raised: _Raised


def _tell[H: Hook](context: Int, trainer: Int, event: Int) abi("C") -> Int:
    ref own = at[_Listener[H]](context)[]
    try:
        own.hook.on(
            own.events.get(event, ""), Trainer(Handle(borrowed_bits=trainer))
        )
        return WK_OK
    except error:
        if is_lost_device(error):
            return WK_ERROR_DEVICE_LOST
        own.raised[] = error^
        return WK_ERROR_CALLBACK


def _destroy[H: Hook](context: MutOpaquePointer[MutUntrackedOrigin]) abi("C"):
    _ = OwnedPointer[_Listener[H]](unsafe_from_opaque_pointer=context)


struct Callback(ImplicitlyCopyable):
    """A metric, a built-in helper of the trainer's, or a hook."""

    var _handle: Handle
    var _raised: _Raised

    def __init__(out self, handle: Handle):
        self._handle = handle
        self._raised = _Raised(None)

    def __init__[
        H: Hook
    ](out self, var hook: H, name: String, events: List[String]) raises:
        """Has `hook` told of `events`. `name` is its key in the history, if it
        measures, and in checkpoints."""
        var call = Call()
        var bits = Dict[Int, String]()
        for event in events:
            bits[1 << call.choice(event, "an event", _EVENTS)] = event
        self = Self(hook^, name, _events=bits^)

    def __init__[
        H: Hook
    ](
        out self, var hook: H, name: String, *, var _events: Dict[Int, String]
    ) raises:
        var call = Call()
        var text, wanted = call.text(name), 0
        for bit in _events:
            wanted |= bit
        self._raised = _Raised(None)
        var listener = OwnedPointer(_Listener(hook^, _events^, self._raised))
        var bits = external_call["wk_callback_new", Int](
            text,
            wanted,
            function_word(_tell[H]),
            Int(listener^.unsafe_take_allocation().unsafe_leak()),
            function_word(_destroy[H]),
        )
        self._handle = call.handle(bits)

    def _bits(self) -> Int:
        return self._handle.bits

    def _raise_again(self) raises:
        if self._raised[]:
            raise self._raised[].take()
