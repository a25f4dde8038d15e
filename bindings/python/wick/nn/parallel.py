"""The wrappers that spread a model over devices in PyTorch."""

from __future__ import annotations

from wick._tensor import Tensor
from wick.errors import UnsupportedError
from wick.nn.modules.module import Module
from wick.nn.utils.rnn import PackedSequence

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from wick._creation import Device


def _moved(value: Any, device: Device) -> Any:
    if isinstance(value, (Tensor, PackedSequence)):
        return value.to(device)
    if isinstance(value, dict):
        return type(value)({key: _moved(item, device) for key, item in value.items()})
    if isinstance(value, (tuple, list)):
        return getattr(value, "_make", type(value))(_moved(item, device) for item in value)
    return value


class DataParallel(Module):
    """Runs `module` on the whole batch, on the one device that it is on."""

    def __init__(
        self,
        module: Module,
        device_ids: Sequence[Device] | None = None,
        output_device: Device = None,
        dim: int = 0,
    ) -> None:
        super().__init__()
        self.device_ids = list(device_ids or ())
        if len(self.device_ids) > 1:
            raise UnsupportedError(f"DataParallel runs on one device, not on {self.device_ids}")
        self.module, self.output_device, self.dim = module, output_device, dim

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        first = next(self.module.parameters(), None)
        if first is None or first.is_cpu:
            return self.module(*inputs, **kwargs)
        output = self.module(*_moved(inputs, first.device), **_moved(kwargs, first.device))
        return _moved(output, self.output_device)


class DistributedDataParallel(Module):
    """Refuses to be constructed. The class exists so that scripts can import and test for it."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        raise UnsupportedError("wick does not support nn.parallel.DistributedDataParallel")
