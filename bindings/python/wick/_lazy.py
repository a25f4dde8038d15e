"""Names that are imported at first use, so that importing a package stays quick."""

from __future__ import annotations

import sys

from wick.errors import _missing

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

# Those of `wick` itself. tools/generate.py repeats them for type checkers, in _later.pyi.
SUBMODULES = (
    "accelerator amp autograd backends callbacks cuda distributed distributions linalg mps nn "
    "optim safetensors serialization testing utils version"
)
NAMES_BY_MODULE = {
    "_capture": "capture",
    "_devices": "device_info",
    "_switches": "are_deterministic_algorithms_enabled get_default_device get_num_interop_threads "
    "set_default_device set_num_interop_threads use_deterministic_algorithms",
    "_training.jobs": "evaluate find_lr fit predict",
    "_training.results": "History",
    "_training.summary": "summary",
    "amp": "GradScaler autocast is_autocast_enabled",
    "autograd.anomaly_mode": "is_anomaly_enabled",
    "autograd.grad_mode": "enable_grad inference_mode is_grad_enabled is_inference_mode_enabled "
    "no_grad set_grad_enabled",
    "backends.cuda": "get_float32_matmul_precision set_float32_matmul_precision",
    "serialization": "load save",
}


def lookups(
    package: str, submodules: Iterable[str], names_by_module: dict[str, str]
) -> tuple[Callable[[str], object], Callable[[], list[str]]]:
    """A package's `__getattr__` and `__dir__`. Each module's names have spaces between them."""
    own, modules = vars(sys.modules[package]), set(submodules)
    homes = {name: module for module, names in names_by_module.items() for name in names.split()}

    def find(name: str) -> object:
        if name not in modules and name not in homes:
            raise _missing(package, name)
        path = f"{package}.{homes.get(name, name)}"
        __import__(path)
        own[name] = getattr(sys.modules[path], name) if name in homes else sys.modules[path]
        return own[name]

    def names() -> list[str]:
        return sorted({*own, *modules, *homes} - {"TYPE_CHECKING", "annotations"})

    return find, names
