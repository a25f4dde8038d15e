"""Times the table_mlp step in OCaml and in Python. They take short turns, so that the ratio holds
on a machine whose speed drifts. `dune build` makes the OCaml program."""

from __future__ import annotations

import argparse
import statistics
import subprocess
import time
from pathlib import Path

from steps import prepare

import wick

PROGRAM = Path(__file__).parents[1] / "_build/default/bench/table_mlp.exe"
TURNS, STEPS = 9, 500
REST = 0.02  # for the other's threads to stop spinning


def race(mode: str) -> None:
    _, step, x, y = prepare(wick, "table_mlp", argparse.Namespace(scale=1, device="cpu"))
    step = wick.capture(step) if mode == "captured" else step
    pipe, turns = subprocess.PIPE, []
    with subprocess.Popen(PROGRAM, stdin=pipe, stdout=pipe, text=True) as ocaml:
        assert ocaml.stdout
        for _ in range(1 + TURNS):
            time.sleep(REST)
            start = time.perf_counter()
            for _ in range(STEPS):
                step(x, y)
            python = (time.perf_counter() - start) / STEPS
            time.sleep(REST)
            print(mode, STEPS, file=ocaml.stdin, flush=True)
            ours = float(ocaml.stdout.readline())
            turns.append((python * 1e6, ours * 1e6, ours / python))
    medians = (statistics.median(column) for column in zip(*turns[1:], strict=True))
    print(f"{mode:<10}" + "".join(f"{median:>12.2f}" for median in medians))


if __name__ == "__main__":
    print(f"{'µs a step':<10}{'Python':>12}{'OCaml':>12}{'ratio':>12}")
    race("eager")
    race("captured")
