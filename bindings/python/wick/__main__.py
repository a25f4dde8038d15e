"""The `wick` command. Only `run`, which runs a PyTorch program unchanged, is Python's own."""

from __future__ import annotations

import argparse
import os
import runpy
import signal
import sys

from wick import _C, _as_torch


def run(words: list[str]) -> None:
    parser = argparse.ArgumentParser("wick run", description="Runs a script with `torch` as wick.")
    parser.add_argument("script")
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    options = parser.parse_args(words)
    if not os.path.exists(options.script):
        parser.error(f"there is no file {options.script}")
    _as_torch.install()
    sys.argv = [options.script, *options.arguments]
    sys.path[0] = os.path.dirname(os.path.abspath(options.script))
    runpy.run_path(options.script, run_name="__main__")


def main() -> None:
    if sys.argv[1:2] == ["run"]:
        run(sys.argv[2:])
        return
    for number in (signal.SIGINT, signal.SIGPIPE):  # they end it, as they do the C program
        signal.signal(number, signal.SIG_DFL)
    sys.exit(_C.run_command(*map(os.fsencode, sys.argv[1:])))


if __name__ == "__main__":
    main()
