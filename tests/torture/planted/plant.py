"""Plants each fault of plants.py, and confirms that its test passes without it and fails with it.

The changed file is compiled in a temporary folder, and linked ahead of the library of an existing
build. The short form only checks that each fault still has its place and its test.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from plants import PLANTS, Plant

ROOT = Path(__file__).resolve().parents[3]


class Unproven(Exception):
    pass


def run(command: list[str], folder: Path) -> subprocess.CompletedProcess[str]:
    # A test that wants a process to itself has one here, and would start the sound program.
    return subprocess.run(
        command,
        cwd=folder,
        env=os.environ | {"WICK_TEST_IS_ISOLATED": "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    )


def must_run(command: list[str], folder: Path, complaint: str) -> str:
    result = run(command, folder)
    if result.returncode != 0:
        raise Unproven(f"{complaint}:\n{result.stdout}")
    return result.stdout


def planted_source(plant: Plant) -> str:
    source = (ROOT / plant.file).read_text(encoding="utf-8")
    if source.count(plant.text) != 1:
        raise Unproven(f"{plant.file} has {plant.text!r} {source.count(plant.text)} times")
    return source.replace(plant.text, plant.replacement)


def check_test_exists(plant: Plant) -> None:
    files = (ROOT / "tests" / plant.suite).glob("*.c")
    if not any(f"TEST({plant.test})" in file.read_text(encoding="utf-8") for file in files):
        raise Unproven(f"tests/{plant.suite} has no test {plant.test}")


def with_output(command: list[str], output: Path) -> list[str]:
    at = command.index("-o") + 1
    return [*command[:at], str(output), *command[at + 1 :]]


def compile_planted(plant: Plant, build: Path, scratch: Path) -> list[str]:
    """The objects of the changed file: one for each instruction set that it is compiled for."""
    copy = scratch / Path(plant.file).name
    copy.write_text(planted_source(plant), encoding="utf-8")
    objects = []
    for entry in json.loads((build / "compile_commands.json").read_text(encoding="utf-8")):
        if Path(entry["file"]).resolve() == ROOT / plant.file:
            words = [str(copy) if w == entry["file"] else w for w in shlex.split(entry["command"])]
            output = scratch / f"{len(objects)}.o"
            must_run(with_output(words, output), build, "it does not compile")
            objects.append(str(output))
    return objects


def link_planted(plant: Plant, build: Path, scratch: Path) -> Path:
    listing = ["ninja", "-t", "commands", "-s", f"tests/test_{plant.suite}"]
    line = must_run(listing, build, "the suite is not in the build")
    compiler, *words = [word for word in shlex.split(line) if word not in (":", "&&")]
    command = [compiler, *compile_planted(plant, build, scratch), *words]
    must_run(with_output(command, scratch / "planted"), build, "it does not link")
    return scratch / "planted"


def confirm(plant: Plant, build: Path) -> None:
    tests = build / "tests"
    sound = must_run([f"./test_{plant.suite}", plant.test], tests, "its test fails without it")
    if not re.search(rf"OK \] {plant.test}$", sound, re.MULTILINE):
        raise Unproven(f"its test does not run:\n{sound}")
    with tempfile.TemporaryDirectory(prefix="wick-planted-") as scratch:
        (Path(scratch) / "wick-worker").symlink_to(build / "wick-worker")
        result = run([str(link_planted(plant, build, Path(scratch))), plant.test], tests)
    if not re.search(rf"FAILED  \] {plant.test}$", result.stdout, re.MULTILINE):
        raise Unproven(f"it survives:\n{result.stdout}")


def main(words: list[str]) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, help="changes nothing: every fault is tried")
    parser.add_argument("--long", action="store_true", help="build and run them too")
    parser.add_argument("--build", type=Path, default=ROOT / "build/sanitized")
    parser.add_argument("--file", help="only the faults in this file")
    arguments = parser.parse_args(words)
    plants = [plant for plant in PLANTS if arguments.file in (None, plant.file)]
    proven = 0
    for plant in plants:
        try:
            planted_source(plant)
            check_test_exists(plant)
            if arguments.long:
                confirm(plant, arguments.build.resolve())
            proven += 1
        except Unproven as reason:
            again = shlex.join([sys.executable, __file__, *words, "--file", plant.file])
            print(f"{plant.fault}: {reason}\n  to repeat: {again}")
    print(f"{proven} planted faults")
    return 0 if plants and proven == len(plants) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
