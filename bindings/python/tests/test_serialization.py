"""Checkpoints and safetensors files, both ways between wick and PyTorch."""

import argparse
import collections
import enum
import functools
import io
import os
import pathlib
import pickle
import threading
import zipfile

import numpy as np
import pytest
import safetensors.torch
import torch

import wick
from wick.errors import DeviceError, FormatError, UnsupportedError

DTYPES = [str(dtype).removeprefix("torch.") for dtype in wick._types.DTYPES]
Point = collections.namedtuple("Point", "x y")

directions = pytest.mark.parametrize(
    ("writer", "reader"),
    [(wick, wick), (wick, torch), (torch, wick)],
    ids=["wick-wick", "wick-torch", "torch-wick"],
)


class Colour(enum.Enum):
    RED = 1


class Outer:
    class Slotted:
        __slots__ = ("size",)


class MakesFolder:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (self.path,)


def passed(obj, writer, reader, **options):
    file = io.BytesIO()
    writer.save(obj, file)
    file.seek(0)
    return reader.load(file, **options)


def plain(obj):
    """What both libraries must agree on, with the exact type of everything."""
    name = type(obj).__name__
    if isinstance(obj, (wick.Tensor, torch.Tensor)):
        layout = tuple(obj.shape), obj.stride(), obj.storage_offset()
        return name, str(obj.dtype), layout, obj.requires_grad, obj.tolist(), plain(vars(obj))
    if isinstance(obj, dict):
        attributes = plain(vars(obj)) if hasattr(obj, "__dict__") else None
        return name, [(plain(key), plain(item)) for key, item in obj.items()], attributes
    if isinstance(obj, (list, tuple)):
        return name, [plain(item) for item in obj]
    return name, repr(obj)


def sample(lib):
    grid = lib.arange(24).reshape(2, 3, 4)
    tagged, parameter = lib.ones(2, requires_grad=True), lib.nn.Parameter(lib.ones(3))
    tagged.note, parameter.lr_scale = "tagged", 0.5
    ordered = collections.OrderedDict(b=1, a=2)
    ordered._metadata = {"": {"version": 2}}
    return {
        "dtypes": [grid.to(getattr(lib, name)) for name in DTYPES],
        "layouts": (grid.permute(2, 0, 1), grid[1, :, ::2], grid[0, 0, :1].expand(3, 2)),
        "small": [lib.tensor(2.5), lib.zeros(3, 0), lib.tensor([float("inf")])],
        "parameters": [parameter, lib.nn.Parameter(lib.ones(1), requires_grad=False), tagged],
        "numbers": [True, None, -0.0, 1e-320, 255, 256, -(2**31) - 1, 2**63, -(2**63) - 1, 7**200],
        "strings": ["", "naïve 重み \0 \ud800", b"", bytes(range(256)), bytearray(b"\xff")],
        "library": [lib.Size([2, 0]), lib.bfloat16, lib.device("cuda:1"), lib.device("cpu")],
        "others": [{3}, 1 + 2j, collections.Counter([30, 80, 80]), ordered, (), [[]]],
        (1, "key"): {0: None, 1.5: "real", None: ()},
    }


@directions
def test_everything_in_a_checkpoint_keeps_its_type_and_value(writer, reader):
    assert plain(passed(sample(writer), writer, reader)) == plain(sample(reader))


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
@pytest.mark.parametrize("is_zip", [True, False])
def test_pytorchs_other_formats_load(tmp_path, protocol, is_zip):
    path = tmp_path / "模型 1.pt"
    torch.save(sample(torch), path, pickle_protocol=protocol, _use_new_zipfile_serialization=is_zip)
    assert plain(wick.load(path)) == plain(sample(wick))


def test_pytorch_can_map_a_file_that_wick_saved(tmp_path):
    wick.save(sample(wick), tmp_path / "file.pt")
    assert plain(torch.load(tmp_path / "file.pt", mmap=True)) == plain(sample(torch))


def test_a_checkpoint_that_was_repacked_with_compression_loads(tmp_path):
    torch.save(sample(torch), tmp_path / "stored.pt")
    with (
        zipfile.ZipFile(tmp_path / "stored.pt") as stored,
        zipfile.ZipFile(tmp_path / "packed.pt", "w", zipfile.ZIP_DEFLATED) as packed,
    ):
        for name in stored.namelist():
            packed.writestr(name, stored.read(name))
    assert plain(wick.load(tmp_path / "packed.pt")) == plain(sample(wick))


