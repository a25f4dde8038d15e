"""Indexing, contractions, padding and resizing beside PyTorch's, on random arguments."""

import random

import numpy as np
import pytest
from beside_torch import agree, functional, some

import wick


def random_key(rng, shape):
    """A subscript that mostly fits, with arrays where tensors will be."""
    values = np.random.default_rng(rng.randrange(1000))
    key, dim = [], 0
    while dim < len(shape) and rng.random() < 0.85:
        size, covered = shape[dim], rng.randint(1, 2)
        start, stop = (rng.choice([None, rng.randint(-4, 4)]) for _ in range(2))
        item, dims = rng.choice(
            [
                (rng.randint(-size, size - 1), 1),
                (slice(start, stop, rng.randint(1, 2)), 1),
                (slice(None), 1),
                (None, 0),
                (rng.random() < 0.8, 0),
                (values.integers(-size, size, rng.choice([(), (1,), (2,), (3, 1), (0,)])), 1),
                (values.integers(0, size, 2).tolist(), 1),
                (values.random(shape[dim : dim + covered]) < 0.6, covered),
            ]
            + [(..., rng.randint(0, 2))] * all(item is not ... for item in key)
        )
        key.append(item)
        dim += dims
    return key


def key_for(library, key):
    return tuple(library.tensor(item) if isinstance(item, np.ndarray) else item for item in key)


def reading(key):
    return lambda library, x: x[key_for(library, key)]


def writing(key, is_number):
    """Repeated places get equal values, so the order of the writes does not matter."""

    def call(library, x, source):
        y, index = x * 2, key_for(library, key)
        y[index] = 0.5 if is_number else source[index]
        return y + source

    return call


def test_random_subscripts():
    rng, valid = random.Random(1), 0
    for _ in range(500):
        shape = some(rng, rng.randint(0, 4), 1, 4)
        key = random_key(rng, shape)
        if agree(reading(key), shape):
            valid += agree(writing(key, rng.random() < 0.4), shape, shape)
    assert valid > 300


def random_einsum(rng):
    sizes = {label: rng.randint(1, 3) for label in "abcDE"}
    batch, groups, shapes = some(rng, 2, 1, 3), [], []
    for _ in range(rng.randint(1, 3)):
        labels = rng.choices(list(sizes), k=rng.randint(0, 3))
        shape = [1 if rng.random() < 0.1 else sizes[label] for label in labels]
        if rng.random() < 0.4:
            at = rng.randint(0, len(labels))
            labels[at:at], shape[at:at] = ["..."], batch[rng.randint(0, 2) :]
        groups.append(labels)
        shapes.append(shape)
    equation = ",".join(map("".join, groups))
    if rng.random() < 0.7:
        used = sorted({label for labels in groups for label in labels})
        equation += "->" + "".join(rng.sample(used, rng.randint(0, len(used))))
    return lambda library, *tensors: library.einsum(equation, *tensors), *shapes


def random_padding(rng):
    axes, mode = rng.randint(1, 2), rng.choice(["constant", "reflect", "replicate", "circular"])
    call = functional("pad", some(rng, 2 * axes, -1, 3), mode)
    return call, [2, 1, *some(rng, axes, 4, 6)]


def random_resizing(rng):
    """No factor rounds down to a doubling, where PyTorch's own nearest kernels disagree."""
    filtered = {"linear": 1, "bilinear": 2, "bicubic": 2, "trilinear": 3}
    mode = rng.choice([*filtered, "area", "nearest", "nearest-exact"])
    axes = filtered.get(mode, rng.randint(1, 3))
    options = rng.choice(
        [{"size": some(rng, axes, 1, 9)}, {"scale_factor": rng.choice([0.5, 1.7, 2, 2.6])}]
    )
    if mode in filtered:
        options |= {"align_corners": rng.random() < 0.5}
        options |= {"antialias": axes == 2 and rng.random() < 0.5}
    return functional("interpolate", mode=mode, **options), [2, 1, *some(rng, axes, 2, 8)]


@pytest.mark.parametrize("random_call", [random_einsum, random_padding, random_resizing])
def test_random_arguments(random_call):
    rng = random.Random(2)
    assert sum(agree(*random_call(rng), dtype="float32", tolerance=1e-4) for _ in range(200)) > 150


def test_signatures_that_only_python_has():
    assert agree(lambda library, a, b: library.tensordot(a, b, ([0], [-1])), (3, 2), (4, 3))
    assert agree(lambda library, x: x[library.where(x > 0)], (3, 4))
    assert agree(lambda library, x: x[(x > 0).nonzero(as_tuple=True)], (3, 4))
    assert agree(lambda library, x: x.split([1, 3], dim=1) + x.split(2), (3, 4))
    assert agree(lambda library, x: library.split(x, split_size_or_sections=[1, 2]), (3, 4))
    assert wick.broadcast_shapes((2, 1), 3, ()) == (2, 3)


def test_out_must_suit_an_operation_that_moves_elements():
    x, index, out = wick.arange(3.0), wick.tensor([2, 0, 1]), wick.empty(0)
    assert wick.gather(x, 0, index, out=out).tolist() == out.tolist() == [2, 0, 1]
    with pytest.raises(RuntimeError, match="also an argument"):
        wick.cat([x, out], out=out)
    with pytest.raises(TypeError, match="float64"):
        wick.gather(x, 0, index, out=out.double())
    with pytest.raises(RuntimeError, match="share memory"):
        wick.neg(x, out=wick.zeros(1).expand(2))
