"""The loader: which batches there are, and who makes them."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from wick import Generator, Tensor
from wick.utils.data._collate import default_collate, default_convert
from wick.utils.data._fetch import Fetcher
from wick.utils.data.dataset import Dataset, IterableDataset
from wick.utils.data.sampler import (
    BatchSampler,
    RandomSampler,
    SequentialSampler,
    _count_batches,
    _draw_seed,
)

if TYPE_CHECKING:
    from wick.utils.data._pool import Pool

_Sample = TypeVar("_Sample", covariant=True)
_FIXED = ("batch_sampler", "batch_size", "dataset", "drop_last", "persistent_workers", "sampler")


def _refuse_if(condition: object, message: str) -> None:
    if condition:
        raise ValueError(f"DataLoader: {message}")


class _Batches(Iterator[Any]):
    """One pass over a loader, which knows its length as the loader does."""

    def __init__(self, loader: Sized, batches: Iterator[Any]) -> None:
        self._loader, self._batches = loader, batches

    def __next__(self) -> Any:
        return next(self._batches)

    def __len__(self) -> int:
        return len(self._loader)


class DataLoader(Generic[_Sample]):
    """Batches of a dataset, made in this process or by `num_workers` others."""

    def __init__(
        self,
        dataset: Dataset[_Sample] | Sequence[_Sample] | Tensor,
        batch_size: int | None = 1,
        shuffle: bool | None = None,
        sampler: Iterable[Any] | None = None,
        batch_sampler: Iterable[list[Any]] | None = None,
        num_workers: int = 0,
        collate_fn: Callable[[Any], Any] | None = None,
        pin_memory: bool = False,
        drop_last: bool = False,
        timeout: float = 0,
        worker_init_fn: Callable[[int], None] | None = None,
        multiprocessing_context: Any = None,
        generator: Generator | None = None,
        *,
        prefetch_factor: int | None = None,
        persistent_workers: bool = False,
        pin_memory_device: str = "",
        in_order: bool = True,
    ) -> None:
        is_stream = isinstance(dataset, IterableDataset)
        is_ordered = bool(shuffle) or sampler is not None
        _refuse_if(num_workers < 0 or timeout < 0, "num_workers and timeout cannot be negative")
        _refuse_if(
            prefetch_factor is not None and prefetch_factor < 1, "prefetch_factor must be positive"
        )
        _refuse_if(
            num_workers == 0 and (prefetch_factor or persistent_workers),
            "prefetch_factor and persistent_workers need num_workers > 0",
        )
        _refuse_if(
            is_stream and (is_ordered or batch_sampler is not None),
            "an IterableDataset sets its own order, so it takes no shuffle or sampler",
        )
        _refuse_if(shuffle and sampler is not None, "give either shuffle or a sampler")
        _refuse_if(
            batch_sampler is not None and (batch_size != 1 or is_ordered or drop_last),
            "a batch_sampler replaces batch_size, shuffle, sampler and drop_last",
        )
        _refuse_if(batch_size is None and drop_last, "drop_last needs a batch_size")
        if is_stream:
            sampler = itertools.repeat(None)
        elif sampler is None:
            source: Any = dataset
            sampler = (
                RandomSampler(source, generator=generator) if shuffle else SequentialSampler(source)
            )
        if batch_sampler is not None:
            batch_size = None
        elif batch_size is not None:
            batch_sampler = BatchSampler(sampler, batch_size, drop_last)

        self.dataset: Any = dataset
        self.sampler: Any = sampler
        self.batch_sampler: Any = batch_sampler
        self.batch_size, self.drop_last = batch_size, drop_last
        self.collate_fn = collate_fn or (
            default_convert if batch_sampler is None else default_collate
        )
        self.num_workers, self.persistent_workers = num_workers, persistent_workers
        self.prefetch_factor = prefetch_factor or (2 if num_workers else None)
        self.timeout, self.worker_init_fn, self.generator = timeout, worker_init_fn, generator
        self.multiprocessing_context, self.pin_memory = multiprocessing_context, pin_memory
        self._pool: Pool | None = None

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _FIXED and name in vars(self) and "_pool" in vars(self):
            raise ValueError(f"{name} cannot change once a DataLoader exists; make a new one")
        super().__setattr__(name, value)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_pool": None}

    @property
    def _indices(self) -> Any:
        return self.sampler if self.batch_sampler is None else self.batch_sampler

    def __len__(self) -> int:
        dataset = self.dataset
        if isinstance(self.dataset, IterableDataset):
            return _count_batches(len(dataset), self.batch_size or 1, self.drop_last)
        return len(self._indices)

    def __iter__(self) -> Iterator[Any]:
        return _Batches(self, self._start())

    def _start(self) -> Iterator[Any]:
        batch_size = None if self.batch_sampler is None else self.batch_size or 1
        fetcher = Fetcher(self.dataset, self.collate_fn, batch_size, self.drop_last)
        seed = _draw_seed(
            self.generator
        )  # always, so that the order does not depend on the workers
        if self.num_workers == 0:
            is_stream = isinstance(self.dataset, IterableDataset)
            return fetcher.stream() if is_stream else map(fetcher.at, self._indices)

        from wick.utils.data._pool import Epoch, Pool

        pool = self._pool
        if pool is None or not pool.close.alive:
            context = self.multiprocessing_context
            pool = Pool(fetcher, self.num_workers, seed, self.worker_init_fn, context)
        self._pool = pool if self.persistent_workers else None
        prefetch = self.prefetch_factor or 2
        return Epoch(pool, self._indices, prefetch, self.timeout, not self.persistent_workers)
