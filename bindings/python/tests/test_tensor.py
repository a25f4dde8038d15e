"""Tensors under Python's protocols, and the argument parser."""

import copy
import pickle
import sys
import weakref

import numpy as np
import pytest
import torch

import wick

DATA = [
    3,
    2.5,
    True,
    [],
    [[], []],
    [1, 2.5, True],
    [[True], [False]],
    ((1, 2), [3, 4]),
    range(3),
    [2**62 + 1],
    np.float64(0.1),
    np.int16(3),
    [np.float32(1), np.float32(2)],
    [np.arange(2), np.arange(2)],
    np.arange(6.0).reshape(2, 3).T,
    np.zeros((0, 2), np.float16),
]


@pytest.mark.filterwarnings("ignore:Creating a tensor from a list")
@pytest.mark.parametrize("data", DATA, ids=repr)
def test_tensor_reads_data_as_pytorch_does(data):
    ours, theirs = wick.tensor(data), torch.tensor(data)
    assert (ours.tolist(), ours.shape, str(ours.dtype)) == (
        theirs.tolist(),
        theirs.shape,
        str(theirs.dtype),
    )


def test_tensor_copies_arrays_that_cannot_be_shared():
    assert wick.tensor(np.arange(3)[::-1]).tolist() == [2, 1, 0]
    assert wick.tensor(np.arange(3, dtype=">f4")).tolist() == [0, 1, 2]
    with pytest.raises(ValueError, match=r"array\.copy"):
        wick.from_numpy(np.arange(3)[::-1])


@pytest.mark.parametrize(
    ("data", "error"),
    [
        ([[1], [2, 3]], ValueError),
        ([1, [2]], ValueError),
        (["a"], TypeError),
        (None, TypeError),
        ([1j], TypeError),
        ([2**70], OverflowError),
        (np.array(["a"]), TypeError),
        (np.arange(2, dtype=np.uint32), TypeError),
    ],
)
def test_bad_data_is_refused(data, error):
    with pytest.raises(error):
        wick.tensor(data)


def test_a_number_that_does_not_fit_the_dtype_is_refused():
    with pytest.raises(RuntimeError, match="300"):
        wick.tensor([1, 300], dtype=wick.uint8)
    with pytest.raises(RuntimeError, match="nan"):
        wick.tensor([float("nan")], dtype=wick.int64)
    assert wick.tensor([-127.7, 127], dtype=wick.int8).tolist() == [-127, 127]


def test_a_list_that_contains_itself_is_refused():
    endless = []
    endless.append(endless)
    with pytest.raises(ValueError, match="too deep"):
        wick.tensor(endless)


def test_the_old_constructors():
    assert wick.Tensor([1, 2]).dtype is wick.float32
    assert wick.Tensor(2, 3).shape == wick.Tensor(wick.Size([2, 3])).shape == (2, 3)
    labels = wick.LongTensor(np.array([1.0, 2.0]))
    assert isinstance(labels, wick.LongTensor) and not isinstance(labels, wick.FloatTensor)
    assert labels.type() == "torch.LongTensor"
    assert (
        labels.type(wick.DoubleTensor).dtype
        is labels.type("torch.DoubleTensor").dtype
        is wick.float64
    )
    assert labels.new(4).shape == (4,) and labels.new([7]).tolist() == [7]


def test_numpy_shares_memory_both_ways_and_keeps_it_alive():
    array = np.arange(6.0).reshape(2, 3)
    tensor = wick.from_numpy(array[:, ::2])
    tensor[1, 1] = -1
    back = tensor.t().numpy()
    back[0, 0] = 9
    assert array.tolist() == [[9, 1, 2], [3, 4, -1]]
    alive = weakref.ref(array.base)
    del array, tensor
    assert alive() is not None and back.tolist() == [[9, 3], [2, -1]]
    del back
    assert alive() is None


def test_a_read_only_array_is_never_written():
    tensor = wick.from_numpy(np.frombuffer(bytes(8), np.float32))
    with pytest.raises(RuntimeError, match="read-only"):
        tensor += 1
    assert not tensor.numpy().flags.writeable


def test_arrays_and_numpy_scalars_are_operands():
    x = wick.tensor([1.0, 2.0])
    assert (np.float64(2) * x).dtype is wick.float32
    assert (x + np.array([1, 2])).tolist() == (np.array([1, 2]) + x).tolist() == [2, 4]
    assert np.asarray(x, dtype=np.int8).tolist() == [1, 2] and np.mean(x.numpy()) == 1.5
    with pytest.raises(RuntimeError, match="detach"):
        np.asarray(x.requires_grad_())


