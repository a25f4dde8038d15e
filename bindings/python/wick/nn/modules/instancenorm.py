"""Instance normalization layers."""

from __future__ import annotations

from wick.nn import functional as F
from wick.nn.modules.batchnorm import _NormBase

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wick._creation import Device
    from wick._tensor import Tensor
    from wick._types import dtype as DType


class _InstanceNorm(_NormBase):
    """`instance_norm`, where the batch is optional."""

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = False,
        track_running_stats: bool = False,
        device: Device = None,
        dtype: DType | None = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__(
            num_features, eps, momentum, affine, track_running_stats, device, dtype, bias=bias
        )

    def forward(self, input: Tensor) -> Tensor:
        self._check_input_dim(input)
        is_batch = input.ndim == self._input_ndims[-1]
        tensors = self.running_mean, self.running_var, self.weight, self.bias
        uses_input = self.training or not self.track_running_stats
        batch = input if is_batch else input.unsqueeze(0)
        output = F.instance_norm(batch, *tensors, uses_input, self.momentum or 0, self.eps)
        return output if is_batch else output.squeeze(0)


class InstanceNorm1d(_InstanceNorm):
    _input_ndims = (2, 3)


class InstanceNorm2d(_InstanceNorm):
    _input_ndims = (3, 4)


class InstanceNorm3d(_InstanceNorm):
    _input_ndims = (4, 5)
