"""Run the examples that README.md and docs/*.md have in one language.

The blocks of a page, with any in HTML comments, are one program. It is written to example.SUFFIX in
an empty folder, where the command must succeed.
"""

from __future__ import annotations

import argparse
import re
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SUFFIXES = {"c": "c", "mojo": "mojo", "ocaml": "ml", "python": "py", "r": "R"}
BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
C_PROGRAM = """#include <stdio.h>
#include <wick/wick.h>
int main(void)
{
    wk_scope whole_page = wk_scope_begin();
%s
    wk_scope_end(whole_page);
    return fputs(wk_error_message(), stderr) < 0 || *wk_error_message();
}
"""


def mojo_program(code: str) -> str:
    """Statements outside any function continue `main`."""
    declarations, main, statements = "", "def main() raises:\n", ""
    for part in re.split(r"^(?=[^\s)\]])", code, flags=re.MULTILINE):
        if part.startswith("def main("):
            main = part
        elif part.startswith(("@", "def ", "from ", "import ", "struct ", "trait ")):
            declarations += part
        else:
            statements += part
    return declarations + main + textwrap.indent(statements, "    ")


def program(page: str, language: str) -> str:
    """Empty if the page has no such block. In C, any failed call fails the program."""
    blocks = [code for name, code in BLOCK.findall(page) if name.lower() == language]
    code = "\n".join(map(textwrap.dedent, blocks))
    if code and language == "c" and "main(" not in code:
        return C_PROGRAM % textwrap.indent(code, "    ")
    return mojo_program(code) if code and language == "mojo" else code


def failure_of(code: str, language: str, command: str) -> str | None:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, f"example.{SUFFIXES[language]}").write_text(code, encoding="utf-8")
        run = subprocess.run(command, shell=True, cwd=folder, capture_output=True, text=True)
    listing = "".join(f"{n:4} {line}\n" for n, line in enumerate(code.splitlines(), 1))
    return listing + run.stdout + run.stderr if run.returncode else None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("language", choices=SUFFIXES)
    parser.add_argument("command")
    options = parser.parse_args()
    ran = failed = 0
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]:
        if code := program(path.read_text(encoding="utf-8"), options.language):
            ran += 1
            if failure := failure_of(code, options.language, options.command):
                failed += 1
                print(f"The example of {path.relative_to(ROOT)} fails:\n{failure}", file=sys.stderr)
    print(f"The {options.language} examples of {ran - failed} pages in {ran} run")
    return int(failed > 0 or ran == 0)


if __name__ == "__main__":
    sys.exit(main())
