"""Trading channels for pixels, and back, as modules."""

from __future__ import annotations

from wick.nn import functional as F
from wick.nn.modules.module import Module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wick._tensor import Tensor


class PixelShuffle(Module):
    _shown = "upscale_factor={upscale_factor}"

    def __init__(self, upscale_factor: int) -> None:
        super().__init__()
        self.upscale_factor = upscale_factor

    def forward(self, input: Tensor) -> Tensor:
        return F.pixel_shuffle(input, self.upscale_factor)


class PixelUnshuffle(Module):
    _shown = "downscale_factor={downscale_factor}"

    def __init__(self, downscale_factor: int) -> None:
        super().__init__()
        self.downscale_factor = downscale_factor

    def forward(self, input: Tensor) -> Tensor:
        return F.pixel_unshuffle(input, self.downscale_factor)
