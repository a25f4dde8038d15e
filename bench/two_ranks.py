"""Two ranks against one, each with one thread and its own batch, and the cost of all_reduce.

It starts its own jobs, one over shared memory and one over TCP. In each, the ways of taking a step
have turns, so that a change in the machine's speed touches all alike.
"""

from __future__ import annotations

import itertools
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable

import wick
from wick import Tensor, distributed, nn

TRANSPORTS = {"shared memory": "self,vader", "TCP": "self,tcp"}
ROUNDS = 9


def workloads() -> dict[str, tuple[nn.Module, Tensor]]:
    def mlp(*sizes: int) -> nn.Module:
        pairs = itertools.pairwise(sizes)
        return nn.Sequential(*(m for pair in pairs for m in (nn.Linear(*pair), nn.ReLU())))

    def block(inputs: int, outputs: int) -> nn.Module:
        return nn.Sequential(nn.Conv2d(inputs, outputs, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2))

    convnet = nn.Sequential(block(3, 32), block(32, 64), nn.Flatten(), mlp(4096, 128, 10))
    encoder = nn.Sequential(
        *(nn.TransformerEncoderLayer(128, 4, 512, 0.0, batch_first=True) for _ in range(2))
    )
    return {
        "small MLP, batch 32": (mlp(12, 512, 10), wick.randn(32, 12)),
        "wide MLP, batch 256": (mlp(784, 1024, 512, 10), wick.randn(256, 784)),
        "convnet, batch 32": (convnet, wick.randn(32, 3, 32, 32)),
        "transformer, batch 16": (encoder, wick.randn(16, 64, 128)),
    }


def seconds_of(work: Callable[[], object], repeats: int) -> float:
    distributed.barrier()
    start = time.perf_counter()
    for _ in range(repeats):
        work()
    distributed.barrier()
    return (time.perf_counter() - start) / repeats


def report(text: str) -> None:
    if distributed.get_rank() == 0:
        print(text, flush=True)


def race(name: str, model: nn.Module, batch: Tensor) -> None:
    shared = nn.parallel.DistributedDataParallel(model)
    optimizer = wick.optim.Adam(model.parameters(), lr=1e-5)

    def step(forward: nn.Module) -> None:
        optimizer.zero_grad()
        forward(batch).square().mean().backward()
        optimizer.step()

    def alone() -> None:
        if distributed.get_rank() == 0:
            step(model)

    repeats = wick.tensor(
        1 + int(0.02 / min(seconds_of(lambda: step(shared), 1) for _ in range(2)))
    )
    distributed.broadcast(repeats, 0)
    turns = []
    for _ in range(ROUNDS):
        together = seconds_of(lambda: step(shared), int(repeats))
        with shared.no_sync():
            shared(batch[:1])
        apart = seconds_of(lambda: step(model), int(repeats))
        turns.append((seconds_of(alone, int(repeats)), apart, together))
    one, two_apart, two = map(statistics.median, zip(*turns, strict=True))
    megabytes = sum(parameter.numel() for parameter in model.parameters()) * 4e-6
    report(
        f"{name:24}{megabytes:8.2f}{one * 1e3:12.3f}{two * 1e3:12.3f}{one / two:12.0%}"
        f"{one / two_apart:14.0%}"
    )


def time_all_reduce(count: int, repeats: int) -> float:
    values = wick.zeros(count)
    return min(seconds_of(lambda: distributed.all_reduce(values), repeats) for _ in range(3))


def measure() -> None:
    distributed.init_process_group()
    wick.set_num_threads(1)
    report(f"{'':24}{'MB':>8}{'1 rank, ms':>12}{'2 ranks':>12}{'efficiency':>12}{'unreduced':>14}")
    for name, (model, batch) in workloads().items():
        race(name, model, batch)
    small, large = time_all_reduce(1, 200), time_all_reduce(4_000_000, 3)
    report(f"all_reduce: {small * 1e6:.1f} us for one value, {0.016 / large:.1f} GB/s for 16 MB")


def launch() -> None:
    for name, transports in TRANSPORTS.items():
        print(f"Over {name}", flush=True)
        settings = {"pml": "ob1", "btl": transports, "btl_tcp_if_include": "127.0.0.1/8"}
        environment = {**os.environ, **{f"OMPI_MCA_{k}": v for k, v in settings.items()}}
        launcher = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]
        subprocess.run(
            [*launcher, "-n", "2", sys.executable, __file__], env=environment, check=True
        )


if __name__ == "__main__":
    if "OMPI_COMM_WORLD_SIZE" in os.environ:
        measure()
    else:
        launch()
