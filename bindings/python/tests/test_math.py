"""The ways in which programs spell the mathematical operations give PyTorch's results."""

import numpy as np
import pytest
import torch

import wick

VALUES = np.random.default_rng(0).normal(size=(3, 4)).astype(np.float32)

EXPRESSIONS = [
    "t.arange(5), t.arange(end=3.0), t.arange(1, 7, step=2), t.arange(x.numel(), dtype=t.half)",
    "t.arange(t.tensor(4)), t.linspace(0, 1, steps=5), t.eye(2, 3), x.new_full((2,), 3)",
    "t.max(x), t.max(x, -x), t.max(x, t.tensor(0.0)), *t.max(x, 1), x.min(dim=0).indices",
    "x.var(), x.var(False), x.var(1), x.var(0, False, True), x.std((0, 1), correction=0)",
    "x.norm(), x.norm(1), x.norm('fro'), x.norm(dim=1, keepdim=True), x.norm(p=float('inf'))",
    "t.linalg.norm(x), t.linalg.norm(x, dim=1), t.linalg.norm(x, 1), t.linalg.norm(x, 'fro')",
    "x.clamp(min=0), x.clip(-1, 0.5), x.clamp(x[0], x[1]), x.long().clamp(max=0.5)",
    "x**2, 2**x, x % 0.3, x // 0.3, 7 % x, (x > 0) & (x < 1), ~(x > 0), x.long() << 2, abs(x)",
    "x.where(x > 0, 1.0), t.where(x > 0, 1, 0), t.where(x > 0, x, float('-inf'))",
    "x.median(), *x.median(1), *x.topk(2, 0, False), *t.sort(x, stable=True, descending=True)",
    "x.quantile(0.3), x.quantile(t.tensor([0.1, 0.9]), 1, True), x.argmax(), x.argmax(-1)",
    "x.round().unique(), *x.round().unique(return_counts=True), (x > 0).all(1), x.any()",
    "x.prod(), x.prod(1, True), x.cumsum(1), x.logsumexp(-1), x.count_nonzero(0), x.diff()",
    "t.bucketize(x, t.tensor([-1, 0, 1])), t.isin(x.long(), t.tensor([0, 2])), t.isin(0, x.long())",
    "t.nn.functional.elu(x.clone(), inplace=True), t.nn.functional.gelu(x, approximate='tanh')",
    "x.clone().addcmul_(x, x, value=2).lerp_(x, 0.1).clamp_(0).sqrt_(), x.tanh().erfinv_()",
]


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_results_are_those_of_pytorch(expression):
    ours, theirs = (eval(f"[{expression}]", {"t": t, "x": t.tensor(VALUES)}) for t in (wick, torch))
    for got, expected in zip(ours, theirs, strict=True):
        torch.testing.assert_close(torch.from_numpy(got.numpy()), expected)


def test_one_bound_is_the_upper_one_unless_none_follows_it():
    x = wick.empty(500, dtype=wick.uint8)
    assert set(x.random_(3).tolist()) == {0, 1, 2}
    assert set(x.random_(253, None).tolist()) == {253, 254, 255}
    assert set(wick.randint(2, (500,)).tolist()) == {0, 1}
    assert set(wick.randint(high=2, size=(500,)).tolist()) == {0, 1}
    assert set(wick.randint_like(x, 4, 6).tolist()) == {4, 5}


def test_results_that_are_not_what_they_seem_come_with_a_warning():
    with pytest.warns(UserWarning, match="no degrees of freedom"):
        assert wick.ones(1).std().isnan()
    with pytest.warns(UserWarning, match="step is 1.5 .* cut to 1"):
        assert wick.arange(0, 4, 1.5, dtype=wick.long).tolist() == [0, 1, 2]


def test_two_results_cannot_share_their_out():
    out = wick.empty(())
    with pytest.raises(ValueError, match="one tensor twice"):
        wick.aminmax(wick.ones(2), out=(out, out))


def test_a_quantile_of_more_elements_than_float32_counts_finds_its_place():
    values = wick.zeros(2**24 + 2)
    values[5] = 8
    assert wick.quantile(values, 1.0).item() == 8
    assert wick.quantile(values, 1 - 0.5 / (2**24 + 1)).item() == pytest.approx(4, abs=1e-3)
