"""Normalization layers that keep no statistics."""

from __future__ import annotations

from wick._C import ops
from wick.nn import functional as F
from wick.nn.modules._layer import Layer
from wick.nn.modules.utils import _single

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wick._creation import Device
    from wick._tensor import Tensor
    from wick._types import dtype as DType
    from wick.nn.modules.utils import Sizes


class LayerNorm(Layer):
    """`layer_norm` with a `weight` and a `bias`."""

    def __init__(
        self,
        normalized_shape: Sizes,
        eps: float = 1e-5,
        elementwise_affine: bool = True,
        bias: bool = True,
        device: Device = None,
        dtype: DType | None = None,
    ) -> None:
        super().__init__()
        self.normalized_shape = _single(normalized_shape)
        self.eps, self.elementwise_affine = eps, elementwise_affine
        options = bool(elementwise_affine), bool(bias), device, dtype
        self._adopt(ops.nn_layer_norm(self.normalized_shape, eps, *options), ("weight", "bias"))

    def reset_parameters(self) -> None:
        ops.reset_norm(self.weight, self.bias)

    def forward(self, input: Tensor) -> Tensor:
        return F.layer_norm(input, self.normalized_shape, self.weight, self.bias, self.eps)

    def extra_repr(self) -> str:
        affine = f"elementwise_affine={self.elementwise_affine}, bias={self.bias is not None}"
        return f"{self.normalized_shape}, eps={self.eps}, {affine}"


class RMSNorm(Layer):
    """`rms_norm` with a `weight`."""

    _shown = "{normalized_shape}, eps={eps}, elementwise_affine={elementwise_affine}"

    def __init__(
        self,
        normalized_shape: Sizes,
        eps: float | None = None,
        elementwise_affine: bool = True,
        device: Device = None,
        dtype: DType | None = None,
    ) -> None:
        super().__init__()
        self.normalized_shape = _single(normalized_shape)
        self.eps, self.elementwise_affine = eps, elementwise_affine
        layer = ops.nn_rms_norm(self.normalized_shape, eps, bool(elementwise_affine), device, dtype)
        self._adopt(layer, ("weight",))

    def reset_parameters(self) -> None:
        ops.reset_norm(self.weight)

    def forward(self, x: Tensor) -> Tensor:
        return F.rms_norm(x, self.normalized_shape, self.weight, self.eps)


class GroupNorm(Layer):
    """`group_norm` with a `weight` and a `bias`."""

    def __init__(
        self,
        num_groups: int,
        num_channels: int,
        eps: float = 1e-5,
        affine: bool = True,
        device: Device = None,
        dtype: DType | None = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__()
        self.num_groups, self.num_channels = num_groups, num_channels
        self.eps, self.affine = eps, affine
        layer = ops.nn_group_norm(
            num_groups, num_channels, eps, bool(affine), device, dtype, bias=bias
        )
        self._adopt(layer, ("weight", "bias"))

    def reset_parameters(self) -> None:
        ops.reset_norm(self.weight, self.bias)

    def forward(self, input: Tensor) -> Tensor:
        return F.group_norm(input, self.num_groups, self.weight, self.bias, self.eps)

    def extra_repr(self) -> str:
        affine = f"affine={self.affine}, bias={self.bias is not None}"
        return f"{self.num_groups}, {self.num_channels}, eps={self.eps}, {affine}"
