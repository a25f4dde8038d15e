"""`fit`, `evaluate`, `predict` and `find_lr`."""

from __future__ import annotations

import contextlib
import inspect
import numbers
import os
import shutil
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any

from wick import _C, _types, nn, optim
from wick._C import Handle, ops
from wick._creation import as_tensor
from wick._training.data import Data
from wick._training.learner import Learner, Loss
from wick._training.protocol import Event, decode
from wick._training.results import History, Path, RateSweep
from wick.callbacks import Callback
from wick.errors import ArgumentError

Device = _types.device | str | None
Metric = str | Callable[[Any, Any], Any]
Metrics = Iterable[Metric] | Mapping[str, Metric]

_STOPPED, _INTERRUPTED = 1, 2


def _metric(learner: Learner, name: str | None, metric: Metric) -> Handle:
    if isinstance(metric, str):
        return ops.metric(metric, name)
    if not callable(metric):
        raise TypeError(f"a metric must be a name or a function(output, target), not {metric!r}")

    def measure(trainer: Handle, event: int) -> None:
        value = as_tensor(metric(*learner.output_and_target(trainer)))
        ops.trainer_set_tensors(trainer, "measure", [value])

    name = name or str(getattr(metric, "__name__", type(metric).__name__))
    return _C.new_callback(name, Event.MEASURE, measure)


def _callbacks(learner: Learner, metrics: Metrics, callbacks: Iterable[Callback]) -> list[Handle]:
    listed = [metrics] if isinstance(metrics, str) else metrics
    named = metrics.items() if isinstance(metrics, Mapping) else [(None, own) for own in listed]
    handles = [_metric(learner, *pair) for pair in named]
    for callback in callbacks:
        if not isinstance(callback, Callback):
            raise TypeError(
                f"a callback must be an object of a subclass of wick.callbacks.Callback, not "
                f"{callback!r:.80}; a scheduler goes in wick.callbacks.Schedule"
            )
        handles.append(callback._for_c(learner))
    return handles


def _write(text: bytes) -> None:
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    shown = os.fsdecode(text).encode(encoding, "replace").decode(encoding)
    print(shown, end="", flush=True)


def _printing(verbose: bool) -> dict[str, Any]:
    if not verbose or sys.stdout is None:
        return {}
    is_live = sys.stdout.isatty() or type(sys.stdout).__module__.startswith("ipykernel")
    return {"print": _write, "columns": shutil.get_terminal_size().columns if is_live else 0}


@contextlib.contextmanager
def _interrupts_between_steps(learner: Learner) -> Iterator[None]:
    """KeyboardInterrupt could land in the middle of a step, so only a second Ctrl-C raises it."""

    def interrupt(number: int, frame: object) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        if learner.trainer is None:
            raise KeyboardInterrupt
        ops.trainer_interrupt(learner.trainer)

    is_ours = (
        threading.current_thread() is threading.main_thread()
        and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    )
    if is_ours:
        signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        if signal.getsignal(signal.SIGINT) is interrupt:
            signal.signal(signal.SIGINT, signal.default_int_handler)


def _run(
    job: str, learner: Learner, callbacks: list[Handle], device: Device, **options: Any
) -> Any:
    number = 0 if device is None else _types.device(device)._id
    try:
        data = learner.data.for_c()
        return _C.train(job, learner.for_c(), data, tuple(callbacks), device=number, **options)
    finally:
        learner.restore_modes()


