"""The optimizers that C steps in one call.

`foreach`, `fused` and `capturable` are kept in the groups but change nothing: every step is as
fused as wick can make it, and none waits for the device.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ClassVar

from wick import _C
from wick._C import ops
from wick._creation import tensor
from wick._tensor import Tensor
from wick.autograd.grad_mode import enable_grad
from wick.optim.optimizer import Optimizer, ParamsT

# The constants of <wick/optim.h>.
_SGD, _ADAM, _RMSPROP, _ADAGRAD, _ADADELTA, _ADAMAX, _NADAM, _RADAM, _LBFGS = range(9)
_ASGD, _RPROP = range(9, 11)

_WITHOUT_EFFECT = {"foreach", "fused", "capturable", "differentiable"}


class _BuiltIn(Optimizer):
    _algorithm: ClassVar[int]
    _follows_rates = True

    def _start(self, check: Callable[..., object], arguments: dict[str, Any]) -> None:
        """Takes the `locals()` of a constructor, whose settings C's constructor `check` judges."""
        defaults = {name: value for name, value in arguments.items() if name != "self"}
        params = defaults.pop("params")
        if defaults["differentiable"]:
            raise NotImplementedError("wick cannot differentiate through an optimizer's step")
        for pair in defaults.keys() & {"betas", "etas", "step_sizes"}:
            defaults[pair] = tuple(defaults[pair])
        Optimizer.__init__(self, params, defaults)
        settings = {name: defaults[name] for name in defaults.keys() - _WITHOUT_EFFECT}
        check(self._parameters(), **{name: _plain(value) for name, value in settings.items()})

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = None
        if closure is not None:
            with enable_grad():
                loss = closure()
        watcher = _C.get_watcher()
        rates = watcher.rates_for(self) if watcher else None
        _C.optimizer_step(self._algorithm, self.param_groups, self.state, None, rates)
        if watcher:
            watcher.state_of(self)
        return loss

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        for own in self.state.values():
            for name in own.keys() & {"step", "mu_product", "eta", "mu"}:  # numbers in older files
                if not isinstance(own[name], Tensor):
                    own[name] = tensor(float(own[name]))


def _plain(setting: Any) -> Any:
    if isinstance(setting, tuple):
        return tuple(map(float, setting))
    return float(setting) if isinstance(setting, Tensor) else setting


class SGD(_BuiltIn):
    """Stochastic gradient descent, with momentum if that is not 0."""

    _algorithm = _SGD

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-3,
        momentum: float = 0,
        dampening: float = 0,
        weight_decay: float = 0,
        nesterov: bool = False,
        *,
        maximize: bool = False,
        foreach: bool | None = None,
        differentiable: bool = False,
        fused: bool | None = None,
    ) -> None:
        self._start(ops.sgd, locals())


class Adam(_BuiltIn):
    """The gradient's running mean over the root of its running mean square."""

    _algorithm = _ADAM

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-3,
        betas: tuple[float | Tensor, float | Tensor] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        amsgrad: bool = False,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
        capturable: bool = False,
        differentiable: bool = False,
        fused: bool | None = None,
        decoupled_weight_decay: bool = False,
    ) -> None:
        self._start(ops.adam, locals())


class AdamW(Adam):
    """Adam, with a weight decay that shrinks the parameters and leaves the gradient alone."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-3,
        betas: tuple[float | Tensor, float | Tensor] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 1e-2,
        amsgrad: bool = False,
        *,
        maximize: bool = False,
        foreach: bool | None = None,
        capturable: bool = False,
        differentiable: bool = False,
        fused: bool | None = None,
    ) -> None:
        self._start(ops.adam, {**locals(), "decoupled_weight_decay": True})

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        for group in self.param_groups:  # they may be Adam's
            group["decoupled_weight_decay"] = True


class RMSprop(_BuiltIn):
    """The gradient over the root of its running mean square or, if centered, variance."""

    _algorithm = _RMSPROP

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-2,
        alpha: float = 0.99,
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum: float = 0,
        centered: bool = False,
        capturable: bool = False,
        foreach: bool | None = None,
        maximize: bool = False,
        differentiable: bool = False,
    ) -> None:
        self._start(ops.rmsprop, locals())


class Adagrad(_BuiltIn):
    """The gradient over the root of the sum of its squares so far."""

    _algorithm = _ADAGRAD

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-2,
        lr_decay: float = 0,
        weight_decay: float = 0,
        initial_accumulator_value: float = 0,
        eps: float = 1e-10,
        foreach: bool | None = None,
        *,
        maximize: bool = False,
        differentiable: bool = False,
        fused: bool | None = None,
    ) -> None:
        self._start(ops.adagrad, locals())


class Adadelta(_BuiltIn):
    """RMSprop's step, scaled by the size of recent steps."""

    _algorithm = _ADADELTA

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1.0,
        rho: float = 0.9,
        eps: float = 1e-6,
        weight_decay: float = 0,
        foreach: bool | None = None,
        *,
        capturable: bool = False,
        maximize: bool = False,
        differentiable: bool = False,
    ) -> None:
        self._start(ops.adadelta, locals())


class Adamax(_BuiltIn):
    """Adam with a decaying maximum in place of the root mean square."""

    _algorithm = _ADAMAX

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 2e-3,
        betas: tuple[float | Tensor, float | Tensor] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        foreach: bool | None = None,
        *,
        maximize: bool = False,
        differentiable: bool = False,
        capturable: bool = False,
    ) -> None:
        self._start(ops.adamax, locals())


class NAdam(_BuiltIn):
    """Adam with Nesterov's momentum."""

    _algorithm = _NADAM

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 2e-3,
        betas: tuple[float | Tensor, float | Tensor] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum_decay: float = 4e-3,
        decoupled_weight_decay: bool = False,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
        capturable: bool = False,
        differentiable: bool = False,
    ) -> None:
        self._start(ops.nadam, locals())


class RAdam(_BuiltIn):
    """Adam that holds back while its estimate of the variance is young."""

    _algorithm = _RADAM

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-3,
        betas: tuple[float | Tensor, float | Tensor] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        decoupled_weight_decay: bool = False,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
        capturable: bool = False,
        differentiable: bool = False,
    ) -> None:
        self._start(ops.radam, locals())


class ASGD(_BuiltIn):
    """SGD with a decaying rate. The state "ax" is a parameter's mean from step `t0` on."""

    _algorithm = _ASGD

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-2,
        lambd: float = 1e-4,
        alpha: float = 0.75,
        t0: float = 1e6,
        weight_decay: float = 0,
        foreach: bool | None = None,
        maximize: bool = False,
        differentiable: bool = False,
        capturable: bool = False,
    ) -> None:
        self._start(ops.asgd, locals())


class Rprop(_BuiltIn):
    """Each element's step shrinks when its gradient turns, and grows while that keeps its sign."""

    _algorithm = _RPROP

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-2,
        etas: tuple[float, float] = (0.5, 1.2),
        step_sizes: tuple[float, float] = (1e-6, 50),
        *,
        capturable: bool = False,
        foreach: bool | None = None,
        maximize: bool = False,
        differentiable: bool = False,
    ) -> None:
        self._start(ops.rprop, locals())
