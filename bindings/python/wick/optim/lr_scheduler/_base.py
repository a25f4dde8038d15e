"""The protocol of schedulers, and the two that follow a function of the user's."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable
from types import FunctionType
from typing import TYPE_CHECKING, Any, TypeVar

from wick._C import Handle, get_watcher, ops
from wick._tensor import Tensor
from wick.optim.optimizer import Optimizer, _Group

_Value = TypeVar("_Value")


def per_group(
    optimizer: Optimizer, name: str, value: _Value | list[_Value] | tuple[_Value, ...]
) -> list[_Value]:
    """One value for each group, from a list of them or from one for all."""
    count = len(optimizer.param_groups)
    values = list(value) if isinstance(value, list | tuple) else [value] * count
    if len(values) != count:
        raise ValueError(f"{name} has {len(values)} values, but the optimizer has {count} groups")
    return values


def set_rate(group: _Group, rate: float | Tensor) -> None:
    """A rate that is a tensor stays the same tensor, since a captured step reads it."""
    if isinstance(group["lr"], Tensor):
        group["lr"].detach().fill_(float(rate))
    else:
        group["lr"] = rate


class LRScheduler:
    """A subclass defines `get_lr`, which gives each group's rate for `last_epoch`."""

    _get_lr_called_within_step = False  # subclasses that follow PyTorch's own warn unless it is

    def __init__(self, optimizer: Optimizer, last_epoch: int = -1) -> None:
        self._attach(optimizer)
        for index, group in enumerate(optimizer.param_groups):
            if last_epoch == -1:
                group.setdefault("initial_lr", float(group["lr"]))
            elif "initial_lr" not in group:
                raise KeyError(
                    f"group {index} has no 'initial_lr', which resuming at last_epoch={last_epoch} "
                    "needs; load the optimizer's state first"
                )
        self.base_lrs: list[float] = [group["initial_lr"] for group in optimizer.param_groups]
        self.last_epoch = last_epoch
        self._begin()

    def get_lr(self) -> list[float]:
        raise NotImplementedError(f"{type(self).__name__} must define get_lr")

    def get_last_lr(self) -> list[float]:
        """The rates that the last step set."""
        return self._last_lr

    if not TYPE_CHECKING:

        def __setattr__(self, name: str, value: object) -> None:
            """A replay would not move a schedule on, so a step that does is never replayed."""
            if watcher := get_watcher():
                watcher.is_spoiled = True
            super().__setattr__(name, value)

    def step(self, epoch: int | None = None) -> None:
        """Goes on to the next epoch, or to `epoch`, and sets the optimizer's rates."""
        self._step_count += 1
        if epoch is None:
            self.last_epoch += 1
            self._follow(self.get_lr)
        else:
            self._seek(epoch)

    def state_dict(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "optimizer"}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        vars(self).update(copy.deepcopy(state_dict))

    def _attach(self, optimizer: Optimizer) -> None:
        if not isinstance(optimizer, Optimizer):
            raise TypeError(f"{type(optimizer).__name__} is not an Optimizer")
        self.optimizer = optimizer
        self._note_rates()

    def _begin(self) -> None:
        self._step_count = 0
        self.step()

    def _rewind(self) -> None:
        """Undoes `_begin`, except in the optimizer."""
        self.last_epoch -= 1

    def _seek(self, epoch: int) -> None:
        self.last_epoch = epoch
        self._follow(getattr(self, "_get_closed_form_lr", self.get_lr))

    def _follow(self, formula: Callable[[], list[float]]) -> None:
        self._get_lr_called_within_step = True
        try:
            self._set_rates(formula())
        finally:
            self._get_lr_called_within_step = False

    def _set_rates(self, rates: Iterable[float]) -> None:
        for group, rate in zip(self.optimizer.param_groups, rates, strict=False):
            set_rate(group, rate)  # a group that was added later may get none
        self._note_rates()

    def _note_rates(self) -> None:
        self._last_lr = [float(group["lr"]) for group in self.optimizer.param_groups]


class Curve(LRScheduler):
    """A scheduler whose formula is in C."""

    # Whether, made with a `last_epoch`, it takes the optimizer's rates as those of the next.
    _resumes_in_place = False

    def _curve(self, group: int) -> Handle:
        """The formula for one group, from the attributes as they are now."""
        raise NotImplementedError

    def get_lr(self) -> list[float]:
        rates = [float(group["lr"]) for group in self.optimizer.param_groups]
        if self._resumes_in_place and self._step_count == 1 and self.last_epoch > 0:
            return rates
        return [
            ops.schedule_lr(self._curve(group), self.last_epoch, self._base_rate(group), rate)
            for group, rate in enumerate(rates)
        ]

    def _get_closed_form_lr(self) -> list[float]:
        return self._rates_at(self.last_epoch)

    def _rates_at(self, epoch: float) -> list[float]:
        return [
            ops.schedule_lr(self._curve(group), epoch, float(base))
            for group, base in enumerate(self.base_lrs)
        ]

    def _base_rate(self, group: int) -> float:
        """A group that was added later starts from the rate that it has."""
        is_known = group < len(self.base_lrs)
        return float(self.base_lrs[group] if is_known else self.optimizer.param_groups[group]["lr"])


class _Functional(LRScheduler):
    def __init__(
        self,
        optimizer: Optimizer,
        lr_lambda: Callable[[int], float] | list[Callable[[int], float]],
        last_epoch: int = -1,
    ) -> None:
        self.lr_lambdas = per_group(optimizer, "lr_lambda", lr_lambda)
        super().__init__(optimizer, last_epoch)

    def state_dict(self) -> dict[str, Any]:
        """Functions are not saved, but the attributes of callable objects are."""
        return {**super().state_dict(), "lr_lambdas": [state_of(f) for f in self.lr_lambdas]}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        functions = self.lr_lambdas
        super().load_state_dict(state_dict)
        self.lr_lambdas = functions
        for function, state in zip(functions, state_dict["lr_lambdas"], strict=True):
            restore(function, state)


def state_of(function: object) -> dict[str, Any] | None:
    return None if isinstance(function, FunctionType) else dict(getattr(function, "__dict__", {}))


def restore(function: object, state: dict[str, Any] | None) -> None:
    if state:
        vars(function).update(copy.deepcopy(state))


class LambdaLR(_Functional):
    """The base rate times `lr_lambda(epoch)`."""

    def get_lr(self) -> list[float]:
        pairs = zip(self.lr_lambdas, self.base_lrs, strict=True)
        return [base * factor(self.last_epoch) for factor, base in pairs]


class MultiplicativeLR(_Functional):
    """The last rate times `lr_lambda(epoch)`."""

    def get_lr(self) -> list[float]:
        is_first = self._step_count == 1
        pairs = zip(self.lr_lambdas, self.optimizer.param_groups, strict=False)
        return [group["lr"] * (1 if is_first else f(self.last_epoch)) for f, group in pairs]