def test_a_big_endian_checkpoint_loads(tmp_path):
    wick.save(wick.tensor([1.5, -2.0]), tmp_path / "little.pt")
    changed = {"archive/byteorder": b"big", "archive/data/0": np.array([1.5, -2], ">f4").tobytes()}
    with (
        zipfile.ZipFile(tmp_path / "little.pt") as little,
        zipfile.ZipFile(tmp_path / "big.pt", "w") as big,
    ):
        for name in little.namelist():
            big.writestr(name, changed.get(name) or little.read(name))
    assert wick.load(tmp_path / "big.pt").tolist() == [1.5, -2.0]


def test_more_storages_than_a_plain_zip_can_count():
    file = io.BytesIO()
    wick.save([wick.full((), index) for index in range(65_540)], file)
    file.seek(0)
    records = torch._C.PyTorchFileReader(file)
    assert records.get_record("data/65539") == (65_539).to_bytes(8, "little")


@directions
def test_views_and_repeated_objects_stay_shared(writer, reader):
    base, names = writer.arange(6.0), ["a"]
    first, tail, again, left, right = passed([base, base[4:], base, names, names], writer, reader)
    tail.fill_(-1)
    assert first.tolist() == [0, 1, 2, 3, -1, -1]
    assert first is again
    assert left is right


@pytest.mark.parametrize("reader", [wick, torch])
def test_views_of_another_dtype_stay_shared(reader):
    base = torch.zeros(2)

    class Bits:
        def __reduce__(self):
            layout = base._typed_storage(), 0, (2,), (1,), False, collections.OrderedDict()
            return torch._utils._rebuild_tensor_v3, (*layout, torch.int32)

    floats, bits = passed(passed([base, Bits()], torch, wick), wick, reader)
    floats.fill_(1)
    assert bits.tolist() == [0x3F800000] * 2


@directions
def test_cycles_are_kept(writer, reader):
    tree = {"children": []}
    tree["children"].append({"parent": tree})
    loaded = passed(tree, writer, reader)
    assert loaded["children"][0]["parent"] is loaded

    pair = ([], argparse.Namespace())
    pair[0].append(pair)
    pair[1].me = pair[1]
    loaded = passed(pair, writer, reader, weights_only=False)
    assert loaded[0][0] is loaded
    assert loaded[1].me is loaded[1]


@directions
def test_any_object_loads_if_the_file_is_trusted(writer, reader):
    slotted = Outer.Slotted()
    slotted.size = 3
    objects = [
        Point(1, 2),
        Colour.RED,
        collections.defaultdict(list, a=[1]),
        collections.deque([1, 2], 5),
        np.arange(6, dtype="float32").reshape(2, 3),
        np.float64(0.25),
        range(3),
        frozenset([4]),
        len,
    ]
    *loaded, last = passed([*objects, slotted], writer, reader, weights_only=False)
    assert plain(loaded) == plain(objects)
    assert (type(last), last.size) == (Outer.Slotted, 3)


@pytest.mark.parametrize("writer", [wick, torch])
def test_loading_runs_no_code_unless_allowed(writer, tmp_path):
    folder = tmp_path / "made"
    with pytest.raises(pickle.UnpicklingError, match=r"mkdir.*weights_only=False"):
        passed({"w": MakesFolder(str(folder))}, writer, wick)
    assert not folder.exists()
    passed(MakesFolder(str(folder)), writer, wick, weights_only=False)
    assert folder.exists()


def test_safe_globals_allow_just_what_they_name():
    options = argparse.Namespace(lr=0.1)
    with wick.serialization.safe_globals([argparse.Namespace]):
        assert passed(options, torch, wick) == options
        with pytest.raises(pickle.UnpicklingError, match="Point"):
            passed(argparse.Namespace(at=Point(1, 2)), torch, wick)
    with pytest.raises(pickle.UnpicklingError, match=r"argparse\.Namespace"):
        passed(options, torch, wick)

    wick.serialization.add_safe_globals([(Outer, "argparse.Namespace")])
    try:
        assert type(passed(options, torch, wick)) is Outer
    finally:
        wick.serialization.clear_safe_globals()
    assert wick.serialization.get_safe_globals() == []


