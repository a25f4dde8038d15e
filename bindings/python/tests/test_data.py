"""Datasets, samplers and the loader."""

import collections
import multiprocessing
import os
import signal
import time

import numpy as np
import pytest

import wick
from wick.utils import data

Pair = collections.namedtuple("Pair", "left right")


FORKED = {"multiprocessing_context": "fork"}  # since a lambda cannot be pickled


class Calls(data.Dataset):
    """Each sample is what `function` makes of its index."""

    def __init__(self, function, length=4):
        self.function, self.length = function, length

    def __len__(self):
        return self.length

    def __getitem__(self, index):
        return self.function(index)


class Shards(data.IterableDataset):
    def __iter__(self):
        info = data.get_worker_info()
        return iter(range(info.id, 7, info.num_workers) if info else range(7))


def values(loader):
    return [batch.tolist() for batch in loader]


def test_collation_goes_into_containers():
    sample = {
        "x": np.ones(2, np.float32),
        "y": 1,
        "z": 0.5,
        "name": "a",
        "pair": Pair(wick.ones(()), True),
    }
    batch = data.default_collate([sample, sample])
    assert [batch[key].dtype for key in "xyz"] == [wick.float32, wick.int64, wick.float64]
    assert batch["x"].shape == (2, 2) and batch["name"] == ["a", "a"]
    assert batch["pair"].right.tolist() == [True, True]
    with pytest.raises(RuntimeError, match=r"lengths \[1, 2\]"):
        data.default_collate([[1], [1, 2]])
    with pytest.raises(TypeError, match="NoneType"):
        data.default_collate([None])


def test_a_split_of_tensors_is_loaded_once_and_in_step():
    dataset = data.TensorDataset(wick.arange(11), wick.arange(11) * 10)
    train, test = data.random_split(dataset, [0.7, 0.3], wick.Generator().manual_seed(0))
    loader = data.DataLoader(train, batch_size=3, shuffle=True)
    x, y = (wick.cat(parts) for parts in zip(*loader, strict=True))
    assert len(loader) == len(iter(loader)) == 3 and wick.equal(x * 10, y)
    assert sorted(x.tolist() + test.indices) == list(range(11))
    assert (train + test)[-1][0] == test[2][0]
    with pytest.raises(ValueError, match="add up"):
        data.random_split(dataset, [5, 5])


def test_samplers_are_lazy_and_follow_their_weights():
    endless = data.RandomSampler(range(3), replacement=True, num_samples=10**15)
    assert len(next(iter(data.BatchSampler(endless, 4, False)))) == 4
    assert set(data.WeightedRandomSampler([0, 1, 0, 2], 200)) == {1, 3}
    assert sorted(data.RandomSampler(range(3), num_samples=6)) == [0, 0, 1, 1, 2, 2]


@pytest.mark.parametrize("persistent", [False, True])
def test_workers_give_the_same_batches_as_none(persistent):
    def epochs(**options):
        wick.manual_seed(1)
        loader = data.DataLoader(Calls(lambda i: i, 11), 2, shuffle=True, drop_last=True, **options)
        next(iter(loader))  # an abandoned pass
        return values(loader), values(loader)

    first, second = epochs(num_workers=2, persistent_workers=persistent, **FORKED)
    assert (first, second) == epochs() and first != second
    assert not multiprocessing.active_children()


def test_each_worker_has_its_own_seed_and_persistent_ones_stay():
    dataset = Calls(lambda i: (os.getpid(), wick.rand(()), np.random.rand()), 2)
    loader = data.DataLoader(dataset, None, num_workers=2, persistent_workers=True, **FORKED)
    first, second = list(loader), list(loader)
    assert [sample[0] for sample in first] == [sample[0] for sample in second]
    assert len({float(value) for sample in first + second for value in sample[1:]}) == 8


def test_workers_share_out_a_stream():
    assert values(data.DataLoader(Shards(), 3)) == [[0, 1, 2], [3, 4, 5], [6]]
    loader = data.DataLoader(Shards(), 3, num_workers=2, persistent_workers=True)
    assert values(loader) == values(loader) == [[0, 2, 4], [1, 3, 5], [6]]


def test_spawned_workers_work():
    loader = data.DataLoader(wick.arange(3), 2, num_workers=1, multiprocessing_context="spawn")
    assert values(loader) == [[0, 1], [2]]


@pytest.mark.parametrize(
    ("function", "timeout", "error", "text"),
    [
        (lambda i: {}["label"], 0, KeyError, "label"),
        (lambda i: os.kill(os.getpid(), signal.SIGKILL), 0, RuntimeError, "killed by SIGKILL"),
        (lambda i: os._exit(3), 0, RuntimeError, "exited with 3"),
        (lambda i: time.sleep(600), 0.2, RuntimeError, "timed out"),
    ],
)
def test_trouble_in_a_worker_is_raised(function, timeout, error, text):
    with pytest.raises(error, match=text):
        list(data.DataLoader(Calls(function), num_workers=1, timeout=timeout, **FORKED))
