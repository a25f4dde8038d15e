"""Tensors print as PyTorch's do."""

import os
import subprocess
import sys

import pytest
import torch

import wick

SHAPES = [(), (0,), (2, 0), (30,), (3, 4), (2, 3, 11), (1001,), (7, 2, 90), (1, 2, 1, 2)]
OPTIONS = [
    {},
    {"profile": "short"},
    {"precision": 7, "linewidth": 41},
    {"precision": 0, "sci_mode": False},
    {"sci_mode": True, "threshold": 5, "edgeitems": 1},
    {"threshold": 5, "edgeitems": 0},
    {"threshold": float("inf"), "linewidth": 200},
]


@pytest.fixture(autouse=True)
def restore_options():
    yield
    for library in (torch, wick):
        library.set_printoptions(profile="default")


def samples(shape):
    x = torch.randn(shape, generator=torch.Generator().manual_seed(len(shape)))
    yield from (x, x * 1e-5, x.double() * 1e9, (x * 50).round(), x.log(), x * 0, x.half())
    yield from (x > 0, (x * 100).long(), (x * 10).to(torch.int8))


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_text_is_that_of_pytorch(options):
    for library in (torch, wick):
        library.set_printoptions(**options)
    for shape in SHAPES:
        for theirs in samples(shape):
            ours = wick.tensor(theirs.numpy())
            assert repr(ours) == repr(theirs)
            if theirs.is_floating_point():
                assert repr(ours.requires_grad_().neg()) == repr(theirs.requires_grad_().neg())


def test_a_subclass_prints_its_own_name():
    class Image(wick.Tensor):
        pass

    assert repr(wick.ones(2, 1).as_subclass(Image)) == "Image([[1.],\n       [1.]])"


def test_refused_options_change_nothing():
    with pytest.raises(ValueError, match="edgeitems is -1"):
        wick.set_printoptions(precision=1, edgeitems=-1)
    assert repr(wick.tensor(0.5)) == "tensor(0.5000)"


@pytest.mark.skipif(sys.platform != "linux", reason="builds a locale with glibc's localedef")
def test_a_decimal_comma_is_neither_used_nor_lost(tmp_path):
    source = tmp_path / "source"
    source.write_text(
        'LC_NUMERIC\ndecimal_point ","\nthousands_sep ""\ngrouping -1\nEND LC_NUMERIC\n'
    )
    subprocess.run(["localedef", "-c", "-i", source, tmp_path / "comma"], capture_output=True)
    program = (
        "import locale, wick; locale.setlocale(locale.LC_NUMERIC, 'comma');"
        "print(wick.tensor(0.5).__repr__(), locale.localeconv()['decimal_point'])"
    )
    paths = {"LOCPATH": str(tmp_path), "PYTHONPATH": os.path.dirname(wick.__path__[0])}
    output = subprocess.check_output([sys.executable, "-c", program], env=os.environ | paths)
    assert output == b"tensor(0.5000) ,\n"
