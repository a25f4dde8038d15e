"""Module and its containers: members, state, conversion, copying and printing."""

import abc
import copy
import gc
import pickle
import weakref
from collections import OrderedDict

import pytest

import wick
from wick import nn


class Tied(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(3, 2)
        self.norm = nn.BatchNorm1d(2)
        self.head = nn.Linear(2, 3)
        self.head.weight = self.embed.weight
        self.register_buffer("mask", wick.ones(2), persistent=False)
        self.count = nn.Buffer(wick.tensor(4))
        self.scale = nn.Parameter(wick.tensor(2.0))

    def forward(self, tokens):
        return self.head(self.norm(self.embed(tokens)) * self.mask) * self.scale


def names(pairs):
    return " ".join(name for name, _ in pairs)


def values(module):
    return {key: value.tolist() for key, value in module.state_dict().items()}


def test_a_tied_weight_is_one_parameter_under_two_keys():
    model = Tied()
    assert names(model.named_parameters()) == "scale embed.weight norm.weight norm.bias head.bias"
    assert "head.weight" in names(model.named_parameters(remove_duplicate=False))
    assert names(model.named_buffers("model", recurse=False)) == "model.mask model.count"
    assert list(model.state_dict())[:3] == ["scale", "count", "embed.weight"]
    assert model.get_parameter("head.weight") is model.get_submodule("embed").weight


def test_assigning_moves_a_name_between_kinds_and_refuses_the_wrong_kind():
    model = Tied()
    model.mask = wick.zeros(2)
    assert model.get_buffer("mask") is model.mask and "mask" not in model.state_dict()
    model.mask = nn.Parameter(wick.zeros(2))
    assert "mask" in model.state_dict() and "mask" not in model._buffers
    model.norm = None
    del model.scale
    assert names(model.named_parameters()) == "mask embed.weight head.bias"
    assert not hasattr(model, "scale")
    for name, value in (("mask", wick.ones(2)), ("mask", nn.ReLU()), ("head", 3), ("count", 3)):
        with pytest.raises(TypeError, match=name):
            setattr(model, name, value)
    for name in ("", "a.b", "head", "forward"):
        with pytest.raises(KeyError):
            model.register_buffer(name, wick.ones(1))


def test_assigning_before_init_is_explained():
    class Forgetful(nn.Module):
        def __init__(self):
            self.layer = nn.ReLU()

    with pytest.raises(AttributeError, match="__init__"):
        Forgetful()


def test_a_module_is_an_ordinary_class():
    class Base(nn.Module, abc.ABC):
        @abc.abstractmethod
        def forward(self, x): ...

    class Wrapper(Base):
        def __call__(self, x):
            return super().__call__(x=x) + 1

        def forward(self, x):
            return self(x) if x is None else 2 * x

    wrapper = Wrapper()
    assert wrapper(3) == 7
    with pytest.raises(RecursionError):
        wrapper(None)
    wrapper.forward = lambda x: -x
    assert wrapper(3) == -2
    with pytest.raises(TypeError, match="abstract"):
        Base()
    assert pickle.loads(pickle.dumps(nn.ELU(2), protocol=0)).alpha == 2


def test_editing_the_tables_directly_takes_effect():
    layer, fast = nn.Linear(1, 1), wick.tensor([[3.0]])
    layer._parameters["weight"] = fast
    layer._parameters.update(bias=None)
    assert layer(wick.tensor([2.0])).item() == 6
    assert layer._parameters.pop("weight") is fast and not hasattr(layer, "weight")
    model = nn.Sequential(OrderedDict(old=layer))
    model._modules = OrderedDict(new=layer)
    assert model.new is layer and not hasattr(model, "old")


def test_a_dropped_model_is_freed_without_the_collector():
    gc.disable()
    try:
        weight = weakref.ref(Tied().head.weight)
        assert weight() is None
    finally:
        gc.enable()


def test_converting_keeps_each_parameter_and_moves_its_gradient():
    model = Tied()
    weight = model.embed.weight
    model(wick.tensor([0, 2])).sum().backward()
    grad = weight.grad.tolist()
    assert model.to("cpu", wick.float64) is model
    assert model.head.weight is weight and weight.dtype == weight.grad.dtype == wick.float64
    assert weight.grad.tolist() == grad
    assert (model.mask.dtype, model.count.dtype) == (wick.float64, wick.int64)
    assert model.half().norm.running_var.dtype == wick.float16
    assert model.type(wick.FloatTensor).count.dtype == wick.float32
    with pytest.raises(TypeError, match="floating-point"):
        model.to(wick.int32)


def test_modes_and_gradients_reach_every_descendant():
    model, seen = nn.Sequential(Tied()), []
    model(wick.tensor([0, 2])).sum().backward()
    model.zero_grad(set_to_none=False)
    assert model[0].head.bias.grad.tolist() == [0, 0, 0]
    model.zero_grad()
    assert all(
        p.grad is None and not p.requires_grad for p in model.requires_grad_(False).parameters()
    )
    model.eval().apply(lambda module: seen.append((type(module), module.training)))
    kinds = nn.Embedding, nn.BatchNorm1d, nn.Linear, Tied, nn.Sequential
    assert seen == [(kind, False) for kind in kinds]


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))])
def test_a_copy_keeps_its_ties_and_is_independent(duplicate):
    model = Tied()
    before, twin = values(model), duplicate(model)
    assert values(twin) == before
    assert twin.head.weight is twin.embed.weight and isinstance(twin.scale, nn.Parameter)
    twin(wick.tensor([0, 2]))
    twin.head.bias = None
    assert values(model) == before and twin.head.bias is None


