"""Times each operation beside PyTorch's: in float32, small and large, contiguous and strided.

    python bench/operations.py [--threads 2] [--size large] [TEXT...]

With TEXT, only the expressions that contain one of those. The libraries take short turns, during
which the other's threads are at rest, and a speed-up is the median over the turns. The calling
thread has a core to itself, and PyTorch a malloc that keeps its memory. A case that seems slower is
timed afresh for longer, beside a plain copy of as many floats, and is listed if it still is. The
exit status is 1 if a result differs from PyTorch's. It needs Linux.
"""

from __future__ import annotations

import argparse
import contextlib
import ctypes
import os
import statistics
import sys
import time
import timeit
from types import ModuleType
from typing import Any

import numpy as np
import torch

import wick

SHAPES = {"small": (8, 12), "large": (1000, 768)}
TURNS, MORE_TURNS, TURN_SECONDS = 3, 25, 0.001
Names = dict[str, Any]

CORES = sorted(os.sched_getaffinity(0))
OPENMP = ctypes.CDLL(torch._C.__file__)
OMP_PAUSE_SOFT, WICK_SPIN_SECONDS = 1, 0.0004
M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4

UNARY = """abs acos asin atan atanh ceil cos cosh erf erfc erfinv exp exp2 expm1 floor frac isfinite
isinf isnan log log10 log1p log2 logical_not logit nan_to_num neg reciprocal round rsqrt sigmoid
sign sin sinh sqrt square tan tanh trunc clone zeros_like ones_like tril triu"""
BINARY = """add sub mul div pow atan2 floor_divide fmod remainder maximum minimum logaddexp xlogy eq
ne lt le gt ge isclose logical_and logical_or logical_xor dist"""
REDUCTIONS = """sum mean prod amax amin max min argmax argmin var std var_mean nansum nanmean median
count_nonzero"""
ALONG = "logsumexp cumsum cumprod cummax cummin softmax log_softmax sort argsort"
ACTIVATIONS = """relu relu6 leaky_relu elu selu celu gelu silu mish softplus softsign hardtanh
hardsigmoid hardswish hardshrink softshrink tanhshrink logsigmoid glu normalize"""
LOSSES = """mse_loss l1_loss smooth_l1_loss huber_loss binary_cross_entropy
binary_cross_entropy_with_logits poisson_nll_loss cosine_similarity pairwise_distance"""
DRAWS = """t.rand(r, c); t.randn(r, c); t.randint(9, (r, c)); t.randperm(r * c); t.bernoulli(x);
t.multinomial(x, 1); t.multinomial(x, 4, True); t.normal(x, y); F.dropout(x); t.empty(r, c)"""
OTHERS = """x + 2; x * row; x - column; x**2; x**1.5; t.addcmul(x, y, z); t.addcdiv(x, z, y);
t.lerp(x, y, 0.3); t.clamp(z, -1, 1); t.where(mask, x, y); x.masked_fill(mask, 0); x[mask];
mask & mask; ~mask; mask.any(); mask.all(1); mask.sum(); t.nonzero(mask); t.equal(x, x);
t.allclose(x, x); x.norm(); x.norm(dim=1); x.norm(1); t.aminmax(x); t.topk(x, 5); t.kthvalue(x, 3);
t.quantile(x, 0.3, dim=1); t.unique(x); t.unique(index); t.bincount(index.flatten());
t.bucketize(x, edges); t.isin(index, labels[:4]); x.contiguous(); x.t().contiguous(); x.double();
x.half(); x.bfloat16(); (z * 9).long(); index.float(); mask.float(); out.copy_(x); out.fill_(2);
out.add_(x); t.zeros(r, c); t.arange(r * c); t.linspace(0, 1, r * c); t.eye(c); x.reshape(-1);
x.t(); x[1]; x[1:3, 2:]; x.split(4); x.unsqueeze(0); t.cat([x, y]); t.cat([x, y], 1);
t.stack([x, y]); t.stack([x, y], 2); x.repeat(2, 1); x.repeat_interleave(2, 0); x.flip(0);
x.flip(1);
x.roll(3, 1); t.diff(x); t.diag(row); t.trace(x); F.pad(x, (1, 2)); F.pad(x, (2, 2), 'reflect');
x[rows]; x[:, labels]; x.index_select(0, rows); x.gather(1, index); x.scatter_add(1, index, y);
x.index_add(0, rows, y); x.take(index); F.embedding(rows, x); F.one_hot(labels, c); x @ y.t();
x @ row; t.dot(row, row); t.outer(row, row); t.addmm(row, x.t(), y); F.linear(x, y);
t.bmm(batch, batch.mT); t.einsum('ij,ij->i', x, y); t.cdist(x, y); F.cross_entropy(z, labels);
F.nll_loss(z, labels); F.kl_div(z, x, reduction='sum'); F.layer_norm(z, (c,), row, row);
F.rms_norm(z, (c,)); F.batch_norm(z, None, None, training=True); F.prelu(z, row);
F.batch_norm(image, None, None, training=True); F.group_norm(image, 2); F.instance_norm(image);
F.conv1d(batch, filters[..., 0]); F.conv2d(image, filters, padding=1);
F.conv_transpose2d(image, filters, stride=2); F.max_pool2d(image, 2); F.avg_pool2d(image, 2);
F.adaptive_avg_pool2d(image, 1); F.adaptive_max_pool2d(image, 2); F.unfold(image, 2);
F.interpolate(image, scale_factor=2); F.interpolate(image, scale_factor=2, mode='bilinear');
F.pixel_shuffle(image, 2); F.scaled_dot_product_attention(image, image, image)"""


