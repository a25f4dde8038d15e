"""Getting one batch out of a dataset, in the loader's process or a worker's."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import wick
from wick.utils.data._collate import default_collate
from wick.utils.data.dataset import Subset, TensorDataset
from wick.utils.data.sampler import _in_batches


def _gather_rows(dataset: Any, indices: list[Any]) -> list[Any] | None:
    """What collating these samples would give, in one step, if they are just rows of tensors."""
    while type(dataset) is Subset:
        dataset, indices = dataset.dataset, [dataset.indices[index] for index in indices]
    if type(dataset) is not TensorDataset or any(type(index) is not int for index in indices):
        return None
    rows = wick.tensor(indices)
    return [tensor[rows] for tensor in dataset.tensors]


@dataclass
class Fetcher:
    dataset: Any
    collate: Callable[[Any], Any]
    batch_size: int | None  # None if samples are not batched; for a stream, how many at a time
    drop_last: bool

    def at(self, index: Any) -> Any:
        """The batch at a list of indices or, without batching, the sample at one."""
        if self.batch_size is None:
            return self.collate(self.dataset[index])
        if self.collate is default_collate and (rows := _gather_rows(self.dataset, index)):
            return rows
        if getattr(self.dataset, "__getitems__", None):
            return self.collate(self.dataset.__getitems__(index))
        return self.collate([self.dataset[each] for each in index])

    def stream(self) -> Iterator[Any]:
        """Every batch of an iterable dataset."""
        if self.batch_size is None:
            return map(self.collate, self.dataset)
        return map(self.collate, _in_batches(self.dataset, self.batch_size, self.drop_last))
