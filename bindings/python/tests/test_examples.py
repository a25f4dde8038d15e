"""The Python examples learn."""

import runpy
from pathlib import Path

EXAMPLES = Path(__file__).parents[3] / "examples"


def printed_by(name, capsys):
    runpy.run_path(str(EXAMPLES / name), run_name="__main__")
    return capsys.readouterr().out.splitlines()


def last_number(line):
    return float(line.split()[-1])


def test_the_autoencoder_needs_far_fewer_nats_than_independent_pixels(capsys):
    assert last_number(printed_by("vae.py", capsys)[-1]) < 15  # independent pixels need about 48


def test_the_gpt_continues_its_table(capsys):
    assert printed_by("gpt.py", capsys)[-1].startswith("7*2=14;7*3=21;7*4=28;")


def test_the_policy_brings_the_puck_home(capsys):
    first, *_, last = map(last_number, printed_by("policy_gradient.py", capsys))
    assert last < 0.1 < 0.5 < first
