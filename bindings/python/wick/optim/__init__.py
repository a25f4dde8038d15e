"""Optimizers, and schedules for their learning rates."""

from wick import errors
from wick.optim import lr_scheduler as lr_scheduler
from wick.optim._algorithms import SGD as SGD
from wick.optim._algorithms import Adadelta as Adadelta
from wick.optim._algorithms import Adagrad as Adagrad
from wick.optim._algorithms import Adam as Adam
from wick.optim._algorithms import Adamax as Adamax
from wick.optim._algorithms import AdamW as AdamW
from wick.optim._algorithms import NAdam as NAdam
from wick.optim._algorithms import RAdam as RAdam
from wick.optim._algorithms import RMSprop as RMSprop
from wick.optim._lbfgs import LBFGS as LBFGS
from wick.optim.optimizer import Optimizer as Optimizer


def __getattr__(name: str) -> object:
    raise errors._missing(__name__, name)
