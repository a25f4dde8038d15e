"""Schedulers, beside PyTorch's."""

import pickle

import numpy as np
import pytest
import torch

import wick

pytestmark = pytest.mark.filterwarnings("ignore:Detected call of")

METRICS = [5, 4, 4, 4.1, 4, 3, 3, float("nan"), 3, 3, 3, 6, 7, 7, 7, 7, 7, 7]

SIMPLE = {
    "lambda": lambda s, o, **k: s.LambdaLR(o, [lambda e: 1 / (1 + e), lambda e: e], **k),
    "multiplicative": lambda s, o, **k: s.MultiplicativeLR(o, lambda e: 0.9 - e / 100, **k),
    "step": lambda s, o, **k: s.StepLR(o, 3, 0.5, **k),
    "multi_step": lambda s, o, **k: s.MultiStepLR(o, [0, 4, 4, 9.0], 0.5, **k),
    "exponential": lambda s, o, **k: s.ExponentialLR(o, 0.8, **k),
    "linear": lambda s, o, **k: s.LinearLR(o, 0.1, 0.7, 9.0, **k),
    "constant": lambda s, o, **k: s.ConstantLR(o, 0.5, 8, **k),
    "polynomial": lambda s, o, **k: s.PolynomialLR(o, 10, 2.5, **k),
    "cosine": lambda s, o, **k: s.CosineAnnealingLR(o, 7, 0.01, **k),
    "cyclic": lambda s, o, **k: s.CyclicLR(o, [0.1, 0.2], 1, 2, 3, "exp_range", 0.9, **k),
    "cyclic_custom": lambda s, o, **k: s.CyclicLR(o, 0.1, 1, 3, scale_fn=lambda c: 1 / c, **k),
    "one_cycle": lambda s, o, **k: s.OneCycleLR(o, [1, 2], epochs=3, steps_per_epoch=6, **k),
    "three_phases": lambda s, o, **k: s.OneCycleLR(
        o, 1, 20, anneal_strategy="linear", three_phase=True, **k
    ),
}
ALL = {
    **SIMPLE,
    "restarts": lambda s, o: s.CosineAnnealingWarmRestarts(o, 2, 2, 0.01),
    "plateau": lambda s, o: s.ReduceLROnPlateau(o, patience=1, cooldown=1, min_lr=[0, 0.02]),
    "plateau_max": lambda s, o: s.ReduceLROnPlateau(o, "max", 0.5, 2, 1.5, "abs"),
    "sequential": lambda s, o: s.SequentialLR(
        o,
        [s.LinearLR(o, 0.1, 1, 4), s.CosineAnnealingLR(o, 6), s.CosineAnnealingWarmRestarts(o, 3)],
        [4, 10],
    ),
    "chained": lambda s, o: s.ChainedScheduler([s.ConstantLR(o, 0.1, 3), s.ExponentialLR(o, 0.9)]),
}


def optimizer_of(library):
    groups = [{"params": [library.zeros(1, requires_grad=True)], "lr": lr} for lr in (0.5, 0.2)]
    return library.optim.Adam(groups)


def run(scheduler, metrics):
    history = []
    for metric in metrics:
        groups = scheduler.optimizer.param_groups
        history.append([*scheduler.get_last_lr(), groups[1]["lr"], groups[1]["betas"][0]])
        scheduler.step(*[metric] * ("Plateau" in type(scheduler).__name__))
    return history


def made(name, library):
    return ALL[name](library.optim.lr_scheduler, optimizer_of(library))


@pytest.mark.parametrize("name", ALL)
def test_rates_match(name):
    expected = run(made(name, torch), METRICS)
    np.testing.assert_allclose(run(made(name, wick), METRICS), expected, atol=1e-12)


@pytest.mark.parametrize("name", ALL)
@pytest.mark.parametrize(("source", "target"), [(wick, wick), (wick, torch), (torch, wick)])
def test_saved_state_resumes(name, source, target):
    first, second = made(name, source), made(name, target)
    run(first, METRICS[:7])
    second.optimizer.load_state_dict(first.optimizer.state_dict())
    second.load_state_dict(pickle.loads(pickle.dumps(first.state_dict())))
    np.testing.assert_allclose(run(second, METRICS[7:]), run(first, METRICS[7:]), atol=1e-12)


@pytest.mark.parametrize("name", SIMPLE)
def test_resuming_by_last_epoch_matches(name):
    def resumed(library):
        first = made(name, library)
        run(first, METRICS[:5])
        second = SIMPLE[name](library.optim.lr_scheduler, first.optimizer, last_epoch=4)
        return run(second, METRICS[5:])

    np.testing.assert_allclose(resumed(wick), resumed(torch), atol=1e-12)


def test_restarts_take_fractions_of_an_epoch():
    def rates(library):
        scheduler = made("restarts", library)
        return [
            scheduler.step(epoch) or [*scheduler.get_last_lr(), scheduler.T_cur, scheduler.T_i]
            for epoch in (0.5, None, 2.25, 6, 13.75, None)
        ]

    np.testing.assert_allclose(rates(wick), rates(torch), atol=1e-12)


def test_a_rate_that_is_a_tensor_is_changed_in_place():
    rate = wick.tensor(1.0)
    scheduler = wick.optim.lr_scheduler.StepLR(wick.optim.SGD([wick.zeros(1)], rate), 1, 0.5)
    scheduler.step()
    assert (rate.item(), scheduler.get_last_lr(), scheduler.base_lrs) == (0.5, [0.5], [1.0])


def test_bad_arguments_are_named():
    schedulers = wick.optim.lr_scheduler
    with pytest.raises(ValueError, match="step_size is 0"):
        schedulers.StepLR(optimizer_of(wick), 0)
    with pytest.raises(KeyError, match="initial_lr"):
        schedulers.StepLR(optimizer_of(wick), 2, last_epoch=3)
    with pytest.raises(ValueError, match="3 values, but the optimizer has 2 groups"):
        schedulers.OneCycleLR(optimizer_of(wick), [1, 2, 3], 10)
    with pytest.raises(ValueError, match="step 3 of a cycle of 2"):
        run(schedulers.OneCycleLR(optimizer_of(wick), 1, 2), METRICS)


@pytest.mark.parametrize("base", ["ExponentialLR", "CosineAnnealingWarmRestarts"])
def test_a_subclass_can_tell_a_step_from_a_question(base):
    def answers(library):
        seen = []

        class Watching(getattr(library.optim.lr_scheduler, base)):
            def get_lr(self):
                seen.append(self._get_lr_called_within_step)
                return [0.1, 0.2]

        scheduler = Watching(optimizer_of(library), 1)
        scheduler.step()
        scheduler.get_lr()
        return seen

    assert answers(wick) == answers(torch) == [True, True, False]
