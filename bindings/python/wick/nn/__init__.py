"""Layers and losses. Most are imported at first use, so that importing this stays quick."""

from wick import _lazy
from wick.nn import functional as functional, modules as modules
from wick.nn.parameter import Buffer as Buffer, Parameter as Parameter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wick.nn import init as init, parallel as parallel, utils as utils
    from wick.nn.modules import *  # noqa: F403
    from wick.nn.parallel import DataParallel as DataParallel
else:
    _SUBMODULES = "functional", "init", "modules", "parallel", "utils"
    __all__ = ["Buffer", "DataParallel", "Parameter", *modules.__all__, *_SUBMODULES]
    _NAMES_BY_MODULE = {"modules": " ".join(modules.__all__), "parallel": "DataParallel"}
    __getattr__, __dir__ = _lazy.lookups(__name__, _SUBMODULES, _NAMES_BY_MODULE)
