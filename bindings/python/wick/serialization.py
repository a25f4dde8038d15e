"""Checkpoints in PyTorch's format: `save`, `load`, and the globals that loading may use."""

from __future__ import annotations

import collections
import contextlib
import os
import pickle
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import IO, Any

from wick import _C, _creation, _types, _values
from wick.errors import UnsupportedError

_File = str | os.PathLike[str] | IO[bytes]
_Place = str | int | _types.device
_MapLocation = _Place | Mapping[str, _Place] | Callable[[Any, str], Any] | None
_Global = Callable[..., Any] | tuple[Callable[..., Any], str]

DEFAULT_PROTOCOL = 2

_ALWAYS_SAFE = (bytearray, complex, frozenset, set, collections.Counter, collections.OrderedDict)
_safe_globals: list[_Global] = []


def add_safe_globals(safe_globals: Iterable[_Global]) -> None:
    """Lets `load` use these classes and functions. A pair gives the name that a file uses."""
    _safe_globals.extend(safe_globals)


def get_safe_globals() -> list[_Global]:
    return list(dict.fromkeys(_safe_globals))


def clear_safe_globals() -> None:
    _safe_globals.clear()


@contextlib.contextmanager
def safe_globals(safe_globals: Iterable[_Global]) -> Iterator[None]:
    """`add_safe_globals`, until the block ends."""
    added = list(safe_globals)
    add_safe_globals(added)
    try:
        yield
    finally:
        for entry in added:
            with contextlib.suppress(ValueError):  # the block may have cleared them
                _safe_globals.remove(entry)


def _allowed() -> dict[str, object]:
    pairs = (
        entry if isinstance(entry, tuple) else (entry, f"{entry.__module__}.{entry.__qualname__}")
        for entry in (*_ALWAYS_SAFE, *_safe_globals)
    )
    return {name: obj for obj, name in pairs}


def _check_pickle_module(pickle_module: object) -> None:
    if pickle_module not in (None, pickle):
        raise UnsupportedError(f"wick has its own pickler, and cannot use {pickle_module!r}")


def save(
    obj: object,
    f: _File,
    pickle_module: object = pickle,
    pickle_protocol: int = DEFAULT_PROTOCOL,
    _use_new_zipfile_serialization: bool = True,
) -> None:
    """Saves `obj` to a path or a binary file object. A failure leaves an older file whole.

    The file is always in the zip format with protocol 2, which PyTorch reads with `weights_only`.
    """
    _check_pickle_module(pickle_module)
    value = _values.Encoder().encode(obj)
    if isinstance(f, (str, os.PathLike)):
        _C.save(value, os.fsencode(f))
        return
    rest = memoryview(_C.read_value(_C.save(value))[2])
    while rest:  # an unbuffered file may take only a part
        rest = rest[f.write(rest) or len(rest) :]
    f.flush()


def _device_for(map_location: _MapLocation, location: str) -> int:
    """Where a storage that was saved from `location` goes, or 0 for that same device."""
    if isinstance(map_location, Mapping):
        map_location = map_location.get(location)
    elif callable(map_location):
        moved = map_location(_creation.tensor([]), location)  # it stands in for the storage
        map_location = None if moved is None else moved.device
    return 0 if map_location is None else _types.device(map_location)._id


def load(
    f: _File,
    map_location: _MapLocation = None,
    pickle_module: object = None,
    *,
    weights_only: bool | None = None,
    mmap: bool | None = None,
) -> Any:
    """Loads what wick or PyTorch saved, from a path or the rest of a binary file object.

    No code from the file runs unless `weights_only` is False: other objects than tensors and plain
    containers need `safe_globals`. As in PyTorch, a path that ends in .safetensors is read as that
    format. The file is read whatever `mmap` says.
    """
    _check_pickle_module(pickle_module)

    def place(location: str) -> int:
        return _device_for(map_location, location)

    if not isinstance(f, (str, os.PathLike)):
        value = _C.load_from_memory(f.read(), place)
    elif os.fsencode(f).endswith(b".safetensors"):
        value = _C.load_safetensors(os.fsencode(f), place("cpu"))
    else:
        value = _C.load(os.fsencode(f), place)
    is_trusted = weights_only is not None and not weights_only
    return _values.Decoder(None if is_trusted else _allowed()).decode(value)
