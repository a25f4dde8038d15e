"""Optimizers, and schedules for their learning rates."""

from wick import errors
from wick.optim import lr_scheduler as lr_scheduler
from wick.optim._algorithms import (
    ASGD as ASGD,
    SGD as SGD,
    Adadelta as Adadelta,
    Adagrad as Adagrad,
    Adam as Adam,
    Adamax as Adamax,
    AdamW as AdamW,
    NAdam as NAdam,
    RAdam as RAdam,
    RMSprop as RMSprop,
    Rprop as Rprop,
)
from wick.optim._lbfgs import LBFGS as LBFGS
from wick.optim.optimizer import Optimizer as Optimizer


def __getattr__(name: str) -> object:
    raise errors._missing(__name__, name)
