"""What tools/install-packages asks of Homebrew, with stand-ins for brew and uname."""

import subprocess

from check_layers import ROOT


def test_a_mac_gets_the_formulas_that_it_lacks(tmp_path):
    programs = {
        "uname": "echo Darwin",
        "brew": '[ "$1" = install ] && echo "$2" || [ "$3" = cmake ]',
    }
    for name, code in programs.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{code}\n")
        (tmp_path / name).chmod(0o755)
    command = [ROOT / "tools/install-packages", "gcc", "cmake", "ninja-build", "libcjson-dev"]
    output = subprocess.check_output(command, env={"PATH": f"{tmp_path}:/usr/bin:/bin"}, text=True)
    assert output.split() == ["ninja", "cjson"]
