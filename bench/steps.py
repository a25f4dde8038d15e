"""Times a whole training step of each model in models.py beside PyTorch at its best.

    python bench/steps.py [--device cuda] [--scale 10] [--chart FILE.svg] [MODEL...]

PyTorch gets its fused optimizer, a malloc that keeps its memory and, on CUDA, a CUDA graph. Each
library runs in a process of its own, and the two take many short turns, so that the ratios hold on
a machine whose speed drifts. Memory is the peak over the size at import, or the device's peak.
wick is timed only if, without dropout, its losses over three steps are PyTorch's. For the dense
models, the FMA peak is measured in each turn too, once `make bench` has built bench_peak.
"""

from __future__ import annotations

import argparse
import importlib
import multiprocessing
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np
from models import MODELS

ENTRANTS = ("torch", "wick", "wick captured")
PEAK_PROGRAM = Path(__file__).parent.parent / "build/bench/bench/bench_peak"
TURNS, TURN_SECONDS = 7, 0.1
Step = Callable[[Any, Any], Any]


def as_graph(torch: Any, step: Step, x: Any, y: Any) -> Step:
    x, y, graph = x.clone(), y.clone(), torch.cuda.CUDAGraph()
    with torch.cuda.stream(torch.cuda.Stream()):
        step(x, y)
    torch.cuda.synchronize()
    with torch.cuda.graph(graph):
        loss = step(x, y)

    def replay(new_x: Any, new_y: Any) -> Any:
        x.copy_(new_x)
        y.copy_(new_y)
        graph.replay()
        return loss

    return replay


def prepare(t: Any, name: str, args: argparse.Namespace) -> tuple[Any, Step, Any, Any]:
    task, rng = MODELS[name](t, args.scale), np.random.default_rng(0)
    for parameter in task.model.parameters():
        bound = parameter[0].numel() ** -0.5
        values = rng.uniform(-bound, bound, tuple(parameter.shape)).astype(np.float32)
        parameter.data.copy_(t.from_numpy(values))

    def draw(shape: tuple[int, ...], count: int) -> Any:
        values = rng.integers(0, count, shape) if count else rng.standard_normal(shape, np.float32)
        return t.from_numpy(values).clone().to(args.device)

    model = task.model.to(args.device)
    criterion = t.nn.CrossEntropyLoss() if task.classes else t.nn.MSELoss()
    kind = getattr(t.optim, task.optimizer)
    optimizer = kind(model.parameters(), eps=1e-5, fused=True, capturable=args.device == "cuda")

    def step(x: Any, y: Any) -> Any:
        optimizer.zero_grad()
        loss = criterion(model(x), y)
        loss.backward()
        optimizer.step()
        return loss

    x, y = draw(task.input_shape, task.vocabulary), draw(task.target_shape, task.classes)
    return model, step, x, y


def losses_without_dropout(model: Any, step: Step, x: Any, y: Any) -> list[float]:
    rates = [
        (module, name, getattr(module, name))
        for module in model.modules()
        for name in ("p", "dropout")
        if isinstance(getattr(module, name, None), float)
    ]
    for module, name, _ in rates:
        setattr(module, name, 0.0)
    losses = [step(x, y).item() for _ in range(3)]
    for module, name, rate in rates:
        setattr(module, name, rate)
    return losses


def megabytes(field: str) -> float:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


def serve(entrant: str, name: str, args: argparse.Namespace, pipe: Connection) -> None:
    """Sends its first losses, then a step's time whenever it is asked, and last its memory."""
    t = importlib.import_module(entrant.split()[0])
    t.set_num_threads(args.threads)
    t.optim.Adam([t.zeros(1)])  # which imports more
    at_import = megabytes("VmRSS")
    model, step, x, y = prepare(t, name, args)
    step = t.capture(step) if "captured" in entrant else step
    pipe.send(losses_without_dropout(model, step, x, y))
    if entrant == "torch" and args.device == "cuda":
        step = as_graph(t, step, x, y)
    count = 1
    while pipe.recv():
        step(x, y).item()
        start = time.perf_counter()
        for _ in range(count - 1):
            step(x, y)
        step(x, y).item()
        pipe.send(seconds := (time.perf_counter() - start) / count)
        count = max(1, int(TURN_SECONDS / seconds))
    on_gpu = args.device == "cuda"
    pipe.send(t.cuda.max_memory_allocated() / 2**20 if on_gpu else megabytes("VmHWM") - at_import)