@pytest.mark.parametrize("name", ["bool", "uint8", "int64", "float16", "bfloat16", "float32"])
def test_dlpack_shares_memory_with_pytorch(name):
    ours = wick.zeros(2, 3, dtype=getattr(wick, name)).t()
    theirs = torch.from_dlpack(ours)
    theirs[2, 1] = 1
    wick.from_dlpack(torch.utils.dlpack.to_dlpack(theirs))[0, 0] = 1
    assert ours.tolist() == wick.from_dlpack(theirs).tolist() == [[1, 0], [0, 0], [0, 1]]


def test_a_dlpack_capsule_is_used_once():
    capsule = wick.utils.dlpack.to_dlpack(wick.ones(2))
    assert np.from_dlpack(wick.from_dlpack(capsule)).tolist() == [1, 1]
    with pytest.raises(RuntimeError, match="not been used"):
        wick.from_dlpack(capsule)


KEYS = [
    1,
    np.int64(-1),
    (..., None, slice(1, None, 2)),
    [1, 0, 1],
    [],
    ([0, 1], slice(None), [3, 2]),
    np.array([True, False]),
    (slice(None), np.array([[2], [0]])),
    (0, range(2)),
    True,
]


@pytest.mark.parametrize("key", KEYS, ids=repr)
def test_indexing_and_assignment_match_pytorch(key):
    ours, theirs = (library.arange(24).view(2, 3, 4) for library in (wick, torch))
    assert ours[key].tolist() == theirs[key].tolist()
    ours[key] = theirs[key] = -1
    assert ours.tolist() == theirs.tolist()


@pytest.mark.parametrize("key", [2, 1.0, "a", (0, 0), [5], 2**70, (None,) * 40])
def test_a_bad_index_is_an_index_error(key):
    with pytest.raises(IndexError):
        wick.zeros(2)[key]


def test_tensors_as_numbers_and_sequences():
    three = wick.tensor(3)
    assert [0, 1, 2, 3][three] == int(three) == float(three) == 3
    assert f"{wick.tensor(0.125):.2f} {three:03d}" == "0.12 003"
    assert [row.tolist() for row in reversed(wick.eye(2))] == [[0, 1], [1, 0]]
    assert 2 in wick.arange(3) and len({three, three, wick.tensor(3)}) == 2
    assert (three == "3") is False and (three != None) is True  # noqa: E711
    with pytest.raises(RuntimeError, match="2 elements"):
        bool(wick.zeros(2))
    for misuse in (len, iter, lambda x: [1][x.float()]):
        with pytest.raises(TypeError):
            misuse(three)


def test_sizes_dtypes_and_devices_read_as_in_pytorch():
    shape = wick.zeros(2, 3).shape
    assert repr(shape[:1] + shape[1:]) == "torch.Size([2, 3])" and shape.numel() == 6
    assert wick.device("cuda", 1) == wick.device("cuda:1") != wick.device("cuda")
    assert repr(wick.zeros(1).device) == "device(type='cpu')"
    assert pickle.loads(pickle.dumps([wick.int8, shape, wick.device("cpu")])) == [
        wick.int8,
        shape,
        wick.device("cpu"),
    ]
    for name in ("float16", "bfloat16", "float32", "float64"):
        ours, theirs = wick.finfo(getattr(wick, name)), torch.finfo(getattr(torch, name))
        assert all(
            getattr(ours, key) == getattr(theirs, key)
            for key in ("eps", "min", "tiny", "resolution")
        )
    assert (wick.iinfo(wick.int8).min, wick.iinfo(wick.uint8).max) == (-128, 255)
    with pytest.raises(RuntimeError, match="gpu"):
        wick.device("gpu")


def test_copies_keep_values_attributes_and_sharing():
    base = wick.arange(6.0).to(wick.bfloat16)
    leaf = base[1::2].detach().requires_grad_()
    leaf.note, leaf.grad = ["mine"], wick.ones(3, dtype=wick.bfloat16)
    pickled, (deep, deep_base) = pickle.loads(pickle.dumps(leaf)), copy.deepcopy([leaf, base])
    for twin in (pickled, deep, copy.copy(leaf)):
        assert (twin.tolist(), twin.note, twin.requires_grad) == ([1, 3, 5], ["mine"], True)
    deep_base.zero_()
    assert deep.tolist() == [0, 0, 0] and leaf.tolist() == [1, 3, 5] and deep.grad is not leaf.grad
    assert pickle.loads(pickle.dumps(wick.zeros(0, 2))).shape == (0, 2)
    assert pickle.loads(pickle.dumps(wick.relu)) is copy.deepcopy(wick.relu) is wick.relu
    with pytest.raises(RuntimeError, match="detach"):
        copy.deepcopy(leaf * 2)


