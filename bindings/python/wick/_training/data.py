"""Arrays, datasets and loaders as the trainer's data."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from wick import _C
from wick._C import Handle, ops
from wick._creation import as_tensor
from wick._tensor import Tensor
from wick._training.protocol import Event, Form
from wick.errors import ArgumentError
from wick.utils import data as utilities
from wick.utils.data._fetch import Fetcher

_END = object()


def _is_array(value: object) -> bool:
    return isinstance(value, Tensor) or hasattr(value, "__array__")


def _as_tensors(value: Any, makes_columns: bool = False) -> Any:
    """Converts the arrays within `value`, and if it `makes_columns`, its lists of numbers."""
    if isinstance(value, Tensor):
        return value
    if _is_array(value):
        array = value.__array__()
        if array.dtype.kind not in "biuf":
            raise TypeError(
                f"an array of the data holds {array.dtype}, not numbers; give each class a number "
                "from 0, as numpy.unique(labels, return_inverse=True) does"
            )
        return as_tensor(array)
    if makes_columns and isinstance(value, list):
        return as_tensor(value)
    if type(value) in (tuple, list):
        return type(value)(_as_tensors(item, makes_columns) for item in value)
    if isinstance(value, Mapping):
        return {key: _as_tensors(item, makes_columns) for key, item in value.items()}
    return value


def _columns_of(data: Any) -> tuple[Any, ...] | None:
    """The parts of `data`, or None if it is a dataset or a loader."""
    if isinstance(data, tuple) or (isinstance(data, list) and data and all(map(_is_array, data))):
        return tuple(data)
    is_table = isinstance(data, list) and data and _are_numbers(data[0])
    return (data,) if is_table or _is_array(data) or isinstance(data, Mapping) else None


def _are_numbers(row: object) -> bool:
    return all(map(_are_numbers, row)) if isinstance(row, list) else isinstance(row, (int, float))


def _length(loader: Any) -> int:
    try:
        return len(loader)
    except TypeError:
        return 0


class Data:
    """Of several parts of a batch, the last is the target and the others go to the model, unless
    `ends_in_target`, which is given their count and whether they are arrays, says otherwise."""

    def __init__(
        self,
        data: Any,
        batch_size: int,
        distributed: bool = False,
        ends_in_target: Callable[[int, bool], bool] = lambda count, are_arrays: True,
    ) -> None:
        self._distributed, self._ends_in_target = distributed, ends_in_target
        self._batches: Iterator[Any] = iter(())
        self.inputs = self.target = Form(None)
        if type(data) is utilities.TensorDataset:
            self._split(data.tensors, are_arrays=False)
            data = None
        elif (columns := _columns_of(data)) is not None:
            self._split(_as_tensors(columns, makes_columns=True), are_arrays=True)
            data = None
        elif isinstance(data, utilities.IterableDataset):
            data = utilities.DataLoader(data, batch_size)
        elif isinstance(data, (str, bytes)) or not (
            isinstance(data, Iterable) or hasattr(data, "__getitem__")
        ):
            raise TypeError(
                f"data must be (inputs, targets), a dataset or a loader, not {type(data).__name__}"
            )
        if distributed and isinstance(getattr(data, "sampler", None), utilities.DistributedSampler):
            raise ArgumentError(
                "distributed=True splits each batch itself; leave the DistributedSampler out"
            )
        self.source: Any = data

    def _split(self, batch: Any, are_arrays: bool) -> None:
        is_plain = isinstance(batch, (tuple, list)) and not hasattr(batch, "batch_sizes")
        parts: Sequence[Any] = batch if is_plain else [batch]
        has_target = len(parts) > 1 and (
            parts[-1] is None or self._ends_in_target(len(parts), are_arrays)
        )
        self.inputs = Form(tuple(parts[:-1] if has_target else parts))
        self.target = Form(parts[-1] if has_target else None)

    def for_c(self) -> tuple[Any, ...]:
        source = self.source
        if source is None:
            return self.inputs.tensors, self.target.tensors, None, 0, 0
        if not (hasattr(source, "__getitem__") and hasattr(source, "__len__")):
            return (), (), _C.new_callback("loader", Event.FETCH, self._load), 0, _length(source)
        if len(source) == 0:
            raise ArgumentError("the dataset is empty; it must have at least one row")
        return (), (), _C.new_callback("dataset", Event.FETCH, self._gather), len(source), 0

    def _gather(self, trainer: Handle, event: int) -> None:
        rows = ops.trainer_tensor(trainer, "indices").tolist()
        self._deliver(trainer, Fetcher(self.source, utilities.default_collate, 1, False).at(rows))

    def _load(self, trainer: Handle, event: int) -> None:
        if ops.trainer_get(trainer, "batch") == 1:
            self._batches = iter(self.source)
        if (batch := next(self._batches, _END)) is _END:
            return
        self._deliver(trainer, _as_tensors(batch))
        if self._distributed and (self.inputs.has_others or self.target.has_others):
            raise ArgumentError("a loader's batch must be all tensors to be split over ranks")

    def _deliver(self, trainer: Handle, batch: Any) -> None:
        self._split(batch, are_arrays=False)
        if not (self.inputs.tensors or self.target.tensors):
            raise TypeError(f"a batch must have tensors or arrays, but one is {batch!r:.80}")
        if self.inputs.has_others or self.target.has_others:
            ops.trainer_recapture(trainer)  # a replay would not see those change
        self.inputs.hand_over(trainer, "inputs")
        self.target.hand_over(trainer, "targets")