def listed(text: str) -> list[str]:
    return [part.strip() for part in text.split(";")]


EXPRESSIONS = [
    *(f"t.{name}(x)" for name in UNARY.split()),
    *(f"t.{name}(x, y)" for name in BINARY.split()),
    *(f"t.{name}(x{dim})" for name in REDUCTIONS.split() for dim in ("", ", dim=0", ", dim=1")),
    *(f"t.{name}(x, {dim})" for name in ALONG.split() for dim in (0, 1)),
    *(f"F.{name}(z)" for name in ACTIVATIONS.split()),
    *(f"F.{name}(x, y)" for name in LOSSES.split()),
    *listed(OTHERS),
    *listed(DRAWS),
]


def operands(t: ModuleType, shape: tuple[int, int], is_strided: bool) -> Names:
    """The names that the expressions use. Strided, `y` is transposed and the rest have gaps."""
    rng, (r, c) = np.random.default_rng(0), shape

    def laid_out(values: Any) -> Any:
        step = 1 + is_strided
        return t.from_numpy(np.repeat(values, step, axis=-1)).clone()[..., ::step]

    def fractions(*sizes: int) -> Any:
        return laid_out(rng.uniform(0.05, 0.95, sizes).astype(np.float32))

    y = fractions(r, c)
    return {
        "t": t,
        "F": t.nn.functional,
        "r": r,
        "c": c,
        "x": fractions(r, c),
        "y": y.t().contiguous().t() if is_strided else y,
        "z": laid_out(rng.standard_normal(shape, np.float32)),
        "out": fractions(r, c),
        "row": fractions(c),
        "column": fractions(r, 1),
        "mask": laid_out(rng.random(shape) < 0.5),
        "index": laid_out(rng.integers(0, c, shape)),
        "rows": laid_out(rng.integers(0, r, r)),
        "labels": laid_out(rng.integers(0, c, r)),
        "edges": t.linspace(0, 1, 20),
        "batch": fractions(r // 4, 4, c),
        "image": fractions(r // 8, 4, c // 12 + 3, 24),
        "filters": fractions(4, 4, 3, 3),
    }


def agree(ours: Any, theirs: Any) -> bool:
    if isinstance(theirs, tuple):
        return agree(ours[0], theirs[0])  # what follows may be the positions of ties
    if not isinstance(theirs, torch.Tensor):
        return bool(ours == theirs)
    return tuple(ours.shape) == tuple(theirs.shape) and np.allclose(
        ours.double().numpy(), theirs.double().numpy(), rtol=1e-3, atol=1e-3
    )


def place_threads() -> None:
    """A thread that has just started or woken may share the caller's core for a whole turn."""
    for thread in map(int, os.listdir("/proc/self/task")):
        with contextlib.suppress(ProcessLookupError):
            os.sched_setaffinity(thread, CORES[:1] if thread == os.getpid() else CORES[1:] or CORES)


def take_turn(timer: timeit.Timer) -> float:
    """The seconds of one call, from the best of three short runs."""
    OPENMP.omp_pause_resource_all(OMP_PAUSE_SOFT)  # its threads would spin for milliseconds
    time.sleep(WICK_SPIN_SECONDS)
    os.sched_setaffinity(0, CORES)  # which new threads inherit
    timer.timeit(1)
    place_threads()
    once = timer.timeit(1)
    if once > TURN_SECONDS:
        return once
    count = max(1, int(TURN_SECONDS / 3 / once))
    return min(timer.repeat(3, count)) / count


def race(turns: int, *entrants: tuple[str, Names]) -> list[float]:
    """The first entrant's seconds, then each other's as a multiple of them."""
    timers = [timeit.Timer(expression, globals=names) for expression, names in entrants]
    rounds = [[take_turn(timer) for timer in timers] for _ in range(turns)]
    rows = [[first, *(other / first for other in others)] for first, *others in rounds]
    return [statistics.median(column) for column in zip(*rows, strict=True)]


def speed_up(expression: str, ours: Names, theirs: Names) -> tuple[float, float, float]:
    """wick's seconds, its speed-up and, if that was in doubt, its time in plain copies."""
    seconds, gain = race(TURNS, (expression, ours), (expression, theirs))
    if gain >= 1:
        return seconds, gain, 0
    plain = ("x.clone()", {"x": theirs["x"].contiguous()})
    seconds, gain, copy = race(MORE_TURNS, (expression, ours), (expression, theirs), plain)
    return seconds, gain, 1 / copy


def is_comparable(expression: str) -> bool:
    """Draws differ, `out` drifts as it is timed, and ties may be sorted either way."""
    return (
        expression not in listed(DRAWS) and "out." not in expression and "argsort" not in expression
    )


def main() -> int:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--size", choices=SHAPES)
    parser.add_argument("texts", nargs="*")
    args = parser.parse_args()
    for t in (wick, torch):
        t.set_num_threads(args.threads)
    ctypes.CDLL(None).mallopt(M_MMAP_MAX, 0)
    ctypes.CDLL(None).mallopt(M_TRIM_THRESHOLD, 2**31 - 1)
    cases = {
        f"{size}{' strided' * is_strided}": [operands(t, shape, is_strided) for t in (wick, torch)]
        for size, shape in SHAPES.items()
        for is_strided in (False, True)
        if args.size in (None, size)
    }
    print(f"{'µs, and the speed-up':<52}" + "".join(f"{name:>18}" for name in cases))
    gains, slower, wrong = [], [], []
    for expression in EXPRESSIONS:
        if args.texts and not any(text in expression for text in args.texts):
            continue
        print(f"{expression:<52}", end="")
        for name, sides in cases.items():
            if not agree(*(eval(expression, side) for side in sides)) and is_comparable(expression):
                wrong.append(f"{expression}, {name}")
            seconds, gain, copies = speed_up(expression, *sides)
            gains.append(gain)
            if gain < 1:
                slower.append(f"{expression}, {name}: {gain:.2f}, as long as {copies:.1f} copies")
            print(f"{seconds * 1e6:>10.1f} {gain:>6.2f}{'<' if gain < 1 else ' '}", end="")
        print(flush=True)
    median = statistics.median(gains)
    print(f"{len(slower)} of {len(gains)} cases are slower; the median speed-up is {median:.2f}")
    print(*(f"slower: {case}\n" for case in slower), sep="", end="")
    print(*(f"differs from PyTorch: {case}\n" for case in wrong), sep="", end="")
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main())
