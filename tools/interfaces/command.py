"""Read the subcommands, flags and operands of the `wick` command from its help."""

from __future__ import annotations

import re
import subprocess
from collections.abc import Iterator


def read(command: list[str]) -> Iterator[str]:
    text = subprocess.check_output([*command, "--help"], text=True)
    for usage in re.findall(r"(?:^Usage: |^ +|`)wick ([^`\n]+)", text, re.MULTILINE):
        name = " ".join(["wick", *re.findall(r"^[a-z]+", usage)])
        flags = r"--[a-z-]+(?:[ =][A-Z]+)?"
        yield from (f"{name} {flag}" for flag in re.findall(flags, usage))
        operands = re.findall(r"(\[?)([A-Z]+(?:\.\.\.)?)", re.sub(flags, "", usage))
        yield f"{name}({', '.join(word + '=' * bool(bracket) for bracket, word in operands)})"
