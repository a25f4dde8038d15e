"""Read an R package's exports and its tensors' methods, without installing it."""

from __future__ import annotations

import re
import subprocess
from collections.abc import Iterator
from pathlib import Path


def read(package: Path) -> Iterator[str]:
    script = Path(__file__).with_name("exports.R")
    yield from subprocess.check_output(["Rscript", script, package], text=True).splitlines()

    # C parses the arguments of the declared methods, so only their help page has them.
    page = (package / "man/methods_gen.Rd").read_text(encoding="utf-8")
    for usage in re.findall(r"^\\item\{\\code\{\w*\$?(.*?)\}\}", page, re.MULTILINE):
        yield "tensor$" + usage.replace(" = ", "=")
