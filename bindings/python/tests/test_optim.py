"""Optimizers, beside PyTorch's."""

import copy
import pickle

import numpy as np
import pytest
import torch

import wick

OPTIMIZERS = [
    ("SGD", {"lr": 0.1}),
    ("SGD", {"lr": 0.1, "momentum": 0.9, "nesterov": True, "weight_decay": 0.1}),
    ("SGD", {"lr": 0.1, "momentum": 0.5, "dampening": 0.4, "maximize": True, "weight_decay": 0.1}),
    ("Adam", {"lr": 0.1, "amsgrad": True, "weight_decay": 0.1}),
    ("AdamW", {"lr": 0.1, "betas": (0.0, 0.0)}),
    ("RMSprop", {"momentum": 0.3, "centered": True}),
    ("Adagrad", {"lr": 0.1, "lr_decay": 0.2, "initial_accumulator_value": 0.1}),
    ("Adadelta", {"weight_decay": 0.1}),
    ("Adamax", {"lr": 0.1, "maximize": True}),
    ("NAdam", {"lr": 0.1, "weight_decay": 0.2, "decoupled_weight_decay": True}),
    ("RAdam", {"lr": 0.1, "betas": (0.9, 0.9999)}),
    ("RAdam", {"lr": 0.1, "betas": (0.5, 0.8)}),
    ("ASGD", {"lr": 0.05, "lambd": 0.2, "alpha": 0.6, "t0": 2, "weight_decay": 0.1}),
    ("ASGD", {"maximize": True}),
    ("Rprop", {"lr": 0.3, "etas": (0.4, 1.5), "step_sizes": (0.05, 0.5)}),
    ("Rprop", {"maximize": True}),
    ("LBFGS", {"lr": 0.1, "max_iter": 2, "history_size": 3}),
    ("LBFGS", {"max_iter": 1, "max_eval": 9, "line_search_fn": "strong_wolfe"}),
]


def start(library, dtype="float32"):
    random = np.random.default_rng(0)
    arrays = [random.normal(size=shape).astype(dtype) for shape in [(3, 7), (5,), ()]]
    return [library.tensor(array, requires_grad=True) for array in arrays]


def train(optimizer, parameters, steps):
    def closure():
        optimizer.zero_grad()
        loss = sum((p.sin() + 0.1 * p**4).sum() for p in parameters)
        loss.backward()
        return loss

    return [optimizer.step(closure).item() for _ in range(steps)]


def converted(value, library):
    if isinstance(value, torch.Tensor | wick.Tensor):
        return library.tensor(value.detach().numpy(), requires_grad=value.requires_grad)
    if isinstance(value, dict):
        return {key: converted(item, library) for key, item in value.items()}
    return [converted(item, library) for item in value] if isinstance(value, list) else value


def assert_close(got, expected, tolerance):
    for a, b in zip(got, expected, strict=True):
        np.testing.assert_allclose(a.tolist(), b.tolist(), rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize(("name", "settings"), OPTIMIZERS)
@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-5), ("float64", 1e-7)])
def test_steps_match(name, settings, dtype, tolerance):
    ours, theirs = start(wick, dtype), start(torch, dtype)
    losses = train(getattr(wick.optim, name)(ours, **settings), ours, 9)
    expected = train(getattr(torch.optim, name)(theirs, **settings), theirs, 9)
    np.testing.assert_allclose(losses, expected, rtol=tolerance, atol=tolerance)
    assert_close(ours, theirs, tolerance)


@pytest.mark.parametrize(("name", "settings"), OPTIMIZERS)
@pytest.mark.parametrize(("source", "target"), [(wick, torch), (torch, wick)])
def test_state_dicts_go_both_ways(name, settings, source, target):
    before = start(source, "float64")
    first = getattr(source.optim, name)(before, **settings)
    train(first, before, 4)
    after = converted(before, target)
    second = getattr(target.optim, name)(after)
    assert second.param_groups[0].keys() == first.param_groups[0].keys()
    second.load_state_dict(converted(first.state_dict(), target))
    train(first, before, 4)
    train(second, after, 4)
    assert_close(after, before, 1e-7)


@pytest.mark.parametrize(
    ("name", "settings"), [case for case in OPTIMIZERS if case[0] in ("ASGD", "Rprop")]
)
def test_state_starts_at_the_rate_and_follows_a_schedule(name, settings):
    def run(library):
        parameters = start(library)
        optimizer = getattr(library.optim, name)(parameters, **settings)
        schedule = library.optim.lr_scheduler.StepLR(optimizer, 2, 0.5)
        for _ in range(7):
            train(optimizer, parameters, 1)
            schedule.step()
        return [value for p in parameters for _, value in sorted(optimizer.state[p].items())]

    assert_close(run(wick), run(torch), 1e-5)


def test_loading_and_copying_share_nothing():
    parameters = start(wick)
    adam = wick.optim.Adam(parameters, lr=0.1)
    train(adam, parameters, 2)
    loaded = wick.optim.Adam([p.detach().clone().requires_grad_() for p in parameters])
    loaded.load_state_dict(adam.state_dict())
    copies = [loaded, copy.deepcopy(adam), pickle.loads(pickle.dumps(adam))]
    train(adam, parameters, 3)
    for other in copies:
        train(other, other.param_groups[0]["params"], 3)
        assert_close(other.param_groups[0]["params"], parameters, 0)


