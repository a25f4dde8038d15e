"""Making `import torch.x` give the very module `wick.x`."""

from __future__ import annotations

import importlib
import importlib.util
import sys
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType


def _own_name(name: str) -> str:
    return "wick" + name.removeprefix("torch")


class _Finder(MetaPathFinder, Loader):
    def find_spec(self, fullname: str, *_: object, **__: object) -> ModuleSpec | None:
        if fullname.partition(".")[0] != "torch":
            return None
        if importlib.util.find_spec(_own_name(fullname)) is None:
            message = f"{fullname} does not exist here: wick does not support it"
            raise ModuleNotFoundError(message, name=fullname)
        return ModuleSpec(fullname, self)

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(_own_name(module.__name__))


def install() -> None:
    sys.meta_path.insert(0, _Finder())
