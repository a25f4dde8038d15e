"""A captured step must do what the function does, whatever changes between calls."""

import copy
import threading
import warnings
from collections import deque, namedtuple
from types import SimpleNamespace

import numpy as np
import pytest

import wick
from wick import nn


class Job:
    def __init__(self, captured, optimizer="Adam", **settings):
        wick.manual_seed(1)
        self.model = nn.Sequential(
            nn.Linear(3, 7), nn.BatchNorm1d(7), nn.GELU(), nn.Dropout(0.3), nn.Linear(7, 4)
        )
        kind = getattr(wick.optim, optimizer) if isinstance(optimizer, str) else optimizer
        self.optimizer = kind(self.model.parameters(), **settings)
        self.step = wick.capture(self.train) if captured else self.train

    def train(self, x, y):
        self.optimizer.zero_grad()
        loss = nn.functional.cross_entropy(self.model(x), y)
        loss.backward()
        self.optimizer.step()
        return loss

    def run(self, count, rows=5):
        return [self.step(wick.randn(rows, 3), wick.randint(4, (rows,))) for _ in range(count)]


def same_both_ways(program, *args, **kwargs):
    """Runs `program(job)` eagerly and captured, and returns how often the latter replayed."""
    jobs, results = [], []
    for captured in (False, True):
        jobs.append(job := Job(captured, *args, **kwargs))
        losses = program(job)
        grads = [p.grad for p in job.model.parameters() if p.grad is not None]
        results.append([*losses, *job.model.state_dict().values(), *grads, wick.rand(1)])
    for expected, got in zip(*results, strict=True):
        assert wick.equal(got, expected)
    return jobs[1].step.replays


@pytest.mark.parametrize("name", ["SGD", "Adam", "AdamW", "RMSprop", "Adagrad", "NAdam", "RAdam"])
def test_replays_equal_eager_steps(name):
    assert same_both_ways(lambda job: job.run(6), name, lr=0.05) == 5


def test_a_replay_follows_the_rate_and_momentum_of_a_schedule():
    def program(job):
        schedule = wick.optim.lr_scheduler.OneCycleLR(job.optimizer, 0.1, total_steps=9)
        return [(job.run(1)[0], schedule.step())[0] for _ in range(8)]

    assert same_both_ways(program) == 7
    assert same_both_ways(program, "SGD", lr=0.1, momentum=0.9) == 7


def replace_weight(job):
    job.model[0].weight = nn.Parameter(wick.ones(7, 3), requires_grad=False)


def replace_data(job):
    job.model[0].weight.data = wick.ones(7, 3)


def replace_optimizer(job):
    job.optimizer = wick.optim.SGD(job.model.parameters(), lr=0.5)


