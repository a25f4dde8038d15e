"""Treating batch dimensions as one event, as for a normal with a diagonal covariance."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from wick import Tensor
from wick.distributions.distribution import Distribution


class Independent(Distribution):
    """`base_distribution` with its last `reinterpreted_batch_ndims` batch dimensions as events."""

    def __init__(
        self,
        base_distribution: Any,
        reinterpreted_batch_ndims: int,
        validate_args: bool | None = None,
    ) -> None:
        shape, kept = (
            base_distribution.batch_shape,
            len(base_distribution.batch_shape) - reinterpreted_batch_ndims,
        )
        if not 0 <= kept <= len(shape):
            raise ValueError(
                f"the batch shape {shape} does not have {reinterpreted_batch_ndims} dimensions"
            )
        self.base_dist, self.reinterpreted_batch_ndims = (
            base_distribution,
            reinterpreted_batch_ndims,
        )
        self.has_rsample = base_distribution.has_rsample
        super().__init__(shape[:kept], shape[kept:] + base_distribution.event_shape, validate_args)

    def _sum_over_event(self, values: Tensor) -> Tensor:
        count = self.reinterpreted_batch_ndims
        return values.sum(tuple(range(-count, 0))) if count else values

    @property
    def mean(self) -> Any:
        return self.base_dist.mean

    @property
    def mode(self) -> Any:
        return self.base_dist.mode

    @property
    def variance(self) -> Any:
        return self.base_dist.variance

    def sample(self, sample_shape: Iterable[int] = ()) -> Any:
        return self.base_dist.sample(sample_shape)

    def rsample(self, sample_shape: Iterable[int] = ()) -> Any:
        return self.base_dist.rsample(sample_shape)

    def log_prob(self, value: Tensor) -> Tensor:
        return self._sum_over_event(self.base_dist.log_prob(value))

    def entropy(self) -> Tensor:
        return self._sum_over_event(self.base_dist.entropy())

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.base_dist}, {self.reinterpreted_batch_ndims})"
