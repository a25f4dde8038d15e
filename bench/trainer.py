"""What the trainer costs: `trainer.py [DEVICE]`.

It times `fit` against a captured loop written by hand that also shuffles, gathers its batches and
adds up the loss, in turns. A run has as many epochs as take half a second or more, since each
begins by moving the data and recording its step; a run of one epoch shows what that costs. Then it
counts the snapshots within a longer run, and gives their share of its time. The CPU cannot be lost,
so it has none. Last comes the efficiency of two ranks with one thread and 256 rows each: the time
of one rank's step alone, over that of the two together.
"""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import wick
from wick import Tensor, nn

ROUNDS = 5
SHORTEST_RUN = 0.5  # seconds
Job = tuple[nn.Module, Tensor, Tensor]


def perceptron(rows: int, *widths: int) -> Job:
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(widths[:-1]):
        layers += [nn.Linear(inputs, outputs), nn.ReLU(), nn.Dropout(0.2)]
    model = nn.Sequential(*layers, nn.Linear(widths[-2], widths[-1]))
    return model, wick.randn(rows, widths[0]), wick.randint(0, widths[-1], (rows,))


def by_hand(job: Job, device: str, epochs: int, batch_size: int) -> None:
    model, inputs, labels = job[0].to(device), job[1].to(device), job[2].to(device)
    optimizer = wick.optim.AdamW(model.parameters())
    total = wick.zeros((), device=device)

    @wick.capture
    def step(rows: Tensor) -> None:
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(inputs[rows]), labels[rows])
        loss.backward()
        optimizer.step()
        total.add_(loss.detach(), alpha=len(rows))

    for _ in range(epochs):
        total.zero_()
        for rows in wick.randperm(len(inputs)).to(device).split(batch_size):
            step(rows)
        total.item()


def by_fit(job: Job, device: str, epochs: int, batch_size: int, **options: Any) -> None:
    options |= {"loss": nn.CrossEntropyLoss(), "optimizer": wick.optim.AdamW(job[0].parameters())}
    wick.fit(
        job[0],
        job[1:],
        epochs=epochs,
        batch_size=batch_size,
        device=device,
        verbose=False,
        **options,
    )


def seconds(function: Callable[..., None], *arguments: Any, **options: Any) -> float:
    start = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - start


def enough_epochs(job: Job, device: str, batch_size: int) -> int:
    """A run that is long enough is tried again, since it may have had kernels to compile."""
    epochs = 1
    while any(seconds(by_hand, job, device, epochs, batch_size) < SHORTEST_RUN for _ in range(2)):
        epochs *= 2
    return epochs


def race(job: Job, device: str, epochs: int, batch_size: int) -> tuple[float, float, float]:
    """The median seconds of a run by hand and of one by `fit`, and their median ratio."""
    turns = [
        [seconds(run, job, device, epochs, batch_size) for run in (by_hand, by_fit)]
        for _ in range(ROUNDS)
    ]
    hand, fitted = (statistics.median(own) for own in zip(*turns, strict=True))
    return hand, fitted, statistics.median(second / first for first, second in turns)


class SnapshotClock(wick.callbacks.Callback):
    """Snapshots come between a batch's or an epoch's end and the next batch."""

    def __init__(self) -> None:
        self.last_event, self.is_saving = 0.0, False
        self.durations: list[float] = []

    def on_train_batch_begin(self, context: wick.callbacks.Context) -> None:
        if self.is_saving and self.last_event:
            self.durations.append(time.perf_counter() - self.last_event)
        self.is_saving = False

    def on_train_batch_end(self, context: wick.callbacks.Context) -> None:
        wick.zeros((), device=context.device).item()  # queued steps are not the snapshot's cost
        self.last_event = time.perf_counter()

    def state_dict(self) -> dict[str, Any]:
        self.is_saving = True
        return {}


def work_as_rank() -> None:
    wick.distributed.init_process_group()
    wick.manual_seed(0)
    rows = 256 * wick.distributed.get_world_size()
    job = perceptron(20 * rows, 784, 1024, 512, 10)
    fastest = min(seconds(by_fit, job, "cpu", 1, rows, distributed=True) for _ in range(3))
    if wick.distributed.get_rank() == 0:
        print(fastest / 20)


def show_two_ranks() -> None:
    command = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-x", "WICK_NUM_THREADS=1", "-n"]
    one, two = (
        1e3 * float(subprocess.check_output([*command, ranks, sys.executable, __file__]))
        for ranks in "12"
    )
    print(f"784-1024-512-10: one rank {one:.1f} ms, two {two:.1f} ms, efficiency {one / two:.0%}")


def show_overheads() -> None:
    device = sys.argv[1] if len(sys.argv) > 1 else "auto"
    jobs = [
        ("2-5-5-2, batches of 51", perceptron(5100, 2, 5, 5, 2), 51),
        ("12-512-4, batches of 32", perceptron(975, 12, 512, 4), 32),
        ("784-512-256-10, batches of 128", perceptron(6400, 784, 512, 256, 10), 128),
    ]
    heading = f"{'steps':>8}{'by hand':>10}{'fit':>10}{'ratio':>8}"
    print(f"{wick.device(device)!s:32}{heading}{'one epoch, ms':>18}{'snapshots':>16}")
    for name, job, batch_size in jobs:
        epochs = enough_epochs(job, device, batch_size)
        steps = epochs * -(-len(job[1]) // batch_size)
        hand, fitted, ratio = race(job, device, epochs, batch_size)
        times = f"{steps:8}{1e6 * hand / steps:8.1f}µs{1e6 * fitted / steps:8.1f}µs{ratio:8.2f}"
        hand, fitted, _ = race(job, device, 1, batch_size)
        first = f"{1e3 * hand:.1f}, {1e3 * fitted:.1f}"
        clock = SnapshotClock()
        is_needed = not job[0].to(device).state_dict().popitem()[1].is_cpu
        whole = is_needed and seconds(
            by_fit, job, device, 4 * epochs, batch_size, callbacks=[clock]
        )
        cost = f"{len(clock.durations)}, {sum(clock.durations) / whole:.2%}" if whole else "none"
        print(f"{name:32}{times}{first:>18}{cost:>16}")


if __name__ == "__main__":
    if "OMPI_COMM_WORLD_RANK" in os.environ:
        work_as_rank()
    else:
        show_overheads()
        show_two_ranks()
