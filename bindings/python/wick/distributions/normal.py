"""The normal distribution."""

from __future__ import annotations

import math
from collections.abc import Iterable

import wick
from wick import Tensor
from wick.distributions.distribution import Distribution
from wick.distributions.utils import broadcast_all

_LOG_SQRT_2_PI = 0.5 * math.log(2 * math.pi)


class Normal(Distribution):
    """With mean `loc` and standard deviation `scale`."""

    has_rsample = True
    _parameters = ("loc", "scale")

    def __init__(
        self, loc: Tensor | float, scale: Tensor | float, validate_args: bool | None = None
    ) -> None:
        self.loc, self.scale = broadcast_all(loc, scale)
        super().__init__(self.loc.shape, (), validate_args)
        if self._validate_args:
            self._require(~self.loc.isnan(), "loc must be a number", self.loc)
            self._require(self.scale > 0, "scale must be positive", self.scale)

    @property
    def mean(self) -> Tensor:
        return self.loc

    mode = mean

    @property
    def stddev(self) -> Tensor:
        return self.scale

    @property
    def variance(self) -> Tensor:
        return self.scale.square()

    def expand(self, batch_shape: Iterable[int]) -> Normal:
        return Normal(self.loc.expand(tuple(batch_shape)), self.scale, self._validate_args)

    def rsample(self, sample_shape: Iterable[int] = ()) -> Tensor:
        shape = self._extended_shape(sample_shape)
        return self.loc + self.scale * wick.randn(
            shape, dtype=self.scale.dtype, device=self.loc.device
        )

    def log_prob(self, value: Tensor) -> Tensor:
        if self._validate_args:
            self._require(~value.isnan(), "the value must be a number", value)
        return -0.5 * ((value - self.loc) / self.scale).square() - self.scale.log() - _LOG_SQRT_2_PI

    def cdf(self, value: Tensor) -> Tensor:
        return 0.5 * wick.erfc((self.loc - value) / (self.scale * math.sqrt(2)))

    def icdf(self, value: Tensor) -> Tensor:
        return self.loc + self.scale * math.sqrt(2) * wick.erfinv(2 * value - 1)

    def entropy(self) -> Tensor:
        return self.scale.log() + (0.5 + _LOG_SQRT_2_PI)