def test_a_generator_repeats_from_its_state():
    generator = wick.Generator().manual_seed(7)
    wick.rand(5, generator=generator)
    twin, before = copy.deepcopy(generator), wick.get_rng_state()
    assert wick.equal(wick.randn(9, generator=generator), wick.randn(9, generator=twin))
    first = wick.rand(3)
    wick.set_rng_state(before)
    assert wick.equal(first, wick.rand(3)) and not wick.equal(first, wick.rand(3))
    with pytest.raises(ValueError, match="set a seed"):
        wick.set_rng_state(wick.zeros(5056, dtype=wick.uint8))


def test_arguments_may_be_spread_named_or_overloaded():
    x = wick.arange(6.0).view(2, wick.tensor(3))
    assert x.sum(axis=np.int64(1), keepdims=True).tolist() == [[3], [12]]
    assert x.max(1).indices.tolist() == [2, 2] and x.max(wick.tensor(4)).tolist()[0] == [4, 4, 4]
    assert wick.zeros(size=[1], dtype=float, requires_grad=True).dtype is wick.float64
    out = (wick.empty(0), wick.empty(0, dtype=wick.int64))
    assert wick.max(x, 0, out=out).values is out[0] and out[1].tolist() == [1, 1, 1]
    assert wick.nn.functional.relu(x.neg_(), inplace=True) is x and x.sum() == 0
    assert x.view(1, 2, 3, 1).to(memory_format=wick.channels_last).stride()[1] == 1


@pytest.mark.parametrize(
    ("call", "error", "text"),
    [
        (lambda x: x.sum(banana=1), TypeError, "unexpected keyword argument 'banana'"),
        (lambda x: x.sum(0, dim=0), TypeError, "multiple values"),
        (lambda x: x.transpose(0), TypeError, "missing its argument 'dim1'"),
        (lambda x: x.unsqueeze(0.5), TypeError, "'dim' must be an int, not float"),
        (lambda x: wick.cat([x, None]), TypeError, "sequence of Tensors"),
        (lambda x: x.div(x, rounding_mode="up"), ValueError, "none|trunc|floor"),
        (lambda x: wick.autograd.grad(x, x, is_grads_batched=True), NotImplementedError, "batched"),
        (lambda x: wick.Tensor.neg(), TypeError, "needs a tensor"),
        (lambda x: wick.fft, AttributeError, "wick.fft"),
    ],
)
def test_a_bad_call_says_what_is_wrong(call, error, text):
    with pytest.raises(error, match=text):
        call(wick.ones(2))


def test_other_libraries_take_tensors():
    from matplotlib.figure import Figure
    from sklearn.model_selection import train_test_split

    x, y = wick.arange(16.0).view(8, 2), wick.arange(8)
    train_x, _, train_y, _ = train_test_split(x, y, random_state=0, stratify=y % 2)
    assert wick.equal(train_x, x[train_y])
    axes = Figure().subplots()
    assert axes.plot(y, x[:, 1])[0].get_xydata()[-1].tolist() == [7, 15]
    assert axes.imshow(x).get_array().shape == (8, 2)
    assert axes.hist(x.flatten(), bins=2)[0].tolist() == [8, 8]


def test_the_old_arguments_of_a_loss_decide_its_reduction():
    loss, x, y = wick.nn.functional.mse_loss, wick.tensor([1.0, 3.0]), wick.zeros(2)
    assert loss(x, y, size_average=False) == loss(x, y, False, True) == 10
    assert loss(x, y, reduce=True, reduction="sum") == 5
    assert loss(x, y, True, False).tolist() == [1, 9]


def test_set_shares_memory_and_refuses_to_lose_a_gradient():
    x, source = wick.ones(3), wick.zeros(2)
    x.set_(source).add_(1)
    assert source.tolist() == [1, 1]
    with pytest.raises(RuntimeError, match="no_grad"):
        x.set_(source.requires_grad_())


def test_a_new_tensor_has_nothing_of_a_dead_one_and_classes_keep_their_counts():
    class Tagged(wick.Tensor):
        pass

    x = wick.ones(1)
    counts = sys.getrefcount(wick.Tensor), sys.getrefcount(Tagged)
    for _ in range(100):
        old, _tagged = x + x, x.as_subclass(Tagged)
        assert not vars(old) and not weakref.getweakrefs(old)
        old.note, reference = 1, weakref.ref(old)
        del old, _tagged
        assert reference() is None
    after = sys.getrefcount(wick.Tensor), sys.getrefcount(Tagged)
    assert after == counts


def test_keywords_that_pytorch_spells_otherwise_than_the_declarations():
    x = wick.ones(2, 3)
    assert wick.swapaxes(x, axis0=0, axis1=1).shape == (3, 2)
    assert wick.dropout(x, 1.0, train=False).equal(x)
    assert wick.numel(input=x) == 6
    for name in ("from", "from_"):
        assert x.zero_().random_(**{name: 7, "to": 8}).unique().tolist() == [7]
