"""The wrappers that spread a model over devices and processes."""

from __future__ import annotations

import contextlib
import math

import wick
from wick import _C, distributed
from wick._tensor import Tensor
from wick.errors import UnsupportedError
from wick.nn.modules.module import Module
from wick.nn.utils.rnn import PackedSequence

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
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
    """Makes backward average the gradients of `module` over the ranks, which all begin as rank 0.

    Unused parameters are always allowed, so the flags about them and about the graph do nothing.
    """

    def __init__(
        self,
        module: Module,
        device_ids: Sequence[Device] | None = None,
        output_device: Device = None,
        dim: int = 0,
        broadcast_buffers: bool = True,
        init_sync: bool = True,
        process_group: None = None,
        bucket_cap_mb: float | None = None,
        find_unused_parameters: bool = False,
        check_reduction: bool = False,
        gradient_as_bucket_view: bool = False,
        static_graph: bool = False,
    ) -> None:
        super().__init__()
        self.device_ids = list(device_ids or ())
        if len(self.device_ids) > 1:
            raise UnsupportedError(f"a rank runs on one device, not on {self.device_ids}")
        self.module, self.output_device, self.dim = module, output_device, dim
        self.broadcast_buffers, self.init_sync = broadcast_buffers, init_sync
        self.require_backward_grad_sync = self.require_forward_param_sync = True
        self._weight = 1 / distributed.get_world_size(process_group)
        self._bucket_bytes = math.ceil((bucket_cap_mb or 0) * 2**20)
        self._reducer: _C.Handle | None = None
        self._reduced: list[Tensor] = []
        self._current_reducer()

    def _current_reducer(self) -> _C.Handle:
        """Parameters may have been added or replaced since the last step."""
        parameters = list[Tensor](self.module.parameters())
        if self._reducer is None or list(map(id, parameters)) != list(map(id, self._reduced)):
            reducer = _C.reducer_new(parameters, self._bucket_bytes)
            if self.init_sync:
                buffers = self.module.buffers() if self.broadcast_buffers else ()
                _C.broadcast_all([*parameters, *buffers], 0)
            self._reducer, self._reduced = reducer, parameters
        return self._reducer

    @contextlib.contextmanager
    def no_sync(self) -> Iterator[None]:
        """The gradients of forward passes made inside stay on their rank, until a later step."""
        before, self.require_backward_grad_sync = self.require_backward_grad_sync, False
        try:
            yield
        finally:
            self.require_backward_grad_sync = before

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        if self.broadcast_buffers and self.require_forward_param_sync:
            _C.broadcast_all(list(self.module.buffers()), 0)
        self.require_forward_param_sync = wick.is_grad_enabled() and self.require_backward_grad_sync
        if self.require_forward_param_sync:
            _C.reducer_begin(self._current_reducer(), self._weight)
        elif wick.is_grad_enabled() and self._reducer is not None:
            _C.reducer_pause(self._reducer)
        if self.device_ids:
            inputs, kwargs = _moved((inputs, kwargs), next(self.module.parameters()).device)
        return self.module(*inputs, **kwargs)

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_reducer": None, "_reduced": []}
