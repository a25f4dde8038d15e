"""The generators besides wick's own that a dataset or a model may draw from."""

from __future__ import annotations

import random
import struct
import sys
from typing import Any


def _of_loader(loader: object) -> list[Any]:
    owners = (loader, getattr(loader, "sampler", None))
    found = (getattr(owner, "generator", None) for owner in owners)
    return [generator for generator in found if hasattr(generator, "get_state")]


def state(loader: object) -> dict[str, Any]:
    version, words, spare = random.getstate()
    saved: dict[str, Any] = {
        "python": (version, struct.pack(f"<{len(words)}I", *words), spare),
        "loader": [generator.get_state() for generator in _of_loader(loader)],
    }
    if numpy_random := sys.modules.get("numpy.random"):
        name, keys, *rest = numpy_random.get_state()
        saved["numpy"] = (name, keys.astype("<u4").tobytes(), *rest)
    return saved


def restore(saved: dict[str, Any], loader: object) -> None:
    version, words, spare = saved["python"]
    random.setstate((version, struct.unpack(f"<{len(words) // 4}I", words), spare))
    for generator, own in zip(_of_loader(loader), saved["loader"], strict=False):
        generator.set_state(own)
    if "numpy" in saved and (numpy := sys.modules.get("numpy")):
        name, keys, *rest = saved["numpy"]
        numpy.random.set_state((name, numpy.frombuffer(keys, "<u4"), *rest))
