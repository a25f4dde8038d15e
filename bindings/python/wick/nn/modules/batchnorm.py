"""Batch normalization layers."""

from __future__ import annotations

from wick._C import ops
from wick.errors import ShapeError
from wick.nn import functional as F
from wick.nn.modules._layer import Layer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import ClassVar

    from wick._creation import Device
    from wick._tensor import Tensor
    from wick._types import dtype as DType


class _NormBase(Layer):
    """A weight, a bias and running statistics for each channel, all optional."""

    _version = 2
    _versions_of_keys: ClassVar[dict[str, int]] = {"num_batches_tracked": 2}
    _input_ndims: tuple[int, ...] = ()

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        device: Device = None,
        dtype: DType | None = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__()
        self.num_features, self.eps, self.momentum = num_features, eps, momentum
        self.affine, self.track_running_stats = affine, track_running_stats
        options = bool(affine), bool(track_running_stats), device, dtype
        layer = ops.nn_batch_norm(num_features, eps, momentum or 0, *options, bias=bias)
        statistics = "running_mean", "running_var", "num_batches_tracked"
        self._adopt(layer, ("weight", "bias"), statistics)

    def reset_running_stats(self) -> None:
        if self.track_running_stats:
            ops.reset_norm(
                None, None, self.running_mean, self.running_var, self.num_batches_tracked
            )

    def reset_parameters(self) -> None:
        self.reset_running_stats()
        ops.reset_norm(self.weight, self.bias)

    def _check_input_dim(self, input: Tensor) -> None:
        if input.ndim not in self._input_ndims:
            expected = " or ".join(f"{ndim}D" for ndim in self._input_ndims)
            raise ShapeError(
                f"{self._get_name()} expected {expected} input, not {list(input.shape)}"
            )

    def extra_repr(self) -> str:
        return (
            f"{self.num_features}, eps={self.eps}, momentum={self.momentum}, affine={self.affine}, "
            f"bias={self.bias is not None}, track_running_stats={self.track_running_stats}"
        )


class _BatchNorm(_NormBase):
    """`batch_norm`. With a `momentum` of None, the running statistics are plain averages."""

    def forward(self, input: Tensor) -> Tensor:
        self._check_input_dim(input)
        mean, var, momentum = self.running_mean, self.running_var, self.momentum
        batches = self.num_batches_tracked if self.training and self.track_running_stats else None
        if self.training and not self.track_running_stats:
            mean = var = None
        if momentum is None:
            momentum = 0.0 if batches is None else 1 / (batches.item() + 1)
        uses_batch = self.training or (mean is None and var is None)
        output = F.batch_norm(
            input, mean, var, self.weight, self.bias, uses_batch, momentum, self.eps
        )
        if batches is not None:
            batches.add_(1)
        return output


class BatchNorm1d(_BatchNorm):
    _input_ndims = (2, 3)


class BatchNorm2d(_BatchNorm):
    _input_ndims = (4,)


class BatchNorm3d(_BatchNorm):
    _input_ndims = (5,)