@pytest.mark.parametrize("assign", [False, True])
def test_loading_copies_and_keeps_ties(assign):
    source, model = Tied().double(), Tied()
    report = model.load_state_dict(source.state_dict(), assign=assign)
    assert repr(report) == "<All keys matched successfully>"
    loaded = values(model)
    assert loaded == values(source)
    source.embed.weight.detach().zero_()
    assert values(model) == loaded and model.head.weight is model.embed.weight
    assert model.scale.dtype == (wick.float64 if assign else wick.float32)


def test_a_refused_state_dict_changes_nothing():
    model, state = Tied(), Tied().state_dict()
    before = values(model)
    with pytest.raises(RuntimeError, match=r"size mismatch for head\.bias.*\[4\].*\[3\]"):
        model.load_state_dict({**state, "head.bias": wick.zeros(4)}, strict=False)
    del state["norm.bias"]
    state.update({"mask": wick.ones(2), "head.extra": 1, "gone.weight": 1})
    with pytest.raises(RuntimeError, match=r'Missing key\(s\) in state_dict: "norm.bias"'):
        model.load_state_dict(state)
    assert values(model) == before
    report = model.load_state_dict(state, strict=False)
    assert report == (["norm.bias"], ["mask", "gone.weight", "head.extra"])
    assert values(model) != before


def test_only_an_old_checkpoint_may_lack_the_count_of_batches():
    norm = nn.BatchNorm1d(2)
    state = norm.state_dict()
    del state["num_batches_tracked"]
    assert norm.load_state_dict(state, strict=False).missing_keys == ["num_batches_tracked"]
    assert norm.load_state_dict(dict(state)).missing_keys == []


def test_extra_state_and_hooks_shape_the_state_dict():
    class Noted(nn.Linear):
        note = "first"

        def get_extra_state(self):
            return self.note

        def set_extra_state(self, state):
            self.note = state

    def rename(old, new):
        return lambda _, state, prefix, *rest: state.update({prefix + new: state.pop(prefix + old)})

    source, model = nn.Sequential(Noted(1, 2)), nn.Sequential(Noted(1, 2))
    source[0].register_state_dict_pre_hook(lambda module, *_: setattr(module, "note", "second"))
    source[0].register_state_dict_post_hook(rename("bias", "shift"))
    state = source.state_dict()
    assert list(state) == ["0.weight", "0._extra_state", "0.shift"]
    model[0].register_load_state_dict_pre_hook(rename("shift", "bias"))
    model.register_load_state_dict_post_hook(lambda _, keys: keys.unexpected_keys.remove("junk"))
    model.load_state_dict({**state, "junk": 0})
    assert model[0].note == "second" and model[0].bias.tolist() == source[0].bias.tolist()


def containers(library):
    nn = library.nn
    steps = nn.Sequential(OrderedDict(first=nn.ReLU(), second=nn.Tanh(), third=nn.Flatten()))
    edited = (steps + nn.Sequential(nn.SELU()) * 2).insert(1, nn.GELU())
    del edited[-2]
    edited[0] = edited.pop(2)
    repeated = nn.ModuleList([nn.Sequential(nn.Linear(1, 2)) for _ in range(3)])
    repeated += [nn.ReLU(), nn.Tanh()]
    repeated.insert(4, nn.ReLU())
    listed = nn.ParameterList([library.ones(2, 3), "text"]).append(library.ones(4))
    keyed = nn.ParameterDict({"b": library.ones(1), "a": library.ones(2, 2)})
    keyed["c"] = keyed.pop("b")
    parts = {"tail": steps[1:], "edited": edited, "repeated": repeated, "some": repeated[::2]}
    return nn.ModuleDict({**parts, "listed": listed, "keyed": keyed, "empty": nn.ModuleList()})


def test_containers_are_edited_named_and_printed_as_in_pytorch():
    ours, theirs = containers(wick), containers(pytest.importorskip("torch"))
    assert repr(ours).replace("wick.", "torch.") == repr(theirs)
    assert names(ours.named_modules()) == names(theirs.named_modules())
    assert list(ours.state_dict()) == list(theirs.state_dict())


def test_appending_to_a_slice_replaces_nothing():
    tail = nn.Sequential(nn.ReLU(), nn.Tanh())[1:].append(nn.SELU())
    assert [type(module) for module in tail] == [nn.Tanh, nn.SELU]
    with pytest.raises(IndexError):
        tail[2]


def test_data_parallel_passes_through_under_the_prefix_module():
    layer, x = nn.Linear(2, 1), wick.ones(3, 2)
    wrapped = nn.DataParallel(layer)
    assert wrapped(x).tolist() == layer(x).tolist()
    state = wrapped.state_dict()
    assert list(state) == ["module.weight", "module.bias"]
    nn.modules.utils.consume_prefix_in_state_dict_if_present(state, "module.")
    assert list(state) == ["weight", "bias"] and list(state._metadata) == [""]
