"""Layers and losses. Most are imported at first use, so that importing this stays quick."""

import sys

from wick.errors import _missing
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

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise _missing(__name__, name)
        if name in _SUBMODULES:
            __import__(f"{__name__}.{name}")
            return sys.modules[f"{__name__}.{name}"]
        home = __getattr__("parallel") if name == "DataParallel" else modules
        value = globals()[name] = getattr(home, name)
        return value

    def __dir__() -> list[str]:
        return __all__
