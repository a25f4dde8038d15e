"""What wick costs a Python program beside PyTorch: import time, memory, and one small operation.

The two libraries take turns: in fresh processes for importing, and within one for the operation.
"""

from __future__ import annotations

import json
import statistics
import subprocess
import sys

ROUNDS = 5

MEASURE = """
import sys, time
start = time.perf_counter()
t = __import__(sys.argv[1])
imported = time.perf_counter()
t.nn, t.optim
with_layers = time.perf_counter()
import json
resident = next(int(line.split()[1]) for line in open("/proc/self/status") if "VmRSS" in line)
print(json.dumps({
    "import (ms)": 1e3 * (imported - start),
    "import with nn and optim (ms)": 1e3 * (with_layers - start),
    "memory after that (MB)": resident / 1024,
}))
"""

ADDITION = """
import json, statistics, timeit, torch, wick
timers = [timeit.Timer("a + b", globals={"a": t.ones(8), "b": t.ones(8)}) for t in (wick, torch)]
turns = [[timer.timeit(2000) / 2000 * 1e9 for timer in timers] for _ in range(500)]
print(json.dumps(dict(zip(("wick", "torch"), map(statistics.median, zip(*turns))))))
"""

GROWTH = """
import json, wick
from wick import nn
model = nn.Sequential(nn.Linear(2, 5), nn.ReLU(), nn.Dropout(0.1), nn.Linear(5, 2))
optimizer = wick.optim.Adam(model.parameters())
def resident_after(steps):
    for _ in range(steps):
        x = wick.randn(51, 2)
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(x), (x[:, 0] > 0).long())
        loss.backward()
        optimizer.step()
        loss.item()
    return next(int(line.split()[1]) for line in open("/proc/self/status") if "VmRSS" in line)
resident_after(1000)
before = resident_after(1000)
print(json.dumps({"growth": resident_after(100_000) - before}))
"""


def run(program: str, *arguments: str) -> dict[str, float]:
    figures: dict[str, float] = json.loads(
        subprocess.check_output([sys.executable, "-c", program, *arguments])
    )
    return figures


def show(name: str, ours: float, theirs: float) -> None:
    print(f"{name:32}{ours:10.1f}{theirs:10.1f}{ours / theirs:10.3f}")


def main() -> None:
    rounds = [(run(MEASURE, "wick"), run(MEASURE, "torch")) for _ in range(ROUNDS)]
    print(f"{'':32}{'wick':>10}{'PyTorch':>10}{'ratio':>10}")
    for name in rounds[0][0]:
        ours, theirs = (statistics.median(pair[side][name] for pair in rounds) for side in (0, 1))
        show(name, ours, theirs)
    show("a + b, 8 floats (ns)", *run(ADDITION).values())
    print(f"growth over 100,000 training steps: {run(GROWTH)['growth']} KB")


if __name__ == "__main__":
    main()