CHANGES = {
    "eval": lambda job: job.model.eval(),
    "dropout": lambda job: setattr(job.model[3], "p", 0.6),
    "layer": lambda job: job.model.__setitem__(2, nn.Tanh()),
    "weight": replace_weight,
    "data": replace_data,
    "optimizer": replace_optimizer,
    "freeze": lambda job: job.model[0].requires_grad_(False),
    "hook": lambda job: job.model[0].register_forward_hook(lambda *seen: seen[2] * 2),
    "grad hook": lambda job: job.model[0].weight.register_hook(lambda grad: -grad),
    "decay": lambda job: job.optimizer.param_groups[0].update(weight_decay=0.5),
    "betas": lambda job: job.optimizer.param_groups[0].update(betas=(0.9, 0.5)),
    "tensor rate": lambda job: job.optimizer.param_groups[0].update(lr=wick.tensor(0.2)),
    "cleared state": lambda job: job.optimizer.state.clear(),
    "loaded state": lambda job: job.optimizer.load_state_dict(
        copy.deepcopy(job.optimizer.state_dict())
    ),
    "running mean": lambda job: setattr(job.model[1], "running_mean", wick.ones(7)),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_between_calls_is_never_missed(change):
    def program(job):
        before = job.run(3)
        CHANGES[change](job)
        return before + job.run(3)

    assert same_both_ways(program) == 4


def test_values_loaded_into_the_same_parameters_need_no_new_recording():
    def program(job):
        state = copy.deepcopy(job.model.state_dict())
        before = job.run(3)
        job.model.load_state_dict(state)
        return before + job.run(3)

    assert same_both_ways(program) == 5


def test_shapes_and_modes_keep_their_recordings():
    def program(job):
        losses = []
        for epoch in range(6):
            job.model.train(epoch % 2 == 0)
            losses += job.run(2) + job.run(1, rows=2)
        return losses

    assert same_both_ways(program) == 18 - 4


def test_a_gradient_that_the_caller_holds_is_not_overwritten():
    def program(job):
        job.run(2)
        held = job.model[0].weight.grad
        return [held, *job.run(2)]

    same_both_ways(program)


def test_gradients_accumulate_with_the_optimizer_outside():
    def program(job):
        def backward(x):
            job.model(x).square().mean().backward()

        captured = isinstance(job.step, type(wick.capture(len)))
        job.step = wick.capture(backward) if captured else backward
        for _ in range(4):
            job.optimizer.zero_grad()
            for _ in range(3):
                job.step(wick.randn(5, 3))
            job.optimizer.step()
        return []

    assert same_both_ways(program) == 10


class CountingSGD(wick.optim.Optimizer):
    def __init__(self, params):
        super().__init__(params, {"lr": 0.1})

    @wick.no_grad()
    def step(self):
        for p in self.param_groups[0]["params"]:
            self.state[p]["count"] = self.state[p].get("count", 0) + 1
            p.sub_(p.grad, alpha=0.1 / self.state[p]["count"])


def test_an_optimizer_that_counts_in_python_is_not_replayed():
    assert same_both_ways(lambda job: job.run(4), CountingSGD) == 0


def test_a_schedule_stepped_within_is_not_replayed_and_a_warning_says_so():
    weight = wick.ones(1, requires_grad=True)
    optimizer = wick.optim.SGD([weight], lr=1.0)
    schedule = wick.optim.lr_scheduler.StepLR(optimizer, 6, 0.5)

    @wick.capture
    def step():
        optimizer.zero_grad()
        weight.sum().backward()
        optimizer.step()
        schedule.step()

    with pytest.warns(UserWarning, match="could not be replayed"):
        [step() for _ in range(12)]
    assert weight.item() == 1 - 6 - 3


def test_state_that_a_step_carries_over_is_not_stale():
    first = state = wick.zeros(2)

    @wick.capture
    def step(x):
        nonlocal state
        state = state + x
        return state * 1

    assert [step(wick.ones(2))[0].item() for _ in range(4)] == [1, 2, 3, 4]
    assert first.tolist() == [0, 0]


def test_variables_and_other_arguments_are_followed():
    scale, array = 2.0, np.zeros(1, np.float32)
    step = wick.capture(lambda x, power=1: x**power * scale + wick.from_numpy(array))
    three = wick.tensor([3.0])
    assert [step(three).item(), step(three, power=2).item(), step(three).item()] == [6, 18, 6]
    scale, array[0] = 10.0, 1
    assert step(three).item() == 31
    with pytest.raises(TypeError, match="ndarray"):
        step(array)


def test_settings_in_objects_dicts_and_helpers_are_followed():
    config, table = SimpleNamespace(inner=SimpleNamespace(gain=1)), {"offset": 0}

    def shifted(x):
        return x + table["offset"]

    step = wick.capture(lambda x: shifted(nn.ReLU()(x)) * config.inner.gain)
    results = []
    for config.inner.gain, table["offset"] in ((1, 0), (1, 0), (2, 0), (2, 5), (2, 5)):
        results.append(step(wick.ones(1)).item())
    assert results == [1, 1, 2, 12, 12]
    assert step.replays == 2


def test_a_layer_that_is_dropped_out_of_sight_is_noticed():
    layers = deque([nn.Identity()])
    step = wick.capture(lambda x: layers[0](x))
    assert [step(-wick.ones(1)).item() for _ in range(2)] == [-1, -1]
    layers[0] = nn.ReLU()
    assert step(-wick.ones(1)).item() == 0


def test_results_keep_their_form_and_their_values():
    Pair = namedtuple("Pair", "total rows")
    step = wick.capture(lambda batch: {"pair": Pair(batch["x"].sum(), len(batch["x"])), "no": None})
    results = [step({"x": wick.full((rows,), 2.0)}) for rows in (1, 1, 2, 1, 2, 1, 2)]
    assert [(r["pair"].total.item(), r["pair"].rows) for r in results[-2:]] == [(2, 1), (4, 2)]
    assert results[0] == {"pair": (2, 1), "no": None}
    assert step.replays >= 2


def test_inputs_of_any_layout_and_writes_to_them():
    table = wick.randn(50, 40)
    total = wick.capture(lambda x: x.sum())
    for view in (table[:, :33], table.t(), table[::2, ::3], table[0].expand(3, 40), table[:0]):
        assert all(wick.equal(total(view), view.sum()) for _ in range(2))
    assert total.replays == 5

    @wick.capture
    def bump(x, y):
        x += wick.tensor([1.0, 2.0]).mul_(2)
        return x + y

    x = wick.zeros(2)
    assert [bump(x, wick.ones(2)).tolist() for _ in range(2)] == [[3, 5], [5, 9]]
    assert bump.replays == 1
    with pytest.raises(RuntimeError, match="shares memory"):
        bump(x, x)
    assert x.tolist() == [4, 8]


def test_a_result_that_awaits_backward_keeps_its_history():
    layer = nn.Linear(2, 1)
    forward = wick.capture(layer)
    for _ in range(3):
        forward(wick.ones(1, 2)).sum().backward()
    assert layer.bias.grad.item() == 3
    with wick.no_grad():
        assert all(wick.equal(forward(x), layer(x)) for x in wick.randn(3, 1, 2))
    assert forward.replays == 2


def test_draws_are_fresh_unless_the_step_seeds_them():
    generator = wick.Generator().manual_seed(5)
    draw = wick.capture(lambda: wick.rand(3, generator=generator) + wick.randn(3))
    wick.manual_seed(2)
    got = [draw() for _ in range(3)]
    wick.manual_seed(2)
    generator.manual_seed(5)
    assert all(wick.equal(values, draw.__wrapped__()) for values in got)
    assert draw.replays == 2

    seeded = wick.capture(lambda: (wick.manual_seed(1), wick.rand(3))[1])
    assert wick.equal(seeded(), seeded())


def test_a_check_is_not_dropped_as_dead_work():
    table = wick.ones(3)
    step = wick.capture(lambda index: (table[index], table.sum())[1])
    step(wick.tensor([1]))
    with pytest.raises(IndexError, match="index 7"):
        step(wick.tensor([7]))


def test_errors_arrive_as_themselves_and_end_the_recording():
    with pytest.raises(RuntimeError, match="while a step is being recorded"):
        wick.capture(lambda x: x.sum().item())(wick.ones(2))
    with pytest.raises(KeyError):
        wick.capture(lambda: {}["key"])()
    assert wick.ones(2).sum().item() == 2


def test_captures_nest_and_threads_take_turns():
    inner = wick.capture(lambda x: x * 2)
    outer = wick.capture(lambda x: inner(x) + 1)
    results = {}

    def work(value):
        x = wick.full((200_000,), value)
        results[value] = {outer(x).max().item() for _ in range(20)}

    with warnings.catch_warnings():
        warnings.simplefilter("error")
        threads = [threading.Thread(target=work, args=(value,)) for value in (1.0, 2.0)]
        [thread.start() for thread in threads]
        [thread.join() for thread in threads]
    assert results == {1: {3}, 2: {5}}
    assert outer.replays > 0


def test_a_step_that_reshapes_its_input_in_place_is_refused():
    x = wick.tensor([[1.0, 2.0], [3.0, 4.0]])
    with pytest.raises(RuntimeError, match="shape or the data of an input in place"):
        wick.capture(lambda x: x.t_().add_(1))(x)
    assert x.tolist() == [[1, 2], [3, 4]]


def test_a_variable_that_changes_only_its_sign_of_zero_is_noticed():
    zero = 0.0
    step = wick.capture(lambda x: x / zero)
    assert [step(wick.ones(())).item() for _ in range(3)] == [wick.inf] * 3
    zero = -0.0
    assert step(wick.ones(())).item() == -wick.inf
