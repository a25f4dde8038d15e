"""Layers and losses."""

from wick.errors import _missing
from wick.nn import functional as functional
from wick.nn import init as init
from wick.nn import modules as modules
from wick.nn import parallel as parallel
from wick.nn import utils as utils
from wick.nn.modules import *  # noqa: F403
from wick.nn.parallel import DataParallel as DataParallel
from wick.nn.parameter import Buffer as Buffer
from wick.nn.parameter import Parameter as Parameter

TYPE_CHECKING = False
if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        raise _missing(__name__, name)
