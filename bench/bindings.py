"""Times the table_mlp step in OCaml and in Mojo against Python. They take short turns, so that the
ratio holds on a machine whose speed drifts. `make bench` builds the two programs."""

from __future__ import annotations

import argparse
import statistics
import subprocess
import time
from pathlib import Path

from steps import prepare

import wick

ROOT = Path(__file__).parents[1]
PROGRAMS = {"OCaml": "_build/default/bench/table_mlp.exe", "Mojo": "build/mojo/table_mlp"}
TURNS, STEPS = 9, 500
REST = 0.02  # for the other's threads to stop spinning


def race(language: str, mode: str) -> None:
    _, step, x, y = prepare(wick, "table_mlp", argparse.Namespace(scale=1, device="cpu"))
    step = wick.capture(step) if mode == "captured" else step
    pipe, turns = subprocess.PIPE, []
    with subprocess.Popen(ROOT / PROGRAMS[language], stdin=pipe, stdout=pipe, text=True) as other:
        assert other.stdout
        for _ in range(1 + TURNS):
            time.sleep(REST)
            start = time.perf_counter()
            for _ in range(STEPS):
                step(x, y)
            python = (time.perf_counter() - start) / STEPS
            time.sleep(REST)
            print(mode, STEPS, file=other.stdin, flush=True)
            ours = float(other.stdout.readline())
            turns.append((python * 1e6, ours * 1e6, ours / python))
    medians = (statistics.median(column) for column in zip(*turns[1:], strict=True))
    print(f"{language:<6}{mode:<10}" + "".join(f"{median:>12.2f}" for median in medians))


if __name__ == "__main__":
    print(f"{'µs a step':<16}{'Python':>12}{'the other':>12}{'ratio':>12}")
    for language in PROGRAMS:
        race(language, "eager")
        race(language, "captured")
