"""Runs random programs, and prints each that goes wrong, shrunk, as a script.

From the root: PYTHONPATH=bindings/python:tests/torture python -m programs --seed 7
"""

import argparse
import sys

from programs.trials import CHECKS, report


def main():
    parser = argparse.ArgumentParser(prog="programs", description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--long", action="store_true")
    parser.add_argument("--check", choices=CHECKS, help="only this comparison")
    parser.add_argument("--only", type=int, help="only the program with this number")
    parser.add_argument("--device", default="opencl", help="the device to compare")
    options = parser.parse_args()

    total = failures = 0
    for name in [options.check] if options.check else CHECKS:
        trial = CHECKS[name](options.seed, options.device)
        numbers = range(trial.long_count if options.long else trial.short_count)
        for number in numbers if options.only is None else [options.only]:
            total += 1
            if script := report(trial, number):
                failures += 1
                repeat = f"--seed {options.seed} --check {name} --only {number}"
                print(f"# python -m programs {repeat} --device {options.device}\n{script}\n")
        print(f"{name}: {trial.check.tally}", flush=True)
    print(f"{total} random programs")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
