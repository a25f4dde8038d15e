"""Dealing a dataset out to the ranks."""

from __future__ import annotations

from collections.abc import Iterator, Sized

import wick
from wick import Generator, distributed
from wick.utils.data.sampler import Sampler, _check_positive, _each_of


class DistributedSampler(Sampler[int]):
    """This rank's share of the indices. Call `set_epoch` before each epoch for a new shuffle.

    All shares are equally long: the first indices are repeated or, with `drop_last`, the last ones
    are left out.
    """

    def __init__(
        self,
        dataset: Sized,
        num_replicas: int | None = None,
        rank: int | None = None,
        shuffle: bool = True,
        seed: int = 0,
        drop_last: bool = False,
    ) -> None:
        self.num_replicas = distributed.get_world_size() if num_replicas is None else num_replicas
        self.rank = distributed.get_rank() if rank is None else rank
        _check_positive("num_replicas", self.num_replicas)
        if not 0 <= self.rank < self.num_replicas:
            raise ValueError(f"rank is {self.rank}, but must be from 0 to {self.num_replicas - 1}")
        self.dataset, self.shuffle, self.seed, self.drop_last = dataset, shuffle, seed, drop_last
        self.epoch = 0

    @property
    def num_samples(self) -> int:
        whole, rest = divmod(len(self.dataset), self.num_replicas)
        return whole + (rest > 0 and not self.drop_last)

    @property
    def total_size(self) -> int:
        return self.num_samples * self.num_replicas

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def __iter__(self) -> Iterator[int]:
        size = len(self.dataset)
        places = (wick.arange(self.num_samples) * self.num_replicas + self.rank) % max(size, 1)
        if not self.shuffle:
            return _each_of(places)
        generator = Generator().manual_seed(self.seed + self.epoch)
        return _each_of(wick.randperm(size, generator=generator)[places])

    def __len__(self) -> int:
        return self.num_samples
