"""Questions about devices of any kind."""

from __future__ import annotations

from typing import NamedTuple

from wick import _C, _types


class DeviceInfo(NamedTuple):
    """What `device_info` tells. Memory is in bytes."""

    name: str
    driver: str
    self_test: str
    is_usable: bool
    has_float64: bool
    worker_pid: int
    memory: int
    memory_in_use: int
    memory_peak: int
    memory_cached: int
    libraries: str


def device_info(device: _types.device | str | int) -> DeviceInfo:
    """Describes a device, after running its self-test and starting its worker if need be."""
    return DeviceInfo(*_C.device_info(_types.device(device)._id))


def count(kind: str) -> int:
    return _C.device_count(_C.parse_device(kind))


def works(kind: str) -> bool:
    """Whether the first device of this kind is there and has passed its self-test."""
    return count(kind) > 0 and device_info(kind).is_usable
