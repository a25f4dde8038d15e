"""Mixed precision: products in a 16-bit dtype, and scaling the loss to keep small gradients."""

from __future__ import annotations

from typing import Any

import wick
from wick import _C, Tensor, _types
from wick._C import ops
from wick.autograd.grad_mode import _Switch
from wick.errors import StateError

__all__ = ["GradScaler", "autocast"]


def _is_absent(device_type: str) -> bool:
    """As in PyTorch, asking for a kind of device that the machine lacks switches nothing on."""
    return _C.device_count(_types.device(device_type)._id) == 0


def is_autocast_enabled(device_type: str | None = None) -> bool:
    return bool(_C.get_mode(_types.MODE_AUTOCAST))


class autocast(_Switch):
    """Inside, products and convolutions run in `dtype`, and losses in float32, on every device."""

    def __init__(
        self,
        device_type: str,
        dtype: _types.dtype | None = None,
        enabled: bool = True,
        cache_enabled: bool | None = None,
    ) -> None:
        dtype = dtype or (wick.bfloat16 if device_type == "cpu" else wick.float16)
        is_reduced = enabled and dtype is not wick.float32 and not _is_absent(device_type)
        self._mode, self._value = (
            _types.MODE_AUTOCAST,
            _types.DTYPES.index(dtype) + 1 if is_reduced else 0,
        )


class GradScaler:
    """Scales the loss up, and skips a step and scales less when a gradient overflows."""

    def __init__(
        self,
        device: str = "cuda",
        init_scale: float = 2.0**16,
        growth_factor: float = 2.0,
        backoff_factor: float = 0.5,
        growth_interval: int = 2000,
        enabled: bool = True,
    ) -> None:
        self._enabled = enabled and not _is_absent(str(device))
        self._state: dict[str, Any] = {
            "scale": float(init_scale),
            "growth_factor": growth_factor,
            "backoff_factor": backoff_factor,
            "growth_interval": growth_interval,
            "_growth_tracker": 0,
        }
        self._overflowed: dict[int, bool] = {}  # by optimizer, for those unscaled since `update`

    def is_enabled(self) -> bool:
        return self._enabled

    def get_scale(self) -> float:
        return self._state["scale"] if self._enabled else 1.0

    def scale(self, outputs: Any) -> Any:
        if isinstance(outputs, Tensor):
            return outputs * self.get_scale() if self._enabled else outputs
        return type(outputs)(map(self.scale, outputs))

    def unscale_(self, optimizer: Any) -> None:
        """Divides the optimizer's gradients by the scale, as is needed before clipping them."""
        if not self._enabled:
            return
        if id(optimizer) in self._overflowed:
            raise StateError("unscale_ was already called for this optimizer since the last update")
        parameters = [p for group in optimizer.param_groups for p in group["params"]]
        self._overflowed[id(optimizer)] = not ops.unscale_gradients(parameters, self.get_scale())

    def step(self, optimizer: Any, *args: Any, **kwargs: Any) -> Any:
        if id(optimizer) not in self._overflowed:
            self.unscale_(optimizer)
        return None if self._overflowed.get(id(optimizer)) else optimizer.step(*args, **kwargs)

    def update(self, new_scale: float | None = None) -> None:
        if not self._enabled:
            return
        state, overflowed = self._state, any(self._overflowed.values())
        self._overflowed.clear()
        count = ops.grad_scaler_good_steps(
            state["_growth_tracker"], overflowed, state["growth_interval"]
        )
        if new_scale is None:
            factors = state["growth_factor"], state["backoff_factor"]
            new_scale = ops.grad_scaler_scale(state["scale"], count, overflowed, *factors)
        state.update(scale=float(new_scale), _growth_tracker=count)

    def state_dict(self) -> dict[str, Any]:
        return dict(self._state) if self._enabled else {}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        if self._enabled:
            self._state = {key: state_dict[key] for key in self._state}
