"""Turn the declarations in src/*/*.ops into the C API, the bindings' tables and the manual."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from generator import c_api, doctor, manual, mojo, ocaml, python, r
from generator.declarations import DeclarationError, read_groups

ROOT = Path(__file__).resolve().parent.parent


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="only fail if a file is out of date")
    check = parser.parse_args().check
    try:
        groups = read_groups(ROOT / "src")
        samples = doctor.files(groups, ROOT / "cli/samples.txt")
    except DeclarationError as error:
        print(error, file=sys.stderr)
        return 1
    files = {**c_api.files(groups), **python.files(groups, ROOT), **manual.files(groups), **samples}
    files |= mojo.files(groups, ROOT)
    files |= ocaml.files(groups)
    files |= r.files(groups, ROOT)
    stale = [
        name
        for name, text in files.items()
        if not (ROOT / name).exists() or (ROOT / name).read_text(encoding="utf-8") != text
    ]
    for name in stale:
        if check:
            print(f"{name} is out of date; run tools/generate.py", file=sys.stderr)
        else:
            (ROOT / name).write_text(files[name], encoding="utf-8")
    return int(check and bool(stale))


if __name__ == "__main__":
    sys.exit(main())
