"""The uniform distribution."""

from __future__ import annotations

from collections.abc import Iterable

import wick
from wick import Tensor
from wick.distributions.distribution import Distribution
from wick.distributions.utils import broadcast_all


class Uniform(Distribution):
    """From `low` up to `high`."""

    has_rsample = True
    _parameters = ("low", "high")

    def __init__(
        self, low: Tensor | float, high: Tensor | float, validate_args: bool | None = None
    ) -> None:
        self.low, self.high = broadcast_all(low, high)
        super().__init__(self.low.shape, (), validate_args)
        if self._validate_args:
            self._require(self.low < self.high, "low must be less than high", self.low)

    @property
    def mean(self) -> Tensor:
        return (self.low + self.high) / 2

    @property
    def variance(self) -> Tensor:
        return (self.high - self.low).square() / 12

    def expand(self, batch_shape: Iterable[int]) -> Uniform:
        return Uniform(self.low.expand(tuple(batch_shape)), self.high, self._validate_args)

    def rsample(self, sample_shape: Iterable[int] = ()) -> Tensor:
        shape = self._extended_shape(sample_shape)
        return self.icdf(wick.rand(shape, dtype=self.low.dtype, device=self.low.device))

    def log_prob(self, value: Tensor) -> Tensor:
        if self._validate_args:
            is_within = (value >= self.low) & (value <= self.high)
            self._require(is_within, "the value must lie from low to high", value)
        return wick.where((value >= self.low) & (value < self.high), -self.entropy(), -wick.inf)

    def cdf(self, value: Tensor) -> Tensor:
        return ((value - self.low) / (self.high - self.low)).clamp(0, 1)

    def icdf(self, value: Tensor) -> Tensor:
        return self.low + value * (self.high - self.low)

    def entropy(self) -> Tensor:
        return (self.high - self.low).log()
