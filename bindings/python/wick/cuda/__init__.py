"""NVIDIA GPUs. Without one, the questions and the seeding still work."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any

import wick
from wick import _C, _creation, _devices, _types
from wick.cuda import amp as amp
from wick.errors import OutOfMemoryError as OutOfMemoryError, UnsupportedError, _missing

_Device = _types.device | str | int | None

BoolTensor = _creation.legacy_type(wick.bool, is_cuda=True)
ByteTensor = _creation.legacy_type(wick.uint8, is_cuda=True)
IntTensor = _creation.legacy_type(wick.int32, is_cuda=True)
LongTensor = _creation.legacy_type(wick.int64, is_cuda=True)
HalfTensor = _creation.legacy_type(wick.float16, is_cuda=True)
FloatTensor = _creation.legacy_type(wick.float32, is_cuda=True)
DoubleTensor = _creation.legacy_type(wick.float64, is_cuda=True)


def _chosen(device: _Device) -> _types.device:
    return _types.device("cuda" if device is None else device)


def is_available() -> bool:
    return _devices.works("cuda")


def device_count() -> int:
    return _devices.count("cuda")


def is_bf16_supported(including_emulation: bool = True) -> bool:
    return is_available()


def current_device() -> int:
    return 0


def set_device(device: _Device) -> None:
    if _chosen(device).index:
        raise UnsupportedError(
            f'"cuda" always means cuda:0 in wick; write "{_chosen(device)}" instead'
        )


def get_device_name(device: _Device = None) -> str:
    return _devices.device_info(_chosen(device)).name


def get_device_properties(device: _Device = None) -> Any:
    info = _devices.device_info(_chosen(device))
    return SimpleNamespace(name=info.name, total_memory=info.memory)


def synchronize(device: _Device = None) -> None:
    _C.synchronize(_chosen(device)._id)


def empty_cache() -> None:
    for index in range(device_count()):
        _C.device_empty_cache(_chosen(index)._id)


def memory_allocated(device: _Device = None) -> int:
    return _devices.device_info(_chosen(device)).memory_in_use if device_count() else 0


def max_memory_allocated(device: _Device = None) -> int:
    return _devices.device_info(_chosen(device)).memory_peak if device_count() else 0


def memory_reserved(device: _Device = None) -> int:
    cached = _devices.device_info(_chosen(device)).memory_cached if device_count() else 0
    return memory_allocated(device) + cached


def manual_seed(seed: int) -> None:
    """One generator serves every device, so this is `wick.manual_seed` if there is a GPU."""
    if device_count():
        wick.manual_seed(seed)


manual_seed_all = manual_seed


def __getattr__(name: str) -> Any:
    raise _missing(__name__, name)
