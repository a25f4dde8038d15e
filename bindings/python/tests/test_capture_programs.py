"""Random steps of products, views, writes in place and gradients, replayed and eager."""

import os
import random

import pytest

import wick
from wick.nn import functional as F

PROGRAMS = int(os.environ.get("WICK_TEST_PROGRAMS", "150"))
DEVICE = os.environ.get("WICK_TEST_DEVICE", "cpu")


def overwrite_part(a, b, job):
    out = a.clone()
    out[:, 1::2] = b[:, 1::2].tanh()
    return out


def track(a, b, job):
    job.average.mul_(0.5).add_(a.detach().mean(0))
    return a - job.average.clone()


def reuse_product(a, b, job):
    product = F.linear(a, job.weight, job.bias)
    return product.relu() + product * b


def change_factor_after_product(a, b, job):
    factor = a.detach().clone()
    product = factor @ job.weight.detach()
    factor.mul_(3)
    return product.sigmoid() + factor + b


def change_addend_after_product(a, b, job):
    product, addend = a @ job.weight, b.clone()
    addend.add_(1)
    return product + addend


MOVES = [
    overwrite_part,
    track,
    reuse_product,
    change_factor_after_product,
    change_addend_after_product,
    lambda a, b, job: F.linear(a, job.weight, job.bias),
    lambda a, b, job: (a @ job.weight.t()).relu_(),
    lambda a, b, job: F.gelu(F.linear(a, job.weight)) + b,
    lambda a, b, job: (job.weight @ a.t()).t().tanh(),
    lambda a, b, job: a @ job.weight + b[0],
    lambda a, b, job: (a @ job.weight)[:1] * b,
    lambda a, b, job: a * b.sigmoid(),
    lambda a, b, job: (a + job.bias).clone().mul_(0.5),
    lambda a, b, job: a.t().contiguous().t() - b,
    lambda a, b, job: a.flip(0).roll(1, 1),
    lambda a, b, job: wick.cat([a[:, :2], b[:, 2:]], 1),
    lambda a, b, job: wick.where(a > b, a, wick.zeros_like(a) + job.scale),
    lambda a, b, job: F.dropout(a, 0.3) + wick.randn_like(b),
    lambda a, b, job: F.layer_norm(a, a.shape[1:], job.bias) + b.softmax(1),
    lambda a, b, job: F.batch_norm(a, job.average, job.spread, training=True).relu(),
    lambda a, b, job: F.max_pool1d(F.instance_norm(a[None]).relu(), 1)[0] + b,
    lambda a, b, job: a.gather(1, b.argsort(1)).triu(),
    lambda a, b, job: a.half().float() + wick.arange(a.shape[1], device=DEVICE),
    lambda a, b, job: a + wick.tensor([0.5], device=DEVICE).add_(b.detach().mean()),
    lambda a, b, job: a.cumsum(0) * 0.1 + wick.ones(a.shape[1], device=DEVICE),
]


class Job:
    def __init__(self, seed):
        rng = random.Random(seed)
        wick.manual_seed(seed)
        self.shape = _, width = rng.choice([2, 7, 70]), rng.choice([3, 16, 45])
        self.weight = (wick.randn(width, width, device=DEVICE) / width).requires_grad_()
        self.bias = wick.randn(width, device=DEVICE).requires_grad_()
        self.average, self.spread = (wick.ones(width, device=DEVICE) for _ in range(2))
        self.scale = wick.tensor(1.0)
        kind = rng.choice([wick.optim.SGD, wick.optim.Adam, wick.optim.Adadelta])
        self.optimizer = kind([self.weight, self.bias], lr=0.01)
        self.program = [
            (rng.choice(MOVES), rng.randint(max(0, i - 1), i), rng.randint(0, i))
            for i in range(rng.randint(1, 9))
        ]
        self.shown, self.keeps_gradients = rng.randint(0, len(self.program)), rng.random() < 0.3

    def step(self, x):
        self.optimizer.zero_grad(set_to_none=not self.keeps_gradients)
        values = [x.to(DEVICE) * self.bias]
        for move, first, second in self.program:
            values.append(move(values[first], values[second], self))
        loss = values[-1].square().mean() + self.weight.sum() * 0.01
        loss.backward()
        self.optimizer.step()
        return loss, values[self.shown]

    def run(self, step):
        results = []
        for turn in range(5):
            self.scale.fill_(turn)
            self.optimizer.param_groups[0]["lr"] = 0.01 / (1 + turn // 2)
            results += [result.detach().clone() for result in step(wick.randn(self.shape))]
        return [*results, self.weight, self.bias, self.weight.grad, self.average, self.spread]


@pytest.mark.parametrize("first_seed", range(0, PROGRAMS, 50))
def test_a_replay_does_what_the_step_does(first_seed):
    tolerance = 0 if DEVICE == "cpu" else 1e-3
    for seed in range(first_seed, min(first_seed + 50, PROGRAMS)):
        job = Job(seed)
        expected = job.run(job.step)
        job = Job(seed)
        step = wick.capture(job.step)
        for got, wanted in zip(job.run(step), expected, strict=True):
            assert wick.allclose(got, wanted, tolerance, tolerance, equal_nan=True), seed
        assert step.replays >= 3, seed
