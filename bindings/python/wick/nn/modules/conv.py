"""Convolution layers."""

from __future__ import annotations

from wick._C import ops
from wick.errors import ArgumentError, ShapeError
from wick.nn import functional as F
from wick.nn.modules._layer import Layer
from wick.nn.modules.utils import _ntuple

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    from wick._C import Handle
    from wick._creation import Device
    from wick._tensor import Tensor
    from wick._types import dtype as DType
    from wick.nn.modules.utils import Sizes


class _ConvNd(Layer):
    _dims: int
    _construct: Callable[..., Handle]
    _convolve: Callable[..., Tensor]
    transposed = False

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes,
        padding: Sizes | str,
        dilation: Sizes,
        output_padding: Sizes,
        groups: int,
        padding_mode: str,
    ) -> None:
        super().__init__()
        each = _ntuple(self._dims)
        self.in_channels, self.out_channels, self.groups = in_channels, out_channels, groups
        self.kernel_size, self.stride = each(kernel_size), each(stride)
        self.padding: Any = padding if isinstance(padding, str) else each(padding)
        self.dilation, self.output_padding = each(dilation), each(output_padding)
        self.padding_mode = padding_mode

    def _create(self, **options: Any) -> None:
        sizes = self.in_channels, self.out_channels, self.kernel_size, self.stride
        layer = self._construct(*sizes, dilation=self.dilation, groups=self.groups, **options)
        self._adopt(layer, ("weight", "bias"))

    def reset_parameters(self) -> None:
        ops.reset_linear(self.weight, self.bias)

    def extra_repr(self) -> str:
        zeros, ones = (0,) * self._dims, (1,) * self._dims
        return (
            f"{self.in_channels}, {self.out_channels}, kernel_size={self.kernel_size}, "
            f"stride={self.stride}"
            + self._changed(padding=zeros, dilation=ones, output_padding=zeros, groups=1)
            + ", bias=False" * (self.bias is None)
            + self._changed(padding_mode="zeros")
        )


class _DirectConvNd(_ConvNd):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Sizes | str = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: Device = None,
        dtype: DType | None = None,
    ) -> None:
        super().__init__(
            in_channels,
            out_channels,
            kernel_size,
            stride,
            padding,
            dilation,
            0,
            groups,
            padding_mode,
        )
        if isinstance(padding, str):
            if padding not in ("same", "valid"):
                raise ArgumentError(f"padding must be sizes, 'same' or 'valid', not {padding!r}")
            if padding == "same" and set(self.stride) != {1}:
                raise ArgumentError(f"padding='same' needs a stride of 1, not {stride}")
            padding = 0
        self._create(
            padding=padding, padding_mode=padding_mode, bias=bool(bias), device=device, dtype=dtype
        )

    def _margins(self) -> list[int]:
        """The padding as `pad` takes it: both ends of each dimension, from the last."""
        if isinstance(self.padding, str):
            spans = zip(self.dilation, self.kernel_size, strict=True)
            totals = [step * (size - 1) * (self.padding == "same") for step, size in spans]
        else:
            totals = [2 * size for size in self.padding]
        return [end for total in reversed(totals) for end in (total // 2, total - total // 2)]

    def _conv_forward(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        padding = self.padding
        if self.padding_mode != "zeros":
            input, padding = F.pad(input, self._margins(), self.padding_mode), 0
        return self._convolve(input, weight, bias, self.stride, padding, self.dilation, self.groups)

    def forward(self, input: Tensor) -> Tensor:
        return self._conv_forward(input, self.weight, self.bias)


class Conv1d(_DirectConvNd):
    """`conv1d` with a `weight` and a `bias`."""

    _dims, _construct, _convolve = 1, staticmethod(ops.nn_conv1d), staticmethod(F.conv1d)


class Conv2d(_DirectConvNd):
    """`conv2d` with a `weight` and a `bias`."""

    _dims, _construct, _convolve = 2, staticmethod(ops.nn_conv2d), staticmethod(F.conv2d)


class Conv3d(_DirectConvNd):
    """`conv3d` with a `weight` and a `bias`."""

    _dims, _construct, _convolve = 3, staticmethod(ops.nn_conv3d), staticmethod(F.conv3d)


class _ConvTransposeNd(_ConvNd):
    transposed = True

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Sizes = 0,
        output_padding: Sizes = 0,
        groups: int = 1,
        bias: bool = True,
        dilation: Sizes = 1,
        padding_mode: str = "zeros",
        device: Device = None,
        dtype: DType | None = None,
    ) -> None:
        if padding_mode != "zeros":
            raise ArgumentError(f"padding_mode must be 'zeros' here, not {padding_mode!r}")
        sizes = in_channels, out_channels, kernel_size, stride, padding, dilation, output_padding
        super().__init__(*sizes, groups, padding_mode)
        self._create(
            padding=padding,
            output_padding=output_padding,
            bias=bool(bias),
            device=device,
            dtype=dtype,
        )

    def _padding_for(self, input: Tensor, output_size: Sequence[int]) -> list[int]:
        """The `output_padding` that gives `output_size`, which may include batch and channels."""
        if len(output_size) not in (self._dims, input.ndim):
            raise ShapeError(f"output_size needs {self._dims} or {input.ndim} sizes: {output_size}")
        extras = []
        for dim in range(-self._dims, 0):
            span = self.dilation[dim] * (self.kernel_size[dim] - 1) + 1
            least = (input.shape[dim] - 1) * self.stride[dim] - 2 * self.padding[dim] + span
            most = least + self.stride[dim] - 1
            if not least <= output_size[dim] <= most:
                raise ShapeError(
                    f"output_size[{dim}] is {output_size[dim]}, not in [{least}, {most}]"
                )
            extras.append(output_size[dim] - least)
        return extras

    def forward(self, input: Tensor, output_size: Sequence[int] | None = None) -> Tensor:
        extra = (
            self.output_padding if output_size is None else self._padding_for(input, output_size)
        )
        options = self.stride, self.padding, extra, self.groups, self.dilation
        return self._convolve(input, self.weight, self.bias, *options)


class ConvTranspose1d(_ConvTransposeNd):
    """`conv_transpose1d` with a `weight` and a `bias`."""

    _dims = 1
    _construct, _convolve = staticmethod(ops.nn_conv_transpose1d), staticmethod(F.conv_transpose1d)


class ConvTranspose2d(_ConvTransposeNd):
    """`conv_transpose2d` with a `weight` and a `bias`."""

    _dims = 2
    _construct, _convolve = staticmethod(ops.nn_conv_transpose2d), staticmethod(F.conv_transpose2d)


class ConvTranspose3d(_ConvTransposeNd):
    """`conv_transpose3d` with a `weight` and a `bias`."""

    _dims = 3
    _construct, _convolve = staticmethod(ops.nn_conv_transpose3d), staticmethod(F.conv_transpose3d)
