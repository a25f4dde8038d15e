"""The trainer, with its metrics and built-in callbacks."""

from std.ffi import external_call

from ._call import Call, Handle, address, function_word, text_at, word
from .files import Value
from .nn import Module
from .ops_gen import (
    accumulate_gradients,
    clip_gradients,
    csv_log,
    early_stopping,
    follow_schedule,
    keep_best_model,
    metric,
    tensorboard_log,
)
from .optim import Optimizer
from .tensors import Tensor, tensors_of

comptime _LOSSES = "cross_entropy nll mse l1 bce bce_with_logits"


struct Callback(ImplicitlyCopyable):
    """A metric or another helper of the trainer's."""

    var _handle: Handle

    def __init__(out self, handle: Handle):
        self._handle = handle

    def _bits(self) -> Int:
        return self._handle.bits


def _print(context: Int, text: Int) abi("C") -> Int:
    print(text_at(text), end="", flush=True)
    return 0


def _learner(
    mut call: Call, model: Module, optimizer: Int, loss: String
) raises -> Int:
    var kind = 1 + call.choice(loss, "loss", _LOSSES) if loss else 0
    return call.options([model._bits(), optimizer, 0, kind])


def _data(mut call: Call, x: Tensor, y: Tensor) -> Int:
    var inputs, targets = call.words([x._bits()]), call.words([y._bits()])
    return call.options([inputs, 1, targets, Int(Bool(y))])


def fit(
    model: Module,
    x: Tensor,
    y: Tensor,
    *,
    loss: String,
    optimizer: Optimizer,
    epochs: Int = 10,
    batch_size: Int = 32,
    shuffle: Bool = True,
    valid_fraction: Float64 = 0,
    valid_x: Tensor = Tensor(),
    valid_y: Tensor = Tensor(),
    callbacks: List[Callback] = [],
    device: String = "auto",
    checkpoint: String = "",
    distributed: Bool = False,
    verbose: Bool = True,
) raises -> Dict[String, List[Float64]]:
    """Trains, and returns each metric's value for each epoch.

    `loss` is cross_entropy, nll, mse, l1, bce or bce_with_logits. With a
    `checkpoint` folder, running the same program again goes on from there.
    """
    var call = Call()
    var members: List[Int] = [batch_size, address(callbacks), len(callbacks)]
    members += [call.device(device), 0]
    members += [function_word(_print) if verbose else 0, 0, 0]
    members += [word(distributed), epochs, 0, word(shuffle), 0]
    members.append(_data(call, valid_x, valid_y) if valid_x else 0)
    members.append(word(valid_fraction))
    members.append(call.text(checkpoint) if checkpoint else 0)
    var learner = _learner(call, model, optimizer._bits(), loss)
    var data = _data(call, x, y)
    var bits = external_call["wk_fit", Int](
        learner, data, call.options(members^)
    )
    var metrics = Value(call.handle(bits))["metrics"]
    var history = Dict[String, List[Float64]]()
    for name in metrics.keys():
        var values = metrics[name]
        history[name] = [values[i].number() for i in range(values.length())]
    return history^


def evaluate(
    model: Module,
    x: Tensor,
    y: Tensor,
    *,
    loss: String,
    metrics: List[Callback] = [],
    batch_size: Int = 32,
) raises -> Dict[String, Float64]:
    """The loss and each metric over the data."""
    var call = Call()
    var options = call.options([batch_size, address(metrics), len(metrics)])
    var learner = _learner(call, model, 0, loss)
    var data = _data(call, x, y)
    var bits = external_call["wk_evaluate", Int](learner, data, options)
    var found = Value(call.handle(bits))
    return {name: found[name].number() for name in found.keys()}


def predict(model: Module, x: Tensor, *, batch_size: Int = 32) raises -> Tensor:
    """The model's output for every row, on the CPU."""
    var call = Call()
    var learner = _learner(call, model, 0, "")
    var data = _data(call, x, Tensor())
    var bits = external_call["wk_predict", Int](
        learner, data, call.options([batch_size])
    )
    return tensors_of(call.handle(bits))[0]
