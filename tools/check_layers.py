"""Fail if a file includes, or an object calls, what is not below it in docs/architecture.md."""

from __future__ import annotations

import argparse
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
INCLUDE = re.compile(r'^ *# *include ["<](.+)[">]', re.MULTILINE)

# The worker is a program of its own, and shares just these with the library.
SHARED_WITH_WORKER = {"src/base/platform.h", "src/gpu/protocol.h", "src/gpu/kernels/arguments.h"}

Use = tuple[str, str, str]  # a file, how it uses another, and that other


def read_levels(page: str) -> dict[str, int]:
    """Each folder's row in the table of layers, from 0 at the top."""
    table = page.partition("## Layers")[2].partition("\n## ")[0]
    rows = re.findall(r"^\| (`.*?) \|", table, re.MULTILINE)
    return {name: level for level, row in enumerate(rows) for name in re.findall("`(.+?)`", row)}


def includes(root: Path, folders: list[str]) -> Iterator[Use]:
    """Public headers are left out: every layer takes its types from them."""
    for path in sorted(path for folder in folders for path in (root / folder).rglob("*")):
        if path.suffix not in (".c", ".h", ".def") or path != path.resolve():
            continue
        for name in INCLUDE.findall(path.read_text(encoding="utf-8")):
            for header in (path.parent / name, root / "src" / name, root / "worker" / name):
                if header.is_file():
                    target = header.resolve().relative_to(root)
                    yield str(path.relative_to(root)), "includes", str(target)
                    break


def calls(root: Path, build: Path) -> Iterator[Use]:
    """Between the library's objects, of which those whose source is gone are stale."""
    sources = {
        str(path): source
        for path in build.glob("CMakeFiles/wick_*.dir/src/**/*.c.o")
        if (root / (source := "/".join(path.relative_to(build).parts[2:])[:-2])).exists()
    }
    if not sources:
        sys.exit(f"{build} has no objects of the library; build it first")
    listing = subprocess.check_output(["nm", "-gPA", *sources], text=True)
    homes, wanted = {}, []
    for path, name, kind in re.findall(r"^(.+): (\S+) (\w)", listing, re.MULTILINE):
        if kind == "U":
            wanted.append((sources[path], name))
        else:
            homes[name] = sources[path]
    return ((source, f"uses {name} of", homes[name]) for source, name in wanted if name in homes)


def is_allowed(user: str, used: str, levels: dict[str, int]) -> bool:
    upper, lower = (
        next((folder for folder in levels if path.startswith(f"{folder}/")), None)
        for path in (user, used)
    )
    if upper is None or lower is None:
        return False
    if upper == lower or lower == "include/wick":
        return True
    if "worker" in (upper, lower):
        return used in SHARED_WITH_WORKER and upper == "worker"
    return 0 < levels[upper] < levels[lower]  # the top row has the public API alone


def faults(root: Path, build: Path) -> list[str]:
    levels = read_levels((root / "docs/architecture.md").read_text(encoding="utf-8"))
    folders = sorted({folder.partition("/")[0] for folder in levels})
    uses = {*includes(root, folders), *calls(root, build)}
    return sorted(" ".join(use) for use in uses if not is_allowed(use[0], use[2], levels))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a CMake folder in which the library is built")
    found = faults(ROOT, parser.parse_args().build)
    for fault in found:
        print(f"{fault}, which docs/architecture.md does not put below it", file=sys.stderr)
    return int(bool(found))


if __name__ == "__main__":
    sys.exit(main())
