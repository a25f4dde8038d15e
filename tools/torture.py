"""Runs the long form of each part of tests/torture, and ends with one line of totals.

`make torture` builds the parts first. A part takes `--seed N` and `--long`, exits with 0 only if
it found nothing wrong, and ends with a line that counts what it tried, such as `20 planted faults`.
"""

import argparse
import os
import re
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# Each part's command, from the root. The slowest come first, so that no core waits at the end.
PARTS: dict[str, list[str]] = {
    "programs": [
        "env",
        "PYTHONPATH=bindings/python:tests/torture",
        sys.executable,
        "-m",
        "programs",
    ],
    "calls": ["build/sanitized/tests/torture/calls/torture_calls"],
    "parsers": ["build/sanitized/tests/torture/parsers/fuzz_parsers"],
    "faults": ["build/sanitized/tests/torture/faults/torture_faults"],
    "planted": [sys.executable, "tests/torture/planted/plant.py"],
    "threads": ["build/tsan/tests/torture/calls/torture_calls"],
    "optimised": ["build/python/tests/torture/calls/torture_calls"],
}


def run_part(name: str, seed: int) -> str | None:
    """The part's count of what it tried, or None, after printing its output, if it failed."""
    command = [*PARTS[name], "--seed", str(seed), "--long"]
    start = time.monotonic()
    result = subprocess.run(
        command, cwd=ROOT, capture_output=True, encoding="utf-8", errors="replace"
    )
    total = re.search(r"^([1-9]\d*) (.+)\n?\Z", result.stdout, re.MULTILINE)
    if result.returncode != 0 or not total:
        print(f"{result.stdout}{result.stderr}{name}: FAILED: {shlex.join(command)}", flush=True)
        return None
    tried = f"{int(total[1]):,} {total[2]}"
    print(f"{name}: {tried} in {time.monotonic() - start:.0f} s", flush=True)
    return tried


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"some of {', '.join(PARTS)}; by default all")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    names = arguments.parts or list(PARTS)
    if unknown := set(names) - set(PARTS):
        parser.error(f"there is no part called {unknown.pop()}")

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        totals = list(pool.map(lambda name: run_part(name, arguments.seed), names))
    failed = [name for name, total in zip(names, totals, strict=True) if total is None]
    verdict = f"FAILED in {', '.join(failed)}" if failed else "clean"
    print(f"torture, seed {arguments.seed}: {'; '.join([*filter(None, totals), verdict])}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
