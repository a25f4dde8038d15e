"""Optimizers and schedules of their learning rates."""

from std.ffi import external_call

from . import ops_gen
from ._call import Call, Handle
from .files import Value
from .ops_gen import (
    adadelta as Adadelta,
    adagrad as Adagrad,
    adam as Adam,
    adamax as Adamax,
    adamw as AdamW,
    asgd as ASGD,
    constant_lr as ConstantLR,
    cosine_annealing_lr as CosineAnnealingLR,
    cosine_annealing_warm_restarts as CosineAnnealingWarmRestarts,
    cyclic_lr as CyclicLR,
    exponential_lr as ExponentialLR,
    linear_lr as LinearLR,
    multi_step_lr as MultiStepLR,
    nadam as NAdam,
    one_cycle_lr as OneCycleLR,
    polynomial_lr as PolynomialLR,
    radam as RAdam,
    reduce_lr_on_plateau as ReduceLROnPlateau,
    rmsprop as RMSprop,
    rprop as Rprop,
    sgd as SGD,
    step_lr as StepLR,
)


struct Optimizer(ImplicitlyCopyable):
    """Parameters, and how they are updated. A copy is the same optimizer."""

    var _handle: Handle

    def __init__(out self, handle: Handle):
        self._handle = handle

    def _bits(self) -> Int:
        return self._handle.bits

    def step(self) raises:
        ops_gen.optimizer_step(self)

    def zero_grad(self) raises:
        ops_gen.optimizer_zero_grad(self)

    def __getitem__(self, name: String) raises -> Float64:
        """A setting of the first group, such as "lr"."""
        return ops_gen.optimizer_get(self, name)

    def __setitem__(self, name: String, value: Float64) raises:
        """Changes a setting of every group."""
        ops_gen.optimizer_set(self, name, value)

    def state_dict(self) raises -> Value:
        var bits = external_call["wk_optimizer_state", Int](self._bits())
        return Value(Call().handle(bits))

    def load_state_dict(self, state: Value) raises:
        Call().check(
            external_call["wk_optimizer_load_state", Int](
                self._bits(), state._bits()
            )
        )


struct Schedule(ImplicitlyCopyable):
    """A formula for the learning rate, and how far along it is."""

    var _handle: Handle

    def __init__(out self, handle: Handle):
        self._handle = handle

    def _bits(self) -> Int:
        return self._handle.bits

    def attach(self, optimizer: Optimizer) raises -> Schedule:
        """Gives it the optimizer whose rate it sets, and returns it."""
        ops_gen.schedule_attach(self, optimizer)
        return self

    def step(self, metric: Optional[Float64] = None) raises:
        ops_gen.schedule_step(self, metric)

    def state_dict(self) raises -> Value:
        var bits = external_call["wk_schedule_state", Int](self._bits())
        return Value(Call().handle(bits))

    def load_state_dict(self, state: Value) raises:
        Call().check(
            external_call["wk_schedule_load_state", Int](
                self._bits(), state._bits()
            )
        )
