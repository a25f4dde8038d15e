"""Hold each language's public interface to its record in tests/api."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

from interfaces import c, command, mojo, ocaml, python, r
from interfaces.entries import breaks

ROOT = Path(__file__).resolve().parent.parent
READERS: dict[str, Callable[[], Iterable[str]]] = {
    "c": lambda: c.read(ROOT / "include", ROOT / "build/python/libwick.a"),
    "command": lambda: command.read([sys.executable, "-m", "wick"]),
    "mojo": lambda: mojo.read(ROOT / "bindings/mojo/wick"),
    "ocaml": lambda: ocaml.read(ROOT / "_build/default/bindings/ocaml/wick/.wick.objs/byte"),
    "python": lambda: python.read("wick"),
    "r": lambda: r.read(ROOT / "bindings/r"),
}


def complaints(record: Path, entries: set[str], *, writes: bool, may_break: bool) -> list[str]:
    recorded = set(record.read_text(encoding="utf-8").splitlines()) if record.exists() else set()
    broken = breaks(recorded, entries)
    if broken and not may_break:
        return [*broken, "If these breaks are meant, run `make records BREAKING=yes`."]
    if writes:
        record.write_text("".join(f"{entry}\n" for entry in sorted(entries)), encoding="utf-8")
    elif entries != recorded:
        added = (f"new      {entry}" for entry in sorted(entries - recorded))
        return [*added, "Nothing is broken. Run `make records` to promise these too."]
    return []


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true", help="record what has been added")
    parser.add_argument("--breaking", action="store_true", help="and what is removed or changed")
    options = parser.parse_args()
    status = 0
    for name, read in READERS.items():
        record, entries = ROOT / f"tests/api/{name}.txt", set(read())
        found = complaints(record, entries, writes=options.write, may_break=options.breaking)
        print(f"{record.relative_to(ROOT)}: {len(entries)} entries", *found, sep="\n  ")
        status |= bool(found)
    return status


if __name__ == "__main__":
    sys.exit(main())
