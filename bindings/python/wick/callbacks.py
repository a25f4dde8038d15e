"""Callbacks for `wick.fit`: the base class for your own, and the built-in ones."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any, Literal

from wick import _C, _types
from wick._C import Handle, ops
from wick._tensor import Tensor
from wick._training.protocol import Event, decode, device_of, encode, is_training, restored_state
from wick.errors import ArgumentError
from wick.optim import lr_scheduler

if TYPE_CHECKING:
    from wick._training.learner import Learner
    from wick.nn import Module
    from wick.optim import Optimizer

_Mode = Literal["auto", "min", "max"]


class Context:
    """A run as its callbacks see it. Epochs and batches count from 1."""

    def __init__(self, trainer: Handle, learner: Learner) -> None:
        """Only wick makes these."""
        self._trainer, self._learner = trainer, learner
        self.model: Module = learner.model
        self.optimizer: Optimizer = learner.optimizer
        self.epoch = int(ops.trainer_get(trainer, "epoch"))
        self.batch = int(ops.trainer_get(trainer, "batch"))

    @property
    def epochs(self) -> int:
        return int(ops.trainer_get(self._trainer, "epochs"))

    @property
    def updates(self) -> int:
        """How often the optimizer has stepped."""
        return int(ops.trainer_get(self._trainer, "updates"))

    @property
    def device(self) -> _types.device:
        return device_of(self._trainer)

    @property
    def metrics(self) -> dict[str, float]:
        """The latest value of each metric, such as "valid_loss"."""
        return dict(decode(_C.trainer_metrics(self._trainer)))

    @property
    def history(self) -> dict[str, list[float]]:
        """Each metric's values so far, one for each epoch."""
        return dict(decode(_C.trainer_history(self._trainer)))

    @property
    def inputs(self) -> tuple[Any, ...]:
        """The model's arguments for this batch."""
        return tuple(self._learner.data.inputs.read(self._trainer, "inputs"))

    @property
    def output(self) -> Any:
        return self._learner.output_and_target(self._trainer)[0]

    @property
    def target(self) -> Any:
        return self._learner.output_and_target(self._trainer)[1]

    @property
    def loss(self) -> Tensor | None:
        """This batch's loss, once there is one. Reading its value waits for the device."""
        loss: Tensor | None = ops.trainer_tensor(self._trainer, "loss")
        return None if loss is None else loss.detach()

    def log(self, name: str, value: float | Tensor) -> None:
        """Adds a value for this epoch to the history, where logs and early stopping find it."""
        ops.trainer_log(self._trainer, name, float(value))

    def stop(self) -> None:
        """Ends training after this update, once the epoch has been validated and recorded."""
        ops.trainer_stop(self._trainer)


# Each hook's event, and whether it is for training or for validation if the event is for both.
_HOOKS: dict[str, tuple[Event, bool | None]] = {
    "on_fit_begin": (Event.BEGIN, None),
    "on_epoch_begin": (Event.EPOCH_BEGIN, None),
    "on_train_batch_begin": (Event.BATCH_BEGIN, True),
    "on_before_update": (Event.BEFORE_UPDATE, None),
    "on_after_update": (Event.AFTER_UPDATE, None),
    "on_train_batch_end": (Event.BATCH_END, True),
    "on_valid_batch_begin": (Event.BATCH_BEGIN, False),
    "on_valid_batch_end": (Event.BATCH_END, False),
    "on_epoch_end": (Event.EPOCH_END, None),
    "on_fit_end": (Event.END, None),
}