def test_edits_to_groups_and_state_take_effect():
    def run(library):
        a, b, c = parameters = start(library)
        adam = library.optim.Adam([{"params": a}, {"params": [b], "lr": library.tensor(0.3)}])
        train(adam, parameters, 2)
        adam.param_groups[0].update(lr=0.2, betas=(0.5, 0.6), weight_decay=0.1)
        adam.param_groups[1]["lr"].fill_(0.05)
        adam.state[a]["exp_avg"] = library.ones(7, 3).t()
        adam.state[b]["exp_avg_sq"].mul_(4)
        adam.add_param_group({"params": [c], "lr": 0.1})
        c.grad = None
        train(adam, parameters, 2)
        del adam.state[b]
        train(adam, parameters, 1)
        return [*parameters, *(adam.state[p]["step"] for p in parameters)]

    assert_close(run(wick), run(torch), 1e-5)


def test_a_subclass_keeps_its_own_state():
    class Sign(wick.optim.Optimizer):
        def __init__(self, params):
            super().__init__(params, {"lr": 0.5})

        @wick.no_grad()
        def step(self):
            for group in self.param_groups:
                for p in group["params"]:
                    self.state[p]["count"] = self.state[p].get("count", 0) + 1
                    p.sub_(p.grad.sign(), alpha=group["lr"])

    p = wick.tensor([1.0, -2.0], requires_grad=True)
    sign = Sign([("p", p)])
    p.square().sum().backward()
    sign.step()
    sign.zero_grad(set_to_none=False)
    assert (p.tolist(), p.grad.tolist()) == ([0.5, -1.5], [0, 0])
    assert sign.state_dict() == {
        "state": {0: {"count": 1}},
        "param_groups": [{"params": [0], "lr": 0.5, "param_names": ["p"]}],
    }


def test_hooks_surround_the_step():
    def run(library):
        p = library.ones(1, requires_grad=True)
        p.grad, seen = library.ones(1), []
        sgd = library.optim.SGD([p], lr=0.25)
        first = sgd.register_step_pre_hook(lambda o, args, kwargs: (args, {"closure": lambda: 7}))
        sgd.register_step_post_hook(lambda o, args, kwargs: seen.append((p.item(), len(args))))
        seen.append(sgd.step())
        first.remove()
        seen.append(sgd.step())
        copy.deepcopy(sgd).step()
        return seen

    assert run(wick) == run(torch)


def test_a_refused_step_changes_nothing():
    a, b, _ = parameters = start(wick)
    adam = wick.optim.Adam([{"params": [a]}, {"params": [b]}])
    train(adam, parameters, 1)
    before = a.tolist()
    adam.param_groups[1]["betas"] = (0.9, 1.5)
    with pytest.raises(ValueError, match=r"beta2 is 1\.5"):
        adam.step()
    adam.param_groups[1]["betas"] = (0.9, 0.99)
    adam.state[b]["exp_avg"] = wick.zeros(1)
    with pytest.raises(RuntimeError, match='"exp_avg" has shape'):
        adam.step()
    adam.state[b]["exp_avg"] = 0
    with pytest.raises(TypeError, match="'exp_avg' must be a tensor"):
        adam.step()
    assert (a.tolist(), adam.state[a]["step"].item()) == (before, 1)


def test_an_exception_in_a_closure_arrives_as_itself():
    (p,) = start(wick)[:1]
    before, calls = p.tolist(), iter(range(3))

    def closure():
        next(calls)
        p.grad = p.detach().cos()
        return p.sin().sum()

    with pytest.raises(StopIteration):
        wick.optim.LBFGS([p]).step(closure)
    assert p.tolist() == before


@pytest.mark.parametrize(
    ("make", "error", "text"),
    [
        (lambda p: wick.optim.SGD([]), ValueError, "empty"),
        (lambda p: wick.optim.SGD(p), TypeError, "not one tensor"),
        (lambda p: wick.optim.SGD([p * 2]), ValueError, "non-leaf"),
        (lambda p: wick.optim.SGD([p], lr=-1), ValueError, "lr is -1"),
        (lambda p: wick.optim.SGD([{"params": p}, {"params": p}]), ValueError, "more than one"),
        (lambda p: wick.optim.Adam([p], betas=(0.9,)), ValueError, "betas has 1"),
        (lambda p: wick.optim.Adam([p], differentiable=True), NotImplementedError, "differentiate"),
        (lambda p: wick.optim.ASGD([p], lambd=-1), ValueError, "lambd is -1"),
        (lambda p: wick.optim.Rprop([p], etas=(0.5,)), ValueError, "etas has 1"),
        (lambda p: wick.optim.Rprop([p], etas=(0, 2)), ValueError, "eta1 is 0"),
        (lambda p: wick.optim.Rprop([p], etas=(0.5, 1)), ValueError, "eta2 is 1"),
        (lambda p: wick.optim.Rprop([p], step_sizes=(2, 1)), ValueError, "smaller must come"),
        (lambda p: wick.optim.SparseAdam, AttributeError, "does not support"),
    ],
)
def test_bad_arguments_are_named(make, error, text):
    with pytest.raises(error, match=text):
        make(start(wick)[0])
