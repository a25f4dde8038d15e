"""The Bernoulli distribution."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property

import wick
from wick import Tensor
from wick._C import ops
from wick.distributions.distribution import Distribution
from wick.distributions.utils import broadcast_all, clamp_probs


class Bernoulli(Distribution):
    """1 with the chance `probs`, or with the log-odds `logits`, and otherwise 0."""

    _parameters = ("probs",)

    def __init__(
        self,
        probs: Tensor | float | None = None,
        logits: Tensor | float | None = None,
        validate_args: bool | None = None,
    ) -> None:
        if probs is not None and logits is None:
            self.probs = given = broadcast_all(probs)[0]
        elif logits is not None and probs is None:
            self.logits = given = broadcast_all(logits)[0]
        else:
            raise ValueError("Bernoulli takes either probs or logits")
        super().__init__(given.shape, (), validate_args)
        if self._validate_args:
            is_valid = ~given.isnan() if probs is None else (given >= 0) & (given <= 1)
            self._require(is_valid, "probs must lie from 0 to 1, and logits be numbers", given)

    @cached_property
    @wick.enable_grad()
    def probs(self) -> Tensor:
        return self.logits.sigmoid()

    @cached_property
    @wick.enable_grad()
    def logits(self) -> Tensor:
        return clamp_probs(self.probs).logit()

    @property
    def mean(self) -> Tensor:
        return self.probs

    @property
    def variance(self) -> Tensor:
        return self.probs * (1 - self.probs)

    def sample(self, sample_shape: Iterable[int] = ()) -> Tensor:
        return wick.bernoulli(self.probs.detach().expand(self._extended_shape(sample_shape)))

    def log_prob(self, value: Tensor) -> Tensor:
        if self._validate_args:
            self._require((value == 0) | (value == 1), "the value must be 0 or 1", value)
        logits, value = broadcast_all(self.logits, value)
        return -ops.binary_cross_entropy_with_logits(logits, value, reduction="none")

    def entropy(self) -> Tensor:
        return ops.binary_cross_entropy_with_logits(self.logits, self.probs, reduction="none")
