"""The categorical distribution."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property

import wick
from wick import Tensor
from wick.distributions.distribution import Distribution
from wick.distributions.utils import clamp_probs


class Categorical(Distribution):
    """A position in the last dimension of `probs` or `logits`, which need not be normalised."""

    _parameters = ("probs",)

    def __init__(
        self,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        if probs is not None and logits is None and probs.ndim:
            self.probs = given = probs / probs.sum(-1, keepdim=True)
        elif logits is not None and probs is None and logits.ndim:
            self.logits = given = logits.log_softmax(-1)
        else:
            raise ValueError(
                "Categorical takes either probs or logits, with at least one dimension"
            )
        self._classes = given.size(-1)
        super().__init__(given.shape[:-1], (), validate_args)
        if self._validate_args:
            is_valid = ~given.isnan() if probs is None else given >= 0
            self._require(is_valid, "probs must not be negative, and logits be numbers", given)

    @cached_property
    @wick.enable_grad()
    def probs(self) -> Tensor:
        return self.logits.exp()

    @cached_property
    @wick.enable_grad()
    def logits(self) -> Tensor:
        return clamp_probs(self.probs).log()

    @property
    def mode(self) -> Tensor:
        return self.probs.argmax(-1)

    def sample(self, sample_shape: Iterable[int] = ()) -> Tensor:
        shape = wick.Size(sample_shape)
        drawn = wick.multinomial(
            self.probs.detach().reshape(-1, self._classes), shape.numel(), True
        )
        return drawn.T.reshape(self._extended_shape(shape))

    def log_prob(self, value: Tensor) -> Tensor:
        if self._validate_args:
            is_class = (value >= 0) & (value < self._classes) & (value == value.long())
            self._require(
                is_class, f"the value must be a whole number below {self._classes}", value
            )
        positions, logits = wick.broadcast_tensors(value.long().unsqueeze(-1), self.logits)
        return logits.gather(-1, positions[..., :1]).squeeze(-1)

    def entropy(self) -> Tensor:
        return -(self.logits.clamp(min=wick.finfo(self.logits.dtype).min) * self.probs).sum(-1)
