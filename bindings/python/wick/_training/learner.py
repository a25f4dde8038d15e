"""A module, a loss and an optimizer as the host's model of the trainer."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from wick import _C, nn, optim
from wick._C import Handle, ops
from wick._tensor import Tensor
from wick._training import randomness
from wick._training.data import Data
from wick._training.protocol import Event, Form, device_of, encode, is_training, restored_state
from wick._values import Kind
from wick._watching import Watcher
from wick.errors import ArgumentError
from wick.nn import functional as F
from wick.optim.lr_scheduler._base import set_rate

Loss = Callable[[Any, Any], Any]

# C's numbers for the losses that it knows.
_CROSS_ENTROPY, _NLL, _MSE, _L1, _BCE, _BCE_WITH_LOGITS = range(1, 7)
_KINDS: dict[object, int] = {
    **dict.fromkeys((nn.CrossEntropyLoss, F.cross_entropy), _CROSS_ENTROPY),
    **dict.fromkeys((nn.NLLLoss, F.nll_loss), _NLL),
    **dict.fromkeys((nn.MSELoss, F.mse_loss), _MSE),
    **dict.fromkeys((nn.L1Loss, F.l1_loss, nn.SmoothL1Loss, F.smooth_l1_loss), _L1),
    **dict.fromkeys((nn.HuberLoss, F.huber_loss), _L1),  # these take their targets alike
    **dict.fromkeys((nn.BCELoss, F.binary_cross_entropy), _BCE),
    **dict.fromkeys((nn.BCEWithLogitsLoss, F.binary_cross_entropy_with_logits), _BCE_WITH_LOGITS),
}


def _is_built_in(root: nn.Module) -> bool:
    return all(
        type(module).__module__.startswith("wick.nn.")
        and not module._has_hooks
        and "forward" not in vars(module)
        for module in root.modules()
    )


def _tensors_of(root: object, persistent: bool | None = None) -> dict[str, Tensor]:
    modules = root.named_modules(remove_duplicate=False) if isinstance(root, nn.Module) else ()
    return {
        f"{path}.{name}" if path else name: tensor
        for path, module in modules
        for name, tensor in (module._parameters | module._buffers).items()
        if tensor is not None and persistent != (name in module._non_persistent_buffers_set)
    }


def _check(model: object, loss: object, optimizer: object) -> None:
    if not isinstance(model, nn.Module):
        raise TypeError(f"the model must be an nn.Module, not {model!r:.80}")
    if isinstance(loss, type) or not (loss is None or callable(loss)):
        raise TypeError(f"loss must be a function or an object such as nn.MSELoss(), not {loss!r}")
    if optimizer is None:
        return
    if not isinstance(optimizer, optim.Optimizer):
        raise TypeError(
            f"optimizer must be an object such as optim.Adam(model.parameters()), not {optimizer!r}"
        )
    own = set(model.parameters())
    if own and own.isdisjoint(optimizer._parameters()):
        raise ArgumentError(
            "the optimizer has none of the model's parameters; was it made for another model?"
        )


class Learner:
    def __init__(
        self,
        model: nn.Module,
        loss: Loss | None,
        optimizer: optim.Optimizer | None,
        training: Data,
        validation: Data,
    ) -> None:
        _check(model, loss, optimizer)
        if isinstance(model, nn.parallel.DistributedDataParallel):
            raise ArgumentError("give the model itself, with distributed=True")
        self.model = model
        self.loss: Any = loss
        self.optimizer: Any = optimizer
        self.trainer: Handle | None = None
        self.data, self.outputs = training, Form(None)
        self._training, self._validation = training, validation
        self._modes = {module: module.training for module in model.modules()}
        self._kind = _KINDS.get(type(loss) if isinstance(loss, nn.Module) else loss, 0)
        self._may_capture = self._is_replayable = self._can_be_replayed()
        self._watchers: dict[bool, Watcher] = {}  # of what was recorded in each mode
        self._is_training = True
        self._handlers: dict[int, Callable[[Handle], None]] = {
            Event.LIST_TENSORS: self._list_tensors,
            Event.MOVED: self._move_optimizer,
            Event.SET_MODE: self._set_mode,
            Event.FORWARD: self._forward,
            Event.LOSS: self._compute_loss,
            Event.UPDATE: self._update,
            Event.SET_RATE: self._set_rate,
            Event.SAVE: self._save,
            Event.RESTORE: self._restore,
        }
        if isinstance(optimizer, optim.LBFGS):
            self._handlers[Event.STEP] = self._step_with_closure

    def for_c(self) -> tuple[Any, ...]:
        has_labels = self._kind in (_CROSS_ENTROPY, _NLL)
        parts = [*self.model.modules(), *filter(None, [self.optimizer])]
        return (
            _C.new_callback("the model", sum(self._handlers), self._handle),
            self._kind,
            getattr(self.loss, "reduction", None) == "sum",
            getattr(self.loss, "weight", None) if has_labels else None,
            has_labels,
            getattr(self.loss, "ignore_index", -100) if has_labels else 0,
            self._may_capture,
            " ".join(type(part).__name__ for part in parts),
        )

    def _handle(self, trainer: Handle, event: int) -> None:
        self.trainer = trainer
        self._handlers[event](trainer)

    # Capture

    def _can_be_replayed(self) -> bool:
        loss, optimizer = self.loss, self.optimizer
        return (
            _is_built_in(self.model)
            and (_is_built_in(loss) if isinstance(loss, nn.Module) else self._kind != 0)
            and (
                optimizer is None
                or (
                    type(optimizer).__module__.startswith("wick.optim.")
                    and optimizer._follows_rates
                    and "step" not in vars(optimizer)
                )
            )
        )

    def notice_changes(self, trainer: Handle) -> None:
        """Called whenever the user's code has run between steps."""
        watcher = self._watchers.get(self._is_training)
        if not self._is_replayable or (watcher and watcher.holds()):
            return
        self._is_replayable = self._can_be_replayed()
        if watcher or not self._is_replayable:
            self._watchers.clear()
            ops.trainer_recapture(trainer)

    def _call(self, trainer: Handle, function: Callable[..., Any], *args: Any) -> Any:
        if self._may_capture and not self._is_replayable:
            ops.trainer_recapture(trainer)
        if not (self._is_replayable and ops.trainer_get(trainer, "recording")):
            return function(*args)
        watcher = self._watchers.setdefault(self._is_training, Watcher())
        result = watcher.call(function, args, {})
        watcher.finish()
        return result

    # The step

    def _set_mode(self, trainer: Handle) -> None:
        """In a model that came in training mode, parts that were in evaluation mode stay so."""
        self._is_training = is_training(trainer)
        self.data = self._training if self._is_training else self._validation
        self.model.train(self._is_training)
        if self._is_training and self._modes[self.model]:
            self.restore_modes()
        self.notice_changes(trainer)

    def restore_modes(self) -> None:
        for module, mode in self._modes.items():
            vars(module)["training"] = mode

    def _forward(self, trainer: Handle) -> None:
        outputs = self._call(trainer, self.model, *self.data.inputs.read(trainer, "inputs"))
        self.outputs = Form(outputs).hand_over(trainer, "outputs")

    def output_and_target(self, trainer: Handle) -> tuple[Any, Any]:
        return self.outputs.read(trainer, "outputs"), self.data.target.read(trainer, "targets")

    def _compute_loss(self, trainer: Handle) -> None:
        output, target = self.output_and_target(trainer)
        if target is None and self._kind:
            raise ArgumentError("the loss needs targets, so the data must be (inputs, targets)")
        loss = self._call(trainer, self.loss, output, target)
        if not isinstance(loss, Tensor):
            raise TypeError(f"the loss function must return a tensor, not {type(loss).__name__}")
        ops.trainer_set_tensors(trainer, "loss", [loss])

    def _update(self, trainer: Handle) -> None:
        self._call(trainer, self.optimizer.step)

    def _step_with_closure(self, trainer: Handle) -> None:
        def closure() -> Tensor:
            self.optimizer.zero_grad()
            self._forward(trainer)
            self._compute_loss(trainer)
            loss = ops.trainer_tensor(trainer, "loss")
            if self._is_training:
                loss.backward()
            return loss

        if self._is_training:
            self.optimizer.step(closure)
        else:
            closure()

    def _set_rate(self, trainer: Handle) -> None:
        for group in self.optimizer.param_groups:
            set_rate(group, ops.trainer_get(trainer, "rate"))

    # State

    def _list_tensors(self, trainer: Handle) -> None:
        sections = {
            "model": _tensors_of(self.model, persistent=True),
            "buffers": _tensors_of(self.model, persistent=False),
            "loss": _tensors_of(self.loss),
        }
        listed = {tensor for section in sections.values() for tensor in section.values()}
        trained = self.optimizer._parameters() if self.optimizer else ()
        others = (tensor for tensor in trained if tensor not in listed)
        sections["others"] = {str(number): tensor for number, tensor in enumerate(others)}
        root = _C.new_value(Kind.DICT)
        for title, section in sections.items():
            value = _C.new_value(Kind.DICT)
            for name, tensor in section.items():
                key = _C.new_value(Kind.TEXT, name.encode())
                _C.add_value(value, _C.new_value(Kind.TENSOR, tensor), key)
            _C.add_value(root, value, encode(title))
        _C.trainer_set_state(trainer, root)

    def _move_optimizer(self, trainer: Handle) -> None:
        state = Form([*self.optimizer.state.values()] if self.optimizer else None)
        if any(tensor.device != device_of(trainer) for tensor in state.tensors):
            self.optimizer.load_state_dict(self.optimizer.state_dict())

    def _with_extra_state(self) -> dict[str, nn.Module]:
        modules = self.model.named_modules()
        return {name: module for name, module in modules if module._overrides("get_extra_state")}

    def _save(self, trainer: Handle) -> None:
        modules = self._with_extra_state()
        state = {
            "optimizer": self.optimizer and self.optimizer.state_dict(),
            "extra_state": {name: module.get_extra_state() for name, module in modules.items()},
            "random": randomness.state(self._training.source),
        }
        _C.trainer_set_state(trainer, encode(state))

    def _restore(self, trainer: Handle) -> None:
        state = restored_state(trainer)
        if self.optimizer:
            self.optimizer.load_state_dict(state["optimizer"])
        for name, module in self._with_extra_state().items():
            module.set_extra_state(state["extra_state"][name])
        randomness.restore(state["random"], self._training.source)
        self._watchers.clear()