def test_a_few_bytes_cannot_ask_for_a_huge_bytearray():
    class Huge:
        def __reduce__(self):
            return bytearray, (1 << 50,)

    with pytest.raises(pickle.UnpicklingError, match="by its size"):
        passed(Huge(), torch, wick)


def test_hyper_parameters_as_lightning_saves_them():
    settings = {
        "args": argparse.Namespace(folder=pathlib.Path("a b/π")),
        "numpy": [np.float64(0.5), np.int32(3), np.arange(6.0).reshape(2, 3).T],
    }
    classes = torch.nn.GELU, functools.partial(torch.optim.Adam, lr=0.5)
    loaded, (layer, make) = passed((settings, classes), torch, wick, weights_only=False)
    assert plain(loaded) == plain(settings)
    assert (layer, make.func, make.keywords) == (wick.nn.GELU, wick.optim.Adam, {"lr": 0.5})


def test_a_state_that_would_be_lost_is_refused():
    class WithSetter:
        def __reduce__(self):
            return argparse.Namespace, (), {"lr": 1}, None, None, print

    with pytest.raises(UnsupportedError, match="state setter"):
        passed(WithSetter(), torch, wick, weights_only=False)
    with pytest.raises(pickle.PicklingError, match="state setter"):
        passed(WithSetter(), wick, wick)


def network(lib):
    nn = lib.nn
    return nn.Sequential(nn.Linear(3, 5), nn.BatchNorm1d(5), nn.ReLU(), nn.Linear(5, 2))


def batch(lib):
    return lib.arange(12.0).reshape(4, 3).sin()


@directions
def test_a_whole_module_gives_the_same_outputs(writer, reader):
    model = network(writer).eval()
    with pytest.raises(pickle.UnpicklingError):
        passed(model, writer, reader)
    nn = reader.nn
    with reader.serialization.safe_globals([nn.Sequential, nn.Linear, nn.BatchNorm1d, nn.ReLU]):
        loaded = passed(model, writer, reader)
    expected = model(batch(writer)).tolist()
    np.testing.assert_allclose(loaded(batch(reader)).tolist(), expected, rtol=1e-5, atol=1e-6)


def scale_output(module, args, kwargs, output):
    return output * 3


@pytest.mark.parametrize("writer", [wick, torch])
def test_a_whole_module_keeps_its_hooks(writer):
    model = writer.nn.Identity()
    model.register_forward_hook(scale_output, with_kwargs=True)
    assert passed(model, writer, wick, weights_only=False)(wick.ones(1)).tolist() == [3]


def test_a_module_with_an_old_backward_hook_is_refused():
    model = torch.nn.Identity()
    model.register_backward_hook(scale_output)
    with pytest.raises(UnsupportedError, match="register_backward_hook"):
        passed(model, torch, wick, weights_only=False)


@directions
def test_training_resumes_from_a_checkpoint(writer, reader):
    def start(lib):
        model = network(lib)
        optimizer = lib.optim.Adam(model.parameters(), lr=0.1, eps=1e-3)
        return model, optimizer, lib.optim.lr_scheduler.MultiStepLR(optimizer, [1, 3], 0.5)

    def train(lib, model, optimizer, schedule):
        for _ in range(2):
            optimizer.zero_grad()
            model(batch(lib)).square().sum().backward()
            optimizer.step()
            schedule.step()
        return model(batch(lib)).tolist()

    original, resumed = start(writer), start(reader)
    train(writer, *original)
    states = passed([part.state_dict() for part in original], writer, reader)
    for part, state in zip(resumed, states, strict=True):
        part.load_state_dict(state)
    np.testing.assert_allclose(train(reader, *resumed), train(writer, *original), atol=1e-4)


@pytest.fixture
def from_gpu(tmp_path, monkeypatch):
    monkeypatch.setattr(torch.serialization, "location_tag", lambda storage: "cuda:77")
    torch.save(torch.ones(2), tmp_path / "gpu.pt")
    return tmp_path / "gpu.pt"


