"""safetensors files, under the names that `safetensors.torch` has for them."""

from __future__ import annotations

import os
from collections.abc import Mapping

from wick import _C, _types, _values
from wick._tensor import Tensor


def save_file(
    tensors: Mapping[str, Tensor],
    filename: str | os.PathLike[str],
    metadata: Mapping[str, str] | None = None,
) -> None:
    """Saves tensors of any layout. Those that share memory are saved as copies."""
    dicts = [tensors] if metadata is None else [tensors, metadata]
    encoder = _values.Encoder()
    _C.save_safetensors(os.fsencode(filename), *(encoder.encode(dict(each)) for each in dicts))


def load_file(
    filename: str | os.PathLike[str], device: str | int | _types.device = "cpu"
) -> dict[str, Tensor]:
    value = _C.load_safetensors(os.fsencode(filename), _types.device(device)._id)
    return dict(_values.Decoder({}).decode(value))


def load_metadata(filename: str | os.PathLike[str]) -> dict[str, str]:
    return dict(_values.Decoder({}).decode(_C.load_safetensors_metadata(os.fsencode(filename))))
