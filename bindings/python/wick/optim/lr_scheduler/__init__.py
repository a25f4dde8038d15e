"""Schedules for the learning rate, with the attributes and saved state of PyTorch's."""

from wick.optim.lr_scheduler._base import LambdaLR as LambdaLR
from wick.optim.lr_scheduler._base import LRScheduler as LRScheduler
from wick.optim.lr_scheduler._base import MultiplicativeLR as MultiplicativeLR
from wick.optim.lr_scheduler._combined import ChainedScheduler as ChainedScheduler
from wick.optim.lr_scheduler._combined import SequentialLR as SequentialLR
from wick.optim.lr_scheduler._cycles import (
    CosineAnnealingWarmRestarts as CosineAnnealingWarmRestarts,
)
from wick.optim.lr_scheduler._cycles import CyclicLR as CyclicLR
from wick.optim.lr_scheduler._cycles import OneCycleLR as OneCycleLR
from wick.optim.lr_scheduler._decays import ConstantLR as ConstantLR
from wick.optim.lr_scheduler._decays import CosineAnnealingLR as CosineAnnealingLR
from wick.optim.lr_scheduler._decays import ExponentialLR as ExponentialLR
from wick.optim.lr_scheduler._decays import LinearLR as LinearLR
from wick.optim.lr_scheduler._decays import MultiStepLR as MultiStepLR
from wick.optim.lr_scheduler._decays import PolynomialLR as PolynomialLR
from wick.optim.lr_scheduler._decays import StepLR as StepLR
from wick.optim.lr_scheduler._plateau import ReduceLROnPlateau as ReduceLROnPlateau

_LRScheduler = LRScheduler