@pytest.mark.parametrize(
    "map_location", ["cpu", wick.device("cpu"), {"cuda:77": "cpu"}, lambda storage, _: storage]
)
def test_map_location(from_gpu, map_location):
    loaded = wick.load(from_gpu, map_location)
    assert (str(loaded.device), loaded.tolist()) == ("cpu", [1, 1])


def test_a_missing_device_and_a_failing_map_location_raise(from_gpu):
    with pytest.raises(DeviceError, match=r"cuda:77.*map_location"):
        wick.load(from_gpu)
    with pytest.raises(ZeroDivisionError):
        wick.load(from_gpu, lambda storage, location: 1 / 0)


@pytest.mark.parametrize(
    ("make", "name"),
    [
        (lambda: torch.ones(2, dtype=torch.complex64), "ComplexFloatStorage"),
        (lambda: torch.ones(2, dtype=torch.uint16), "uint16"),
        (lambda: torch.ones(2)._neg_view(), "negated"),
    ],
)
def test_a_tensor_that_wick_lacks_is_named(make, name):
    with pytest.raises(UnsupportedError, match=name):
        passed(make(), torch, wick)


def test_a_sparse_tensor_is_named():
    with pytest.raises(UnsupportedError, match="sparse"):
        passed(torch.ones(2).to_sparse(), torch, wick)


def test_a_class_that_wick_lacks_is_named():
    with pytest.raises(pickle.UnpicklingError, match=r"torch\.ao\..*QuantStub"):
        passed(torch.ao.quantization.QuantStub, torch, wick, weights_only=False)


def test_bad_files_raise_the_usual_exceptions(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"none\.pt"):
        wick.load(tmp_path / "none.pt")
    with pytest.raises(FormatError, match="is empty"):
        wick.load(io.BytesIO())
    with pytest.raises(FormatError, match="plain Python pickle"):
        wick.load(io.BytesIO(pickle.dumps({"weights": [1.5, 2.5]})))


@pytest.mark.parametrize("bad", [lambda: 0, threading.Lock(), torch.ones(1)])
def test_a_failed_save_keeps_the_old_file(tmp_path, bad):
    wick.save("old", tmp_path / "file.pt")
    with pytest.raises((pickle.PicklingError, TypeError)):
        wick.save([wick.ones(1), bad], tmp_path / "file.pt")
    assert wick.load(tmp_path / "file.pt") == "old"
    assert os.listdir(tmp_path) == ["file.pt"]


def test_a_file_object_that_takes_a_little_at_a_time():
    class Slow(io.BytesIO):
        def write(self, data):
            return super().write(data[:100])

    file = Slow()
    wick.save(wick.arange(100), file)
    assert torch.load(io.BytesIO(file.getvalue())).tolist() == list(range(100))


def test_saving_while_another_thread_writes_gives_a_sound_file(tmp_path):
    weights, done = wick.zeros(1 << 20), threading.Event()

    def train():
        while not done.is_set():
            weights.add_(1)

    thread = threading.Thread(target=train)
    thread.start()
    try:
        wick.save(weights, tmp_path / "file.pt")
    finally:
        done.set()
        thread.join()
    assert wick.load(tmp_path / "file.pt").shape == weights.shape


def test_safetensors_go_both_ways(tmp_path):
    def tensors(lib):
        grid = lib.arange(6).reshape(2, 3)
        named = {name: grid.to(getattr(lib, name)).clone() for name in DTYPES}
        return named | {"größe": lib.tensor(0.5), "empty": lib.zeros(0, 2)}

    ours, theirs = tmp_path / "ours.safetensors", tmp_path / "theirs.safetensors"
    wick.safetensors.save_file(tensors(wick), ours, {"format": "pt"})
    safetensors.torch.save_file(tensors(torch), theirs, {"note": 'a "b"\n'})
    expected = plain(sorted(tensors(torch).items()))
    for loaded in (
        safetensors.torch.load_file(ours),
        wick.safetensors.load_file(theirs),
        wick.load(theirs),
    ):
        assert plain(sorted(loaded.items())) == expected
    with safetensors.safe_open(ours, "pt") as file:
        assert file.metadata() == {"format": "pt"}
    assert wick.safetensors.load_metadata(theirs) == {"note": 'a "b"\n'}