def start(entrant: str, name: str, args: argparse.Namespace) -> Connection:
    tuning = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**33)}
    for variable, value in tuning.items():
        os.environ.pop(variable, None)
        if entrant == "torch":
            os.environ[variable] = value
    ours, theirs = multiprocessing.Pipe()
    context = multiprocessing.get_context("spawn")
    context.Process(target=serve, args=(entrant, name, args, theirs), daemon=True).start()
    return ours


def ask(pipe: Connection, wants_time: bool) -> float:
    time.sleep(0.02)  # for the last entrant's threads to stop spinning
    pipe.send(wants_time)
    return float(pipe.recv())


def seconds_at_peak(name: str, args: argparse.Namespace) -> float:
    """How long a step's products would take at the FMA peak, or 0 if that is not known."""
    multiplications = MODELS[name](importlib.import_module("wick"), args.scale).multiplications
    if not multiplications or args.device != "cpu" or not PEAK_PROGRAM.exists():
        return 0
    environment = os.environ | {"WICK_NUM_THREADS": str(args.threads)}
    return 2e-9 * multiplications / float(subprocess.check_output(PEAK_PROGRAM, env=environment))


def race(name: str, args: argparse.Namespace) -> list[float]:
    """Prints a row, and returns the speed-ups."""
    pipes = [start(entrant, name, args) for entrant in ENTRANTS]
    expected, *ours = (pipe.recv() for pipe in pipes)
    if not np.allclose(ours, expected, rtol=5e-3):
        sys.exit(f"{name}: wick's losses are {ours}, but PyTorch's are {expected}")
    turns = [
        [*(ask(pipe, True) for pipe in pipes), seconds_at_peak(name, args)]
        for _ in range(2 + TURNS)
    ][2:]
    *times, floor = (statistics.median(column) for column in zip(*turns, strict=True))
    gains = [statistics.median(turn[0] / turn[at] for turn in turns) for at in (1, 2)]
    cells = [*(f"{seconds * 1e6:.1f}" for seconds in times), *(f"{gain:.2f}" for gain in gains)]
    cells += [f"{ask(pipe, False):.1f}" for pipe in pipes]
    cells += [f"{floor / seconds:.0%}" for seconds in times[1:] if floor]
    print(f"{name:<14}" + "".join(f"{cell:>11}" for cell in cells), flush=True)
    return gains


def draw_chart(gains: dict[str, list[float]], path: str, device: str) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 0.4 * len(gains) + 1), layout="constrained")
    axes, places = figure.subplots(), np.arange(len(gains))
    for at, label in enumerate(("eager", "captured")):
        values = [pair[at] for pair in gains.values()]
        bars = axes.barh(places + 0.4 * at - 0.2, values, 0.4, label=label)
        axes.bar_label(bars, [f"{value:.1f}" for value in values], padding=2, fontsize=8)
    axes.set_xscale("log")
    axes.set_xticks([1, 2, 5, 10, 20, 50], labels=["1", "2", "5", "10", "20", "50"])
    axes.set_xlim(left=0.5)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_yticks(places, labels=list(gains))
    axes.invert_yaxis()
    axes.set_xlabel(f"Speed of a training step on {device}, as a multiple of PyTorch's")
    axes.legend()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "wick"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--scale", type=int, default=1)
    parser.add_argument("--chart")
    parser.add_argument("models", nargs="*", default=list(MODELS))
    args = parser.parse_args()
    print(f"{'':14}{'µs a step':>33}{'speed-up':>22}{'peak MB':>33}{'of the FMA peak':>22}")
    sides = ("PyTorch", "eager", "captured")
    print(f"{'':14}" + "".join(f"{side:>11}" for side in 2 * (*sides, *sides[1:])))
    gains = {name: race(name, args) for name in args.models}
    if args.chart:
        draw_chart(gains, args.chart, args.device)


if __name__ == "__main__":
    main()
