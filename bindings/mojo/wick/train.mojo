"""The trainer, with its metrics and built-in callbacks."""

from std.ffi import external_call
from std.sys import size_of

from ._call import Call, Handle, at, function_word, text_at
from ._header_gen import (
    WK_EVENT_FORWARD,
    WK_EVENT_LOSS,
    WK_LOSS_OTHER,
    WK_OK,
    wk_data,
    wk_fit_options,
    wk_learner,
)
from .files import Value
from .hooks import Callback, Hook, Trainer
from .nn import Model, Module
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

# In the order of wk_loss, after WK_LOSS_OTHER.
comptime _LOSSES = "cross_entropy nll mse l1 bce bce_with_logits"


def _print(context: Int, text: Int) abi("C") -> Int:
    print(text_at(text), end="", flush=True)
    return WK_OK


@fieldwise_init
struct _Duties[M: Model](Hook):
    """Computes for the trainer, with a model that the caller has lent."""

    var address: Int

    def on(mut self, event: String, trainer: Trainer) raises:
        ref model = at[Self.M](self.address)[]
        if event == "forward":
            trainer.set_tensor("outputs", model(trainer.tensor("inputs")))
        else:
            var output = trainer.tensor("outputs")
            var loss = model.loss(output, trainer.tensor("targets"))
            trainer.set_tensor("loss", loss)


def _options(batch_size: Int) -> wk_fit_options:
    var options = wk_fit_options()
    external_call["wk_fit_options_init", NoneType](
        Pointer(to=options), size_of[wk_fit_options]()
    )
    options.batch_size = batch_size
    return options^


def _data(mut call: Call, x: Tensor, y: Tensor) -> Int:
    var inputs, targets = call.words([x._bits()]), call.words([y._bits()])
    return call.keep(
        wk_data(
            inputs=inputs,
            input_count=1,
            targets=targets,
            target_count=Int(Bool(y)),
        )
    )


def _run[
    function: StaticString, M: Model
](
    mut call: Call,
    ref model: M,
    loss: String,
    var learner: wk_learner,
    data: Int,
    callbacks: List[Callback],
    var options: wk_fit_options,
) raises -> Handle:
    var duties = Dict[Int, String]()
    comptime if M != Module:
        duties[WK_EVENT_FORWARD] = "forward"
    if loss:
        learner.loss = WK_LOSS_OTHER + 1 + call.choice(loss, "loss", _LOSSES)
    else:
        duties[WK_EVENT_LOSS] = "loss"
    var lent = _Duties[M](Int(Pointer(to=model)))
    var host = Callback(lent^, "model", _events=duties^)
    learner.module = call.hold(model.parts()._handle)
    learner.host = host._bits()
    options.callbacks = call.words([each._bits() for each in callbacks])
    options.callback_count = len(callbacks)
    var bits = external_call[function, Int](
        Pointer(to=learner), data, Pointer(to=options)
    )
    host._raise_again()
    for callback in callbacks:
        callback._raise_again()
    return call.handle(bits)


def fit(
    model: Some[Model],
    x: Tensor,
    y: Tensor,
    *,
    optimizer: Optimizer,
    loss: String = "",
    epochs: Int = 10,
    batch_size: Int = 32,
    shuffle: Bool = True,
    valid_fraction: Float64 = 0,
    valid_x: Tensor = Tensor(),
    valid_y: Tensor = Tensor(),
    callbacks: List[Callback] = [],
    device: String = "auto",
    checkpoint: String = "",
    capture: Bool = False,
    distributed: Bool = False,
    verbose: Bool = True,
) raises -> Dict[String, List[Float64]]:
    """Trains, and returns each metric's value for each epoch.

    `loss` is cross_entropy, nll, mse, l1, bce or bce_with_logits, or else the
    model's own. With a `checkpoint` folder, running the same program again goes
    on from there. A `Module`'s steps are replayed; `capture` promises that
    another model, too, does the same for every batch of one shape.
    """
    var call = Call()
    var options = _options(batch_size)
    options.epochs = epochs
    options.shuffle = Int(shuffle)
    options.valid_fraction = valid_fraction
    options.valid_data = _data(call, valid_x, valid_y) if valid_x else 0
    options.device = call.device(device)
    options.checkpoint = call.text(checkpoint) if checkpoint else 0
    options.distributed = Int(distributed)
    options.print = function_word(_print) if verbose else 0
    var learner = wk_learner(
        optimizer=optimizer._bits(), may_capture=Int(capture)
    )
    var data = _data(call, x, y)
    var metrics = Value(
        _run["wk_fit"](call, model, loss, learner^, data, callbacks, options^)
    )["metrics"]
    var history = Dict[String, List[Float64]]()
    for name in metrics.keys():
        var values = metrics[name]
        history[name] = [values[i].number() for i in range(values.length())]
    return history^


def evaluate(
    model: Some[Model],
    x: Tensor,
    y: Tensor,
    *,
    loss: String = "",
    metrics: List[Callback] = [],
    batch_size: Int = 32,
) raises -> Dict[String, Float64]:
    """The loss and each metric over the data."""
    var call = Call()
    var data = _data(call, x, y)
    var found = _run["wk_evaluate"](
        call, model, loss, wk_learner(), data, metrics, _options(batch_size)
    )
    return Value(found).numbers()


def predict(
    model: Some[Model], x: Tensor, *, batch_size: Int = 32
) raises -> Tensor:
    """The model's output for every row, on the CPU."""
    var call = Call()
    var data = _data(call, x, Tensor())
    var outputs = _run["wk_predict"](
        call, model, "", wk_learner(), data, [], _options(batch_size)
    )
    return tensors_of(outputs)[0]
