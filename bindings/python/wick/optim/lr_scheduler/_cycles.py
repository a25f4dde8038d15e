"""Schedulers whose rate rises again."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from wick._C import Handle, ops
from wick.optim.lr_scheduler._base import Curve, per_group, restore, set_rate, state_of
from wick.optim.optimizer import Optimizer


class CosineAnnealingWarmRestarts(Curve):
    """Falls to `eta_min` along a cosine and starts again, each time `T_mult` times more slowly."""

    def __init__(
        self,
        optimizer: Optimizer,
        T_0: int,
        T_mult: int = 1,
        eta_min: float = 0.0,
        last_epoch: int = -1,
    ) -> None:
        self.T_0, self.T_mult, self.eta_min = T_0, T_mult, eta_min
        self.T_cur: float = 0
        super().__init__(optimizer, last_epoch)

    def step(self, epoch: float | None = None) -> None:
        """`epoch` may have a fraction, which later steps keep."""
        if epoch is None:
            epoch = self.last_epoch + 1 + self.T_cur % 1
        self._restart = round(ops.schedule_last_restart(self._curve(0), epoch))
        self.T_cur, self.T_i = epoch - self._restart, self.T_0 + self._restart * (self.T_mult - 1)
        self.last_epoch = math.floor(epoch)
        self._follow(self.get_lr)

    def get_lr(self) -> list[float]:
        return self._rates_at(self._restart + self.T_cur)

    def _seek(self, epoch: int) -> None:
        self.step(epoch)

    def _curve(self, group: int) -> Handle:
        return ops.cosine_annealing_warm_restarts(self.T_0, self.T_mult, self.eta_min)


def _check_momentum(optimizer: Optimizer, cycle_momentum: bool) -> None:
    if cycle_momentum and optimizer.defaults.keys().isdisjoint({"momentum", "betas"}):
        raise ValueError(
            f"{type(optimizer).__name__} has no momentum or betas to cycle; pass "
            "cycle_momentum=False"
        )


def _set_momentum(optimizer: Optimizer, index: int, momentum: float) -> None:
    group = optimizer.param_groups[index]
    if "betas" in optimizer.defaults:
        group["betas"] = (momentum, *group["betas"][1:])
    else:
        group["momentum"] = momentum


class CyclicLR(Curve):
    """Climbs from `base_lr` to `max_lr` and back, while the momentum does the opposite."""

    def __init__(
        self,
        optimizer: Optimizer,
        base_lr: float | list[float],
        max_lr: float | list[float],
        step_size_up: int = 2000,
        step_size_down: int | None = None,
        mode: str = "triangular",
        gamma: float = 1.0,
        scale_fn: Callable[[float], float] | None = None,
        scale_mode: str = "cycle",
        cycle_momentum: bool = True,
        base_momentum: float | list[float] = 0.8,
        max_momentum: float | list[float] = 0.9,
        last_epoch: int = -1,
    ) -> None:
        self._attach(optimizer)
        _check_momentum(optimizer, cycle_momentum)
        down = step_size_up if step_size_down is None else step_size_down
        self.total_size = float(step_size_up + down)
        self.step_ratio = step_size_up / self.total_size
        self.mode, self.gamma, self.cycle_momentum = mode, gamma, cycle_momentum
        self._scale_fn_custom, self.scale_mode = scale_fn, scale_mode
        self.max_lrs = per_group(optimizer, "max_lr", max_lr)
        self.base_momentums = per_group(optimizer, "base_momentum", base_momentum)
        self.max_momentums = per_group(optimizer, "max_momentum", max_momentum)
        self.base_lrs = per_group(optimizer, "base_lr", base_lr)
        if last_epoch == -1:
            for group, rate in zip(optimizer.param_groups, self.base_lrs, strict=True):
                set_rate(group, rate)
                group["initial_lr"] = rate
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        """Sets the momenta too. `scale_fn` scales the distance from where a cycle starts."""
        epoch, scale = self.last_epoch, 1.0
        if self._scale_fn_custom:
            cycle = 1 + math.floor(epoch / self.total_size)
            scale = self._scale_fn_custom(cycle if self.scale_mode == "cycle" else epoch)
        for group, top in enumerate(self.max_momentums if self.cycle_momentum else []):
            momentum = ops.schedule_momentum(self._curve(group), epoch)
            _set_momentum(self.optimizer, group, top + (momentum - top) * scale)
        pairs = zip(self.base_lrs, self._rates_at(epoch), strict=True)
        return [base + (rate - base) * scale for base, rate in pairs]

    _get_closed_form_lr = get_lr

    def state_dict(self) -> dict[str, Any]:
        return {**super().state_dict(), "_scale_fn_custom": state_of(self._scale_fn_custom) or None}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        function = self._scale_fn_custom
        super().load_state_dict(state_dict)
        self._scale_fn_custom = function
        restore(function, state_dict["_scale_fn_custom"])

    def _curve(self, group: int) -> Handle:
        up = self.total_size * self.step_ratio
        return ops.cyclic_lr(
            self.base_lrs[group],
            self.max_lrs[group],
            up,
            self.total_size - up,
            "triangular" if self._scale_fn_custom else self.mode,
            self.gamma,
            base_momentum=self.base_momentums[group],
            max_momentum=self.max_momentums[group],
        )


class OneCycleLR(Curve):
    """Climbs to `max_lr` and falls to almost nothing, while the momentum does the opposite."""

    def __init__(
        self,
        optimizer: Optimizer,
        max_lr: float | list[float],
        total_steps: int | None = None,
        epochs: int | None = None,
        steps_per_epoch: int | None = None,
        pct_start: float = 0.3,
        anneal_strategy: str = "cos",
        cycle_momentum: bool = True,
        base_momentum: float | list[float] = 0.85,
        max_momentum: float | list[float] = 0.95,
        div_factor: float = 25.0,
        final_div_factor: float = 1e4,
        three_phase: bool = False,
        last_epoch: int = -1,
    ) -> None:
        self._attach(optimizer)
        _check_momentum(optimizer, cycle_momentum)
        if total_steps is None:
            if epochs is None or steps_per_epoch is None:
                raise ValueError("give either total_steps, or both epochs and steps_per_epoch")
            total_steps = epochs * steps_per_epoch
        self.total_steps, self.cycle_momentum = total_steps, cycle_momentum
        self._shape: dict[str, Any] = {
            "pct_start": pct_start,
            "anneal_strategy": anneal_strategy,
            "div_factor": div_factor,
            "final_div_factor": final_div_factor,
            "three_phase": three_phase,
        }
        if last_epoch == -1:
            bounds = {
                "max_lr": max_lr,
                "base_momentum": base_momentum,
                "max_momentum": max_momentum,
            }
            for name, bound in bounds.items():
                values = per_group(optimizer, name, bound)
                for group, value in zip(optimizer.param_groups, values, strict=True):
                    group[name] = value
            for group in optimizer.param_groups:  # where PyTorch keeps the ends of the cycle
                group["initial_lr"] = group["max_lr"] / div_factor
                group["min_lr"] = group["initial_lr"] / final_div_factor
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        """Sets the momenta too."""
        for group in range(len(self.base_lrs) if self.cycle_momentum else 0):
            momentum = ops.schedule_momentum(self._curve(group), self.last_epoch)
            _set_momentum(self.optimizer, group, momentum)
        return self._rates_at(self.last_epoch)

    _get_closed_form_lr = get_lr

    def _curve(self, group: int) -> Handle:
        own = self.optimizer.param_groups[group]
        momenta = {name: own[name] for name in own.keys() & {"base_momentum", "max_momentum"}}
        return ops.one_cycle_lr(own["max_lr"], self.total_steps, **momenta, **self._shape)
