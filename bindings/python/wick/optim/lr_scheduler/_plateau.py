"""The scheduler that watches a metric."""

from __future__ import annotations

from typing import SupportsFloat

from wick._C import Handle, ops
from wick.optim.lr_scheduler._base import LRScheduler, per_group
from wick.optim.optimizer import Optimizer

_PROGRESS = ("best", "num_bad_epochs", "cooldown_counter")


class ReduceLROnPlateau(LRScheduler):
    """Multiplies the rate by `factor` after more than `patience` epochs without improvement."""

    def __init__(
        self,
        optimizer: Optimizer,
        mode: str = "min",
        factor: float = 0.1,
        patience: int = 10,
        threshold: float = 1e-4,
        threshold_mode: str = "rel",
        cooldown: int = 0,
        min_lr: list[float] | float = 0,
        eps: float = 1e-8,
    ) -> None:
        self._attach(optimizer)
        self.mode, self.factor, self.patience, self.cooldown = mode, factor, patience, cooldown
        self.threshold, self.threshold_mode, self.eps = threshold, threshold_mode, eps
        self.min_lrs = per_group(optimizer, "min_lr", min_lr)
        self.default_min_lr = None if isinstance(min_lr, list | tuple) else min_lr
        self.last_epoch = 0
        self._read_progress(self._curve(0))

    @property
    def in_cooldown(self) -> bool:
        return self.cooldown_counter > 0

    def step(self, metrics: SupportsFloat, epoch: int | None = None) -> None:  # type: ignore[override]
        """Notes this epoch's value of the metric."""
        groups, rates = self.optimizer.param_groups, []
        if len(self.min_lrs) != len(groups):
            floors = self.min_lrs if self.default_min_lr is None else self.default_min_lr
            self.min_lrs = per_group(self.optimizer, "min_lrs", floors)
        for group, min_lr in zip(groups, self.min_lrs, strict=True):
            curve, rate = self._curve(min_lr), float(group["lr"])
            for name in _PROGRESS:
                ops.schedule_set(curve, name, getattr(self, name))
            ops.schedule_step(curve, float(metrics))
            rates.append(ops.schedule_lr(curve, 0, rate, rate))
        self._read_progress(curve)
        self.last_epoch = self.last_epoch + 1 if epoch is None else epoch
        self._set_rates(rates)

    def _read_progress(self, curve: Handle) -> None:
        self.best, bad_epochs, cooldown = (ops.schedule_get(curve, name) for name in _PROGRESS)
        self.num_bad_epochs, self.cooldown_counter = int(bad_epochs), int(cooldown)

    def _curve(self, min_lr: float) -> Handle:
        return ops.reduce_lr_on_plateau(
            self.mode,
            self.factor,
            self.patience,
            self.threshold,
            self.threshold_mode,
            self.cooldown,
            min_lr,
            self.eps,
        )
