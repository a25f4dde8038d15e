"""Schedulers that scale the rate, and so can be combined."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from wick._C import Handle, ops
from wick.optim.lr_scheduler._base import Curve
from wick.optim.optimizer import Optimizer


class StepLR(Curve):
    """Multiplies the rate by `gamma` every `step_size` epochs."""

    def __init__(
        self, optimizer: Optimizer, step_size: int, gamma: float = 0.1, last_epoch: int = -1
    ) -> None:
        self.step_size, self.gamma = step_size, gamma
        super().__init__(optimizer, last_epoch)

    def _curve(self, group: int) -> Handle:
        return ops.step_lr(self.step_size, self.gamma)


class MultiStepLR(Curve):
    """Multiplies the rate by `gamma` at each of the epochs `milestones`."""

    def __init__(
        self,
        optimizer: Optimizer,
        milestones: Iterable[int],
        gamma: float = 0.1,
        last_epoch: int = -1,
    ) -> None:
        self.milestones, self.gamma = Counter(milestones), gamma
        super().__init__(optimizer, last_epoch)

    def _curve(self, group: int) -> Handle:
        return ops.multi_step_lr(list(self.milestones.elements()), self.gamma)


class ExponentialLR(Curve):
    """Multiplies the rate by `gamma` every epoch."""

    _resumes_in_place = True

    def __init__(self, optimizer: Optimizer, gamma: float, last_epoch: int = -1) -> None:
        self.gamma = gamma
        super().__init__(optimizer, last_epoch)

    def _curve(self, group: int) -> Handle:
        return ops.exponential_lr(self.gamma)


class LinearLR(Curve):
    """Scales the rate by a factor that goes from `start_factor` to `end_factor` in a line."""

    _resumes_in_place = True

    def __init__(
        self,
        optimizer: Optimizer,
        start_factor: float = 1 / 3,
        end_factor: float = 1.0,
        total_iters: int = 5,
        last_epoch: int = -1,
    ) -> None:
        self.start_factor, self.end_factor, self.total_iters = start_factor, end_factor, total_iters
        super().__init__(optimizer, last_epoch)

    def _curve(self, group: int) -> Handle:
        return ops.linear_lr(self.start_factor, self.end_factor, self.total_iters)


class ConstantLR(Curve):
    """Scales the rate by `factor` for the first `total_iters` epochs."""

    def __init__(
        self,
        optimizer: Optimizer,
        factor: float = 1 / 3,
        total_iters: int = 5,
        last_epoch: int = -1,
    ) -> None:
        self.factor, self.total_iters = factor, total_iters
        super().__init__(optimizer, last_epoch)

    def _curve(self, group: int) -> Handle:
        return ops.constant_lr(self.factor, self.total_iters)


class PolynomialLR(Curve):
    """Scales the rate by `(1 - epoch / total_iters) ** power`, down to 0."""

    _resumes_in_place = True

    def __init__(
        self, optimizer: Optimizer, total_iters: int = 5, power: float = 1.0, last_epoch: int = -1
    ) -> None:
        self.total_iters, self.power = total_iters, power
        super().__init__(optimizer, last_epoch)

    def _curve(self, group: int) -> Handle:
        return ops.polynomial_lr(self.total_iters, self.power)


class CosineAnnealingLR(Curve):
    """Follows a cosine, which reaches `eta_min` after `T_max` epochs."""

    _resumes_in_place = True

    def __init__(
        self, optimizer: Optimizer, T_max: int, eta_min: float = 0.0, last_epoch: int = -1
    ) -> None:
        self.T_max, self.eta_min = T_max, eta_min
        super().__init__(optimizer, last_epoch)

    def _curve(self, group: int) -> Handle:
        return ops.cosine_annealing_lr(self.T_max, self.eta_min)
