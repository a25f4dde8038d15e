"""L-BFGS, whose state C keeps as tensors and PyTorch as numbers and lists."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from wick import _C, _types
from wick._C import ops
from wick._creation import tensor
from wick._tensor import Tensor
from wick.optim._algorithms import _LBFGS
from wick.optim.optimizer import Optimizer, ParamsT

_NUMBERS = {"func_evals": int, "n_iter": int, "t": float, "H_diag": float, "prev_loss": float}
_VECTORS = ("d", "prev_flat_grad")
_HISTORY = ("old_dirs", "old_stps")


class LBFGS(Optimizer):
    """Limited-memory BFGS. A step that raises leaves the parameters as they were."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1,
        max_iter: int = 20,
        max_eval: int | None = None,
        tolerance_grad: float = 1e-7,
        tolerance_change: float = 1e-9,
        history_size: int = 100,
        line_search_fn: str | None = None,
        *,
        maximize: bool = False,
    ) -> None:
        defaults = {
            "lr": lr,
            "max_iter": max_iter,
            "tolerance_grad": tolerance_grad,
            "tolerance_change": tolerance_change,
            "history_size": history_size,
            "line_search_fn": line_search_fn,
            "maximize": maximize,
        }
        super().__init__(params, defaults)
        if len(self.param_groups) > 1:
            raise ValueError("LBFGS takes only one group of parameters")
        evaluations = None if max_eval is None else int(max_eval)
        checked = ops.lbfgs(self._parameters(), float(lr), int(max_iter), evaluations)
        defaults["max_eval"] = int(ops.optimizer_get(checked, "max_eval"))
        self.param_groups[0].setdefault("max_eval", defaults["max_eval"])

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Iterates up to `max_iter` times, and returns the first loss that `closure` gave."""
        if closure is None:
            raise TypeError("LBFGS evaluates the loss many times in a step, so it needs a closure")
        losses: list[Any] = []

        def evaluate() -> Any:
            loss = closure()
            if not losses:
                losses.append(loss)
            return loss.detach() if isinstance(loss, Tensor) else loss

        groups = [{**group, "strong_wolfe": _searches(group)} for group in self.param_groups]
        first = groups[0]["params"][0]
        packed = _packed(self.state[first])
        _C.optimizer_step(_LBFGS, groups, {first: packed}, evaluate, None)
        self.state[first].update(_unpacked(packed))
        return losses[0] if losses else None


def _searches(group: dict[str, Any]) -> bool:
    name = group["line_search_fn"]
    if name not in (None, "strong_wolfe"):
        raise ValueError(f'line_search_fn is {name!r}, but it must be None or "strong_wolfe"')
    return name is not None


def _packed(state: dict[str, Any]) -> dict[str, Tensor]:
    present = {name for name, value in state.items() if value is not None}
    packed = {
        name: tensor(float(state[name]), dtype=_types.float64) for name in present & set(_NUMBERS)
    }
    packed |= {name: state[name].detach() for name in present & set(_VECTORS)}
    if state.get("ro"):
        packed["ro"] = tensor([float(weight) for weight in state["ro"]], dtype=_types.float64)
        packed |= {name: ops.stack(state[name]) for name in _HISTORY}
    return packed


def _unpacked(packed: dict[str, Tensor]) -> dict[str, Any]:
    state: dict[str, Any] = {name: list(packed[name]) for name in _HISTORY}
    state |= {name: packed[name] for name in _VECTORS}
    state |= {name: kind(packed[name].item()) for name, kind in _NUMBERS.items()}
    return {**state, "ro": packed["ro"].tolist()}
