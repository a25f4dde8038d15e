"""`python -m wick run script.py [arguments]` runs a PyTorch program unchanged, on wick."""

from __future__ import annotations

import argparse
import os
import runpy
import sys

from wick import _as_torch


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m wick", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    run = commands.add_parser("run", help="run a script with `torch` meaning wick")
    run.add_argument("script")
    run.add_argument("arguments", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    if not os.path.exists(options.script):
        parser.error(f"there is no file {options.script}")
    _as_torch.install()
    sys.argv = [options.script, *options.arguments]
    sys.path[0] = os.path.dirname(os.path.abspath(options.script))
    runpy.run_path(options.script, run_name="__main__")


if __name__ == "__main__":
    main()
