"""Turning a list of samples into one batch."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Mapping, MutableMapping, Sequence
from typing import Any

import wick
from wick import Tensor


def _is_array(value: Any) -> bool:
    """Whether `value` is a NumPy array or scalar that is not text."""
    is_numpy = hasattr(value, "__array_interface__") and hasattr(value, "dtype")
    return is_numpy and not isinstance(value, (str, bytes))


def _mapping_like(original: Mapping[Any, Any], items: dict[Any, Any]) -> Mapping[Any, Any]:
    if not isinstance(original, MutableMapping):
        return items
    result = copy.copy(original)
    result.update(items)
    return result


def _sequence_like(original: Sequence[Any], items: Iterable[Any]) -> Sequence[Any]:
    return type(original)(*items) if hasattr(original, "_fields") else list(items)


def default_collate(batch: Sequence[Any]) -> Any:
    """Stacks tensors, arrays and numbers, keeps text as it is, and goes into containers."""
    first = batch[0]
    if isinstance(first, Tensor):
        return wick.stack(batch)
    if _is_array(first):
        return wick.stack([wick.as_tensor(sample) for sample in batch])
    if isinstance(first, (int, float)):
        return wick.tensor(batch, dtype=wick.float64 if isinstance(first, float) else None)
    if isinstance(first, (str, bytes)):
        return batch
    if isinstance(first, Mapping):
        fields = {key: default_collate([sample[key] for sample in batch]) for key in first}
        return _mapping_like(first, fields)
    if isinstance(first, Sequence):
        if len(lengths := {len(sample) for sample in batch}) > 1:
            raise RuntimeError(
                f"the samples have lengths {sorted(lengths)}; pad them in a collate_fn"
            )
        return _sequence_like(first, map(default_collate, zip(*batch, strict=True)))
    raise TypeError(
        f"a batch must hold tensors, arrays, numbers, text, mappings or sequences, not "
        f"{type(first).__name__}; convert it in the dataset, or give a collate_fn"
    )


def default_convert(data: Any) -> Any:
    """Turns the numeric arrays in one sample into tensors."""
    if _is_array(data):
        return wick.as_tensor(data) if data.dtype.kind in "biuf" else data
    if isinstance(data, Mapping):
        return _mapping_like(data, {key: default_convert(value) for key, value in data.items()})
    if isinstance(data, Sequence) and not isinstance(data, (str, bytes)):
        return _sequence_like(data, map(default_convert, data))
    return data