class Callback:
    """Subclass this and define the hooks that you need. The others cost nothing.

    After a lost device or a restart, the hooks since the last snapshot are called again. State
    that must go back with the run belongs in `state_dict` and `load_state_dict`.
    """

    def on_fit_begin(self, context: Context) -> None:
        """The model is on its device, and no checkpoint has been read yet."""

    def on_epoch_begin(self, context: Context) -> None: ...

    def on_train_batch_begin(self, context: Context) -> None: ...

    def on_before_update(self, context: Context) -> None:
        """The gradients are complete, and the optimizer is about to step."""

    def on_after_update(self, context: Context) -> None: ...

    def on_train_batch_end(self, context: Context) -> None: ...

    def on_valid_batch_begin(self, context: Context) -> None: ...

    def on_valid_batch_end(self, context: Context) -> None: ...

    def on_epoch_end(self, context: Context) -> None:
        """`context.metrics` has this epoch's values."""

    def on_fit_end(self, context: Context) -> None:
        """Also after a stop or Ctrl-C, but not after an error."""

    def state_dict(self) -> dict[str, Any]:
        return {}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Gets its tensors on the CPU."""

    def _defines(self, name: str) -> bool:
        return getattr(getattr(self, name), "__func__", None) is not getattr(Callback, name)

    def _hooks(self) -> list[str]:
        for name in dir(self):
            if name.startswith("on_") and name not in _HOOKS and callable(getattr(self, name)):
                raise ArgumentError(
                    f"{type(self).__name__}.{name} would never be called; the hooks are "
                    + ", ".join(_HOOKS)
                )
        return list(filter(self._defines, _HOOKS))

    def _for_c(self, learner: Learner) -> Handle:
        hooks = [(*_HOOKS[name], getattr(self, name)) for name in self._hooks()]
        events = {event for event, _, _ in hooks}
        if self._defines("state_dict"):
            events |= {Event.SAVE, Event.RESTORE}

        def handle(trainer: Handle, event: int) -> None:
            if event == Event.SAVE:
                _C.trainer_set_state(trainer, encode(self.state_dict()))
            elif event == Event.RESTORE and (state := restored_state(trainer)) is not None:
                self.load_state_dict(state)
            for own, for_training, hook in hooks:
                if own == event and (for_training is None or for_training == is_training(trainer)):
                    hook(Context(trainer, learner))
                    learner.notice_changes(trainer)

        return _C.new_callback(type(self).__name__, sum(events), handle)


class _BuiltIn(Callback):
    _handle: Handle

    def _for_c(self, learner: Learner) -> Handle:
        if hooks := self._hooks():
            raise ArgumentError(f"{hooks[0]} cannot be added to a built-in callback; write another")
        return self._handle


class EarlyStopping(_BuiltIn):
    """Stops when `monitor` has not improved by more than `min_delta` for `patience` epochs.

    It watches "valid_loss", or without validation "train_loss". A metric of your own needs `mode`.
    """

    def __init__(
        self,
        monitor: str | None = None,
        patience: int = 0,
        min_delta: float = 0.0,
        mode: _Mode = "auto",
        baseline: float | None = None,
    ) -> None:
        self._handle = ops.early_stopping(monitor, patience, min_delta, mode, baseline)


class KeepBestModel(_BuiltIn):
    """At the end, puts back the model of the epoch with the best `monitor`."""

    def __init__(
        self, monitor: str | None = None, min_delta: float = 0.0, mode: _Mode = "auto"
    ) -> None:
        self._handle = ops.keep_best_model(monitor, min_delta, mode)


class ClipGradients(_BuiltIn):
    """Limits the norm of the gradients before each update."""

    def __init__(self, max_norm: float = 1.0, norm_type: float = 2.0) -> None:
        self._handle = ops.clip_gradients(max_norm, norm_type)


class AccumulateGradients(_BuiltIn):
    """Updates once for so many batches, as if they were one, and at the end of each epoch."""

    def __init__(self, batches: int) -> None:
        self._handle = ops.accumulate_gradients(batches)


class CSVLogger(_BuiltIn):
    """Keeps the history in a CSV file, with a row for each epoch."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._handle = ops.csv_log(os.path.expanduser(path))


class TensorBoard(_BuiltIn):
    """Writes the history to an event file in `folder`, for `tensorboard --logdir`."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self._handle = ops.tensorboard_log(os.path.expanduser(folder))


class Schedule(Callback):
    """Steps a scheduler of `wick.optim.lr_scheduler` after every "epoch" or every "update".

    The default is every update for OneCycleLR and CyclicLR, and every epoch for the others.
    ReduceLROnPlateau gets the metric `monitor`, which defaults as for `EarlyStopping`.
    """

    def __init__(
        self,
        scheduler: Any,
        every: Literal["epoch", "update"] | None = None,
        monitor: str | None = None,
    ) -> None:
        cycles = isinstance(scheduler, (lr_scheduler.OneCycleLR, lr_scheduler.CyclicLR))
        self.scheduler, self.monitor = scheduler, monitor
        self.every = every or ("update" if cycles else "epoch")
        self._watches = isinstance(scheduler, lr_scheduler.ReduceLROnPlateau)
        choices = ("epoch",) if self._watches else ("epoch", "update")
        if self.every not in choices:
            raise ArgumentError(f"every is {every!r}, but this scheduler takes one of {choices}")

    def _hooks(self) -> list[str]:
        idle = "on_after_update" if self.every == "epoch" else "on_epoch_end"
        return [name for name in super()._hooks() if name != idle]

    def on_fit_begin(self, context: Context) -> None:
        if getattr(self.scheduler, "optimizer", context.optimizer) is not context.optimizer:
            raise ArgumentError("the scheduler belongs to another optimizer than fit's")

    def on_after_update(self, context: Context) -> None:
        self.scheduler.step()

    def on_epoch_end(self, context: Context) -> None:
        if not self._watches:
            self.scheduler.step()
            return
        metrics = context.metrics
        name = self.monitor or ("valid_loss" if "valid_loss" in metrics else "train_loss")
        if name not in metrics:
            raise ArgumentError(
                f"there is no metric {name!r} to monitor; this run has {[*metrics]}"
            )
        self.scheduler.step(metrics[name])

    def state_dict(self) -> dict[str, Any]:
        return dict(self.scheduler.state_dict())

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.scheduler.load_state_dict(state_dict)
