"""Schedulers that are made of others."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from typing import Any

from wick.optim.lr_scheduler._base import LRScheduler
from wick.optim.lr_scheduler._plateau import ReduceLROnPlateau
from wick.optim.optimizer import Optimizer


class _Combined(LRScheduler):
    def __init__(self, optimizer: Optimizer | None, schedulers: Sequence[LRScheduler]) -> None:
        if not schedulers:
            raise ValueError(f"{type(self).__name__} needs at least one scheduler")
        self._attach(optimizer or schedulers[0].optimizer)
        for index, scheduler in enumerate(schedulers):
            if isinstance(scheduler, ReduceLROnPlateau):
                raise ValueError(f"scheduler {index} needs a metric, so step it by itself")
            if scheduler.optimizer is not self.optimizer:
                raise ValueError(f"scheduler {index} belongs to another optimizer")
        self._schedulers = list(schedulers)

    def state_dict(self) -> dict[str, Any]:
        return {**super().state_dict(), "_schedulers": [s.state_dict() for s in self._schedulers]}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        for scheduler, state in zip(self._schedulers, state_dict["_schedulers"], strict=True):
            scheduler.load_state_dict(state)
        super().load_state_dict(
            {key: state_dict[key] for key in state_dict.keys() - {"_schedulers"}}
        )

    def _reset_rates(self) -> None:
        self._set_rates(group["initial_lr"] for group in self.optimizer.param_groups)

    def _seek(self, epoch: int) -> None:
        """Starts as part of a `SequentialLR`, which has rewound it."""
        self._reset_rates()
        self._begin()


class SequentialLR(_Combined):
    """Hands over from each scheduler to the next at the epochs `milestones`."""

    def __init__(
        self,
        optimizer: Optimizer,
        schedulers: Sequence[LRScheduler],
        milestones: Sequence[int],
        last_epoch: int = -1,
    ) -> None:
        super().__init__(optimizer, schedulers)
        if len(milestones) != len(schedulers) - 1:
            raise ValueError(
                f"{len(schedulers)} schedulers need {len(schedulers) - 1} milestones between them, "
                f"not {len(milestones)}"
            )
        self._milestones = list(milestones)
        self._rewind()
        self._seek(0)
        for _ in range(last_epoch + 1):
            self.step()

    def step(self) -> None:  # type: ignore[override]
        self.last_epoch += 1
        turn = bisect_right(self._milestones, self.last_epoch)
        if turn > 0 and self._milestones[turn - 1] == self.last_epoch:
            self._schedulers[turn]._seek(0)
        elif self.last_epoch == 0:
            self._schedulers[0]._begin()
        else:
            self._schedulers[turn].step()
        self._note_rates()

    def _rewind(self) -> None:
        self.last_epoch = -1
        for scheduler in self._schedulers:
            scheduler._rewind()


class ChainedScheduler(_Combined):
    """Steps all of `schedulers`, each from the rates that the one before has set."""

    def __init__(
        self, schedulers: Sequence[LRScheduler], optimizer: Optimizer | None = None
    ) -> None:
        super().__init__(optimizer, schedulers)

    def step(self) -> None:  # type: ignore[override]
        for scheduler in self._schedulers:
            scheduler.step()
        self._note_rates()

    def _begin(self) -> None:
        for scheduler in self._schedulers:
            scheduler._begin()
        self._note_rates()

    def _rewind(self) -> None:
        for scheduler in self._schedulers:
            scheduler._rewind()
