"""Schedules for the learning rate, with the attributes and saved state of PyTorch's."""

from wick.optim.lr_scheduler._base import (
    LambdaLR as LambdaLR,
    LRScheduler as LRScheduler,
    MultiplicativeLR as MultiplicativeLR,
)
from wick.optim.lr_scheduler._combined import (
    ChainedScheduler as ChainedScheduler,
    SequentialLR as SequentialLR,
)
from wick.optim.lr_scheduler._cycles import (
    CosineAnnealingWarmRestarts as CosineAnnealingWarmRestarts,
    CyclicLR as CyclicLR,
    OneCycleLR as OneCycleLR,
)
from wick.optim.lr_scheduler._decays import (
    ConstantLR as ConstantLR,
    CosineAnnealingLR as CosineAnnealingLR,
    ExponentialLR as ExponentialLR,
    LinearLR as LinearLR,
    MultiStepLR as MultiStepLR,
    PolynomialLR as PolynomialLR,
    StepLR as StepLR,
)
from wick.optim.lr_scheduler._plateau import ReduceLROnPlateau as ReduceLROnPlateau

_LRScheduler = LRScheduler
