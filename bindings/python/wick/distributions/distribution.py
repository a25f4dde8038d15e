"""What all distributions share."""

from __future__ import annotations

from collections.abc import Iterable

import wick
from wick import Size, Tensor


class Distribution:
    """A batch of distributions of `batch_shape`, each over values of `event_shape`."""

    has_rsample = False
    _validate_args = True
    _parameters: tuple[str, ...] = ()

    def __init__(
        self,
        batch_shape: Iterable[int] = (),
        event_shape: Iterable[int] = (),
        validate_args: bool | None = None,
    ) -> None:
        self._batch_shape, self._event_shape = Size(batch_shape), Size(event_shape)
        if validate_args is not None:
            self._validate_args = validate_args

    @property
    def batch_shape(self) -> Size:
        return self._batch_shape

    @property
    def event_shape(self) -> Size:
        return self._event_shape

    @staticmethod
    def set_default_validate_args(value: bool) -> None:
        Distribution._validate_args = value

    def _require(self, holds: Tensor, rule: str, values: Tensor) -> None:
        if not holds.all():
            raise ValueError(f"{type(self).__name__}: {rule}, but found invalid values:\n{values}")

    def _extended_shape(self, sample_shape: Iterable[int] = ()) -> Size:
        return Size((*sample_shape, *self.batch_shape, *self.event_shape))

    def sample(self, sample_shape: Iterable[int] = ()) -> Tensor:
        """Draws values of shape `sample_shape + batch_shape + event_shape`."""
        with wick.no_grad():
            return self.rsample(sample_shape)

    def rsample(self, sample_shape: Iterable[int] = ()) -> Tensor:
        """As `sample`, in a way that gradients can flow through."""
        raise NotImplementedError(f"{type(self).__name__} has no rsample")

    def log_prob(self, value: Tensor) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} has no log_prob")

    def entropy(self) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} has no entropy")

    def perplexity(self) -> Tensor:
        return self.entropy().exp()

    @property
    def variance(self) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} has no variance")

    @property
    def stddev(self) -> Tensor:
        return self.variance.sqrt()

    def __repr__(self) -> str:
        values = {name: getattr(self, name) for name in self._parameters}
        shown = (f"{name}: {x.item() if x.numel() == 1 else x.shape}" for name, x in values.items())
        return f"{type(self).__name__}({', '.join(shown)})"