def fit(
    model: nn.Module,
    data: Any,
    *,
    loss: Loss,
    optimizer: optim.Optimizer,
    epochs: int = 10,
    batch_size: int = 32,
    valid_data: Any = None,
    metrics: Metrics = (),
    callbacks: Iterable[Callback] = (),
    device: Device = "auto",
    checkpoint: Path | None = None,
    distributed: bool = False,
    verbose: bool = True,
    shuffle: bool = True,
    drop_last: bool = False,
) -> History:
    """Trains `model` on `device`, where it stays, and returns each epoch's loss and metrics.

    `data` is `(inputs, targets)` as tensors or arrays, a dataset, or a loader, which makes its own
    batches. `valid_data` is more of that, or the fraction of `data` to hold out at random. A metric
    is "accuracy", "binary_accuracy", "auroc", "mae", "mse", "rmse", or a function of the output
    and the target that gives a batch's mean.

    With `checkpoint`, a folder, running the program again goes on where it stopped. Ctrl-C ends
    training after the current step, and `fit` then returns with `history.interrupted` set.
    """
    if loss is None or optimizer is None:
        raise TypeError("fit needs a loss and an optimizer")
    training = validation = Data(data, batch_size, distributed)
    options = _printing(verbose)
    if isinstance(valid_data, numbers.Real):
        options["valid_fraction"] = float(valid_data)
    elif valid_data is not None:
        validation = Data(valid_data, batch_size, distributed)
        options["valid_data"] = validation.for_c()
    if checkpoint is not None:
        options["checkpoint"] = os.fsencode(os.path.expanduser(checkpoint))
    options |= {"epochs": epochs, "batch_size": batch_size, "distributed": bool(distributed)}
    options |= {"shuffle": bool(shuffle), "drop_last": bool(drop_last)}
    learner = Learner(model, loss, optimizer, training, validation)
    with _interrupts_between_steps(learner):
        handles = _callbacks(learner, metrics, callbacks)
        result = decode(_run("fit", learner, handles, device, **options))
    endings = (result["ending"] == _STOPPED, result["ending"] == _INTERRUPTED)
    return History(result["metrics"], result["epochs"], *endings, result["best_epoch"] or None)


def evaluate(
    model: nn.Module,
    data: Any,
    *,
    loss: Loss,
    metrics: Metrics = (),
    batch_size: int = 32,
    device: Device = None,
    distributed: bool = False,
    verbose: bool = False,
) -> dict[str, float]:
    """The "loss" and each metric over `data`, in evaluation mode and where the model is."""
    given = Data(data, batch_size, distributed)
    learner = Learner(model, loss, None, given, given)
    options = {"batch_size": batch_size, "distributed": bool(distributed), **_printing(verbose)}
    return dict(
        decode(_run("evaluate", learner, _callbacks(learner, metrics, ()), device, **options))
    )


def _ends_in_target(model: nn.Module, count: int, are_arrays: bool) -> bool:
    def takes(arguments: int) -> bool:
        try:
            inspect.signature(model.forward).bind(*range(arguments))
        except TypeError:
            return False
        return True

    if are_arrays and takes(count) and takes(count - 1):
        raise ArgumentError(
            "the last part of the data could be a target or an input of this model; leave a target "
            "out, or put None after the last input"
        )
    return takes(count - 1)


def predict(
    model: nn.Module,
    data: Any,
    *,
    batch_size: int = 32,
    device: Device = None,
    verbose: bool = False,
) -> Any:
    """The model's output for all of `data`, on the CPU. Targets in the data are ignored."""
    given = Data(data, batch_size, ends_in_target=partial(_ends_in_target, model))
    learner = Learner(model, None, None, given, given)
    outputs = _run("predict", learner, [], device, batch_size=batch_size, **_printing(verbose))
    return learner.outputs.filled(outputs)


def find_lr(
    model: nn.Module,
    data: Any,
    *,
    loss: Loss,
    optimizer: optim.Optimizer,
    first_lr: float = 1e-6,
    last_lr: float = 1.0,
    steps: int = 100,
    batch_size: int = 32,
    device: Device = "auto",
) -> RateSweep:
    """Trains briefly at a growing learning rate, then puts the model and the optimizer back."""
    given = Data(data, batch_size)
    learner = Learner(model, loss, optimizer, given, given)
    sweep = (first_lr, last_lr, steps)
    return RateSweep(
        **decode(_run("find_lr", learner, [], device, batch_size=batch_size, sweep=sweep))
    )
